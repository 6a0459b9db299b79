//! Conversions between formats, and to and from integers.

use super::real::align_left;
use super::{Format, Parts, Real, Special, round};
use crate::{Bits, Logic, integer};

/// The float of format `to` that is nearest to `a`.
pub fn convert<L: Logic>(l: &L, from: Format, to: Format, a: L::Word) -> L::Word {
    let a = Parts::of(l, from, a);
    // Unless the range grows, a subnormal stays one, and its leading zeros may stay too.
    let real = if to.exponent_bits > from.exponent_bits { a.real(l) } else { Real { slack: 0, ..a.real(l) } };
    round(l, to, real, Special { nan: a.nan, infinite: a.infinite, zero: a.zero })
}

/// The float nearest to an integer of any width.
pub fn from_integer<L: Logic>(l: &L, format: Format, a: L::Word, signed: bool) -> L::Word {
    let special = Special { nan: l.flag(false), infinite: l.flag(false), zero: l.is_zero(a) };
    round(l, format, Real::from_integer(l, a, signed).normalized(l), special)
}

/// `a` rounded towards zero, as an integer of `width` bits; 0 if that does not hold it, or for a NaN.
pub fn to_integer<L: Logic>(l: &L, format: Format, a: L::Word, width: u32, signed: bool) -> L::Word {
    let a = Parts::of(l, format, a);
    let real = a.real(l);
    let reaches = |bits: u32| real.exponent.at_least(l, bits as i32);
    let out_of_range = if signed {
        let is_least =
            l.and(a.negative, l.equal(align_left(l, a.significand, width), l.constant(Bits::signed_min(width))));
        l.or(reaches(width), l.and(reaches(width - 1), l.not(is_least)))
    } else {
        l.or(reaches(width), a.negative)
    };
    let magnitude = l.mux(l.or(out_of_range, a.infinite_or_nan), l.literal(width, 0), real.to_fixed(l, width, 0));
    if signed { integer::negate_if(l, a.negative, magnitude) } else { magnitude }
}
