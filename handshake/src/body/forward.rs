//! Forwarding, for a loop that reads what it has just written.
//!
//! The stores of the last few iterations are kept in a window of carried signals. A load compares its address with
//! theirs, and with those of its own iteration, and takes the newest value that matches in place of the RAM's word.
//! It then need not wait for any of those stores.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;
use sluice_logic::{Logic, Word};

use super::{Access, Body, Builder};
use crate::{Operation, Signal, SignalId, StepId};

/// The address, the condition and the value of a store.
type Store<T> = [T; 3];

/// For each load, every store that it may meet within `depth` iterations, with how many iterations old that is.
pub(crate) type Sources = BTreeMap<StepId, Vec<(u32, StepId)>>;

pub(crate) fn forward_stores(
    body: &Body,
    signals: &mut PrimaryMap<SignalId, Signal>,
    sources: &Sources,
    depth: u32,
) -> Body {
    // For each store, its entries from one iteration back on.
    let mut windows = BTreeMap::<StepId, Vec<Store<SignalId>>>::new();
    for &(age, store) in sources.values().flatten() {
        let window = windows.entry(store).or_default();
        let mut signal = |part: usize| {
            let operand = &body.steps[body.steps[store].operands[part]];
            signals.push(Signal { width: operand.width, origin: operand.origin.clone() })
        };
        window.resize_with(window.len().max(age as usize), || [0, 1, 2].map(&mut signal));
    }
    body.rebuild(|builder, id, words| {
        let entry = |age: u32, store: StepId| -> Store<Word> {
            match age.checked_sub(1) {
                None => std::array::from_fn(|part| body.operands(store, words)[part]),
                Some(place) => windows[&store][place as usize]
                    .map(|part| builder.step(Operation::Carried(part), &[], signals[part].width)),
            }
        };
        let (step, operands) = (&body.steps[id], body.operands(id, words));
        if let Some(sources) = sources.get(&id) {
            let word = builder.access(
                step.operation.clone(),
                Access { covered: depth + 1, ..body.accesses[&id] },
                &operands,
                step.width,
            );
            let mut oldest_first = sources.clone();
            oldest_first.sort_by_key(|&(age, store)| (std::cmp::Reverse(age), store));
            return Some(
                oldest_first
                    .into_iter()
                    .fold(word, |older, (age, store)| overlay(builder, entry(age, store), operands[0], older)),
            );
        }
        for (age, &[address, stored, value]) in (0..).zip(windows.get(&id).into_iter().flatten()) {
            let next = entry(age, id);
            builder.step(Operation::Update(address), &[next[0]], 0);
            builder.step(Operation::Update(stored), &[next[1], builder.flag(false)], 0);
            builder.step(Operation::Update(value), &[next[2]], 0);
        }
        Some(builder.copy(body, id, &operands))
    })
}

/// The word at `wanted` after a store, given what it was before.
fn overlay(builder: &Builder, [address, stored, value]: Store<Word>, wanted: Word, before: Word) -> Word {
    builder.mux(builder.and(stored, builder.equal(address, wanted)), value, before)
}
