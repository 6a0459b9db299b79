//! Last writer, going forward: what each word is known to hold, because a store put it there or a load saw it.
//!
//! A fact holds only if it does on every path, the first one to get there included. So none survives to a point
//! where a value that it mentions is defined anew, and no rule is needed for that.

use rustc_hash::FxHashMap;
use sluice_ir::{Bits, Builder, Function, Op, Value};

use super::locations::{Locations, import_place, parameter, shared_locations};
use super::state::{Place, State};
use crate::analysis::Dominance;
use crate::dataflow::{Analysis, Direction, FlowGraph, Site, Solution};

/// What a word holds. A constant comes first, since it is at hand everywhere.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    /// A position in [`LastWriter::constants`].
    Constant(u32),
    Value(Value),
}

/// What takes the place of a load.
pub(super) enum Known {
    Constant(Bits),
    Value(Value),
}

/// A load whose result is known, with its function.
pub(super) type KnownLoad = (usize, Op, Known);

pub(super) fn known_loads(graph: &FlowGraph, functions: &[Function], locations: &mut [Locations]) -> Vec<KnownLoad> {
    let analysis = LastWriter { functions, locations, constants: Vec::new(), constant_ids: FxHashMap::default() };
    let mut dominance = vec![Dominance::default(); functions.len()];
    let mut loads = Vec::new();
    Solution::new(graph, analysis).for_each_op(|analysis, Site { function, func, op }, before, _| {
        let Some(location) = analysis.locations[function].of(op).filter(|_| !func.results(op).is_empty()) else {
            return;
        };
        // Every run passes the definition, but the text may have other paths, and regions hide their values.
        let known = before.facts_of(location).find_map(|content| match content {
            Content::Constant(id) => Some(Known::Constant(analysis.constants[id as usize].clone())),
            Content::Value(value) => dominance[function]
                .dominates(func, func.defining_block(value), func.block_of(op))
                .then_some(Known::Value(value)),
        });
        loads.extend(known.map(|known| (function, op, known)));
    });
    loads
}

/// The loads come after those that dominate them, so a load that stands for another has been replaced by then.
pub(super) fn replace_loads(functions: &mut [Function], loads: Vec<KnownLoad>) {
    let mut replaced = FxHashMap::default();
    for (function, load, known) in loads {
        let func = &mut functions[function];
        let result = func.result(load);
        let value = match known {
            Known::Value(value) => replaced.get(&(function, value)).copied().unwrap_or(value),
            Known::Constant(bits) => {
                let ty = func.ty(result).clone();
                Builder::before(func, load).constant(ty, bits)
            }
        };
        replaced.insert((function, result), value);
        func.replace_op(load, &[value]);
    }
}

struct LastWriter<'a> {
    functions: &'a [Function],
    locations: &'a mut [Locations],
    constants: Vec<Bits>,
    constant_ids: FxHashMap<Bits, u32>,
}

impl LastWriter<'_> {
    fn content(&mut self, func: &Function, value: Value) -> Content {
        let Some(bits) = func.constant(value) else { return Content::Value(value) };
        Content::Constant(*self.constant_ids.entry(bits.clone()).or_insert_with(|| {
            self.constants.push(bits.clone());
            self.constants.len() as u32 - 1
        }))
    }
}

impl Analysis for LastWriter<'_> {
    /// The touched places are those written since the function was entered.
    type State = State<Content>;
    const DIRECTION: Direction = Direction::Forward;

    fn pessimistic(&self) -> Self::State {
        State::touching(&[Place::Everything])
    }

    fn unknown_caller(&self) -> Self::State {
        State::touching(&[])
    }

    fn transfer(&mut self, Site { function, func, op }: Site, state: &mut Self::State) {
        let (locations, effects) = (&self.locations[function], func.kind(op).effects());
        state.clobber_if_opaque(locations, func, op);
        if let Some(position) = effects.writes.or(effects.frees) {
            state.clobber_access(locations, op, func.operands(op)[position]);
        }
        if let Some(access) = func.access(op).filter(|access| access.condition.is_none())
            && let Some(location) = locations.of(op)
        {
            state.learn(location, self.content(func, access.stored.unwrap_or_else(|| func.result(op))));
        }
    }

    fn enter_call(&mut self, call: Site, callee: usize, before: &Self::State) -> Self::State {
        let func = &self.functions[callee];
        let mut entry = State::touching(&[]);
        for (inner, outer) in shared_locations(self.locations, call, callee, func) {
            for content in before.facts_of(outer) {
                let position =
                    call.func.operands(call.op).iter().position(|&operand| Content::Value(operand) == content);
                match (content, position) {
                    (Content::Constant(_), _) => entry.learn(inner, content),
                    (_, Some(position)) => entry.learn(inner, Content::Value(func.arguments(func.entry())[position])),
                    (_, None) => {}
                }
            }
        }
        entry
    }

    fn leave_call(&mut self, call: Site, callee: usize, before: &Self::State, exit: &Self::State) -> Self::State {
        let func = &self.functions[callee];
        let mut after = before.clone();
        for place in exit.touched().iter().flat_map(|&place| import_place(self.locations, call, callee, func, place)) {
            after.clobber(&self.locations[call.function], place);
        }
        for (inner, outer) in shared_locations(self.locations, call, callee, func) {
            for content in exit.facts_of(inner) {
                let content = match content {
                    Content::Constant(_) => Some(content),
                    Content::Value(value) => {
                        parameter(func, value).map(|at| self.content(call.func, call.func.operands(call.op)[at]))
                    }
                };
                content.into_iter().for_each(|content| after.learn(outer, content));
            }
        }
        after
    }
}
