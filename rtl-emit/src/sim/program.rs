//! The combinational logic of a circuit, compiled to a flat list of instructions.
//!
//! The list is cut into chunks, and a chunk runs only when one of its inputs has changed: in most cycles, most of a
//! circuit is idle.

use cranelift_entity::SecondaryMap;
use sluice_logic::{Bits, Node, NodeKind, Prim, Word};
use smallvec::SmallVec;

use super::state::{Place, Slot};
use crate::netlist::Circuit;

const CHUNK_INSTRUCTIONS: usize = 24;

#[derive(Clone, Copy)]
enum Opcode {
    Add,
    Sub,
    Mul,
    SignedMul,
    And,
    Or,
    Xor,
    Not,
    Shl,
    LShr,
    AShr,
    Equal,
    ULess,
    SLess,
    Mux,
    Slice,
    /// `a << c | b`: one step of a concatenation.
    Append,
    SignExtend,
    /// Entry `c` of the general operations.
    General,
}

/// An operation on words of at most 64 bits. `c` is a third slot, or an immediate.
#[derive(Clone, Copy)]
struct Instruction {
    opcode: Opcode,
    /// The bits of a limb that lie above `a`, above `b` and above the result.
    spare: [u8; 3],
    result: Slot,
    a: Slot,
    b: Slot,
    c: u32,
}

/// A table, or an operation on wide words.
struct General {
    prim: Prim,
    operands: SmallVec<[Place; 3]>,
    result: Place,
}

/// Where a chunk's instructions and exports end.
#[derive(Clone, Copy, Default)]
struct ChunkEnd {
    instructions: usize,
    exports: usize,
}

pub(super) struct Program {
    pub places: SecondaryMap<Word, Place>,
    pub values: Vec<u64>,
    instructions: Vec<Instruction>,
    general: Vec<General>,
    /// Starts with an empty chunk.
    chunks: Vec<ChunkEnd>,
    /// The slots that later chunks read, each with the value that they last saw.
    exports: Vec<(Slot, u64)>,
    /// For each slot, the chunks that read it, other than the one that writes it.
    readers: Vec<SmallVec<[u32; 4]>>,
    stale: Vec<bool>,
}

impl Program {
    pub fn new(circuit: &Circuit) -> Self {
        let mut places = SecondaryMap::with_capacity(circuit.nodes.len());
        let mut slots = 0;
        for (word, node) in &circuit.nodes {
            places[word] = Place { slot: slots, width: node.width };
            slots += places[word].limbs();
        }
        let mut program = Self {
            places,
            values: vec![0; slots as usize],
            instructions: Vec::with_capacity(circuit.nodes.len()),
            general: Vec::new(),
            chunks: vec![ChunkEnd::default()],
            exports: Vec::new(),
            readers: vec![SmallVec::new(); slots as usize],
            stale: Vec::new(),
        };
        let mut operators = Vec::with_capacity(circuit.nodes.len());
        for (word, node) in &circuit.nodes {
            match &node.kind {
                NodeKind::Constant(value) => program.places[word].write(&mut program.values, value),
                NodeKind::Prim(prim) => operators.push((word, prim, node)),
                NodeKind::Leaf(_) => {}
            }
        }
        let mut home = circuit.table::<u32>();
        for (chunk, members) in (1..).zip(operators.chunks(CHUNK_INSTRUCTIONS)) {
            for &(word, prim, node) in members {
                home[word] = chunk;
                program.compile(word, prim, node);
                for &operand in node.operands.iter().filter(|&&operand| home[operand] != chunk) {
                    program.add_reader(operand, chunk);
                }
            }
            program.chunks.push(ChunkEnd { instructions: program.instructions.len(), exports: 0 });
        }
        for (end, members) in program.chunks[1..].iter_mut().zip(operators.chunks(CHUNK_INSTRUCTIONS)) {
            let written = members.iter().flat_map(|&(word, ..)| program.places[word].slots());
            program
                .exports
                .extend(written.filter(|&slot| !program.readers[slot as usize].is_empty()).map(|slot| (slot, 0)));
            end.exports = program.exports.len();
        }
        program.stale = vec![true; program.chunks.len()];
        program
    }

    fn add_reader(&mut self, word: Word, chunk: u32) {
        for slot in self.places[word].slots() {
            let readers = &mut self.readers[slot as usize];
            if readers.last() != Some(&chunk) {
                readers.push(chunk);
            }
        }
    }

