//! The odd functions that rise from 0 with a slope near 1, and level off at 1.

use super::curve::Curve;
use super::piecewise::look_up;
use super::working_bits;
use crate::float::{self, Exponent, Format, Parts, Real, Special, round};
use crate::{Bits, Logic, index_width};

/// The hyperbolic tangent.
pub fn tanh<L: Logic>(l: &L, format: Format, a: L::Word) -> L::Word {
    // 1 - tanh(x) is under 2 e^(-2x), which is under half an ulp from x = (precision + 2) ln(2) / 2.
    let range_bits = index_width(u64::from(format.precision() + 2) * 7 / 20 + 1);
    sigmoid(l, format, Curve::Tanh { range_bits }, range_bits, a)
}

/// The error function.
pub fn erf<L: Logic>(l: &L, format: Format, a: L::Word) -> L::Word {
    // 1 - erf(x) is under 2^-25 from 4, and under 2^-96 from 8.
    let range_bits = if format.precision() < 25 { 2 } else { 3 };
    sigmoid(l, format, Curve::Erf { range_bits }, range_bits, a)
}

/// `min(|a|, 1) * curve(|a|)` with the sign of `a`, and 1 from `2^range_bits` on.
fn sigmoid<L: Logic>(l: &L, format: Format, curve: Curve, range_bits: u32, a: L::Word) -> L::Word {
    let a = Parts::of(l, format, a);
    let accuracy = working_bits(format);
    let x = a.real(l);
    let value = look_up(l, curve, accuracy, x.to_fixed(l, range_bits, accuracy));
    let value = Real { slack: 1, ..Real::from_fixed(l, l.flag(false), l.zext(value, accuracy + 2), accuracy + 1) };

    let large = x.exponent.at_least(l, 0);
    let factor = Real {
        exponent: Exponent::mux(l, large, Exponent::constant(l, 0), x.exponent),
        significand: l.mux(large, l.constant(Bits::signed_min(format.precision())), x.significand),
        // The result for a subnormal is about as small, and keeps the leading zeros.
        slack: 0,
        ..x
    };
    let special = Special { nan: a.nan, infinite: l.flag(false), zero: a.zero };
    let result = round(l, format, factor.times(l, value), special);
    let level = l.and(x.exponent.at_least(l, range_bits as i32), l.not(a.nan));
    l.mux(level, float::with_sign(l, l.constant(format.power_of_two(0)), a.negative), result)
}
