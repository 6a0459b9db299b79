//! From an exact result to the nearest float.

use super::real::{align_left, align_left_sticky, shift_right_sticky};
use super::{Exponent, Format, Real};
use crate::Logic;

/// The flags that override a computed result; an earlier one wins.
#[derive(Clone, Copy)]
pub(crate) struct Special<W> {
    pub nan: W,
    pub infinite: W,
    pub zero: W,
}

/// The float nearest to `real`. A zero significand must be flagged in `special`.
pub(crate) fn round<L: Logic>(l: &L, format: Format, real: Real<L::Word>, special: Special<L::Word>) -> L::Word {
    let real = if real.slack > 1 { real.normalized(l) } else { real };
    round_with_zeros(l, format, real, None, special)
}

/// As [`round`], for a significand that has `zeros` leading zeros and then its slack, which is at most one.
///
/// A caller that can count the zeros before the significand is ready gets one shifter, steered early, that both
/// normalises and makes subnormals.
pub(super) fn round_with_zeros<L: Logic>(
    l: &L,
    format: Format,
    real: Real<L::Word>,
    zeros: Option<L::Word>,
    special: Special<L::Word>,
) -> L::Word {
    // How far the significand may move left before the exponent is that of the subnormals; and what is left of that.
    let room = real.exponent.plus(format.bias() - 1);
    let spare = zeros.map_or(room, |zeros| room.sub(l, Exponent::unsigned(l, zeros)));
    let normal = spare.at_least(l, 0);

    // A left shift by the zeros is a fixed one by `reach`, and a right shift by their complement.
    let reach = zeros.map_or(0, |zeros| (1 << l.width(zeros)) - 1);
    let width = format.precision() + real.slack + 2;
    let mut window = align_left_sticky(l, real.significand, width + reach);
    if zeros.is_some() || spare.least() < 0 {
        let to_subnormal = room.neg(l).plus(reach as i32).shift_amount(l, width + reach - 1);
        let amount_width = l.width(to_subnormal).max(zeros.map_or(1, |zeros| l.width(zeros)));
        let to_normal = l.zext(zeros.map_or_else(|| l.flag(false), |zeros| l.not(zeros)), amount_width);
        window = shift_right_sticky(l, window, l.mux(normal, to_normal, l.zext(to_subnormal, amount_width)), width);
    }

    let top = l.sign(window);
    let mut digits = align_left_sticky(l, window, format.precision() + 2);
    if real.slack > 0 {
        let one_more = l.and(l.not(top), spare.at_least(l, 1));
        digits = l.mux(one_more, l.zext(window, format.precision() + 2), digits);
    }
    let greatest_field = 2 * format.bias();
    let overflow = l.or(spare.at_least(l, greatest_field + 1), l.and(top, spare.at_least(l, greatest_field)));
    let unrounded = Unrounded {
        negative: real.negative,
        field: l.mux(normal, spare.bits(l, format.exponent_bits), l.literal(format.exponent_bits, 0)),
        field_carry: top,
        fraction: l.zext(digits, format.fraction_bits + 2),
    };
    let infinite = l.or(special.infinite, l.and(overflow, l.not(special.zero)));
    pack(l, format, unrounded, Special { infinite, ..special })
}

/// The fields of a finite float, but for the rounding.
pub(super) struct Unrounded<W> {
    pub negative: W,
    /// The exponent field is the sum of this and the single bit `field_carry`.
    pub field: W,
    pub field_carry: W,
    /// With two more bits: the half, and a sticky bit.
    pub fraction: W,
}

/// Rounds to nearest, ties to even. A carry out of the fraction steps the exponent, if need be to infinity.
pub(super) fn pack<L: Logic>(l: &L, format: Format, value: Unrounded<L::Word>, special: Special<L::Word>) -> L::Word {
    // Special values go in before the adder, where they share look-up tables with the last step of a shifter.
    let not_finite = l.or(special.nan, special.infinite);
    let ordinary = l.not(l.or(not_finite, special.zero));
    let half = l.bit(value.fraction, 1);
    let round_up = l.and(l.and(ordinary, half), l.or(l.bit(value.fraction, 0), l.bit(value.fraction, 2)));
    let computed = l.concat(&[value.field, l.bits_from(value.fraction, 2)]);
    let fixed = l.concat(&[l.sext(not_finite, format.exponent_bits), align_left(l, special.nan, format.fraction_bits)]);
    let carries = l.concat(&[l.and(ordinary, value.field_carry), l.zext(round_up, format.fraction_bits)]);
    let magnitude = l.add(l.mux(ordinary, computed, fixed), l.zext(carries, format.width() - 1));
    l.concat(&[l.and(value.negative, l.not(special.nan)), magnitude])
}
