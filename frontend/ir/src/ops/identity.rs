//! The value that a reduction starts from.

use crate::{Bits, ScalarOp, Type};

impl ScalarOp {
    /// The start of an `affine.parallel` reduction by this op over `ty`, as MLIR's `lower-affine` picks it.
    pub fn identity(self, ty: &Type) -> Option<Bits> {
        use ScalarOp::*;
        let width = ty.width()?;
        let float = |value: f64| {
            let bits = Bits::new(64, value.to_bits().into());
            let double = Type::Float(crate::FloatType::F64);
            if *ty == double { Some(bits) } else { TruncF.evaluate(&[bits], &double, ty).ok()?.pop() }
        };
        match self {
            AddI | OrI | XOrI | MaxUI | AddF => Some(Bits::zero(width)),
            MulI => Some(Bits::new(width, 1)),
            AndI | MinUI => Some(Bits::ones(width)),
            MaxSI => Some(Bits::signed_min(width)),
            MinSI => Some(Bits::signed_min(width).not()),
            MulF => float(1.0),
            MaximumF => float(f64::NEG_INFINITY),
            MinimumF => float(f64::INFINITY),
            MaxNumF | MinNumF => float(f64::NAN),
            _ => None,
        }
    }
}