    fn compile(&mut self, word: Word, prim: &Prim, node: &Node) {
        let result = self.places[word];
        let operands: SmallVec<[Place; 3]> = node.operands.iter().map(|&operand| self.places[operand]).collect();
        let narrow = operands.iter().chain([&result]).all(|place| place.width <= 64);
        let mut emit = |opcode, a: Place, b: Place, c| {
            let spare = [a, b, result].map(|place| 64u32.saturating_sub(place.width) as u8);
            self.instructions.push(Instruction { opcode, spare, result: result.slot, a: a.slot, b: b.slot, c });
        };
        let (first, second) = (operands[0], *operands.get(1).unwrap_or(&operands[0]));
        let (opcode, c) = match *prim {
            _ if !narrow => (Opcode::General, self.general.len() as u32),
            Prim::Table(_) => (Opcode::General, self.general.len() as u32),
            Prim::Add => (Opcode::Add, 0),
            Prim::Sub => (Opcode::Sub, 0),
            Prim::Mul { signed: false } => (Opcode::Mul, 0),
            Prim::Mul { signed: true } => (Opcode::SignedMul, 0),
            Prim::And => (Opcode::And, 0),
            Prim::Or => (Opcode::Or, 0),
            Prim::Xor => (Opcode::Xor, 0),
            Prim::Not => (Opcode::Not, 0),
            Prim::Shl => (Opcode::Shl, 0),
            Prim::LShr => (Opcode::LShr, 0),
            Prim::AShr => (Opcode::AShr, 0),
            Prim::Equal => (Opcode::Equal, 0),
            Prim::ULess => (Opcode::ULess, 0),
            Prim::SLess => (Opcode::SLess, 0),
            Prim::Mux => (Opcode::Mux, operands[2].slot),
            Prim::Slice { low } => (Opcode::Slice, low),
            Prim::SignExtend => (Opcode::SignExtend, 0),
            Prim::Concat if operands.len() == 1 => (Opcode::Slice, 0),
            Prim::Concat => {
                emit(Opcode::Append, first, second, second.width);
                return operands[2..].iter().for_each(|&part| emit(Opcode::Append, result, part, part.width));
            }
        };
        emit(opcode, first, second, c);
        if let Opcode::General = opcode {
            self.general.push(General { prim: prim.clone(), operands, result });
        }
    }

    /// Changes an input or a register, and tells whether it had another value.
    #[inline]
    pub fn set(&mut self, slot: Slot, value: u64) -> bool {
        let changed = std::mem::replace(&mut self.values[slot as usize], value) != value;
        if changed {
            self.readers[slot as usize].iter().for_each(|&chunk| self.stale[chunk as usize] = true);
        }
        changed
    }

    /// Brings all logic up to date.
    pub fn settle(&mut self) {
        for chunk in 1..self.chunks.len() {
            if !std::mem::take(&mut self.stale[chunk]) {
                continue;
            }
            let (start, end) = (self.chunks[chunk - 1], self.chunks[chunk]);
            execute(&self.instructions[start.instructions..end.instructions], &self.general, &mut self.values);
            for (slot, seen) in &mut self.exports[start.exports..end.exports] {
                let value = self.values[*slot as usize];
                if std::mem::replace(seen, value) != value {
                    self.readers[*slot as usize].iter().for_each(|&reader| self.stale[reader as usize] = true);
                }
            }
        }
    }
}

fn execute(instructions: &[Instruction], general: &[General], values: &mut [u64]) {
    for &Instruction { opcode, spare, result, a, b, c } in instructions {
        let (a, b) = (values[a as usize], values[b as usize]);
        let signed = |value: u64, spare: u8| (value << spare) as i64 >> spare;
        let value = match opcode {
            Opcode::Add => a.wrapping_add(b),
            Opcode::Sub => a.wrapping_sub(b),
            Opcode::Mul => a.wrapping_mul(b),
            Opcode::SignedMul => signed(a, spare[0]).wrapping_mul(signed(b, spare[1])) as u64,
            Opcode::And => a & b,
            Opcode::Or => a | b,
            Opcode::Xor => a ^ b,
            Opcode::Not => !a,
            Opcode::Shl => a.unbounded_shl(b.min(64) as u32),
            Opcode::LShr => a.unbounded_shr(b.min(64) as u32),
            Opcode::AShr => (signed(a, spare[0]) >> b.min(63)) as u64,
            Opcode::Equal => (a == b).into(),
            Opcode::ULess => (a < b).into(),
            Opcode::SLess => (signed(a, spare[0]) < signed(b, spare[1])).into(),
            Opcode::Mux => std::hint::select_unpredictable(a != 0, b, values[c as usize]),
            Opcode::Slice => a >> c,
            Opcode::Append => a << c | b,
            Opcode::SignExtend => signed(a, spare[0]) as u64,
            Opcode::General => {
                general[c as usize].execute(values);
                continue;
            }
        };
        values[result as usize] = value & u64::MAX >> spare[2];
    }
}

impl General {
    #[inline(never)]
    fn execute(&self, values: &mut [u64]) {
        let operands: SmallVec<[Bits; 3]> = self.operands.iter().map(|place| place.read(values)).collect();
        self.result.write(values, &self.prim.evaluate(&operands, self.result.width));
    }
}
