//! Sums that need a carry chain of their own, with the operands in a fixed order.
//!
//! Yosys 0.23 turns a large tree of `+` into a carry-save tree, in 60% more LUTs. And of a lone `+` it feeds either
//! operand to the chain directly, so that logic before that one cannot share the adder's LUTs. A subtraction with one
//! more bit at the bottom escapes both. It prints as a function, to keep the sum readable.

use std::collections::BTreeMap;
use std::fmt::Write;

use cranelift_entity::SecondaryMap;
use sluice_logic::{NodeKind, Prim, Word};

use super::put;
use crate::names::Names;
use crate::netlist::{Circuit, Leaf};

/// A carry-save tree of this many terms takes no more LUTs than plain adders, and is faster.
const MOST_TERMS: u32 = 3;

pub(super) struct Sums {
    /// For each such sum, its operands in the order of the call.
    calls: SecondaryMap<Word, Option<[Word; 2]>>,
    /// The name of each function, by whether it subtracts and by its width.
    functions: BTreeMap<(bool, u32), String>,
    parameters: [String; 2],
}

impl Sums {
    pub fn new(circuit: &Circuit, uses: &SecondaryMap<Word, u32>, scope: &mut Names) -> Self {
        let shapes = Shapes { circuit, uses };
        let mut calls = SecondaryMap::<Word, Option<[Word; 2]>>::new();
        // The terms of the tree of plain sums that ends in each word.
        let mut terms = SecondaryMap::<Word, u32>::with_default(1);
        for (word, operands) in
            circuit.nodes.keys().filter(|&word| uses[word] > 0).filter_map(|word| Some((word, shapes.sum(word)?)))
        {
            if shapes.is_in_dsp(word) || operands.iter().any(|&operand| shapes.is_carry(operand)) {
                continue;
            }
            let inner = operands.map(|operand| shapes.unextended(operand));
            let mut count = terms[inner[0]] + terms[inner[1]];
            if count > MOST_TERMS {
                inner.iter().filter(|&&tree| terms[tree] > 1).for_each(|&tree| calls[tree] = shapes.sum(tree));
                count = 2;
            }
            let may_swap =
                !subtracts(circuit, word) && operands.iter().all(|&operand| circuit.known(operand).is_none());
            match operands.map(|operand| may_swap && shapes.is_gates(operand)) {
                [true, false] => calls[word] = Some([operands[1], operands[0]]),
                [false, true] => calls[word] = Some(operands),
                _ if uses[word] == 1 => terms[word] = count,
                _ => {}
            }
        }
        let mut functions = BTreeMap::new();
        for (word, _) in calls.iter().filter(|(_, call)| call.is_some()) {
            let (subtracts, width) = (subtracts(circuit, word), circuit.width(word));
            functions
                .entry((subtracts, width))
                .or_insert_with(|| scope.claim(&format!("{}{width}", if subtracts { "minus" } else { "plus" })));
        }
        Self { calls, functions, parameters: ["left", "right"].map(|name| scope.claim(name)) }
    }

    /// The function that computes `word`, and its arguments.
    pub fn call(&self, circuit: &Circuit, word: Word) -> Option<(&str, [Word; 2])> {
        let operands = self.calls[word]?;
        Some((&self.functions[&(subtracts(circuit, word), circuit.width(word))], operands))
    }

    pub fn declarations(&self) -> String {
        let mut text = String::new();
        if !self.functions.is_empty() {
            text += "\n  // Plain sums and differences, spelled so that each becomes one carry chain with one LUT for each bit.\n";
        }
        let [left, right] = &self.parameters;
        for (&(subtracts, width), name) in &self.functions {
            let (range, (low, invert)) = (format!("[{}:0]", width - 1), if subtracts { (1, "") } else { (0, "~") });
            put!(text, "  function automatic {range} {name}(input {range} {left}, input {range} {right});\n");
            put!(
                text,
                "    {name} = {width}'(({{{left}, 1'b{low}}} - {{{invert}{right}, 1'b1}}) >> 1);\n  endfunction\n"
            );
        }
        text
    }
}

fn subtracts(circuit: &Circuit, word: Word) -> bool {
    circuit.nodes[word].kind == NodeKind::Prim(Prim::Sub)
}

/// What synthesis will make of a word.
struct Shapes<'a> {
    circuit: &'a Circuit,
    uses: &'a SecondaryMap<Word, u32>,
}

impl Shapes<'_> {
    fn prim(&self, word: Word) -> Option<(&Prim, &[Word])> {
        let node = &self.circuit.nodes[word];
        let NodeKind::Prim(prim) = &node.kind else { return None };
        Some((prim, &node.operands))
    }

    fn sum(&self, word: Word) -> Option<[Word; 2]> {
        match self.prim(word)? {
            (Prim::Add | Prim::Sub, &[a, b]) => Some([a, b]),
            _ => None,
        }
    }

    fn unextended(&self, word: Word) -> Word {
        match self.prim(word) {
            Some((Prim::Concat, &[high, low])) if self.circuit.is_zero(high) => low,
            Some((Prim::SignExtend, &[narrow])) => narrow,
            _ => word,
        }
    }

    /// One unsigned bit, which an adder takes in for free.
    fn is_carry(&self, word: Word) -> bool {
        self.circuit.is_one(word) || self.circuit.width(self.unextended(word)) == 1
    }

    /// Logic that exists only for this operand, and could share the adder's LUTs.
    fn is_gates(&self, word: Word) -> bool {
        let word = self.unextended(word);
        self.uses[word] == 1
            && matches!(self.prim(word), Some((Prim::Mux | Prim::And | Prim::Or | Prim::Xor | Prim::Not, _)))
    }

    /// A sum with a product, which a DSP block adds itself if it is written with `+`.
    fn is_in_dsp(&self, word: Word) -> bool {
        let is_product = |operand: Word| {
            let source = match self.circuit.leaf(self.unextended(operand)) {
                Some(Leaf::Register(register)) => register.next,
                _ => self.unextended(operand),
            };
            matches!(self.prim(source), Some((Prim::Mul { .. }, _)))
        };
        !subtracts(self.circuit, word) && self.sum(word).is_some_and(|operands| operands.into_iter().any(is_product))
    }
}
