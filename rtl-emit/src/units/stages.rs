//! The values of a datapath, slot by slot. A value that outlives its slot moves through registers.

use cranelift_entity::SecondaryMap;
use sluice_handshake::{Datapath, Operation, StepId};
use sluice_logic::{Logic, Word};
use smallvec::{SmallVec, smallvec};

use super::Builder;
use super::control::Control;

/// A step's result, and its copies.
#[derive(Clone, Default)]
struct Value {
    /// The last slot in which the result itself is good; `None` if it is good in all.
    until: Option<u32>,
    /// The result, then a register for each further interval.
    words: SmallVec<[Word; 4]>,
}

pub(super) struct Stages<'a> {
    pub datapath: &'a Datapath,
    pub control: Control,
    /// The least cycles between two runs; `u32::MAX` where they do not overlap, so that one register serves for good.
    pub interval: u32,
    pub thread: u8,
    values: SecondaryMap<StepId, Value>,
}

impl<'a> Stages<'a> {
    pub fn new(datapath: &'a Datapath, control: Control, thread: u8) -> Self {
        Self {
            datapath,
            control,
            interval: datapath.interval(),
            thread,
            values: SecondaryMap::with_capacity(datapath.steps.len()),
        }
    }

    pub fn define(&mut self, id: StepId, word: Word, until: Option<u32>) {
        self.values[id] = Value { until, words: smallvec![word] };
    }

    pub fn fires(&self, slot: u32) -> Word {
        self.control.fires[slot as usize]
    }

    /// The result of a step, for the run that is in `slot`.
    pub fn at(&mut self, builder: &Builder, id: StepId, slot: u32) -> Word {
        let (n, step, interval) = (builder.n, &self.datapath.steps[id], self.interval);
        if let Operation::Prim(prim) = &step.operation
            && prim.is_wiring()
        {
            // Wiring is redone in each slot, so that no register holds a constant or a copy of another.
            let operands: SmallVec<[Word; 4]> =
                step.operands.iter().map(|&operand| self.at(builder, operand, slot)).collect();
            return n.apply(prim.clone(), &operands, step.width);
        }
        let value = &mut self.values[id];
        let Some(until) = value.until else { return value.words[0] };
        let copy = slot.saturating_sub(until).div_ceil(interval) as usize;
        while value.words.len() <= copy {
            let from = (until + (value.words.len() as u32 - 1) * interval) as usize;
            // Where every cycle has its own register, what moves between iterations is harmless and needs no enable.
            let enable = if interval == 1 { n.not(self.control.frozen[from]) } else { self.control.fires[from] };
            let register = n.delay(value.words[value.words.len() - 1], enable, None);
            value.words.push(builder.describe(register, &step.origin, &format!("_s{}", from + 1)));
        }
        value.words[copy]
    }
}
