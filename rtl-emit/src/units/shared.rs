//! The operators that several steps take turns on, each behind a multiplexer for its operands.

use std::collections::BTreeMap;
use std::sync::Arc;

use sluice_handshake::SharedOperator;
use sluice_logic::Word;

use super::Builder;
use super::control::Control;
use super::elastic::{any, one_hot};
use super::stages::Stages;
use crate::netlist::Netlist;

struct Instance {
    operator: Arc<SharedOperator>,
    result: Word,
    /// When each caller gives its operands, and which.
    calls: Vec<(Word, Vec<Word>)>,
}

/// By the operator's name, the caller's thread and the instance's number there.
#[derive(Default)]
pub(super) struct Instances(BTreeMap<(String, u8, u8), Instance>);

impl Instances {
    /// Adds a caller, and gives the operator's result.
    pub fn call(
        &mut self,
        n: &Netlist,
        operator: &Arc<SharedOperator>,
        (thread, number): (u8, u8),
        call: (Word, Vec<Word>),
        width: u32,
    ) -> Word {
        let new = || Instance { operator: operator.clone(), result: n.wire(width), calls: Vec::new() };
        let instance = self.0.entry((operator.name.clone(), thread, number)).or_insert_with(new);
        instance.calls.push(call);
        instance.result
    }
}

impl Builder<'_> {
    pub(super) fn shared_operators(&mut self) {
        let n = self.n;
        for (number, Instance { operator, result, calls }) in
            std::mem::take(&mut self.instances).0.into_values().enumerate()
        {
            let (name, datapath) = (format!("{}_{number}", operator.name), &operator.datapath);
            n.section(&format!("shared operator {name}: {} callers, {} slots", calls.len(), datapath.length));
            let operand = |position: usize| {
                one_hot(n, &calls.iter().map(|(turn, operands)| (*turn, operands[position])).collect::<Vec<_>>())
            };
            let given =
                operator.inputs.iter().enumerate().map(|(position, &input)| (input, operand(position))).collect();
            let control = Control::new(n, &name, datapath, any(n, calls.iter().map(|&(turn, _)| turn)), true);
            let mut stages = Stages::new(datapath, control, 0);
            if operator.is_pipelined() {
                stages.interval = 1;
            }
            self.steps(&mut stages, &given, None);
            self.outputs(&mut stages).into_values().for_each(|word| n.drive(result, word));
        }
    }
}
