//! What a circuit will take on an FPGA, without synthesis.
//!
//! The figures are fitted to `benches/tools/cost.py`: six-input LUTs with a carry chain, and 25 by 18 bit multipliers.

use cranelift_entity::SecondaryMap;
use sluice_logic::{Node, NodeKind, Prim, Word, index_width};
use smallvec::SmallVec;

use super::{Circuit, Leaf, Ram};

/// An estimate of the resources of a circuit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Area {
    /// Those that serve as memory included.
    pub luts: u64,
    pub registers: u64,
    pub dsps: u64,
    pub block_rams: u64,
}

/// The bits of the two signed factors of a DSP block.
const DSP_FACTORS: [u32; 2] = [25, 18];
/// A product with fewer bits is built from LUTs.
const DSP_LEAST_BITS: u32 = 9;
/// The registers that a DSP block has in front of its multiplier, and again behind it.
const DSP_REGISTERS: usize = 2;
/// The LUTs for each bit of a sum of a product; only some of those fit the adder of a DSP block.
const DSP_SUM_SHARE: f64 = 0.4;
const BLOCK_RAM_BITS: u64 = 36 * 1024;
/// The bits that one LUT holds as memory.
const LUT_BITS: u64 = 64;
/// A memory with no more bits than this is made of LUTs.
const MOST_LUT_RAM_BITS: u64 = 2048;

impl Circuit {
    /// Takes time linear in the number of words.
    pub fn area(&self) -> Area {
        let live = self.live_words(false);
        let mut estimator = Estimator::new(self, &live);
        self.nodes.keys().filter(|&word| live[word]).for_each(|word| estimator.word(word));
        let read_data = self.read_data(|word| live[word]);
        self.rams.iter().filter(|&(id, _)| read_data[id] != [None; 2]).for_each(|(_, ram)| estimator.ram(ram));
        Area { luts: estimator.luts.round() as u64, ..estimator.area }
    }
}

fn is_dsp(node: &Node) -> bool {
    matches!(node.kind, NodeKind::Prim(Prim::Mul { .. })) && node.width >= DSP_LEAST_BITS
}

/// How a word is used, when wiring is looked through.
#[derive(Clone, Copy, Default)]
struct Users {
    all: u32,
    multipliers: u32,
    /// A plain register that takes it.
    delay: Option<Word>,
}

struct Estimator<'c> {
    circuit: &'c Circuit,
    /// How many bits of each word are neither constant nor copies of a sign.
    varying: SecondaryMap<Word, u32>,
    /// The one word of which a word is a rewiring.
    sources: SecondaryMap<Word, Option<Word>>,
    users: SecondaryMap<Word, Users>,
    luts: f64,
    area: Area,
}

impl<'c> Estimator<'c> {
    fn new(circuit: &'c Circuit, live: &SecondaryMap<Word, bool>) -> Self {
        let (varying, sources, users) = Default::default();
        let mut estimator = Self { circuit, varying, sources, users, luts: 0.0, area: Area::default() };
        let words = || circuit.nodes.iter().filter(|&(word, _)| live[word]);
        words().for_each(|(word, node)| estimator.trace_wiring(word, node));
        for (word, node) in words() {
            let delayed = estimator.delayed(word);
            if estimator.sources[word].is_some() || matches!(circuit.leaf(word), Some(Leaf::Read(..))) {
                continue;
            }
            circuit.for_each_source(word, |input| {
                let source = estimator.source(input);
                let users = &mut estimator.users[source];
                users.all += 1;
                users.multipliers += u32::from(is_dsp(node));
                users.delay = users.delay.or((delayed == Some(source)).then_some(word));
            });
        }
        estimator
    }

    fn trace_wiring(&mut self, word: Word, node: &Node) {
        let is_wiring = matches!(&node.kind, NodeKind::Prim(prim) if prim.is_wiring());
        let mut inputs =
            node.operands.iter().filter(|&&operand| self.varying[operand] > 0).map(|&operand| self.source(operand));
        self.sources[word] = inputs.next().filter(|&first| is_wiring && inputs.all(|other| other == first));
        self.varying[word] = match node.kind {
            NodeKind::Constant(_) => 0,
            _ if is_wiring => node.width.min(node.operands.iter().map(|&operand| self.varying[operand]).sum()),
            _ => node.width,
        };
    }

    fn source(&self, word: Word) -> Word {
        self.sources[word].unwrap_or(word)
    }

    /// What the word takes, if it is a register with no reset.
    fn delayed(&self, word: Word) -> Option<Word> {
        match self.circuit.leaf(word)? {
            Leaf::Register(register) if register.reset.is_none() && register.clear.is_none() => {
                Some(self.source(register.next))
            }
            _ => None,
        }
    }

