//! One number of a data file, to and from the bits of a scalar type.

use num_bigint::BigInt;
use sluice_ir::{Bits, FloatType, Type};

/// Doubles are whole from here on, so that they no longer tell which integer was meant.
const EXACT_DOUBLES: f64 = (1u64 << 53) as f64;

/// The most decimal digits of any integer type, generously.
const INTEGER_DIGITS: usize = sluice_ir::limits::INTEGER_WIDTH as usize;

/// The value of a decimal number, if `ty` has it or, for a float, one near it.
pub fn from_text(text: &str, ty: &Type) -> Option<Bits> {
    let finite = || text.parse().ok().filter(|value: &f64| value.is_finite());
    match ty {
        // Going through a double would round twice.
        Type::Float(FloatType::F32) => {
            text.parse().ok().filter(|value: &f32| value.is_finite()).map(|value| Bits::new(32, value.to_bits().into()))
        }
        Type::Float(_) => from_double(finite()?, ty),
        _ if text.len() > INTEGER_DIGITS => None,
        _ => match (text.parse(), ty.width()?) {
            (Ok(value), _) => from_integer(value, ty),
            (Err(_), _) if text.contains(['.', 'e', 'E']) => from_double(finite()?, ty),
            (Err(_), width) => {
                let value: BigInt = text.parse().ok()?;
                let bits = Bits::from_signed_big(width, &value);
                (bits.to_signed_big() == value || BigInt::from(bits.to_unsigned_big()) == value).then_some(bits)
            }
        },
    }
}

/// An integer type takes both its signed and its unsigned values.
pub fn from_integer(value: i128, ty: &Type) -> Option<Bits> {
    if !ty.is_integer() {
        return from_text(&value.to_string(), ty);
    }
    let (whole, width) = (Bits::from_signed(128, value), ty.width()?);
    let needed = if value < 0 { whole.signed_width() } else { whole.unsigned_width() };
    (needed <= width).then(|| whole.sext(width))
}

/// The nearest float, unless that overflows; or the same integer.
pub fn from_double(value: f64, ty: &Type) -> Option<Bits> {
    let Type::Float(format) = ty else {
        return (value.fract() == 0.0 && value.abs() < EXACT_DOUBLES).then(|| from_integer(value as i128, ty))?;
    };
    Some(format.round_from(value)).filter(|bits| format.widen(bits).is_finite() == value.is_finite())
}

/// What [`from_text`] accepts for `ty`.
pub fn expectation(ty: &Type) -> String {
    match ty.width() {
        Some(width) if ty.is_integer() && width <= 64 => {
            format!("give an integer from {} to {}", -(1i128 << (width - 1)), (1i128 << width) - 1)
        }
        Some(width) if ty.is_integer() => format!("give an integer from -2^{} to 2^{width} - 1", width - 1),
        _ => format!("give a number in the range of {ty}, or \"nan\", \"inf\" or \"-inf\""),
    }
}

/// The JSON text of a value: a signed integer, the shortest decimal that round-trips, or `"nan"`, `"inf"`, `"-inf"`.
pub fn to_text(bits: &Bits, ty: &Type) -> String {
    let Type::Float(format) = ty else { return bits.to_string() };
    let value = format.widen(bits);
    match format {
        _ if value.is_nan() => "\"nan\"".into(),
        _ if value.is_infinite() => format!("\"{value}\""),
        FloatType::F64 => decimal(value),
        FloatType::F32 => decimal(value as f32),
        FloatType::F16 | FloatType::BF16 => decimal(format.shortest_decimal(bits).unwrap_or(value)),
    }
}

/// Unlike `Debug`, this breaks a tie between two shortest decimals to even, as Python does.
fn decimal(value: impl serde::Serialize) -> String {
    serde_json::to_string(&value).expect("a finite float is JSON")
}

/// How many floats lie from one to the other.
pub fn ulp_distance(a: &Bits, b: &Bits) -> u128 {
    let rank = |bits: &Bits| {
        let magnitude = bits.zext(bits.width() - 1).to_u64().map_or(0, i128::from);
        if bits.is_negative() { -magnitude } else { magnitude }
    };
    rank(a).abs_diff(rank(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_taken_signed_or_unsigned_and_exactly() {
        let read = |text, width| from_text(text, &Type::Int(width)).map(|bits| bits.to_string());
        for (text, value) in [("255", "-1"), ("-128", "-128"), ("3.0", "3"), ("1e2", "100"), ("-0", "0")] {
            assert_eq!(read(text, 8).as_deref(), Some(value));
        }
        for text in ["256", "-129", "0.5", "1e400"] {
            assert_eq!(read(text, 8), None);
        }
        assert_eq!(read("9007199254740993.0", 64), None);
        assert_eq!(read("340282366920938463463374607431768211455", 128).as_deref(), Some("-1"));
        assert_eq!(read("340282366920938463463374607431768211456", 128), None);
        let wide = "-1234567890123456789012345678901234567890123456789";
        assert_eq!(read(wide, 200).as_deref(), Some(wide));
    }

    #[test]
    fn floats_print_as_the_shortest_decimal() {
        use FloatType::*;
        let cases = [
            (F16, "0.1"),
            (F16, "65500.0"),
            (F16, "6e-8"),
            (F16, "0.01563"),
            (BF16, "3.14"),
            (F32, "7.038531e-26"),
            (F32, "54.289062"),
            (F64, "-0.0"),
        ];
        for (format, text) in cases {
            let ty = Type::Float(format);
            assert_eq!(to_text(&from_text(text, &ty).unwrap(), &ty), text);
        }
        assert_eq!(from_text("65520", &Type::Float(F16)), None);
    }

    #[test]
    fn half_floats_round_trip() {
        for format in [FloatType::F16, FloatType::BF16] {
            let ty = Type::Float(format);
            for bits in (0..1 << 16).step_by(16).map(|pattern| Bits::new(16, pattern)) {
                if format.widen(&bits).is_finite() {
                    assert_eq!(from_text(&to_text(&bits, &ty), &ty), Some(bits));
                }
            }
        }
    }
}
