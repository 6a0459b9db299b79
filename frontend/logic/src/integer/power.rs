//! An integer to an integer power, by squaring and multiplying.

use super::{is_negative, is_never_negative};
use crate::{Bits, Logic};

/// `base` to the signed `exponent`, wrapping. A negative exponent gives 0, unless the base is 1 or -1.
pub fn power<L: Logic>(l: &L, base: L::Word, exponent: L::Word) -> L::Word {
    let width = l.width(base);
    let one = l.literal(width, 1);
    let steps = match l.known(exponent) {
        Some(exponent) => exponent.signed_width() - 1,
        None if is_never_negative(l, exponent) => l.significant_bits(exponent, false),
        None => l.significant_bits(exponent, true) - 1,
    };
    let state = l.repeat(steps, &[], &[one, base, l.zext(exponent, steps.max(1))], |l, _, state| {
        let (product, square, exponent) = (state[0], state[1], state[2]);
        let factor = l.mux(l.bit(exponent, 0), square, l.literal(width, 1));
        vec![l.mul(product, factor, false, width), l.mul(square, square, false, width), l.lshr(exponent, l.flag(true))]
    });
    let is_unit = l.or(l.equal(base, one), l.equal(base, l.constant(Bits::ones(width))));
    let reciprocal = l.mux(is_unit, l.mux(l.bit(exponent, 0), base, one), l.literal(width, 0));
    l.mux(is_negative(l, exponent), reciprocal, state[0])
}
