//! Waveforms in the Value Change Dump format, under the names that the SystemVerilog has.

use std::io;

use sluice_logic::Word;
use vcd::{IdCode, TimescaleUnit, Value, Writer};

use super::{Cycle, Observer};
use crate::names::{Names, spell};
use crate::netlist::{Circuit, Direction};
use crate::verilog::Signals;

const HALF_PERIOD_NS: u64 = 5;

struct Trace {
    word: Word,
    code: IdCode,
    /// The limbs that were last written; none at first.
    shown: Vec<u64>,
}

/// An [`Observer`] that writes every signal, and in a scope of their own the handshake channels.
pub struct Vcd<W: io::Write> {
    writer: Writer<W>,
    clock: IdCode,
    traces: Vec<Trace>,
    time: u64,
    /// The first error, after which nothing more is written.
    status: io::Result<()>,
}

impl<W: io::Write> Vcd<W> {
    /// Writes the header. `output` should be buffered.
    pub fn new(output: W, circuit: &Circuit) -> Self {
        let mut vcd =
            Self { writer: Writer::new(output), clock: IdCode::FIRST, traces: Vec::new(), time: 0, status: Ok(()) };
        vcd.status = vcd.header(circuit);
        vcd
    }

    /// Ends the last cycle, and reports the first error in writing.
    pub fn finish(mut self) -> io::Result<()> {
        self.status?;
        self.writer.timestamp(self.time)?;
        self.writer.flush()
    }

    fn header(&mut self, circuit: &Circuit) -> io::Result<()> {
        self.writer.timescale(1, TimescaleUnit::NS)?;
        self.writer.add_module(&circuit.name)?;
        self.clock = self.writer.add_wire(1, "clock")?;
        for port in circuit.ports.values().filter(|port| port.direction == Direction::Output) {
            self.trace(circuit, port.word, &port.name)?;
        }
        let signals = Signals::new(circuit);
        for (word, name) in circuit.nodes.keys().filter_map(|word| Some((word, signals.name(word)?))) {
            self.trace(circuit, word, name)?;
        }
        self.writer.add_module("channels")?;
        let mut names = Names::default();
        for probe in &circuit.probes {
            let stem = names.claim_family(&spell(probe.label.trim_start_matches('%'), "v"), &["", "_valid", "_ready"]);
            self.trace(circuit, probe.valid, &format!("{stem}_valid"))?;
            self.trace(circuit, probe.ready, &format!("{stem}_ready"))?;
        }
        self.writer.upscope()?;
        self.writer.upscope()?;
        self.writer.enddefinitions()
    }

    fn trace(&mut self, circuit: &Circuit, word: Word, name: &str) -> io::Result<()> {
        let code = self.writer.add_wire(circuit.width(word), name)?;
        self.traces.push(Trace { word, code, shown: Vec::new() });
        Ok(())
    }

    fn cycle(&mut self, cycle: &Cycle) -> io::Result<()> {
        self.writer.timestamp(self.time)?;
        self.writer.change_scalar(self.clock, true)?;
        for trace in self.traces.iter_mut().filter(|trace| trace.shown != cycle.limbs(trace.word)) {
            cycle.limbs(trace.word).clone_into(&mut trace.shown);
            let value = cycle.word(trace.word);
            if value.width() == 1 {
                self.writer.change_scalar(trace.code, value.is_one())?;
            } else {
                let bits = (0..value.unsigned_width().max(1)).rev().map(|bit| Value::from(value.bit(bit)));
                self.writer.change_vector(trace.code, bits)?;
            }
        }
        self.writer.timestamp(self.time + HALF_PERIOD_NS)?;
        self.time += 2 * HALF_PERIOD_NS;
        self.writer.change_scalar(self.clock, false)
    }
}

impl<W: io::Write> Observer for Vcd<W> {
    fn observe(&mut self, cycle: &Cycle) {
        if self.status.is_ok() {
            self.status = self.cycle(cycle);
        }
    }
}
