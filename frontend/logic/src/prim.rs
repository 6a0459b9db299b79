//! The combinational operators from which every circuit is built.

use std::borrow::Borrow;
use std::sync::Arc;

use crate::Bits;

/// A total function on bit vectors. Unless a variant says otherwise, its operands have the result's width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Prim {
    Add,
    Sub,
    /// Two operands of any widths, each extended (or cut) to the result's width.
    Mul {
        signed: bool,
    },
    And,
    Or,
    Xor,
    Not,
    /// The amount is unsigned and of any width. Shifting everything out leaves zeros.
    Shl,
    /// As `Shl`.
    LShr,
    /// As `Shl`, but copies of the sign come in.
    AShr,
    /// Two operands of one width; one bit out. So are `ULess` and `SLess`.
    Equal,
    ULess,
    SLess,
    /// `[select, when one, when zero]`, with a select of one bit.
    Mux,
    /// The result's width of bits from `low` up, all within the operand.
    Slice {
        low: u32,
    },
    /// Any number of operands, the most significant first.
    Concat,
    /// A narrower operand, extended with its sign. (Zeros are a `Concat`.)
    SignExtend,
    /// The entry at the operand, which may have any width; zero past the end.
    Table(Arc<[Bits]>),
}

impl Prim {
    /// The result, of `width` bits, on these operands.
    pub fn evaluate(&self, operands: &[impl Borrow<Bits>], width: u32) -> Bits {
        let operand = |index: usize| operands[index].borrow();
        let amount = || operand(1).to_u64().and_then(|amount| u32::try_from(amount).ok()).unwrap_or(u32::MAX);
        let first = operand(0);
        match self {
            Self::Add => first.add(operand(1)),
            Self::Sub => first.sub(operand(1)),
            Self::Mul { signed: false } => first.zext(width).mul(&operand(1).zext(width)),
            Self::Mul { signed: true } => first.sext(width).mul(&operand(1).sext(width)),
            Self::And => first.and(operand(1)),
            Self::Or => first.or(operand(1)),
            Self::Xor => first.xor(operand(1)),
            Self::Not => first.not(),
            Self::Shl => first.shl(amount()),
            Self::LShr => first.lshr(amount()),
            Self::AShr => first.ashr(amount()),
            Self::Equal => Bits::from_bool(first == operand(1)),
            Self::ULess => Bits::from_bool(first.cmp_unsigned(operand(1)).is_lt()),
            Self::SLess => Bits::from_bool(first.cmp_signed(operand(1)).is_lt()),
            Self::Mux => operand(if first.is_zero() { 2 } else { 1 }).clone(),
            Self::Slice { low } => first.slice(*low, width),
            Self::Concat => operands[1..].iter().fold(first.clone(), |high, low| high.concat(low.borrow())),
            Self::SignExtend => first.sext(width),
            Self::Table(entries) => {
                let entry = first.to_u64().and_then(|index| entries.get(usize::try_from(index).ok()?));
                entry.cloned().unwrap_or_else(|| Bits::zero(width))
            }
        }
    }

    /// Whether the operator only renames bits, and so costs neither time nor area.
    pub fn is_wiring(&self) -> bool {
        matches!(self, Self::Slice { .. } | Self::Concat | Self::SignExtend)
    }

    /// The operands of which a result's low bits need only as many low bits; `None` where it is not so of any.
    pub fn low_bit_operands(&self) -> Option<std::ops::Range<usize>> {
        match self {
            Self::Add | Self::Sub | Self::Mul { .. } | Self::And | Self::Or | Self::Xor => Some(0..2),
            Self::Not | Self::Shl => Some(0..1),
            Self::Mux => Some(1..3),
            _ => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Sub => "sub",
            Self::Mul { signed: false } => "mul",
            Self::Mul { signed: true } => "smul",
            Self::And => "and",
            Self::Or => "or",
            Self::Xor => "xor",
            Self::Not => "not",
            Self::Shl => "shl",
            Self::LShr => "lshr",
            Self::AShr => "ashr",
            Self::Equal => "eq",
            Self::ULess => "ult",
            Self::SLess => "slt",
            Self::Mux => "mux",
            Self::Slice { .. } => "slice",
            Self::Concat => "concat",
            Self::SignExtend => "sext",
            Self::Table(_) => "table",
        }
    }
}
