//! Addition: order the operands, align the smaller, add, normalise, round.
//!
//! Most float loops wait on this operator, so whatever can be is computed beside that path and not on it.

use super::real::{align_left, align_left_sticky, shift_right_sticky};
use super::round::{Unrounded, pack};
use super::{Exponent, Format, Parts, Special};
use crate::{Bits, Logic, integer};

/// `a + b`.
pub fn add<L: Logic>(l: &L, format: Format, a: L::Word, b: L::Word) -> L::Word {
    let (a, b) = (Parts::of(l, format, a), Parts::of(l, format, b));
    let subtract = l.xor(a.negative, b.negative);
    let swap = l.less(a.magnitude, b.magnitude, false);
    let scale = l.mux(swap, b.scale, a.scale);

    // Three bits below the significand are enough: a difference loses more than one leading bit only if it is exact.
    let width = format.precision() + 3;
    let distance = |larger: &Parts<_>, smaller: &Parts<_>| {
        Exponent::unsigned(l, l.sub(larger.scale, smaller.scale)).shift_amount(l, width - 1)
    };
    let larger = align_left(l, l.mux(swap, b.significand, a.significand), width);
    let smaller = align_left(l, l.mux(swap, a.significand, b.significand), width);
    let aligned = shift_right_sticky(l, smaller, l.mux(swap, distance(&b, &a), distance(&a, &b)), width);
    let sum = integer::add_or_subtract(l, subtract, l.zext(larger, width + 1), l.zext(aligned, width + 1));

    // A one at the place of the least normal number ends the count of zeros there, which leaves a subnormal.
    let least_normal = l.lshr(l.constant(Bits::signed_min(width + 1)), scale);
    let zeros = integer::leading_zeros(l, l.or(sum, least_normal));
    let digits = align_left_sticky(l, l.shl(sum, zeros), format.precision() + 2);

    let zero = l.and(subtract, l.equal(a.magnitude, b.magnitude));
    let in_last_binade = l.equal(scale, l.literal(format.exponent_bits, 2 * format.bias() as u128));
    let special = Special {
        nan: l.any([a.nan, b.nan, l.all([a.infinite_or_nan, b.infinite_or_nan, subtract])]),
        infinite: l.any([a.infinite_or_nan, b.infinite_or_nan, l.and(in_last_binade, l.sign(sum))]),
        zero,
    };
    let unrounded = Unrounded {
        negative: l.and(l.mux(swap, b.negative, a.negative), l.not(zero)),
        field: l.sub(scale, l.zext(zeros, format.exponent_bits)),
        field_carry: l.sign(digits),
        fraction: l.zext(digits, format.fraction_bits + 2),
    };
    pack(l, format, unrounded, special)
}
