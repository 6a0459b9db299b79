//! Sine and cosine, with the argument reduced exactly however large it is.
//!
//! The method is Payne and Hanek's. The angle in quarter turns is `significand * 2^exponent * 2/pi`, and only its last
//! two integer bits and its fraction matter. So the significand is multiplied by a window of the bits of `2/pi` that
//! the exponent picks: earlier bits add whole turns, and later ones too little to count.

use std::sync::{Arc, LazyLock};

use num_bigint::BigUint;

use super::curve::Curve;
use super::piecewise::look_up;
use super::precise::scaled_pi;
use super::working_bits;
use crate::float::{Format, Parts, Real, Special, align_left, round};
use crate::{Bits, Logic, integer};

/// The bits of `2/pi` after the point; more than the window of the greatest `f64` reaches.
const TWO_OVER_PI_BITS: u32 = 1280;

static TWO_OVER_PI: LazyLock<BigUint> =
    LazyLock::new(|| (BigUint::from(2u8) << (2 * TWO_OVER_PI_BITS)) / scaled_pi(TWO_OVER_PI_BITS));

/// The sine of `a` radians.
pub fn sin<L: Logic>(l: &L, format: Format, a: L::Word) -> L::Word {
    let x = Parts::of(l, format, a);
    l.mux(is_tiny(l, &x), a, sine_of_turns(l, &x, quarter_turns(l, &x), x.negative))
}

/// The cosine of `a` radians.
pub fn cos<L: Logic>(l: &L, format: Format, a: L::Word) -> L::Word {
    let x = Parts::of(l, format, a);
    let turns = quarter_turns(l, &x);
    let quadrant = l.add(align_left(l, turns, 2), l.literal(2, 1));
    let advanced = l.concat(&[quadrant, l.zext(turns, l.width(turns) - 2)]);
    l.mux(is_tiny(l, &x), l.constant(format.power_of_two(0)), sine_of_turns(l, &x, advanced, l.flag(false)))
}

/// Below `2^least_exponent` the sine rounds to the angle, and the cosine to 1.
fn least_exponent(format: Format) -> i32 {
    -(format.precision() as i32 / 2 + 1)
}

fn is_tiny<L: Logic>(l: &L, x: &Parts<L::Word>) -> L::Word {
    l.not(x.exponent(l).at_least(l, least_exponent(x.format)))
}

/// No float comes within `2^-closest_approach` quarter turns of a whole number of them, unless it is tiny.
///
/// There are about `2^(precision + exponent_bits - 1)` floats above 1, and they fall as if at random.
fn closest_approach(format: Format) -> u32 {
    format.precision() + format.exponent_bits + 1
}

/// The magnitude of `x` in quarter turns, modulo 4, with two bits before the point.
fn quarter_turns<L: Logic>(l: &L, x: &Parts<L::Word>) -> L::Word {
    /// A table picks the window to within this many bits of exponent, and a shifter does the rest.
    const FINE_BITS: u32 = 4;
    let format = x.format;
    let kept = 2 + closest_approach(format) + working_bits(format);
    let width = kept + format.precision();
    let step = x.exponent(l).plus(-least_exponent(format)).bits(l, format.exponent_bits);
    let entry_width = width + (1 << FINE_BITS) - 1;
    let entry = |coarse: i32| {
        // The significand's last bit has this weight, and the product is to have `entry_width - 2` fraction bits.
        let last_bit = least_exponent(format) + (coarse << FINE_BITS) - format.fraction_bits as i32;
        let unused = TWO_OVER_PI_BITS as i32 - (last_bit + entry_width as i32 - 2);
        Bits::from_unsigned_big(entry_width, &*TWO_OVER_PI >> unused)
    };
    let entries: Arc<[Bits]> = (0..=(format.bias() - least_exponent(format)) >> FINE_BITS).map(entry).collect();
    let window = l.shl(l.table(l.bits_from(step, FINE_BITS), entries), l.zext(step, FINE_BITS));
    align_left(l, l.mul(x.significand, align_left(l, window, width), false, width), kept)
}

/// The sine of an angle in quarter turns, negated where `negate` is set.
fn sine_of_turns<L: Logic>(l: &L, x: &Parts<L::Word>, turns: L::Word, negate: L::Word) -> L::Word {
    let accuracy = working_bits(x.format);
    let fraction_bits = l.width(turns) - 2;
    // The second and fourth quadrants mirror the first and third.
    let angle = integer::invert_if(l, l.bit(turns, fraction_bits), l.zext(turns, fraction_bits));
    let ratio = look_up(l, Curve::SineRatio, accuracy, align_left(l, angle, accuracy + 1));
    let ratio = Real { slack: 1, ..Real::from_fixed(l, l.flag(false), l.zext(ratio, accuracy + 2), accuracy + 1) };
    let angle = Real::from_fixed(l, l.xor(negate, l.sign(turns)), angle, fraction_bits);
    let angle = Real { slack: closest_approach(x.format), ..angle }.normalized(l).truncated(l, accuracy + 1);
    let special = Special { nan: x.infinite_or_nan, infinite: l.flag(false), zero: l.flag(false) };
    round(l, x.format, angle.times(l, ratio), special)
}
