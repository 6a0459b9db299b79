//! AXI4-Stream ports that look like a RAM port to the kernel, whose addresses are known to count up.
//!
//! A queue of two stands in each stream, so that it moves an element in every cycle and no path leads from an input
//! of the module to an output.

use sluice_logic::{Logic, Word};

use super::{flag, sticky};
use crate::netlist::Netlist;

pub(super) const SUFFIXES: [&str; 4] = ["_tdata", "_tvalid", "_tready", "_tlast"];

pub(super) struct Input {
    pub q: Word,
    /// Low while the kernel must wait.
    pub able: Word,
}

pub(super) struct Output {
    /// Low while the kernel must wait.
    pub able: Word,
    /// Whether every element has left the module.
    pub drained: Word,
}

/// A slave port. An element is taken from it when `read` and `running` are high.
pub(super) fn input(n: &Netlist, name: &str, width: u32, read: Word, running: Word) -> Input {
    let (_, data) = n.input(&format!("{name}_tdata"), width.next_multiple_of(8));
    let (_, valid) = n.input(&format!("{name}_tvalid"), 1);
    let take = n.and(read, running);
    let queue = Queue::new(n, name, n.slice(data, 0, width), valid, take);
    n.output(&format!("{name}_tready"), queue.ready);
    Input { q: n.name(n.delay(queue.data, take, None), &format!("{name}_q")), able: n.or(queue.valid, n.not(read)) }
}

/// A master port. The newest element is held back until the next one, or the end of the call, tells if it is the last.
pub(super) fn output(n: &Netlist, name: &str, write: Word, data: Word, running: Word, finished: Word) -> Output {
    let width = n.width(data);
    let (put, room) = (n.and(write, running), n.wire(1));
    let held = n.name(n.delay(data, put, None), &format!("{name}_held"));
    let holding = sticky(n, &format!("{name}_holding"), put, n.and(finished, room));
    let (_, ready) = n.input(&format!("{name}_tready"), 1);
    let queue = Queue::new(n, name, n.concat(&[finished, held]), n.and(holding, n.or(put, finished)), ready);
    n.drive(room, queue.ready);
    n.output(&format!("{name}_tdata"), n.zext(n.slice(queue.data, 0, width), width.next_multiple_of(8)));
    n.output(&format!("{name}_tvalid"), queue.valid);
    n.output(&format!("{name}_tlast"), n.bit(queue.data, width));
    Output { able: n.or(queue.ready, n.not(write)), drained: n.not(n.or(holding, queue.valid)) }
}

/// Two elements, with all three outputs straight from registers.
struct Queue {
    data: Word,
    valid: Word,
    ready: Word,
}

impl Queue {
    fn new(n: &Netlist, name: &str, data: Word, valid: Word, ready: Word) -> Self {
        let advance = n.wire(1);
        let spare_full = flag(n, &format!("{name}_spare_full"), |full| n.and(n.or(full, valid), n.not(advance)));
        let head_full = flag(n, &format!("{name}_head_full"), |_| n.any([n.not(advance), spare_full, valid]));
        n.drive(advance, n.name(n.or(ready, n.not(head_full)), &format!("{name}_advance")));
        let spare = n.name(n.delay(data, n.not(spare_full), None), &format!("{name}_spare"));
        let head = n.name(n.delay(n.mux(spare_full, spare, data), advance, None), &format!("{name}_head"));
        Self { data: head, valid: head_full, ready: n.not(spare_full) }
    }
}
