//! What is known of a word's value from the words that it is made of.

use crate::{Bits, Prim};

/// Bounds on an integer that is congruent to the word modulo two to the power of its width.
///
/// One interval thus serves both readings, signed and unsigned, and survives arithmetic that wraps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Range(Option<(i128, i128)>);

/// Bounds stay below two to this power, so that sums of them cannot overflow.
const BOUND_BITS: u32 = 120;

/// A word as the analysis sees it.
#[derive(Clone, Copy)]
pub(crate) struct Ranged {
    pub range: Range,
    pub width: u32,
}

impl Ranged {
    /// The least and greatest value in one reading; `None` where they are too large to state.
    pub fn bounds(self, signed: bool) -> Option<(i128, i128)> {
        if self.width > BOUND_BITS {
            return self.range.0.filter(|&(low, _)| signed || low >= 0);
        }
        let size = 1i128 << self.width;
        let least = if signed { -size / 2 } else { 0 };
        let shifted = self.range.0.map(|(low, high)| {
            let wraps = ((low - least) >> self.width) << self.width;
            (low - wraps, high - wraps)
        });
        Some(shifted.filter(|&(_, high)| high < least + size).unwrap_or((least, least + size - 1)))
    }

    /// The low bits from which the others follow by extension; at least one.
    pub fn significant_bits(self, signed: bool) -> u32 {
        if self.range.0.is_none() {
            return self.width;
        }
        let magnitude = |bound: i128| 128 - if bound < 0 { !bound } else { bound }.leading_zeros();
        let bits = |(low, high)| (magnitude(low).max(magnitude(high)) + u32::from(signed)).max(1);
        self.bounds(signed).map_or(self.width, bits)
    }

    pub fn value(self) -> Option<Bits> {
        self.range.0.filter(|(low, high)| low == high).map(|(value, _)| Bits::from_signed(self.width, value))
    }

    /// The bounds in whichever reading is tighter.
    fn tightest(self) -> Option<(i128, i128)> {
        if self.range.0.is_none() {
            return self.bounds(false);
        }
        [false, true].into_iter().filter_map(|signed| self.bounds(signed)).min_by_key(|(low, high)| high - low)
    }
}

impl Range {
    fn new(bounds: Option<(i128, i128)>) -> Self {
        Self(bounds.filter(|&(low, high)| low >= -(1 << BOUND_BITS) && high < 1 << BOUND_BITS))
    }

    pub fn of_constant(value: &Bits) -> Self {
        Self::new(value.to_i128().map(|value| (value, value)))
    }

    /// Bounds that allow every value of the width are dropped, which lets later questions end at once.
    pub fn of_prim(prim: &Prim, operands: &[Ranged], width: u32) -> Self {
        let Self(bounds) = Self::new(transfer(prim, operands));
        Self(bounds.filter(|(low, high)| width > BOUND_BITS || (high - low + 1) >> width == 0))
    }
}

fn transfer(prim: &Prim, operands: &[Ranged]) -> Option<(i128, i128)> {
    let first = operands[0];
    let unsigned_high = |operand: Ranged| operand.bounds(false).map(|(_, high)| high);
    match prim {
        Prim::Add => first.tightest().zip(operands[1].tightest()).map(|(a, b)| (a.0 + b.0, a.1 + b.1)),
        Prim::Sub => first.tightest().zip(operands[1].tightest()).map(|(a, b)| (a.0 - b.1, a.1 - b.0)),
        Prim::Mul { signed } => {
            let (a, b) = (first.bounds(*signed)?, operands[1].bounds(*signed)?);
            let corners = [a.0.checked_mul(b.0)?, a.0.checked_mul(b.1)?, a.1.checked_mul(b.0)?, a.1.checked_mul(b.1)?];
            Some((*corners.iter().min()?, *corners.iter().max()?))
        }
        Prim::And | Prim::Or | Prim::Xor => {
            let widest = |signed| first.significant_bits(signed).max(operands[1].significant_bits(signed));
            let masked = operands.iter().filter_map(|&operand| unsigned_high(operand)).min();
            match masked.filter(|&high| *prim == Prim::And && high >> (first.width.min(127) - 1) == 0) {
                Some(high) => Some((0, high)),
                None if widest(false) <= widest(true).min(BOUND_BITS) => Some((0, (1 << widest(false)) - 1)),
                None if widest(true) <= BOUND_BITS => Some((-(1 << (widest(true) - 1)), (1 << (widest(true) - 1)) - 1)),
                None => None,
            }
        }
        Prim::Not => first.tightest().map(|(low, high)| (!high, !low)),
        Prim::Shl => {
            let (low, high) = first.tightest()?;
            let scale = 1i128 << unsigned_high(operands[1]).filter(|&most| most < BOUND_BITS.into())?;
            Some((low.min(low.checked_mul(scale)?), high.max(high.checked_mul(scale)?)))
        }
        Prim::LShr => Some((0, unsigned_high(first)?)),
        Prim::AShr => first.bounds(true).map(|(low, high)| (low.min(0), high.max(0))),
        Prim::Equal | Prim::ULess | Prim::SLess => None,
        Prim::Mux => [false, true]
            .into_iter()
            .filter_map(|signed| operands[1].bounds(signed).zip(operands[2].bounds(signed)))
            .map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)))
            .min_by_key(|(low, high)| high - low),
        Prim::Slice { low } => first.tightest().map(|(least, most)| (least >> low.min(&127), most >> low.min(&127))),
        Prim::Concat => operands[1..].iter().try_fold(first.tightest()?, |(low, high), part| {
            let (least, most) = part.bounds(false)?;
            let shift = |bound: i128| match bound {
                0 => Some(0),
                _ => bound.checked_mul(1i128.checked_shl(part.width).filter(|&scale| scale > 0)?),
            };
            Some((shift(low)?.checked_add(least)?, shift(high)?.checked_add(most)?))
        }),
        Prim::SignExtend => first.bounds(true),
        Prim::Table(_) => None,
    }
}
