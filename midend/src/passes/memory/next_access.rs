//! Next access, going backward: the words whose next access is a store on every path, and the memories that may yet
//! be read. A store is dead if its word is among the first, or it writes a private array that is not among the second.

use rustc_hash::FxHashSet;
use sluice_ir::{Block, Function, Op, Value};

use super::last_writer::KnownLoad;
use super::locations::{Locations, import_place, shared_locations};
use super::state::{Place, State};
use crate::dataflow::{Analysis, Direction, FlowGraph, Point, Site, Solution};

/// The stores that are dead once the `forwarded` loads are gone, each with its function.
pub(super) fn dead_stores(
    graph: &FlowGraph,
    functions: &[Function],
    locations: &mut [Locations],
    forwarded: &[KnownLoad],
) -> Vec<(usize, Op)> {
    let forwarded = forwarded.iter().map(|&(function, load, _)| (function, load)).collect();
    let mut stores = Vec::new();
    Solution::new(graph, NextAccess { functions, locations, forwarded }).for_each_op(|analysis, site, _, after| {
        let locations = &analysis.locations[site.function];
        let Some(location) = locations.of(site.op).filter(|_| site.func.results(site.op).is_empty()) else { return };
        let is_overwritten = after.facts_of(location).next().is_some();
        let is_private =
            locations.aliases.roots(locations.memref(location)).iter().all(|&root| locations.aliases.is_private(root));
        if is_overwritten || (is_private && !after.touched().iter().any(|&place| locations.is_in(location, place))) {
            stores.push((site.function, site.op));
        }
    });
    stores
}

struct NextAccess<'a> {
    functions: &'a [Function],
    locations: &'a mut [Locations],
    forwarded: FxHashSet<(usize, Op)>,
}

impl NextAccess<'_> {
    /// Above its definition a value is that of an earlier iteration, so the addresses made of it are others.
    fn cross_definitions(&self, function: usize, values: &[Value], state: &mut State<()>) {
        let locations = &self.locations[function];
        for &value in values.iter().filter(|&&value| locations.is_mentioned(value)) {
            state.forget(|location| locations.mentions(location, value));
        }
    }
}

impl Analysis for NextAccess<'_> {
    /// The touched places are those read before the function returns.
    type State = State<()>;
    const DIRECTION: Direction = Direction::Backward;

    fn pessimistic(&self) -> Self::State {
        State::touching(&[Place::Everything])
    }

    fn unknown_caller(&self) -> Self::State {
        State::touching(&[])
    }

    fn transfer(&mut self, Site { function, func, op }: Site, state: &mut Self::State) {
        let locations = &self.locations[function];
        self.cross_definitions(function, func.results(op), state);
        state.clobber_if_opaque(locations, func, op);
        if let Some(position) = func.kind(op).effects().reads.filter(|_| !self.forwarded.contains(&(function, op))) {
            state.clobber_access(locations, op, func.operands(op)[position]);
        }
        if func.access(op).is_some_and(|access| access.stored.is_some() && access.condition.is_none()) {
            locations.of(op).into_iter().for_each(|location| state.learn(location, ()));
        }
    }

    fn cross_block_start(&mut self, function: usize, block: Block, state: &mut Self::State) {
        // The function's own arguments are handed on to its callers, by `leave_call`.
        let func = &self.functions[function];
        if block != func.entry() {
            self.cross_definitions(function, func.arguments(block), state);
        }
    }

    fn cross_region_edge(&mut self, site: Site, _: Point, to: Point, state: &mut Self::State) {
        if to == Point::Parent {
            self.cross_definitions(site.function, site.func.results(site.op), state);
        }
    }

    fn enter_call(&mut self, call: Site, callee: usize, after: &Self::State) -> Self::State {
        let mut exit = State::touching(&[]);
        for (inner, outer) in shared_locations(self.locations, call, callee, &self.functions[callee]) {
            after.facts_of(outer).for_each(|()| exit.learn(inner, ()));
        }
        exit
    }

    fn leave_call(&mut self, call: Site, callee: usize, after: &Self::State, entry: &Self::State) -> Self::State {
        let func = &self.functions[callee];
        let mut before = after.clone();
        self.cross_definitions(call.function, call.func.results(call.op), &mut before);
        for place in entry.touched().iter().flat_map(|&place| import_place(self.locations, call, callee, func, place)) {
            before.clobber(&self.locations[call.function], place);
        }
        for (inner, outer) in shared_locations(self.locations, call, callee, func) {
            entry.facts_of(inner).for_each(|()| before.learn(outer, ()));
        }
        before
    }
}
