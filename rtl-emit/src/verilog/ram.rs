//! RAMs and ROMs, in the shape from which synthesis infers block RAM or LUT RAM.

use std::fmt::Write;

use sluice_logic::{Bits, Word};

use super::{Literal, Printer, Range, put};
use crate::netlist::{Access, RamId};

/// A run of this many equal words is filled by a loop.
const SHORTEST_LOOP: usize = 8;

/// LUT RAM has one write port. With two, registers take more than a LUT for each bit, so a block RAM pays from here on.
const SMALLEST_BLOCK: u64 = 64;

impl Printer<'_> {
    pub(super) fn ram(&mut self, id: RamId) {
        let ram = &self.circuit.rams[id];
        let array = &self.signals.arrays[id];
        self.clocked = true;
        // The first attribute spares the logic that would define a read of a word while it is written. The second
        // keeps Yosys from making registers, with a warning, of an array that is written at constant addresses only.
        self.body += "  (* no_rw_check, nomem2reg";
        let writers = ram.ports.iter().flatten().filter(|access| self.circuit.may_write(access)).count();
        if writers > 1 && ram.words * u64::from(ram.width) >= SMALLEST_BLOCK {
            self.body += ", ram_style = \"block\"";
        }
        put!(self.body, " *) logic {}{array} [0:{}];\n", Range(ram.width), ram.words - 1);
        if let Some(contents) = &ram.contents {
            self.contents(array, contents, ram.words as usize);
        }
        for (access, q) in ram.ports.iter().zip(self.signals.read_data[id]) {
            if let Some(access) = access.filter(|access| q.is_some() || self.circuit.may_write(access)) {
                self.port(array, access, q);
            }
        }
    }

    fn contents(&mut self, array: &str, contents: &[Bits], words: usize) {
        let index = &self.signals.index;
        self.body += "  initial begin\n";
        let mut start = 0;
        for run in contents.chunk_by(|a, b| a == b) {
            let (end, value) = (if contents.len() == 1 { words } else { start + run.len() }, Literal(&run[0]));
            if end - start >= SHORTEST_LOOP {
                put!(
                    self.body,
                    "    for (int {index} = {start}; {index} < {end}; {index}++) {array}[{index}] = {value};\n"
                );
            } else {
                (start..end).for_each(|address| put!(self.body, "    {array}[{address}] = {value};\n"));
            }
            start = end;
        }
        self.body += "  end\n";
    }

    /// A plain `always`, since the standard lets no other process write what an `always_ff` does.
    fn port(&mut self, array: &str, access: Access, q: Option<Word>) {
        let (address, ce) = (self.value(access.address), self.condition(access.ce));
        put!(self.body, "  always @(posedge clock)\n    {ce}begin\n");
        if self.circuit.may_write(&access) {
            let (we, d) = (self.condition(access.we), self.value(access.d));
            put!(self.body, "      {we}{array}[{address}] <= {d};\n");
        }
        if let Some(q) = q {
            self.declare_early(q);
            put!(self.body, "      {} <= {array}[{address}];\n", self.signals.expect_name(q));
        }
        self.body += "    end\n";
    }

    fn condition(&mut self, flag: Word) -> String {
        if self.circuit.is_one(flag) { String::new() } else { format!("if ({}) ", self.value(flag)) }
    }
}
