//! Breaks up the operators that are too slow for one cycle, so that the scheduler can put registers inside them.

use std::sync::Arc;

use sluice_logic::{Bits, Logic, Prim, Word, index_width};

use super::{Body, Builder};
use crate::cost::{self, DSP_FACTOR_BITS, Delay, WIDE_DSP_FACTOR_BITS};
use crate::{Iteration, Operation};

/// A constant factor with up to this many signed digits is cheaper as adders than as DSP blocks.
const CONSTANT_DIGITS: usize = 3;
/// A factor of up to this many bits is cheaper as adders too.
const TINY_FACTOR_BITS: u32 = 2;
/// An iteration that would unroll to more bits of state than this stays a unit.
const UNROLLED_BITS: u64 = 40_000;
/// So does one that is applied more often than this.
const UNROLLED_TIMES: u32 = 128;
/// More applications in one cycle would outgrow the registers that they serve.
const MOST_TIMES_PER_CYCLE: u32 = 2;

/// Splits multipliers and shifters, and fits each iterative unit to the clock.
pub(crate) fn expand(body: Body, budget: Delay, prefer_area: bool) -> Body {
    let large = |operation: &Operation| {
        matches!(
            operation,
            Operation::Iterate(_) | Operation::Prim(Prim::Mul { .. } | Prim::Shl | Prim::LShr | Prim::AShr)
        )
    };
    if !body.has(large) {
        return body;
    }
    body.rebuild(|builder, id, words| {
        let (step, operands) = (&body.steps[id], body.operands(id, words));
        Some(match &step.operation {
            Operation::Prim(prim) => Expanding(builder, budget).apply(prim.clone(), &operands, step.width),
            Operation::Iterate(iteration) => match (budget - cost::LUT) / iteration_delay(iteration).max(1) {
                0 if may_unroll(iteration, step.width) => unrolled(Expanding(builder, budget), iteration, &operands),
                fitting => {
                    let most = if prefer_area { 1 } else { fitting.clamp(1, MOST_TIMES_PER_CYCLE.into()) as u32 };
                    let times_per_cycle = (1..=most).rfind(|count| iteration.times % count == 0).unwrap_or(1);
                    let fitted = Iteration { times_per_cycle, ..Iteration::clone(iteration) };
                    builder.step(Operation::Iterate(Arc::new(fitted)), &operands, step.width)
                }
            },
            _ => builder.copy(&body, id, &operands),
        })
    })
}

/// Makes plain logic, which takes new operands every cycle, of each iterative unit that is not too large for that.
pub(crate) fn unroll_iterations(body: &Body, budget: Delay) -> Body {
    body.rebuild(|builder, id, words| {
        let (step, operands) = (&body.steps[id], body.operands(id, words));
        Some(match &step.operation {
            Operation::Iterate(iteration) if may_unroll(iteration, step.width) => {
                unrolled(Expanding(builder, budget), iteration, &operands)
            }
            _ => builder.copy(body, id, &operands),
        })
    })
}

fn may_unroll(iteration: &Iteration, state_width: u32) -> bool {
    iteration.times <= UNROLLED_TIMES && u64::from(iteration.times) * u64::from(state_width) <= UNROLLED_BITS
}

fn unrolled(logic: Expanding, iteration: &Iteration, operands: &[Word]) -> Word {
    logic.concat(&iteration.unroll(&logic, operands, iteration.times))
}

/// The longest path through one application.
fn iteration_delay(iteration: &Iteration) -> Delay {
    use sluice_logic::NodeKind;
    let mut arrivals = cranelift_entity::SecondaryMap::<Word, Delay>::new();
    for (word, node) in &iteration.nodes {
        let NodeKind::Prim(prim) = &node.kind else { continue };
        let describe = |&operand: &Word| {
            let operand = &iteration.nodes[operand];
            cost::Operand { width: operand.width, constant: matches!(operand.kind, NodeKind::Constant(_)) }
        };
        let operands: Vec<_> = node.operands.iter().map(describe).collect();
        let steering = if *prim == Prim::Mux { cost::fan_out(node.width) } else { 0 };
        let latest = node.operands.iter().map(|&operand| arrivals[operand]).max().unwrap_or(0);
        arrivals[word] = latest + steering + cost::delay(prim, &operands, node.width);
    }
    iteration.next_state.iter().map(|&word| arrivals[word]).max().unwrap_or(0)
}

/// A builder on which multipliers and shifters come out in pieces that fit a cycle of this budget.
struct Expanding<'a>(&'a Builder, Delay);

impl Logic for Expanding<'_> {
    type Word = Word;

    fn width(&self, word: Word) -> u32 {
        self.0.width(word)
    }

    fn constant(&self, value: Bits) -> Word {
        self.0.constant(value)
    }

    fn known(&self, word: Word) -> Option<Bits> {
        self.0.known(word)
    }

    fn apply(&self, prim: Prim, operands: &[Word], width: u32) -> Word {
        match prim {
            Prim::Mul { signed } => multiply(self.0, [operands[0], operands[1]], signed, width, self.1),
            Prim::Shl | Prim::LShr | Prim::AShr if self.known(operands[1]).is_none() => {
                shift(self.0, prim, operands[0], operands[1])
            }
            _ => self.0.apply(prim, operands, width),
        }
    }
}

