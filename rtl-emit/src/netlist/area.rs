//! What a circuit will take on an FPGA, without synthesis.
//!
//! The figures are fitted to `benches/tools/cost.py`: six-input LUTs with a carry chain, and 25 by 18 bit multipliers.

use cranelift_entity::SecondaryMap;
use sluice_logic::{NodeKind, Prim, Word, index_width};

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
const BLOCK_RAM_BITS: u64 = 36 * 1024;
/// The bits that one LUT holds as memory.
const LUT_BITS: u64 = 64;
/// A memory with no more bits than this is made of LUTs.
const MOST_LUT_RAM_BITS: u64 = 2048;

impl Circuit {
    /// Takes time linear in the number of words.
    pub fn area(&self) -> Area {
        let live = self.live_words(false);
        let mut estimator = Estimator { circuit: self, varying: SecondaryMap::new(), luts: 0.0, area: Area::default() };
        self.nodes.keys().filter(|&word| live[word]).for_each(|word| estimator.word(word));
        let read_data = self.read_data(|word| live[word]);
        self.rams.iter().filter(|&(id, _)| read_data[id] != [None; 2]).for_each(|(_, ram)| estimator.ram(ram));
        Area { luts: estimator.luts.round() as u64, ..estimator.area }
    }
}

struct Estimator<'c> {
    circuit: &'c Circuit,
    /// How many bits of each word are neither constant nor copies of a sign.
    varying: SecondaryMap<Word, u32>,
    luts: f64,
    area: Area,
}

impl Estimator<'_> {
    fn word(&mut self, word: Word) {
        let node = &self.circuit.nodes[word];
        let operands: smallvec::SmallVec<[u32; 4]> =
            node.operands.iter().map(|&operand| self.varying[operand]).collect();
        self.varying[word] = node.width.min(match &node.kind {
            NodeKind::Constant(_) => 0,
            NodeKind::Prim(Prim::Slice { .. } | Prim::Concat | Prim::SignExtend | Prim::Not) => operands.iter().sum(),
            _ => node.width,
        });
        match (&node.kind, self.circuit.leaf(word)) {
            (NodeKind::Prim(prim), _) => self.prim(prim, &operands, node.width),
            (_, Some(Leaf::Register(_))) => self.area.registers += u64::from(node.width),
            _ => {}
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
