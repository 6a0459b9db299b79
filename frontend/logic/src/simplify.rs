//! The identities that a [`Dag`] applies to each node before it makes it.

use smallvec::SmallVec;

use crate::{Bits, Dag, Logic, Prim, Word};

/// A simpler word with the value of `prim` on `operands`, if there is one.
pub(crate) fn simplify(dag: &Dag, prim: &Prim, operands: &[Word], width: u32) -> Option<Word> {
    let values: SmallVec<[Bits; 3]> = operands.iter().map(|&word| dag.known(word)).collect::<Option<_>>()?;
    Some(dag.constant(prim.evaluate(&values, width)))
}
