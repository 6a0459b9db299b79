//! Store forwarding and the removal of dead stores: the two clients of the dense dataflow framework.
//!
//! Before: `memref.store %x, %a[%i]`, `%y = memref.load %a[%i]`, `memref.store %z, %a[%i]`.
//! After: `%x` in place of `%y`, and only the second store.
//!
//! Guarantees: every access to a volatile memory stays.

mod last_writer;
mod locations;
mod next_access;
mod state;

use sluice_ir::Function;

use crate::dataflow::{Constants, FlowGraph, Program};
use locations::Locations;

/// Forwards stores and loads to later loads, and then removes the dead stores, within one function.
pub fn forward_stores(func: &mut Function) -> bool {
    optimize(std::slice::from_mut(func), |functions| Program::intraprocedural(functions))
}

/// As [`forward_stores`], and through calls and returns too.
pub fn forward_stores_across_calls(functions: &mut [Function]) -> bool {
    optimize(functions, |functions| Program::interprocedural(functions))
}

fn optimize(functions: &mut [Function], view: fn(&[Function]) -> Program) -> bool {
    if !functions.iter().any(|func| func.known_ops().into_iter().any(|op| func.access(op).is_some())) {
        return false;
    }
    let (loads, stores) = {
        let program = view(functions);
        let graph = FlowGraph::new(&program, &Constants::of(&program));
        let mut locations: Vec<Locations> = functions.iter().map(Locations::new).collect();
        let loads = last_writer::known_loads(&graph, functions, &mut locations);
        let stores = next_access::dead_stores(&graph, functions, &mut locations, &loads);
        (loads, stores)
    };
    let changed = !loads.is_empty() || !stores.is_empty();
    last_writer::replace_loads(functions, loads);
    stores.into_iter().for_each(|(function, store)| functions[function].erase_op(store));
    changed
}
