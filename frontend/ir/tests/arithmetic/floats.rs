//! Floats as bit patterns: their values, and operands that reach the corners.

use fastrand::Rng;
use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};
use sluice_ir::FloatType::{self, BF16, F16, F32, F64};

pub const FLOATS: [FloatType; 4] = [F16, BF16, F32, F64];

/// The exact value.
pub fn decode(ty: FloatType, bits: u128) -> f64 {
    match ty {
        F16 => {
            f64::from_bits(FloatConvert::<Double>::convert(Half::from_bits(bits), &mut false).value.to_bits() as u64)
        }
        BF16 => f32::from_bits((bits as u32) << 16).into(),
        F32 => f32::from_bits(bits as u32).into(),
        F64 => f64::from_bits(bits as u64),
    }
}

/// The nearest float, or the canonical NaN.
pub fn encode(ty: FloatType, value: f64) -> u128 {
    let double = || Double::from_bits(value.to_bits().into());
    match ty {
        F16 if value.is_nan() => 0x7e00,
        BF16 if value.is_nan() => 0x7fc0,
        F32 if value.is_nan() => 0x7fc0_0000,
        F64 if value.is_nan() => 0x7ff8 << 48,
        F16 => FloatConvert::<Half>::convert(double(), &mut false).value.to_bits(),
        BF16 => FloatConvert::<BFloat>::convert(double(), &mut false).value.to_bits(),
        F32 => (value as f32).to_bits().into(),
        F64 => value.to_bits().into(),
    }
}

/// Random bits, or long runs of zeros and ones, which make ties and long carries.
pub fn pattern(rng: &mut Rng, width: u32) -> u128 {
    let mask = u128::MAX >> (128 - width);
    let [run, other_run] = [(); 2].map(|()| mask.unbounded_shr(rng.u32(0..=width)));
    mask & match rng.u8(..10) {
        0 => 0,
        1 => run,
        2 => !run,
        3 => run ^ other_run,
        4 => run.wrapping_add(1) | other_run.wrapping_add(1),
        5 => rng.u128(..) & run,
        6 => rng.u128(..) & !run,
        _ => rng.u128(..),
    }
}

/// A float from anywhere, often with an exponent near either end, or near that of 1 or of the integer limits.
pub fn float(rng: &mut Rng, ty: FloatType) -> u128 {
    let format = ty.format();
    let (bias, precision) = (format.bias(), format.precision() as i32);
    let field = match rng.u8(..10) {
        0 => 0,
        1 => rng.i32(0..precision),
        2 => 2 * bias + 1 - rng.i32(0..3),
        3 | 4 => bias + rng.i32(-3..8),
        5 | 6 => bias + rng.i32(-precision - 3..66),
        _ => rng.i32(0..=2 * bias),
    };
    assemble(rng, ty, field)
}

/// A float whose sum, product or quotient with `other` is likely to cancel, tie, overflow or be subnormal.
pub fn partner(rng: &mut Rng, ty: FloatType, other: u128) -> u128 {
    let format = ty.format();
    let (bias, reach) = (format.bias(), format.precision() as i32 + 3);
    let field = (other >> format.fraction_bits) as i32 & (2 * bias + 1);
    let field = rng.i32(-reach..=reach)
        + match rng.u8(..10) {
            0 | 1 => return nearby(rng, ty, other),
            2..=4 => field,
            5 => [bias - field, 3 * bias - field, field + bias, field - bias][rng.usize(..4)],
            _ => return float(rng, ty),
        };
    assemble(rng, ty, field)
}

/// A float of either sign whose magnitude shares its top bits with `other`, or nearly.
pub fn nearby(rng: &mut Rng, ty: FloatType, other: u128) -> u128 {
    let reach = 1 << if rng.bool() { 1 } else { rng.u32(..ty.format().precision()) };
    let magnitude = other.wrapping_add_signed(rng.i128(-reach..=reach)) % (1 << (ty.width() - 1));
    magnitude | u128::from(rng.bool()) << (ty.width() - 1)
}

/// Zeros, infinities, a NaN, the ends of the range, and small whole and half numbers.
pub fn landmarks(ty: FloatType) -> Vec<u128> {
    let [infinity, nan] = [f64::INFINITY, f64::NAN].map(|value| encode(ty, value));
    let least_normal = 1 << ty.format().fraction_bits;
    let ends = [0, 1, least_normal - 1, least_normal, infinity - 1, infinity, infinity + 1, nan];
    let magnitudes = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 10.0].map(|value| encode(ty, value)).into_iter().chain(ends);
    magnitudes.flat_map(|magnitude| [magnitude, magnitude | 1 << (ty.width() - 1)]).collect()
}

/// Every pair of landmarks.
pub fn landmark_pairs(ty: FloatType) -> Vec<(u128, u128)> {
    let landmarks = landmarks(ty);
    landmarks.iter().flat_map(|&a| landmarks.iter().map(move |&b| (a, b))).collect()
}

fn assemble(rng: &mut Rng, ty: FloatType, field: i32) -> u128 {
    let format = ty.format();
    let field = field.clamp(0, 2 * format.bias() + 1) as u128;
    u128::from(rng.bool()) << (ty.width() - 1) | field << format.fraction_bits | pattern(rng, format.fraction_bits)
}
