//! Any circuit, stepped one clock edge at a time.

use sluice_logic::{Bits, Word};

use super::memory::{Activity, Memory, MemoryPort};
use super::program::Program;
use super::state::{Place, Slot, noise, to_limbs};
use crate::netlist::{Circuit, PortId, Register};

/// A condition, and what it copies: pairs of a register's limb and its new value's.
type Moves = (Slot, Vec<(Slot, Slot)>);

/// The registers that share their controls.
struct RegisterGroup {
    clear: Option<Moves>,
    load: Moves,
}

/// A circuit and the values of its signals. Set the inputs, [`settle`](Self::settle), read the outputs,
/// [`clock`](Self::clock), and again.
pub struct Machine<'a> {
    pub(super) circuit: &'a Circuit,
    pub(super) memories: Vec<Memory>,
    /// Picks the noise that undefined read data shows.
    pub(super) salt: u64,
    /// What happened at the last clock edge.
    pub(super) activity: Activity,
    program: Program,
    groups: Vec<RegisterGroup>,
    reset_values: Vec<(Slot, u64)>,
    updates: Vec<(Slot, u64)>,
    pub(super) edges: u64,
}

impl<'a> Machine<'a> {
    /// The circuit at power-up: inputs, registers and RAMs without initial contents are random, after `seed`.
    pub fn new(circuit: &'a Circuit, seed: u64) -> Self {
        let program = Program::new(circuit);
        let slot = |word: Word| program.places[word].slot;
        let mut registers: Vec<_> = circuit.registers().collect();
        let controls = |(_, register): &(Word, &Register)| (register.enable, register.clear.map(|clear| clear.when));
        registers.sort_by_key(controls);
        let groups = registers.chunk_by(|a, b| controls(a) == controls(b)).map(|group| {
            let moves = |source: fn(&Register) -> Option<Word>| {
                let limbs = |(word, register): &(Word, &Register)| {
                    Some(program.places[*word].slots().zip(slot(source(register)?)..))
                };
                group.iter().filter_map(limbs).flatten().collect()
            };
            let (enable, clear) = controls(&group[0]);
            let clear = clear.map(|when| (slot(when), moves(|register| Some(register.clear?.value))));
            RegisterGroup { load: (slot(enable), moves(|register| Some(register.next))), clear }
        });
        let resets = registers
            .iter()
            .filter_map(|(word, register)| Some((slot(*word)..).zip(to_limbs(register.reset.as_ref()?))));

        let read_data = circuit.read_data(|_| true);
        let memories = circuit.rams.iter().filter(|&(id, _)| read_data[id] != [None; 2]).map(|(id, ram)| {
            let ports = ram.ports.iter().zip(read_data[id]).filter_map(|(&access, q)| {
                let access = access?;
                let write = Some((slot(access.we), slot(access.d)));
                Some(MemoryPort { address: slot(access.address), ce: slot(access.ce), write, q: q.map(slot) })
            });
            let mut memory = Memory::new(&ram.name, ram.width, ram.words, noise(!seed, id.as_u32().into()), ports);
            ram.contents.iter().for_each(|contents| memory.load(contents.iter().cycle().take(ram.words as usize)));
            memory
        });

        let mut machine = Self {
            circuit,
            memories: memories.collect(),
            salt: seed,
            activity: Activity::default(),
            groups: groups.collect(),
            reset_values: resets.flatten().collect(),
            updates: Vec::new(),
            edges: 0,
            program,
        };
        circuit.nodes.keys().filter(|&word| circuit.leaf(word).is_some()).for_each(|word| machine.scramble(word));
        machine
    }

    /// Drives an input port.
    pub fn set(&mut self, port: PortId, value: &Bits) {
        let place = self.port_place(port);
        assert_eq!(place.width, value.width(), "`{}` has another width", self.circuit.ports[port].name);
        for (slot, limb) in place.slots().zip(to_limbs(value)) {
            self.program.set(slot, limb);
        }
    }

    /// Drives an input port of one bit.
    pub fn set_flag(&mut self, port: PortId, value: bool) {
        self.program.set(self.port_place(port).slot, value.into());
    }

    /// Computes all signals from the inputs and the registers.
    pub fn settle(&mut self) {
        self.program.settle();
    }

    /// A rising clock edge, after [`settle`](Self::settle).
    pub fn clock(&mut self) {
        let values = &self.program.values;
        self.activity = Activity::default();
        let holds = |(condition, _): &Moves| values[*condition as usize] != 0;
        for group in &self.groups {
            let (_, moves) = match &group.clear {
                Some(clear) if holds(clear) => clear,
                _ if holds(&group.load) => &group.load,
                _ => continue,
            };
            for &(register, next) in moves {
                if values[register as usize] != values[next as usize] {
                    self.updates.push((register, values[next as usize]));
                }
            }
        }
        if self.flag(Circuit::RESET) {
            self.updates.extend(&self.reset_values);
        }
        for (index, memory) in self.memories.iter_mut().enumerate() {
            if memory.clock(values, self.salt, &mut self.updates, &mut self.activity) && memory.external {
                self.activity.written = Some(index);
            }
        }
        for (slot, value) in self.updates.drain(..) {
            self.activity.changed |= self.program.set(slot, value);
        }
        self.edges += 1;
    }

    /// The number of this cycle, from 0; on a bench, within the call.
    pub fn number(&self) -> u64 {
        self.edges
    }

    /// The value of a port.
    pub fn value(&self, port: PortId) -> Bits {
        self.word(self.circuit.ports[port].word)
    }

    /// Whether a port of one bit is high.
    pub fn flag(&self, port: PortId) -> bool {
        self.limbs(self.circuit.ports[port].word)[0] != 0
    }

    /// `valid` and `ready` of the probe at this index.
    pub fn channel(&self, probe: usize) -> (bool, bool) {
        let probe = &self.circuit.probes[probe];
        (self.limbs(probe.valid)[0] != 0, self.limbs(probe.ready)[0] != 0)
    }

    /// The two signals of the tap at this index.
    pub fn tap(&self, tap: usize) -> (bool, bool) {
        self.circuit.taps[tap].1.map(|word| self.limbs(word)[0] != 0).into()
    }

    pub(super) fn word(&self, word: Word) -> Bits {
        self.program.places[word].read(&self.program.values)
    }

    pub(super) fn limbs(&self, word: Word) -> &[u64] {
        self.program.places[word].of(&self.program.values)
    }

    pub(super) fn port_place(&self, port: PortId) -> Place {
        self.program.places[self.circuit.ports[port].word]
    }

    /// Fills an input or a register with the noise of the present salt.
    pub(super) fn scramble(&mut self, word: Word) {
        let place = self.program.places[word];
        for (limb, slot) in (0..).zip(place.slots()) {
            self.program.set(slot, noise(self.salt, slot.into()) & place.mask(limb));
        }
    }
}