/// A row of multiplexers for each bit of the amount. The top bit is first, since a count of zeros gives it first.
fn shift(l: &Builder, prim: Prim, word: Word, amount: Word) -> Word {
    let width = l.width(word);
    let by = |word, distance: u32| l.apply(prim.clone(), &[word, l.literal(32, distance.into())], width);
    let stages = index_width(width.into()).min(l.width(amount));
    let shifted = (0..stages).rev().fold(word, |word, bit| l.mux(l.bit(amount, bit), by(word, 1 << bit), word));
    match l.width(amount) - stages {
        0 => shifted,
        excess => l.mux(l.is_zero(l.slice(amount, stages, excess)), shifted, by(word, width)),
    }
}

/// A number times two to the power of `shift`.
struct Partial {
    word: Word,
    signed: bool,
    shift: u32,
    negated: bool,
}

fn multiply(l: &Builder, factors: [Word; 2], signed: bool, width: u32, budget: Delay) -> Word {
    let [a, b] = factors.map(|factor| l.slice(factor, 0, l.width(factor).min(width)));
    let digits = l.known(l.resize(b, width, signed)).map(|factor| signed_digits(&factor));
    let partials: Vec<Partial> = match digits.filter(|digits| digits.len() <= CONSTANT_DIGITS) {
        Some(digits) => {
            digits.into_iter().map(|(shift, negated)| Partial { word: a, signed, shift, negated }).collect()
        }
        None => {
            let [wide, narrow] = if l.width(a) >= l.width(b) { [a, b] } else { [b, a] };
            // The wide block leaves the clock no margin. It is worth that where it makes two blocks of four.
            let fits = |factor| (DSP_FACTOR_BITS + 1..=WIDE_DSP_FACTOR_BITS).contains(&l.width(factor));
            let is_whole = !signed && fits(wide) && fits(narrow) && l.width(wide) < width && budget >= cost::WIDE_DSP;
            let wide = limbs(l, wide, signed, width, if is_whole { WIDE_DSP_FACTOR_BITS } else { DSP_FACTOR_BITS });
            let narrow = limbs(l, narrow, signed, width, DSP_FACTOR_BITS);
            let pairs = wide.iter().flat_map(|&a| narrow.iter().map(move |&b| (a, b)));
            pairs.filter(|(a, b)| a.1 + b.1 < width).flat_map(|(a, b)| limb_product(l, [a, b], width)).collect()
        }
    };
    sum(l, partials, width)
}

/// The positions of a constant's non-adjacent form, each with whether its digit is -1.
fn signed_digits(factor: &Bits) -> Vec<(u32, bool)> {
    let (mut rest, mut digits) = (factor.clone(), Vec::new());
    while !rest.is_zero() && digits.len() <= CONSTANT_DIGITS {
        let position = rest.trailing_zeros();
        let (digit, negative) = (Bits::new(rest.width(), 1).shl(position), rest.bit(position + 1));
        rest = if negative { rest.add(&digit) } else { rest.sub(&digit) };
        digits.push((position, negative));
    }
    digits
}

/// A piece of a factor, with its position and whether it is signed.
type Limb = (Word, u32, bool);

fn limbs(l: &Builder, factor: Word, signed: bool, width: u32, limb_bits: u32) -> Vec<Limb> {
    // A sign that lies outside the product's bits does not matter.
    let signed = signed && l.width(factor) < width;
    let (mut limbs, mut low) = (Vec::new(), 0);
    while l.width(factor) - low > limb_bits + u32::from(signed) {
        limbs.push((l.slice(factor, low, limb_bits), low, false));
        low += limb_bits;
    }
    limbs.push((l.slice(factor, low, l.width(factor) - low), low, signed));
    limbs
}

fn limb_product(l: &Builder, mut limbs: [Limb; 2], width: u32) -> Vec<Partial> {
    limbs.sort_by_key(|&(word, ..)| l.width(word));
    let [(small, _, small_signed), (large, _, large_signed)] = limbs;
    let shift = limbs[0].1 + limbs[1].1;
    let bits = l.width(small).min(width - shift);
    if bits <= TINY_FACTOR_BITS {
        let row = |bit| Partial {
            word: l.mux(l.bit(small, bit), large, l.literal(l.width(large), 0)),
            signed: large_signed,
            shift: shift + bit,
            negated: small_signed && bit + 1 == l.width(small),
        };
        return (0..bits).map(row).collect();
    }
    let signed = small_signed || large_signed;
    let [a, b] = limbs.map(|(word, _, own)| l.resize(word, l.width(word) + u32::from(signed && !own), own));
    let word = l.mul(a, b, signed, (l.width(small) + l.width(large)).min(width - shift));
    vec![Partial { word, signed, shift, negated: false }]
}

/// Adds a few partial products in a row, which DSP blocks do themselves, and the rows as a tree.
fn sum(l: &Builder, mut partials: Vec<Partial>, width: u32) -> Word {
    const ROW: usize = 4;
    partials.sort_by_key(|partial| partial.shift);
    let placed =
        |partial: &Partial| l.shl(l.resize(partial.word, width, partial.signed), l.literal(32, partial.shift.into()));
    let row = |partials: &[Partial]| {
        let (subtracted, added): (Vec<_>, Vec<_>) = partials.iter().partition(|partial| partial.negated);
        let total = added.into_iter().fold(l.literal(width, 0), |total, partial| l.add(total, placed(partial)));
        subtracted.into_iter().fold(total, |total, partial| l.sub(total, placed(partial)))
    };
    let mut rows: Vec<Word> = partials.chunks(if partials.len() <= ROW { ROW } else { 2 }).map(row).collect();
    while rows.len() > 1 {
        rows = rows.chunks(2).map(|pair| pair[1..].iter().fold(pair[0], |a, &b| l.add(a, b))).collect();
    }
    rows.pop().unwrap_or_else(|| l.literal(width, 0))
}
