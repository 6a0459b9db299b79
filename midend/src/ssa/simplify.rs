//! Removes block arguments that are trivial, or duplicates of another in their block.
//!
//! An argument is trivial if it only ever receives one other value, or itself. Two are duplicates if every edge
//! gives both the same value, or each itself. The carried values and results of region ops count as arguments.
//!
//! Before: `^loop(%a, %b, %c)`, reached with `(%x, %y, %y)` and with `(%a, %next, %next)`.
//! After: `^loop(%b)`, with `%x` for `%a` and `%b` for `%c`.
//!
//! Guarantees: of two duplicates the earlier stays, so an argument outlives any copy that was appended later.

use rustc_hash::{FxHashMap, FxHashSet};
use sluice_ir::{Block, Cfg, Function, Value};
use smallvec::SmallVec;

use crate::analysis::Junction;

/// Simplifies every junction of the function, until none can be.
pub fn simplify_phis(func: &mut Function) -> bool {
    let unreachable = unreachable_blocks(func);
    let mut junctions = Junction::all(func);
    junctions.retain(|junction| junction.block().is_none_or(|block| !unreachable.contains(&block)));
    let mut changed = false;
    // The junctions come in the order of execution, so only a back edge calls for another sweep.
    loop {
        junctions.retain(|junction| junction.width(func) > 0);
        let mut again = false;
        for junction in &junctions {
            let redundant = redundant_slots(func, junction, |block| !unreachable.contains(&block));
            again |= !redundant.is_empty();
            remove_slots(func, junction, &redundant);
        }
        if !again {
            return changed;
        }
        changed = true;
    }
}

/// What takes the place of a slot.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Replacement {
    /// Its only input, which is the operand of this way in.
    Input(usize),
    /// An earlier slot.
    Slot(usize),
}

/// The slots that are trivial or duplicates, going by the ways in from blocks that `counts` accepts.
pub(crate) fn redundant_slots(
    func: &Function,
    junction: &Junction,
    counts: impl Fn(Block) -> bool,
) -> Vec<(usize, Replacement)> {
    let ways =
        junction.input_uses(0).enumerate().filter(|(_, at)| junction.owner().is_some() || counts(func.block_of(at.op)));
    let ways: SmallVec<[usize; 4]> = ways.map(|(way, _)| way).collect();
    let width = junction.width(func);
    let mut earlier = FxHashMap::<SmallVec<[Option<Value>; 2]>, usize>::default();
    let mut redundant = Vec::new();
    for slot in 0..width {
        let own = junction.outputs(func, slot)[0];
        let all: SmallVec<[Value; 4]> = junction.inputs(func, slot).collect();
        let mut others = ways.iter().copied().filter(|&way| all[way] != own);
        let Some(first) = others.next() else { continue };
        let is_outside = |value| junction.owner().is_none_or(|op| !func.is_inside(func.defining_block(value), op));
        if others.all(|way| all[way] == all[first]) && is_outside(all[first]) {
            redundant.push((slot, Replacement::Input(first)));
        } else if width > 1 {
            // Once as written, and once with `None` for the slot itself.
            let keys = [None, Some(own)]
                .map(|itself| ways.iter().map(|&way| Some(all[way]).filter(|&input| Some(input) != itself)).collect());
            match keys.iter().find_map(|key| earlier.get(key)) {
                Some(&twin) => redundant.push((slot, Replacement::Slot(twin))),
                None => earlier.extend(keys.map(|key| (key, slot))),
            }
        }
    }
    redundant
}

/// Replaces the outputs of the slots, and drops them.
pub(crate) fn remove_slots(func: &mut Function, junction: &Junction, redundant: &[(usize, Replacement)]) {
    if redundant.is_empty() {
        return;
    }
    let mut keep = vec![true; junction.width(func)];
    for &(slot, replacement) in redundant {
        keep[slot] = false;
        for (position, output) in junction.outputs(func, slot).into_iter().enumerate() {
            let value = match replacement {
                Replacement::Input(way) => junction.inputs(func, slot).nth(way).expect("the way in exists"),
                Replacement::Slot(twin) => junction.outputs(func, twin)[position],
            };
            func.replace_uses(output, value);
        }
    }
    junction.retain(func, &keep);
}

fn unreachable_blocks(func: &Function) -> FxHashSet<Block> {
    let mut found = FxHashSet::default();
    for region in func.branching_regions() {
        let cfg = Cfg::new(func, region);
        found.extend(func.blocks(region).iter().filter(|&&block| !cfg.is_reachable(block)));
    }
    found
}
