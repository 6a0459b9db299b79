//! A window of recent stores, for a loop that updates memory at addresses known only at run time.
//!
//! The addresses and values of the last few stores are carried from iteration to iteration. A load takes the newest
//! that matches in place of the RAM's word, and so need not wait for those stores.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use sluice_logic::{Logic, Word};

use super::Body;
use crate::{Operation, Signal, SignalId, StepId};

/// Gives the loads of each store its last `depth` values. A store comes after its loads, and is its memory's only one.
pub(crate) fn forward_stores(
    body: &Body,
    signals: &mut PrimaryMap<SignalId, Signal>,
    loads_by_store: &BTreeMap<StepId, Vec<StepId>>,
    depth: u32,
) -> Body {
    // An entry is the address, the condition and the value of a store. The newest is first.
    let mut windows = FxHashMap::<StepId, Vec<[SignalId; 3]>>::default();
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
        let word = builder.copy(body, id, &operands);
        let Some(window) = windows.get(&id) else { return Some(word) };
        let entries = window
            .iter()
            .map(|entry| entry.map(|part| builder.step(Operation::Carried(part), &[], signals[part].width)));
        let &[address, condition, value] = &operands[..] else {
            let newer = |older, [address, stored, value]: [Word; 3]| {
                builder.mux(builder.and(stored, builder.equal(address, operands[0])), value, older)
            };
            return Some(entries.rev().fold(word, newer));
        };
        for (entry, next) in window.iter().zip(std::iter::once([address, condition, value]).chain(entries)) {
            builder.step(Operation::Update(entry[0]), &[next[0]], 0);
            builder.step(Operation::Update(entry[1]), &[next[1], builder.flag(false)], 0);
            builder.step(Operation::Update(entry[2]), &[next[2]], 0);
        }
        Some(word)
    })
}
