//! Floats to and from decimals. As in MLIR, a decimal is read as a double and then rounded to its type.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::{Bits, FloatType};

fn convert<From: FloatConvert<To>, To: Float>(bits: u128) -> u128 {
    From::from_bits(bits).convert(&mut false).value.to_bits()
}

impl FloatType {
    /// The nearest value of this type.
    pub fn round_from(self, value: f64) -> Bits {
        let double = value.to_bits().into();
        let bits = match self {
            Self::F16 => convert::<Double, Half>(double),
            Self::BF16 => convert::<Double, BFloat>(double),
            Self::F32 => convert::<Double, Single>(double),
            Self::F64 => double,
        };
        Bits::new(self.width(), bits)
    }

    /// The same number as a double.
    pub fn widen(self, bits: &Bits) -> f64 {
        let bits = bits.to_u128().expect("a float has at most 64 bits");
        let double = match self {
            Self::F16 => convert::<Half, Double>(bits),
            Self::BF16 => convert::<BFloat, Double>(bits),
            Self::F32 => convert::<Single, Double>(bits),
            Self::F64 => bits,
        };
        f64::from_bits(double as u64)
    }

    /// The double with the fewest decimal digits that rounds to `bits`; `None` for an infinity or a NaN.
    pub fn shortest_decimal(self, bits: &Bits) -> Option<f64> {
        let exact = Some(self.widen(bits)).filter(|exact| exact.is_finite())?;
        let mut shorter = (0..9).flat_map(|places| neighbours(exact, places));
        Some(shorter.find(|&decimal| self.round_from(decimal) == *bits).unwrap_or(exact))
    }
}

/// `value` rounded to a number of decimal places after its first digit, and the next such decimal away from zero: at a
/// power of two only that one may round-trip.
fn neighbours(value: f64, places: usize) -> impl Iterator<Item = f64> {
    let text = format!("{:.places$e}", value.abs()).replace('.', "");
    (0..2).filter_map(move |step| {
        let (digits, exponent) = text.split_once('e')?;
        let (digits, exponent) = (digits.parse::<u64>().ok()? + step, exponent.parse::<i32>().ok()? - places as i32);
        format!("{digits}e{exponent}").parse().ok().map(|near: f64| near.copysign(value))
    })
}
