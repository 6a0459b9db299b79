//! The IEEE operators, bit for bit against the host.
//!
//! The host has no 16-bit floats. Its `f64` result, rounded again, is the right one for every operator but `fma` and
//! the conversions from integers, which come from `rustc_apfloat`.

use fastrand::Rng;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Half};
use sluice_ir::FloatType::{self, BF16, F16, F32, F64};
use sluice_ir::ScalarOp::{self, *};
use sluice_ir::{Bits, FloatPredicate, Type};
use sluice_logic::Logic;

use crate::circuit::{BATCH, Circuit, Operands};
use crate::floats::{FLOATS, decode, encode, float, landmark_pairs, landmarks, nearby, partner, pattern};
use crate::operand_count;

/// Checks the circuit on `count` operands, and `evaluate` on a share of them. `draw` gets each operand's number.
fn check(
    name: &str,
    mut circuit: Circuit,
    count: usize,
    mut draw: impl FnMut(&mut Rng, usize) -> Operands,
    reference: impl Fn(Operands) -> u128,
) {
    let mut rng = Rng::with_seed(754);
    for first in (0..count).step_by(BATCH) {
        let batch = std::array::from_fn(|row| draw(&mut rng, first + row));
        for (row, (operands, result)) in batch.into_iter().zip(circuit.run(&batch)).enumerate() {
            let expected = reference(operands);
            assert!(result == expected, "{name} of {operands:x?} is {expected:x}, but the circuit gives {result:x}");
            if row == first / BATCH % BATCH || (first < 1024 && circuit.size() < 5_000) {
                assert_eq!(circuit.evaluate(operands), Some(expected), "evaluating {name} of {operands:x?}");
            }
        }
    }
    println!("{name}: {count} operands agree");
}

/// Every 16-bit operand in a long run, else landmarks and random ones.
fn check_unary(op: ScalarOp, ty: FloatType, result: Type, count: usize, reference: impl Fn(u128) -> u128) {
    let exhaustive = ty.width() == 16 && count >= 1 << 16;
    let landmarks = landmarks(ty);
    let draw = |rng: &mut Rng, number: usize| match exhaustive {
        true => [number as u128, 0, 0],
        false => [landmarks.get(number).copied().unwrap_or_else(|| float(rng, ty)), 0, 0],
    };
    let circuit = Circuit::new(op, &[Type::Float(ty)], &result);
    let count = if exhaustive { 1 << 16 } else { count };
    check(&format!("{op:?} {ty:?} to {result:?}"), circuit, count, draw, |[a, ..]| reference(a));
}

fn check_binary(op: ScalarOp, ty: FloatType, result: Type, reference: impl Fn(u128, u128) -> u128) {
    let pairs = landmark_pairs(ty);
    let draw = |rng: &mut Rng, number: usize| {
        let a = float(rng, ty);
        let (a, b) = pairs.get(number).copied().unwrap_or_else(|| (a, partner(rng, ty, a)));
        [a, b, 0]
    };
    let circuit = Circuit::new(op, &[Type::Float(ty), Type::Float(ty)], &result);
    // The circuit of an `f64` remainder has some two thousand steps.
    let fewer = ty.width() == 16 || (op, ty) == (RemF, F64);
    let count = if fewer { operand_count() / 10 + pairs.len() } else { operand_count() };
    check(&format!("{op:?} {ty:?}"), circuit, count, draw, |[a, b, _]| reference(a, b));
}

macro_rules! host_arithmetic {
    ($name:ident, $float:ty) => {
        fn $name(op: ScalarOp, [a, b, c]: [$float; 3]) -> $float {
            match op {
                AddF => a + b,
                SubF => a - b,
                MulF => a * b,
                DivF => a / b,
                RemF => a % b,
                Fma => a.mul_add(b, c),
                Sqrt => a.sqrt(),
                Floor => a.floor(),
                Ceil => a.ceil(),
                Trunc => a.trunc(),
                Round => a.round(),
                RoundEven => a.round_ties_even(),
                MinimumF | MaximumF if a.is_nan() || b.is_nan() => <$float>::NAN,
                MinNumF | MaxNumF if a.is_nan() || b.is_nan() => a.min(b),
                MinimumF | MinNumF => std::cmp::min_by(a, b, <$float>::total_cmp),
                MaximumF | MaxNumF => std::cmp::max_by(a, b, <$float>::total_cmp),
                _ => unreachable!("{op:?} is not arithmetic"),
            }
        }
    };
}
host_arithmetic!(host_f32, f32);
host_arithmetic!(host_f64, f64);

