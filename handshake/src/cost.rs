//! The one table of delay and area.
//!
//! Delays are picoseconds on the reference device, a Lattice ECP5 of speed grade 8, routing included. Areas are
//! six-input LUTs and 18-bit DSP blocks. Both are calibrated with `benches/tools/cost.py`.

use sluice_ir::ScalarOp;
use sluice_logic::Prim;

pub(crate) type Delay = i64;

/// A register's clock-to-output and set-up times, with the route to the first gate.
const REGISTER: Delay = 1100;
/// One level of logic, with the route to the next.
pub(crate) const LUT: Delay = 650;
/// How much later than a register's output a RAM's read data arrives.
pub(crate) const RAM_OUTPUT: Delay = 4000;
/// How much earlier than a register a RAM needs its address and data.
pub(crate) const RAM_INPUT: Delay = 700;
/// When the module's scalar arguments are taken to arrive.
pub(crate) const PORT_INPUT: Delay = 1000;
/// When the operands of a shared operator have passed its multiplexers.
pub(crate) const SHARED_INPUT: Delay = 1600;
/// From a unit's decision to the enables of the next unit's registers.
pub(crate) const DECISION: Delay = 1800;
/// Getting on and off a carry chain takes this long, however short it is.
const LEAST_SUM: Delay = 1600;
/// Synthesis makes a comparison of a byte or two from wide LUTs, which are slower than a carry chain.
const SHORT_COMPARISON: Delay = 2900;
const DSP: Delay = 4500;
/// The bits of an unsigned factor that one DSP block takes, on the devices of all vendors; a signed one has one more.
pub(crate) const DSP_FACTOR_BITS: u32 = 17;

/// Some devices take one factor of this many bits in one block.
pub(crate) const WIDE_DSP_FACTOR_BITS: u32 = 24;
/// The reference device needs two blocks and an adder for that.
pub(crate) const WIDE_DSP: Delay = 5850;

/// The time that logic has in one cycle of `clock` nanoseconds.
pub(crate) fn budget(clock: f64) -> Delay {
    ((clock.clamp(0.0, 1e6) * 1000.0) as Delay - REGISTER).max(2 * LUT)
}

/// An operand as the table sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub width: u32,
    pub constant: bool,
}

/// The levels of four-input gates that reduce this many bits to one.
fn levels(bits: u32) -> Delay {
    Delay::from(sluice_logic::index_width(bits.into()).div_ceil(2))
}

fn carry_chain(width: u32) -> Delay {
    if width <= 2 { LUT } else { 1300 + 20 * Delay::from(width) }
}

/// The bits that vary among all operands.
fn varying_bits(operands: &[Operand]) -> u32 {
    operands.iter().filter(|operand| !operand.constant).map(|operand| operand.width).sum()
}

/// From the last operand to the result.
pub(crate) fn delay(prim: &Prim, operands: &[Operand], width: u32) -> Delay {
    let has_constant = operands.iter().any(|operand| operand.constant);
    match prim {
        Prim::Slice { .. } | Prim::Concat | Prim::SignExtend | Prim::Not => 0,
        // Neighbouring gates share a LUT.
        Prim::And | Prim::Or | Prim::Xor if has_constant => LUT / 8,
        Prim::And | Prim::Or | Prim::Xor => LUT * 5 / 8,
        // Each bit is the select, its inverse or a constant.
        Prim::Mux if varying_bits(operands) == 1 => 0,
        Prim::Mux if has_constant => LUT * 5 / 8,
        Prim::Mux => LUT,
        Prim::Add | Prim::Sub if width > 2 && !has_constant => carry_chain(width).max(LEAST_SUM),
        Prim::Add | Prim::Sub => carry_chain(width),
        Prim::Mul { signed } if operands.iter().any(|factor| factor.width > DSP_FACTOR_BITS + u32::from(*signed)) => {
            WIDE_DSP
        }
        Prim::Mul { .. } => DSP,
        Prim::Equal => LUT * levels(varying_bits(operands)) + 6 * Delay::from(varying_bits(operands)),
        Prim::ULess | Prim::SLess if varying_bits(operands) <= 4 => LUT,
        Prim::ULess | Prim::SLess if !has_constant && (6..=16).contains(&operands[0].width) => SHORT_COMPARISON,
        Prim::ULess | Prim::SLess => carry_chain(operands[0].width) + LUT,
        Prim::Shl | Prim::LShr | Prim::AShr => {
            LUT * Delay::from(sluice_logic::index_width(width.into())) + fan_out(width)
        }
        Prim::Table(entries) => LUT * (levels(entries.len() as u32 / 16 + 1) + 1) + fan_out(width),
    }
}

/// The delay of a step inside this operator. In a function such as `exp` nearly every path fills its cycle and leads
/// to a DSP block far away, so some are bound to be routed badly.
pub(crate) fn within(scalar: ScalarOp, delay: Delay) -> Delay {
    use ScalarOp::*;
    match scalar {
        Exp | Exp2 | Log | Log2 | Log10 | Tanh | PowF | FPowI | Sin | Cos | Erf => delay * 7 / 6,
        _ => delay,
    }
}

/// What a signal loses by steering this many bits.
pub(crate) fn fan_out(width: u32) -> Delay {
    Delay::from(width.ilog2()) * 130
}

/// The multiplexer in front of a port that this many accesses share.
pub(crate) fn port_mux(accesses: u32) -> Delay {
    if accesses <= 1 { 0 } else { LUT * levels(2 * accesses) }
}
