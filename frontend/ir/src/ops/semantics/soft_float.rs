//! The common float ops by `rustc_apfloat`, which is quicker than running their circuits and independent of them.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use sluice_logic::Bits;

use crate::{FloatType, ScalarOp, Type};

/// The op's result, if `rustc_apfloat` has the op.
pub(super) fn evaluate(op: ScalarOp, operands: &[Bits], operand_type: &Type, result_type: &Type) -> Option<Bits> {
    let ((Type::Float(float), _) | (_, Type::Float(float))) = (operand_type, result_type) else { return None };
    match float {
        FloatType::F16 => evaluate_as::<Half>(op, operands, result_type),
        FloatType::BF16 => evaluate_as::<BFloat>(op, operands, result_type),
        FloatType::F32 => evaluate_as::<Single>(op, operands, result_type),
        FloatType::F64 => evaluate_as::<Double>(op, operands, result_type),
    }
}

/// `F` is the type of the first operand if that is a float, else of the result.
fn evaluate_as<F>(op: ScalarOp, operands: &[Bits], result_type: &Type) -> Option<Bits>
where
    F: Float + FloatConvert<Half> + FloatConvert<BFloat> + FloatConvert<Single> + FloatConvert<Double>,
{
    use ScalarOp::*;
    let operand = |index: usize| operands[index].to_u128().map(F::from_bits);
    let integral = |round| Some(operand(0)?.round_to_integral(round).value);
    let result = match op {
        AddF => (operand(0)? + operand(1)?).value,
        SubF => (operand(0)? - operand(1)?).value,
        MulF => (operand(0)? * operand(1)?).value,
        DivF => (operand(0)? / operand(1)?).value,
        Floor => integral(self::Round::TowardNegative)?,
        Ceil => integral(self::Round::TowardPositive)?,
        Trunc => integral(self::Round::TowardZero)?,
        ScalarOp::Round => integral(self::Round::NearestTiesToAway)?,
        RoundEven => integral(self::Round::NearestTiesToEven)?,
        SIToFP => F::from_i128(operands[0].to_i128()?).value,
        UIToFP => F::from_u128(operands[0].to_u128()?).value,
        CmpF(predicate) => return Some(Bits::from_bool(predicate.accepts(operand(0)?.partial_cmp(&operand(1)?)))),
        FPToSI | FPToUI => return to_integer(operand(0)?, result_type.width()?, op == FPToSI),
        ExtF | TruncF => {
            return match result_type {
                Type::Float(FloatType::F16) => Some(convert::<F, Half>(operand(0)?)),
                Type::Float(FloatType::BF16) => Some(convert::<F, BFloat>(operand(0)?)),
                Type::Float(FloatType::F32) => Some(convert::<F, Single>(operand(0)?)),
                Type::Float(FloatType::F64) => Some(convert::<F, Double>(operand(0)?)),
                _ => None,
            };
        }
        _ => return None,
    };
    Some(canonical(result))
}

fn canonical<F: Float>(value: F) -> Bits {
    Bits::new(F::BITS as u32, if value.is_nan() { F::NAN } else { value }.to_bits())
}

fn convert<F: FloatConvert<T>, T: Float>(value: F) -> Bits {
    canonical(value.convert(&mut false).value)
}

fn to_integer<F: Float>(value: F, width: u32, signed: bool) -> Option<Bits> {
    let whole = value.abs().to_u128(128);
    if whole.status.contains(Status::INVALID_OP) {
        return (width <= 128).then(|| Bits::zero(width));
    }
    let magnitude = Bits::new(width.max(128) + 1, whole.value);
    let exact = if value.is_negative() { magnitude.neg() } else { magnitude };
    let needed = if signed { exact.signed_width() } else { exact.unsigned_width() };
    Some(if needed <= width { exact.zext(width) } else { Bits::zero(width) })
}