fn host(op: ScalarOp, ty: FloatType, operands: Operands) -> u128 {
    fn fused<F: Float>([a, b, c]: Operands) -> u128 {
        F::from_bits(a).mul_add(F::from_bits(b), F::from_bits(c)).value.to_bits()
    }
    let value = match (op, ty) {
        (Fma, F16) => decode(ty, fused::<Half>(operands)),
        (Fma, BF16) => decode(ty, fused::<BFloat>(operands)),
        (_, F32) => host_f32(op, operands.map(|bits| f32::from_bits(bits as u32))).into(),
        _ => host_f64(op, operands.map(|bits| decode(ty, bits))),
    };
    encode(ty, value)
}

fn check_arithmetic(ops: &[ScalarOp]) {
    for ty in FLOATS {
        for &op in ops {
            check_binary(op, ty, Type::Float(ty), |a, b| host(op, ty, [a, b, 0]));
        }
    }
}

#[test]
fn sums_products_and_quotients() {
    check_arithmetic(&[AddF, SubF, MulF, DivF]);
}

#[test]
fn remainders() {
    check_arithmetic(&[RemF]);
}

#[test]
fn minima_and_maxima() {
    check_arithmetic(&[MinimumF, MaximumF, MinNumF, MaxNumF]);
}

#[test]
fn roots_and_whole_numbers() {
    for ty in FLOATS {
        for op in [Sqrt, Floor, Ceil, Trunc, Round, RoundEven] {
            check_unary(op, ty, Type::Float(ty), operand_count(), |a| host(op, ty, [a, 0, 0]));
        }
    }
}

#[test]
fn fused_multiply_add() {
    for ty in FLOATS {
        let landmarks = landmarks(ty);
        let draw = |rng: &mut Rng, number: usize| {
            if number.is_multiple_of(8) {
                return [(); 3].map(|()| landmarks[rng.usize(..landmarks.len())]);
            }
            let a = float(rng, ty);
            let b = partner(rng, ty, a);
            let near_product = partner(rng, ty, host(MulF, ty, [a, b, 0]));
            [a, b, if rng.bool() { near_product } else { partner(rng, ty, near_product) }]
        };
        let circuit = Circuit::new(Fma, &vec![Type::Float(ty); 3], &Type::Float(ty));
        let count = if ty.width() == 16 { operand_count() / 10 + 1000 } else { operand_count() };
        check(&format!("Fma {ty:?}"), circuit, count, draw, |operands| host(Fma, ty, operands));
    }
}

#[test]
fn sign_operators_keep_every_other_bit() {
    for ty in FLOATS {
        let sign = 1 << (ty.width() - 1);
        check_unary(NegF, ty, Type::Float(ty), operand_count(), |a| a ^ sign);
        check_unary(AbsF, ty, Type::Float(ty), operand_count(), |a| a & !sign);
        check_unary(Bitcast, ty, Type::Int(ty.width()), operand_count(), |a| a);
        check_binary(CopySign, ty, Type::Float(ty), |a, b| a & !sign | b & sign);
    }
}

#[test]
fn comparisons() {
    use FloatPredicate::*;
    type Holds = fn(f64, f64) -> bool;
    // Each ordered predicate, and the unordered one that is its opposite.
    let predicates: [(_, _, Holds); 8] = [
        (False, True, |_, _| false),
        (Oeq, Une, |a, b| a == b),
        (Ogt, Ule, |a, b| a > b),
        (Oge, Ult, |a, b| a >= b),
        (Olt, Uge, |a, b| a < b),
        (Ole, Ugt, |a, b| a <= b),
        (One, Ueq, |a, b| (a < b) != (a > b)),
        (Ord, Uno, |a, b| !a.is_nan() && !b.is_nan()),
    ];
    for ty in FLOATS {
        for (ordered, opposite, holds) in predicates {
            check_binary(CmpF(ordered), ty, Type::BOOL, |a, b| holds(decode(ty, a), decode(ty, b)).into());
            check_binary(CmpF(opposite), ty, Type::BOOL, |a, b| (!holds(decode(ty, a), decode(ty, b))).into());
        }
    }
}

