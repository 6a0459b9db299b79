//! The identities that a [`Dag`] applies to each node before it makes it.
//!
//! They keep one normal form: constants stand on the right, and an operator is no wider than its values need, with
//! the extension outside it.

mod arithmetic;
mod boolean;
mod wiring;

use smallvec::SmallVec;

use crate::range::Ranged;
use crate::{Bits, Dag, Logic, Prim, Word};

/// A simpler word with the value of `prim` on `operands`, if there is one. `result` is what is known of that value.
pub(crate) fn simplify(dag: &Dag, prim: &Prim, operands: &[Word], result: Ranged) -> Option<Word> {
    let width = result.width;
    if operands.iter().all(|&word| dag.is_constant(word)) {
        let values: SmallVec<[Bits; 3]> = operands.iter().filter_map(|&word| dag.known(word)).collect();
        return Some(dag.constant(prim.evaluate(&values, width)));
    }
    if let Some(value) = result.value() {
        return Some(dag.constant(value));
    }
    if let (Prim::Add | Prim::Mul { .. } | Prim::And | Prim::Or | Prim::Xor | Prim::Equal, &[a, b]) = (prim, operands)
        && (dag.is_constant(a), a) > (dag.is_constant(b), b)
    {
        return Some(dag.apply(prim.clone(), &[b, a], width));
    }
    let simpler = match (prim, operands) {
        (Prim::Add, &[a, b]) => arithmetic::add(dag, a, b),
        (Prim::Sub, &[a, b]) => arithmetic::sub(dag, a, b),
        (&Prim::Mul { signed }, &[a, b]) => arithmetic::mul(dag, a, b, signed, width),
        (Prim::Shl | Prim::LShr | Prim::AShr, &[a, amount]) => arithmetic::shift(dag, prim, a, amount),
        (Prim::Equal, &[a, b]) => arithmetic::equal(dag, a, b),
        (Prim::ULess | Prim::SLess, &[a, b]) => arithmetic::less(dag, a, b, *prim == Prim::SLess),
        (Prim::And | Prim::Or | Prim::Xor, &[a, b]) => boolean::bitwise(dag, prim, a, b),
        (Prim::Not, &[a]) => dag.operands_of(a, &Prim::Not).map(|[inner]| inner),
        (Prim::Mux, &[select, one, zero]) => boolean::mux(dag, select, one, zero),
        (&Prim::Slice { low }, &[a]) => wiring::slice(dag, a, low, width),
        (Prim::Concat, _) => wiring::concat(dag, operands),
        (Prim::SignExtend, &[a]) => wiring::sign_extend(dag, a, width),
        _ => None,
    };
    simpler.or_else(|| narrow(dag, prim, operands, result))
}

/// The operator on as few bits as its result's range needs.
fn narrow(dag: &Dag, prim: &Prim, operands: &[Word], result: Ranged) -> Option<Word> {
    let signed = result.significant_bits(true) < result.significant_bits(false);
    let bits = result.significant_bits(signed);
    let narrowed = dag.apply_to_low_bits(prim, operands, Some(bits).filter(|&bits| bits < result.width)?)?;
    Some(dag.resize(narrowed, result.width, signed))
}

impl Dag {
    /// The low `bits` of a result, from the low `bits` of its operands, for the operators where those decide it.
    pub fn apply_to_low_bits(&self, prim: &Prim, operands: &[Word], bits: u32) -> Option<Word> {
        let cut = prim.low_bit_operands()?;
        let low = |(position, &word): (usize, &Word)| match cut.contains(&position) {
            true => self.slice(word, 0, bits.min(self.width(word))),
            false => word,
        };
        let operands: SmallVec<[Word; 3]> = operands.iter().enumerate().map(low).collect();
        Some(self.apply(prim.clone(), &operands, bits))
    }
}

#[cfg(test)]
mod tests;
