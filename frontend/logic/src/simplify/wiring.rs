//! Slices, concatenations and extensions, kept flat: a concatenation of slices, never a slice of a concatenation.

use smallvec::SmallVec;

use crate::{Dag, Logic, NodeKind, Prim, Word};

type Parts = SmallVec<[Word; 4]>;

/// The operands of a concatenation, or else the word itself.
pub(super) fn parts(dag: &Dag, word: Word) -> Parts {
    let node = dag.node(word);
    if node.kind == NodeKind::Prim(Prim::Concat) { node.operands.clone() } else { Parts::from_slice(&[word]) }
}

/// The word that this one is a slice of, and from which bit.
fn sliced(dag: &Dag, word: Word) -> Option<(Word, u32)> {
    let node = dag.node(word);
    match node.kind {
        NodeKind::Prim(Prim::Slice { low }) => Some((node.operands[0], low)),
        _ => None,
    }
}

pub(super) fn slice(dag: &Dag, word: Word, low: u32, width: u32) -> Option<Word> {
    debug_assert!(low + width <= dag.width(word));
    if width == dag.width(word) {
        return Some(word);
    }
    if let Some((whole, offset)) = sliced(dag, word) {
        return Some(dag.slice(whole, offset + low, width));
    }
    if let Some([core]) = dag.operands_of(word, &Prim::SignExtend) {
        let low = low.min(dag.width(core) - 1);
        return Some(dag.sext(dag.slice(core, low, width.min(dag.width(core) - low)), width));
    }
    let parts = Some(parts(dag, word)).filter(|parts| parts.len() > 1)?;
    let mut top = dag.width(word);
    let mut pieces = Parts::new();
    for part in parts {
        let bottom = top - dag.width(part);
        let (from, to) = (bottom.max(low), top.min(low + width));
        if from < to {
            pieces.push(dag.slice(part, from - bottom, to - from));
        }
        top = bottom;
    }
    Some(dag.concat(&pieces))
}

pub(super) fn concat(dag: &Dag, operands: &[Word]) -> Option<Word> {
    let mut flat = Parts::new();
    for part in operands.iter().flat_map(|&operand| parts(dag, operand)) {
        match flat.last_mut().and_then(|high| Some((adjoin(dag, *high, part)?, high))) {
            Some((joined, high)) => *high = joined,
            None => flat.push(part),
        }
    }
    match flat[..] {
        [only] => Some(only),
        _ => (flat[..] != *operands).then(|| dag.concat(&flat)),
    }
}

/// Two neighbours of a concatenation as one word.
fn adjoin(dag: &Dag, high: Word, low: Word) -> Option<Word> {
    if dag.is_constant(high) {
        return Some(dag.constant(dag.known(high)?.concat(&dag.known(low)?)));
    }
    let (whole, offset) = sliced(dag, low)?;
    let width = dag.width(low);
    (sliced(dag, high)? == (whole, offset + width)).then(|| dag.slice(whole, offset, width + dag.width(high)))
}

pub(super) fn sign_extend(dag: &Dag, word: Word, width: u32) -> Option<Word> {
    if let Some([core]) = dag.operands_of(word, &Prim::SignExtend) {
        return Some(dag.sext(core, width));
    }
    let never_negative = dag.ranged(word).bounds(true).is_some_and(|(low, _)| low >= 0);
    (never_negative || width == dag.width(word)).then(|| dag.zext(word, width))
}
