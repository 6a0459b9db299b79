//! Canonicalisation: local rewrites that make the IR simpler, and alike where it means the same.
//!
//! Before: `%a = arith.addi %c1, %x`, `%b = arith.addi %a, %c2`, and `scf.if %true { use(%b) }`.
//! After: `%b = arith.addi %x, %c3`, and `use(%b)`.
//!
//! Guarantees: a constant operand of a commutative op stands on the right. Constants stay where they are made, so that
//! none lives longer than it must.

mod affine;
mod arith;
mod control;
mod memref;

use std::sync::LazyLock;

use sluice_ir::{Function, Op};

pub(super) use memref::source_of_cast;

use super::{sccp, simplify_cfg};
use crate::rewrite::{Outcome, PatternSet};
use crate::ssa::simplify_phis;

static ALL: LazyLock<PatternSet> = LazyLock::new(|| {
    PatternSet::new([arith::PATTERNS, affine::PATTERNS, memref::PATTERNS, control::DECIDED, control::PATTERNS].concat())
});

static DECIDED: LazyLock<PatternSet> = LazyLock::new(|| PatternSet::new(control::DECIDED.iter().copied()));

/// Applies every pattern and tidies the CFG, until neither finds anything more.
pub fn canonicalize(func: &mut Function) -> bool {
    let mut changed = checked(ALL.apply(func));
    let mut rounds = 0;
    while !func.branching_regions().is_empty() && (simplify_cfg(func) | simplify_phis(func)) {
        // Each branch that folds can decide the next one, and that would take a round for each.
        if rounds == 2 {
            sccp(func);
        }
        checked(ALL.apply(func));
        (changed, rounds) = (true, rounds + 1);
    }
    changed
}

/// Applies the patterns to the ops inside `op`, in time that does not depend on the rest of the function.
pub fn canonicalize_nested(func: &mut Function, op: Op) -> bool {
    checked(ALL.apply_inside(func, op))
}

/// Removes the branches and regions that constants rule out, and the pure ops that nothing uses.
pub(super) fn fold_decided_control(func: &mut Function) -> bool {
    checked(DECIDED.apply(func))
}

fn checked(outcome: Outcome) -> bool {
    debug_assert!(outcome.converged, "two canonicalisation patterns undo each other");
    outcome.changed
}
