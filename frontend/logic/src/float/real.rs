//! Numbers on their way between unpacking and rounding.

use super::Exponent;
use crate::{Logic, integer};

/// A finite number with a significand of any width and an exponent that cannot overflow.
#[derive(Clone, Copy)]
pub(crate) struct Real<W> {
    pub negative: W,
    /// The weight of the significand's top bit is `2^exponent`.
    pub exponent: Exponent<W>,
    pub significand: W,
    /// The most leading zeros that the significand can have, unless it is zero.
    pub slack: u32,
}

impl<W: Copy> Real<W> {
    /// The number `magnitude / 2^fraction_bits`, with this sign.
    pub fn from_fixed<L: Logic<Word = W>>(l: &L, negative: W, magnitude: W, fraction_bits: u32) -> Self {
        let slack = l.width(magnitude) - 1;
        let exponent = Exponent::constant(l, slack as i32 - fraction_bits as i32);
        Self { negative, exponent, significand: magnitude, slack }
    }

    pub fn from_integer<L: Logic<Word = W>>(l: &L, value: W, signed: bool) -> Self {
        let (negative, magnitude) = match signed {
            true => (integer::is_negative(l, value), integer::absolute(l, value)),
            false => (l.flag(false), value),
        };
        Self::from_fixed(l, negative, integer::trim(l, magnitude, false), 0)
    }

    /// The magnitude in fixed point, rounded down. It must be below `2^integer_bits`, with room for the slack.
    pub fn to_fixed<L: Logic<Word = W>>(self, l: &L, integer_bits: u32, fraction_bits: u32) -> W {
        let width = integer_bits + fraction_bits;
        let amount = self.exponent.neg(l).plus(integer_bits as i32 - 1).shift_amount(l, width);
        l.lshr(align_left(l, self.significand, width), amount)
    }

    /// The same number with the top bit set, unless it is zero.
    pub fn normalized<L: Logic<Word = W>>(self, l: &L) -> Self {
        if self.slack == 0 {
            return self;
        }
        let zeros = integer::leading_zeros(l, align_left(l, self.significand, self.slack));
        Self {
            exponent: self.exponent.sub(l, Exponent::unsigned(l, zeros)),
            significand: l.shl(self.significand, zeros),
            slack: 0,
            ..self
        }
    }

    /// With the significand cut to `width` bits, if it is wider.
    pub fn truncated<L: Logic<Word = W>>(self, l: &L, width: u32) -> Self {
        Self { significand: align_left(l, self.significand, width.min(l.width(self.significand))), ..self }
    }

    /// The exact product.
    pub fn times<L: Logic<Word = W>>(self, l: &L, other: Self) -> Self {
        let width = l.width(self.significand) + l.width(other.significand);
        Self {
            negative: l.xor(self.negative, other.negative),
            exponent: self.exponent.add(l, other.exponent).plus(1),
            significand: l.mul(self.significand, other.significand, false, width),
            slack: self.slack + other.slack + 1,
        }
    }
}

/// The top `width` bits of `a`, with zeros after it if it is narrower.
pub(crate) fn align_left<L: Logic>(l: &L, a: L::Word, width: u32) -> L::Word {
    match l.width(a).checked_sub(width) {
        Some(excess) => l.bits_from(a, excess),
        None => l.concat(&[a, l.literal(width - l.width(a), 0)]),
    }
}

/// As [`align_left`], but the last of the `width` bits is sticky: set if it or any bit after it is.
pub(super) fn align_left_sticky<L: Logic>(l: &L, a: L::Word, width: u32) -> L::Word {
    if l.width(a) <= width {
        return align_left(l, a, width);
    }
    let dropped = l.zext(a, l.width(a) - width + 1);
    l.concat(&[align_left(l, a, width - 1), l.not(l.is_zero(dropped))])
}

/// The low `width` bits of `a >> amount`, of which the last is sticky: set if it or any bit shifted out is.
pub(super) fn shift_right_sticky<L: Logic>(l: &L, a: L::Word, amount: L::Word, width: u32) -> L::Word {
    let (mut kept, mut sticky) = (l.bits_from(a, 1), l.bit(a, 0));
    // The longest step comes first, so that the later ones move only the bits that can still reach the result.
    for step in (0..l.width(amount)).rev() {
        let (distance, taken) = (1 << step, l.bit(amount, step));
        let dropped = l.zext(kept, distance.min(l.width(kept)));
        sticky = l.or(sticky, l.and(taken, l.not(l.is_zero(dropped))));
        let needed = l.width(kept).min(width - 1 + distance - 1);
        let moved = l.slice(l.zext(kept, needed + distance), distance, needed);
        kept = l.mux(taken, moved, l.zext(kept, needed));
    }
    l.concat(&[l.zext(kept, width - 1), sticky])
}
