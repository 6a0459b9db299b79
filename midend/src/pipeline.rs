//! The default pipeline: from a verified module to one CFG in maximal SSA.

use std::collections::BTreeSet;

use sluice_ir::interface::{Argument, Interface};
use sluice_ir::{Facts, Function, Module, Result};

use crate::legalize::{legalize, split_banked_memories};
use crate::passes::{
    canonicalize, cse, dce, forward_stores, lower_to_cf, mem2reg, merge_returns, sccp, simplify_cfg, split_sums,
};
use crate::shape::{convert_branches, localize_cheap_ops, narrow_while_states, shape_loops, tighten_cfg};
use crate::ssa::{maximize_ssa, simplify_phis};
use crate::streams::check_streams;
use crate::structure::{count_loops, raise_to_scf, reduce_remainders};
use crate::{Goal, Options, ValueFilter, loops};

/// A kernel as the handshake lowering takes it.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// One function, with no op that has regions and only memories of rank 1, and the globals that it uses.
    pub module: Module,
    /// What its arguments and results are in the source.
    pub interface: Interface,
    /// What was proved of its loops and accesses.
    pub facts: Facts,
    /// Whether a `fastmath` flag was used, so that floats may differ from the source's.
    pub changes_bits: bool,
    /// The names of the optional loop transforms that were applied.
    pub transforms: BTreeSet<&'static str>,
}

/// Lowers the function `top`, or says why it has no circuit.
pub fn compile(module: &Module, top: &str, options: &Options) -> Result<Lowered> {
    let (mut func, mut interface, mut globals) = legalize(module, top, options)?;
    if interface.arguments.iter().any(Argument::is_stream) {
        // On a copy, so that the verdict is the same with and without optimisation.
        let mut structured = func.clone();
        structure(&mut structured);
        check_streams(&structured, &interface)?;
    }
    let (mut changes_bits, mut transforms) = (false, BTreeSet::new());
    if options.optimize {
        structure(&mut func);
        transforms = loops::optimize(&mut func, options);
        // This comes second, since sums that were interleaved keep their bits and need no more adders.
        changes_bits = options.goal == Goal::Speed && split_sums(&mut func);
    }
    // After unrolling, the bank of most accesses is a constant.
    split_banked_memories(&mut func, &mut interface, &mut globals);
    let facts = if options.optimize { shape(&mut func, options) } else { lower_plainly(&mut func) };
    maximize_ssa(&mut func, &options.max_ssa)?;
    if !options.optimize {
        // The plain lowering has no register to hold a scalar in, so whatever the filter says, it travels.
        maximize_ssa(&mut func, &ValueFilter::default())?;
    }
    let module = Module { functions: vec![func], globals, ..Module::default() };
    Ok(Lowered { module, interface, facts, changes_bits, transforms })
}

/// Brings every loop into one form, whichever dialect it was written in.
fn structure(func: &mut Function) {
    mem2reg(func);
    sccp(func);
    simplify_cfg(func);
    simplify_phis(func);
    clean_up(func);
    if raise_to_scf(func) {
        clean_up(func);
    }
    // Constant indices and bounds come to light in the steps above.
    if mem2reg(func) | forward_stores(func) {
        clean_up(func);
    }
    if count_loops(func, true) {
        clean_up(func);
    }
    reduce_remainders(func);
    narrow_while_states(func);
}

/// Makes the CFG with the fewest and best pipelined blocks.
fn shape(func: &mut Function, options: &Options) -> Facts {
    convert_branches(func);
    clean_up(func);
    let shapes = shape_loops(func, options.goal);
    merge_returns(func);
    simplify_cfg(func);
    simplify_phis(func);
    clean_up(func);
    tighten_cfg(func);
    localize_cheap_ops(func);
    shapes.facts(func)
}

fn lower_plainly(func: &mut Function) -> Facts {
    lower_to_cf(func);
    merge_returns(func);
    simplify_cfg(func);
    Facts::default()
}

fn clean_up(func: &mut Function) {
    canonicalize(func);
    cse(func);
    dce(func);
}
