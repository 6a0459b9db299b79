//! Affine expressions, maps and sets.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    Constant(i64),
    Dim(u32),
    Symbol(u32),
    /// `a - b` is `a + b * -1`, as in MLIR.
    Binary(AffineBinary, Box<AffineExpr>, Box<AffineExpr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineBinary {
    Add,
    Mul,
    FloorDiv,
    CeilDiv,
    /// The remainder of `FloorDiv`: never negative, since the divisor is positive.
    Mod,
}

/// A function of `dims + symbols` operands, the dimensions first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    pub dims: u32,
    pub symbols: u32,
    pub results: Vec<AffineExpr>,
}

/// The points at which every result of `map` is at least zero or, where `equalities` says so, exactly zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IntegerSet {
    pub map: AffineMap,
    pub equalities: Vec<bool>,
}

impl AffineExpr {
    pub fn binary(operator: AffineBinary, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new(left), Box::new(right))
    }

    /// The value, wrapping at 64 bits; `None` if a divisor is not positive.
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Dim(position) => Some(dims[*position as usize]),
            Self::Symbol(position) => Some(symbols[*position as usize]),
            Self::Binary(operator, left, right) => {
                operator.evaluate(left.evaluate(dims, symbols)?, right.evaluate(dims, symbols)?)
            }
        }
    }
}

impl AffineBinary {
    /// The value, wrapping at 64 bits; `None` if a divisor is not positive.
    pub fn evaluate(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => Some(left.wrapping_add(right)),
            Self::Mul => Some(left.wrapping_mul(right)),
            _ if right <= 0 => None,
            Self::FloorDiv => Some(left.div_euclid(right)),
            Self::CeilDiv => Some(left.div_euclid(right) + i64::from(left % right != 0)),
            Self::Mod => Some(left.rem_euclid(right)),
        }
    }
}

impl AffineMap {
    pub fn operand_count(&self) -> usize {
        (self.dims + self.symbols) as usize
    }
}
