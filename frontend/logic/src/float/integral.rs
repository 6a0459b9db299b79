//! Rounding to a whole number, on the bit pattern: add below the binary point, then clear there.

use super::{Format, Parts};
use crate::{Bits, Logic};

/// Which whole number to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
    NearestTiesAway,
    NearestTiesEven,
}

/// `a` rounded to a whole number, with its sign.
pub fn round_to_integral<L: Logic>(l: &L, format: Format, rounding: Rounding, a: L::Word) -> L::Word {
    let a = Parts::of(l, format, a);
    let width = format.width() - 1;
    let power_of_two = |exponent| l.constant(format.power_of_two(exponent).zext(width));
    let nothing = l.literal(width, 0);
    let below_point = l.zext(fraction_mask(l, &a), width);
    let below_half = l.lshr(below_point, l.flag(true));
    let half = l.xor(below_point, below_half);
    let away_if = |away| (l.mux(away, below_point, nothing), l.and(away, l.not(a.zero)));

    // What to add to a magnitude of one or more; and whether a smaller one becomes one.
    let (addend, small_is_one) = match rounding {
        Rounding::Down => away_if(a.negative),
        Rounding::Up => away_if(l.not(a.negative)),
        Rounding::TowardZero => away_if(l.flag(false)),
        Rounding::NearestTiesAway => (half, a.exponent(l).at_least(l, -1)),
        Rounding::NearestTiesEven => {
            // In [1, 2) the units are the last bit of the exponent field, which is set, as the bias is odd.
            let even = l.is_zero(l.and(a.magnitude, l.shift_in(half, l.flag(false))));
            (l.mux(even, below_half, half), l.less(power_of_two(-1), a.magnitude, false))
        }
    };
    let large = l.and(l.add(a.magnitude, addend), l.not(below_point));
    let magnitude = l.mux(a.exponent(l).at_least(l, 0), large, l.mux(small_is_one, power_of_two(0), nothing));
    l.mux(a.nan, l.constant(format.nan()), l.concat(&[a.negative, magnitude]))
}

/// The bits of the fraction field that lie below the binary point, for a magnitude of one or more.
pub(crate) fn fraction_mask<L: Logic>(l: &L, a: &Parts<L::Word>) -> L::Word {
    let width = a.format.fraction_bits;
    l.lshr(l.constant(Bits::ones(width)), a.exponent(l).shift_amount(l, width))
}
