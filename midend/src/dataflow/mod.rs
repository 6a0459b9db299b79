//! Dataflow analysis: a sparse one for constants, and a dense framework for states that live between ops.
//!
//! A dense [`Analysis`] gives a [`Lattice`] state before and after every op, forward or backward. States are joined
//! over the edges between blocks, over the entry, back edge and exit of `scf` and `affine` ops, and over calls and
//! returns. Only what [`Constants`] finds executable takes part. `docs/passes.md` walks through an example.

mod constants;
mod control;
mod dense;
mod graph;

pub use constants::Constants;
pub use control::*;
pub use dense::{Analysis, Direction, Lattice, Site, Solution};
pub use graph::FlowGraph;
use sluice_ir::{Function, Op, OpKind};

use crate::analysis::CallGraph;

/// The functions under analysis, which are named by their positions.
#[derive(Clone, Debug)]
pub struct Program<'f> {
    /// The functions.
    pub functions: &'f [Function],
    /// `None` if calls are not followed.
    calls: Option<CallGraph>,
}

impl<'f> Program<'f> {
    /// Follows calls into the functions that have a body.
    pub fn interprocedural(functions: &'f [Function]) -> Self {
        Self { functions, calls: Some(CallGraph::new(functions)) }
    }

    /// Takes each function alone: its callers are unknown, and a call may do anything.
    pub fn intraprocedural(functions: &'f [Function]) -> Self {
        Self { functions, calls: None }
    }

    /// The function that an analysis enters at `op`, if any.
    pub fn callee(&self, caller: usize, op: Op) -> Option<usize> {
        self.calls.as_ref()?.callee(&self.functions[caller], op).filter(|&callee| self.functions[callee].has_body())
    }

    fn callers(&self, callee: usize) -> &[(usize, Op)] {
        self.calls.as_ref().map_or(&[], |calls| calls.callers(callee))
    }

    fn knows_callers(&self, function: usize) -> bool {
        // No analysis looks into a reduction, so none sees the calls in there.
        let is_hidden = |&(caller, call): &(usize, Op)| {
            let func = &self.functions[caller];
            func.enclosing_ops(func.block_of(call)).any(|around| *func.kind(around) == OpKind::Reduce)
        };
        self.calls.as_ref().is_some_and(|calls| calls.knows_all_callers(self.functions, function))
            && !self.callers(function).iter().any(is_hidden)
    }
}
