//! The default pipeline: from a verified module to one CFG in maximal SSA.

use sluice_ir::interface::Interface;
use sluice_ir::{Facts, Module, Result};

use crate::Options;
use crate::legalize::legalize;
use crate::passes::{lower_to_cf, merge_returns, simplify_cfg};
use crate::ssa::maximize_ssa;
use crate::streams::check_streams;

/// A kernel as the handshake lowering takes it.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// One function, with no op that has regions and only memories of rank 1, and the globals that it uses.
    pub module: Module,
    /// What its arguments and results are in the source.
    pub interface: Interface,
    /// What was proved of its loops and accesses.
    pub facts: Facts,
}

/// Lowers the function `top`, or says why it has no circuit.
pub fn compile(module: &Module, top: &str, options: &Options) -> Result<Lowered> {
    let (mut func, interface, globals) = legalize(module, top, options)?;
    check_streams(&func, &interface)?;
    lower_to_cf(&mut func);
    merge_returns(&mut func);
    simplify_cfg(&mut func);
    maximize_ssa(&mut func, &options.max_ssa)?;
    let module = Module { functions: vec![func], globals, ..Module::default() };
    Ok(Lowered { module, interface, facts: Facts::default() })
}