#[test]
fn conversions_between_formats() {
    for narrow in FLOATS {
        for wide in FLOATS.into_iter().filter(|wide| wide.width() > narrow.width()) {
            check_unary(ExtF, narrow, Type::Float(wide), operand_count(), |a| encode(wide, decode(narrow, a)));
            let draw = |rng: &mut Rng, _| {
                let representable = encode(wide, decode(narrow, float(rng, narrow)));
                let half = 1 << (wide.format().precision() - narrow.format().precision() - 1);
                [
                    [float(rng, wide), nearby(rng, wide, representable), nearby(rng, wide, representable + half)]
                        [rng.usize(..3)],
                    0,
                    0,
                ]
            };
            let circuit = Circuit::new(TruncF, &[Type::Float(wide)], &Type::Float(narrow));
            let name = format!("TruncF {wide:?} to {narrow:?}");
            check(&name, circuit, operand_count(), draw, |[a, ..]| encode(narrow, decode(wide, a)));
        }
    }
}

/// Integer widths, each with the number of operands it gets.
fn integer_widths() -> [(u32, usize); 6] {
    [1, 8, 19, 32, 64, 127].map(|width| (width, operand_count() / if matches!(width, 32 | 64) { 1 } else { 10 }))
}

#[test]
fn conversions_from_integers() {
    for ty in FLOATS {
        for (op, (width, count)) in
            [SIToFP, UIToFP].into_iter().flat_map(|op| integer_widths().map(|width| (op, width)))
        {
            let reference = |[a, ..]: Operands| {
                let value = if op == SIToFP { Bits::new(width, a).to_i128().unwrap() } else { a as i128 };
                match ty {
                    F16 => Half::from_i128(value).value.to_bits(),
                    BF16 => BFloat::from_i128(value).value.to_bits(),
                    F32 => (value as f32).to_bits().into(),
                    F64 => (value as f64).to_bits().into(),
                }
            };
            let circuit = Circuit::new(op, &[Type::Int(width)], &Type::Float(ty));
            let count = if ty.width() == 16 { count / 10 } else { count };
            check(
                &format!("{op:?} i{width} to {ty:?}"),
                circuit,
                count,
                |rng, _| [pattern(rng, width), 0, 0],
                reference,
            );
        }
    }
}

#[test]
fn conversions_to_integers_give_zero_out_of_range() {
    for ty in FLOATS {
        for (width, count) in integer_widths() {
            let limit = 2f64.powi(width as i32);
            for (op, range) in [(FPToSI, -limit / 2.0..limit / 2.0), (FPToUI, 0.0..limit)] {
                check_unary(op, ty, Type::Int(width), count, |a| {
                    let whole = decode(ty, a).trunc();
                    if range.contains(&whole) { whole as i128 as u128 % (1 << width) } else { 0 }
                });
            }
        }
    }
}

#[test]
fn integers_past_128_bits_convert_both_ways() {
    let (wide, double) = (Type::Int(1100), Type::Float(F64));
    let cast =
        |op: ScalarOp, value: &Bits, from, to| op.evaluate(std::slice::from_ref(value), from, to).unwrap().remove(0);
    let float = |value: f64| Bits::new(64, value.to_bits().into());
    let integer = Bits::from_signed(1100, -3).shl(900);
    assert_eq!(cast(SIToFP, &integer, &wide, &double), float(-3.0 * 2f64.powi(900)));
    assert_eq!(cast(UIToFP, &integer, &wide, &double), float(f64::INFINITY));
    assert_eq!(cast(FPToSI, &float(-3.0 * 2f64.powi(900)), &double, &wide), integer);
    assert!(cast(FPToSI, &float(f64::INFINITY), &double, &wide).is_zero());
}

#[test]
fn a_constant_operand_gives_the_same_bits() {
    for ty in [F16, F32] {
        let constants =
            landmarks(ty).into_iter().step_by(2).chain([-0.1, -4.0, -9.0, 255.0].map(|value| encode(ty, value)));
        for constant in constants {
            for (op, position) in [AddF, MulF, DivF].into_iter().flat_map(|op| [(op, 0), (op, 1)]) {
                let types = [Type::Float(ty), Type::Float(ty)];
                let circuit = Circuit::with_inputs(op, &types, &types[0], |dag, at, input| {
                    if at == position { dag.literal(ty.width(), constant) } else { input }
                });
                let draw = |rng: &mut Rng, _| {
                    let mut operands = [partner(rng, ty, constant); 3];
                    operands[position as usize] = constant;
                    operands
                };
                let name = format!("{op:?} {ty:?} with {constant:x} as operand {position}");
                check(&name, circuit, operand_count() / 400, draw, |operands| host(op, ty, operands));
            }
        }
    }
}
