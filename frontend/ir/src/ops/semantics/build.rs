//! The circuit of each scalar op.

use sluice_logic::{Logic, integer};
use smallvec::{SmallVec, smallvec};

use crate::{IntPredicate, ScalarOp, Type};

impl ScalarOp {
    /// The op's results as logic. The types are those of the first operand and the first result.
    ///
    /// It is total: a division that [`ScalarOp::evaluate`] refuses gives some value.
    pub fn build<L: Logic>(
        self,
        l: &L,
        operands: &[L::Word],
        _operand_type: &Type,
        result_type: &Type,
    ) -> SmallVec<[L::Word; 2]> {
        use ScalarOp::*;
        // A unary op has no use for `b`.
        let (a, b) = (operands[0], *operands.get(1).unwrap_or(&operands[0]));
        let width = result_type.width().unwrap_or_else(|| l.width(b));
        let result = match self {
            AddI => l.add(a, b),
            SubI => l.sub(a, b),
            MulI => l.mul(a, b, false, width),
            DivSI | DivUI => integer::divide(l, a, b, self == DivSI).quotient,
            RemSI | RemUI => integer::divide(l, a, b, self == RemSI).remainder,
            FloorDivSI => integer::floor_divide(l, a, b),
            CeilDivSI | CeilDivUI => integer::ceil_divide(l, a, b, self == CeilDivSI),
            AndI => l.and(a, b),
            OrI => l.or(a, b),
            XOrI => l.xor(a, b),
            ShLI => l.shl(a, b),
            ShRSI => l.ashr(a, b),
            ShRUI => l.lshr(a, b),
            MinSI | MinUI => l.mux(l.less(a, b, self == MinSI), a, b),
            MaxSI | MaxUI => l.mux(l.less(a, b, self == MaxSI), b, a),
            AddUIExtended => {
                let sum = l.add(l.zext(a, width + 1), l.zext(b, width + 1));
                return smallvec![l.zext(sum, width), l.sign(sum)];
            }
            MulSIExtended | MulUIExtended => {
                let product = l.mul(a, b, self == MulSIExtended, 2 * width);
                return smallvec![l.zext(product, width), l.bits_from(product, width)];
            }
            CmpI(predicate) => compare_integers(l, predicate, a, b),
            Select => l.mux(a, b, operands[2]),
            ExtSI | IndexCast => l.sext(a, width),
            ExtUI | TruncI | IndexCastUI => l.zext(a, width),
            Bitcast => a,
            AbsI => integer::absolute(l, a),
            Ctlz => l.zext(integer::leading_zeros(l, a), width),
            Cttz => l.zext(integer::trailing_zeros(l, a), width),
            CtPop => l.zext(integer::count_ones(l, a), width),
            IPowI => integer::power(l, a, b),
            _ => todo!("float circuits"),
        };
        smallvec![result]
    }
}

fn compare_integers<L: Logic>(l: &L, predicate: IntPredicate, a: L::Word, b: L::Word) -> L::Word {
    use IntPredicate::*;
    let signed = matches!(predicate, Slt | Sle | Sgt | Sge);
    match predicate {
        Eq => l.equal(a, b),
        Ne => l.not(l.equal(a, b)),
        Slt | Ult => l.less(a, b, signed),
        Sge | Uge => l.not(l.less(a, b, signed)),
        Sgt | Ugt => l.less(b, a, signed),
        Sle | Ule => l.not(l.less(b, a, signed)),
    }
}