    /// The register before this one in a delay line, and the one after.
    fn before(&self, word: Word) -> Option<Word> {
        self.delayed(word).filter(|&before| self.users[before].all == 1 && self.delayed(before).is_some())
    }

    fn after(&self, word: Word) -> Option<Word> {
        self.users[word].delay.filter(|_| self.users[word].all == 1)
    }

    /// Whether the word is a product, or the product in one of the registers that a DSP block has behind it.
    fn is_product(&self, word: Word) -> bool {
        let earlier = std::iter::successors(Some(self.source(word)), |&word| self.delayed(word));
        earlier.take(DSP_REGISTERS + 1).any(|word| is_dsp(&self.circuit.nodes[word]))
    }

    /// Whether the word is a sum that the adder of a DSP block makes.
    fn is_sum_of_product(&self, word: Word) -> bool {
        let node = &self.circuit.nodes[word];
        node.kind == NodeKind::Prim(Prim::Add) && node.operands.iter().any(|&operand| self.is_product(operand))
    }

    fn is_in_dsp(&self, register: Word) -> bool {
        let later = std::iter::successors(Some(register), |&word| self.after(word));
        later
            .take(DSP_REGISTERS)
            .any(|word| self.users[word].multipliers > 0 && self.users[word].multipliers == self.users[word].all)
            || self.is_product(register)
            || self.delayed(register).is_some_and(|input| self.is_sum_of_product(input))
    }

    fn word(&mut self, word: Word) {
        let node = &self.circuit.nodes[word];
        match (&node.kind, self.circuit.leaf(word)) {
            (NodeKind::Prim(_), _) if self.is_sum_of_product(word) => {
                self.luts += DSP_SUM_SHARE * f64::from(node.width)
            }
            (NodeKind::Prim(prim), _) => {
                let varying: SmallVec<[u32; 4]> = node.operands.iter().map(|&operand| self.varying[operand]).collect();
                self.prim(prim, &varying, node.width);
            }
            (_, Some(Leaf::Register(register))) if !self.is_in_dsp(word) => {
                self.register(word, self.varying[register.next].max(1))
            }
            _ => {}
        }
    }

    /// A delay line of three registers or more becomes a shift register in a LUT.
    fn register(&mut self, word: Word, bits: u32) {
        let neighbours = |step: fn(&Self, Word) -> Option<Word>| {
            let line = std::iter::successors(step(self, word), |&word| step(self, word));
            line.take(2).take_while(|&other| !self.is_in_dsp(other)).count()
        };
        let (before, after) = (neighbours(Self::before), neighbours(Self::after));
        if self.delayed(word).is_none() || before + after < 2 {
            self.area.registers += u64::from(bits);
        } else if after == 0 {
            self.luts += f64::from(bits);
        }
    }

    fn prim(&mut self, prim: &Prim, varying: &[u32], width: u32) {
        let data = if *prim == Prim::Mux { &varying[1..] } else { varying };
        let least = f64::from(data.iter().copied().min().unwrap_or(0));
        let most = f64::from(data.iter().copied().max().unwrap_or(0));
        self.luts += match prim {
            Prim::Slice { .. } | Prim::Concat | Prim::SignExtend | Prim::Not => 0.0,
            Prim::Add | Prim::Sub => least + 0.1 * (most - least),
            Prim::And | Prim::Or | Prim::Xor => 0.5 * least,
            Prim::Mux => 0.8 * least + 0.3 * (most - least),
            Prim::Equal => (least + most) / 5.0,
            Prim::ULess | Prim::SLess => (least + most) / 3.0,
            Prim::Shl | Prim::LShr | Prim::AShr => f64::from(width * varying[1].min(index_width(width.into()))) / 2.0,
            Prim::Table(entries) => f64::from(width) * (entries.len() as u64).div_ceil(LUT_BITS) as f64,
            Prim::Mul { .. } if width < DSP_LEAST_BITS => least * most / 2.0,
            Prim::Mul { signed } => {
                let parts = |bits: f64, side: usize| {
                    (bits as u32).saturating_sub((*signed).into()).div_ceil(DSP_FACTORS[side] - 1).max(1)
                };
                self.area.dsps += u64::from(parts(most, 0) * parts(least, 1));
                0.0
            }
        };
    }

    fn ram(&mut self, ram: &Ram) {
        let bits = ram.words * u64::from(ram.width);
        if bits > MOST_LUT_RAM_BITS {
            self.area.block_rams += bits.div_ceil(BLOCK_RAM_BITS);
        } else {
            let ports = ram.ports.iter().flatten().count() as u64;
            self.luts += (ram.words.div_ceil(LUT_BITS) * u64::from(ram.width) * ports) as f64;
            self.area.registers += u64::from(ram.width) * ports;
        }
    }
}
