//! Forwarding, for a loop that updates memory at addresses known only at run time.
//!
//! A load compares its address with those of recent stores and takes the newest value that matches in place of the
//! RAM's word, and so need not wait for those stores.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use sluice_logic::{Logic, Word};

use super::{Access, Body, Builder};
use crate::{Operation, Signal, SignalId, StepId};

/// The address, the condition and the value of a store.
type Store<T> = [T; 3];

/// The load `id` again, with `stores`, the oldest first, laid over its word. They cover this many iterations.
fn load_over(
    builder: &Builder,
    body: &Body,
    id: StepId,
    operands: &[Word],
    stores: impl Iterator<Item = Store<Word>>,
    covered: u32,
) -> Word {
    let step = &body.steps[id];
    let word = builder.access(step.operation.clone(), Access { covered, ..body.accesses[&id] }, operands, step.width);
    stores.fold(word, |older, [address, stored, value]| {
        builder.mux(builder.and(stored, builder.equal(address, operands[0])), value, older)
    })
}

/// Gives each load the values of its stores, which are all those before it in one iteration that it may meet.
pub(crate) fn forward_within_iteration(body: &Body, stores_by_load: &BTreeMap<StepId, Vec<StepId>>) -> Body {
    body.rebuild(|builder, id, words| {
        let operands = body.operands(id, words);
        let Some(stores) = stores_by_load.get(&id) else { return Some(builder.copy(body, id, &operands)) };
        let stores =
            stores.iter().map(|&store| body.operands(store, words)).map(|parts| [parts[0], parts[1], parts[2]]);
        Some(load_over(builder, body, id, &operands, stores, 1))
    })
}

/// Gives the loads of each store its values from the last `depth` iterations, through a window of carried signals.
/// A store comes after its loads, and is its memory's only one.
pub(crate) fn forward_across_iterations(
    body: &Body,
    signals: &mut PrimaryMap<SignalId, Signal>,
    loads_by_store: &BTreeMap<StepId, Vec<StepId>>,
    depth: u32,
) -> Body {
    // The newest entry is first.
    let mut windows = FxHashMap::<StepId, Vec<Store<SignalId>>>::default();
    for (&store, loads) in loads_by_store {
        let mut signal = |part: usize| {
            let operand = &body.steps[body.steps[store].operands[part]];
            signals.push(Signal { width: operand.width, origin: operand.origin.clone() })
        };
        let window: Vec<_> = (0..depth).map(|_| [0, 1, 2].map(&mut signal)).collect();
        windows.extend(loads.iter().chain([&store]).map(|&access| (access, window.clone())));
    }
    body.rebuild(|builder, id, words| {
        let operands = body.operands(id, words);
        let Some(window) = windows.get(&id) else { return Some(builder.copy(body, id, &operands)) };
        let entries = window
            .iter()
            .map(|entry| entry.map(|part| builder.step(Operation::Carried(part), &[], signals[part].width)));
        let &[address, condition, value] = &operands[..] else {
            return Some(load_over(builder, body, id, &operands, entries.rev(), depth + 1));
        };
        for (entry, next) in window.iter().zip(std::iter::once([address, condition, value]).chain(entries)) {
            builder.step(Operation::Update(entry[0]), &[next[0]], 0);
            builder.step(Operation::Update(entry[1]), &[next[1], builder.flag(false)], 0);
            builder.step(Operation::Update(entry[2]), &[next[2]], 0);
        }
        Some(builder.copy(body, id, &operands))
    })
}
