//! Identities of bitwise operators and multiplexers.

use smallvec::SmallVec;

use super::wiring::parts;
use crate::{Bits, Dag, Logic, Prim, Word};

/// A mask with more runs of equal bits than this stays a gate, which reads better than a long concatenation.
const MASK_RUNS: u32 = 3;

pub(super) fn bitwise(dag: &Dag, prim: &Prim, a: Word, b: Word) -> Option<Word> {
    let width = dag.width(a);
    if a == b {
        return Some(if *prim == Prim::Xor { dag.literal(width, 0) } else { a });
    }
    if dag.operands_of(b, &Prim::Not) == Some([a]) {
        return Some(dag.constant(if *prim == Prim::And { Bits::zero(width) } else { Bits::ones(width) }));
    }
    match dag.known(b) {
        Some(mask) if *prim == Prim::Xor => {
            (mask.is_zero().then_some(a)).or_else(|| mask.is_all_ones().then(|| dag.not(a)))
        }
        Some(mask) => masked(dag, a, &mask, *prim == Prim::And),
        None if *prim == Prim::And => None,
        None => side_by_side(dag, a, b),
    }
}

/// The bits of `word` where the mask's bit is `passes`, and the mask's own elsewhere.
fn masked(dag: &Dag, word: Word, mask: &Bits, passes: bool) -> Option<Word> {
    if mask.xor(&mask.ashr(1)).count_ones() >= MASK_RUNS {
        return None;
    }
    let mut pieces = SmallVec::<[Word; 4]>::new();
    let mut low = 0;
    while low < mask.width() {
        let rest = mask.slice(low, mask.width() - low);
        let run = if rest.bit(0) { rest.not() } else { rest.clone() }.trailing_zeros();
        pieces.insert(0, if rest.bit(0) == passes { dag.slice(word, low, run) } else { dag.constant(rest.zext(run)) });
        low += run;
    }
    Some(dag.concat(&pieces))
}

/// The zeros that a concatenation has at its low end.
pub(super) fn low_zeros(dag: &Dag, word: Word) -> u32 {
    parts(dag, word).last().and_then(|&low| dag.known(low)).map_or(0, |low| low.trailing_zeros())
}

/// The union of two words of which one lies wholly within the other's low zeros.
fn side_by_side(dag: &Dag, a: Word, b: Word) -> Option<Word> {
    [(a, b), (b, a)].into_iter().find_map(|(high, low)| {
        let zeros = low_zeros(dag, high);
        (dag.significant_bits(low, false) <= zeros)
            .then(|| dag.concat(&[dag.slice(high, zeros, dag.width(high) - zeros), dag.slice(low, 0, zeros)]))
    })
}

pub(super) fn mux(dag: &Dag, select: Word, one: Word, zero: Word) -> Option<Word> {
    if let Some(select) = dag.known(select) {
        return Some(if select.is_zero() { zero } else { one });
    }
    if one == zero {
        return Some(one);
    }
    if let Some([inverse]) = dag.operands_of(select, &Prim::Not) {
        return Some(dag.mux(inverse, zero, one));
    }
    let decided = |arm| dag.operands_of::<3>(arm, &Prim::Mux).filter(|inner| inner[0] == select);
    if let Some([_, inner, _]) = decided(one) {
        return Some(dag.mux(select, inner, zero));
    }
    if let Some([_, _, inner]) = decided(zero) {
        return Some(dag.mux(select, one, inner));
    }
    if dag.width(one) > 1 {
        return None;
    }
    let flag = |arm: Word, when: bool| if arm == select { Some(when) } else { dag.known(arm).map(|arm| arm.is_one()) };
    match (flag(one, true), flag(zero, false)) {
        (Some(true), _) => Some(dag.or(select, zero)),
        (Some(false), _) => Some(dag.and(dag.not(select), zero)),
        (_, Some(true)) => Some(dag.or(dag.not(select), one)),
        (_, Some(false)) => Some(dag.and(select, one)),
        (None, None) => None,
    }
}
