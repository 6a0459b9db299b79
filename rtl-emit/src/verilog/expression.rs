//! Expressions. All the operands of an operator have its own width, so none changes with its surroundings.

use std::fmt::Write;

use sluice_logic::{NodeKind, Prim, Word};

use super::{Literal, Printer, put};

impl Printer<'_> {
    /// An expression for `word`: its name, if it is a signal.
    pub(super) fn value(&mut self, word: Word) -> String {
        let mut text = String::new();
        self.bare(&mut text, word);
        text
    }

    /// The expression that computes `word` from its operands.
    pub(super) fn definition(&mut self, word: Word) -> String {
        let mut text = String::new();
        self.operator(&mut text, word);
        text
    }

    /// Some bits of a signal or a constant.
    pub(super) fn select(&mut self, text: &mut String, word: Word, low: u32, width: u32) {
        if let Some(value) = self.circuit.known(word) {
            return put!(text, "{}", Literal(&value.slice(low, width)));
        }
        self.declare_early(word);
        if self.read_bits[word].last() != Some(&(low, low + width)) {
            self.read_bits[word].push((low, low + width));
        }
        *text += self.signals.expect_name(word);
        match width {
            _ if width == self.circuit.width(word) => {}
            1 => put!(text, "[{low}]"),
            _ => put!(text, "[{}:{low}]", low + width - 1),
        }
    }

    /// The operator of a word that is written out where it is used.
    fn inlined(&self, word: Word) -> Option<&Prim> {
        match &self.circuit.nodes[word].kind {
            NodeKind::Prim(prim) if self.signals.name(word).is_none() => Some(prim),
            _ => None,
        }
    }

    fn bare(&mut self, text: &mut String, word: Word) {
        match self.inlined(word) {
            Some(_) => self.operator(text, word),
            None => self.select(text, word, 0, self.circuit.width(word)),
        }
    }

    /// An operand of `parent`, in brackets unless it is plain without.
    fn operand(&mut self, text: &mut String, word: Word, parent: &Prim) {
        let plain = self.inlined(word).is_none_or(|prim| match prim {
            Prim::And | Prim::Or | Prim::Xor => prim == parent,
            // `~~a` is not in the grammar.
            Prim::Not => *parent != Prim::Not && self.negated_equality(word).is_none(),
            _ => prim.is_wiring() || self.signals.sums.call(self.circuit, word).is_some(),
        });
        if plain {
            return self.bare(text, word);
        }
        text.push('(');
        self.operator(text, word);
        text.push(')');
    }

    /// The comparison under `not`, if the two can be written `!=`.
    fn negated_equality(&self, not: Word) -> Option<Word> {
        Some(self.circuit.nodes[not].operands[0]).filter(|&operand| self.inlined(operand) == Some(&Prim::Equal))
    }

    fn infix(&mut self, text: &mut String, word: Word, prim: &Prim, symbol: &str) {
        let operands = &self.circuit.nodes[word].operands;
        self.operand(text, operands[0], prim);
        *text += symbol;
        self.operand(text, operands[1], prim);
    }

    /// The low `width` bits of `word`, read as signed or not.
    fn factor(&mut self, text: &mut String, word: Word, width: u32, signed: bool) {
        *text += if signed { "$signed(" } else { "" };
        match self.inlined(word) {
            _ if self.circuit.width(word) > width => self.select(text, word, 0, width),
            // Braces keep the operand at its own width.
            Some(prim) if !prim.is_wiring() && !signed => {
                text.push('{');
                self.operator(text, word);
                text.push('}');
            }
            _ => self.bare(text, word),
        }
        *text += if signed { ")" } else { "" };
    }

    fn operator(&mut self, text: &mut String, word: Word) {
        let circuit = self.circuit;
        let node = &circuit.nodes[word];
        let NodeKind::Prim(prim) = &node.kind else { unreachable!("only an operator has operands") };
        if let Some((function, [left, right])) = self.signals.sums.call(circuit, word) {
            let (left, right) = (self.value(left), self.value(right));
            return put!(text, "{function}({left}, {right})");
        }
        let first = node.operands[0];
        match prim {
            Prim::Add => self.infix(text, word, prim, " + "),
            Prim::Sub => self.infix(text, word, prim, " - "),
            Prim::And => self.infix(text, word, prim, " & "),
            Prim::Or => self.infix(text, word, prim, " | "),
            Prim::Xor => self.infix(text, word, prim, " ^ "),
            Prim::Equal => self.infix(text, word, prim, " == "),
            Prim::ULess => self.infix(text, word, prim, " < "),
            Prim::Shl => self.infix(text, word, prim, " << "),
            Prim::LShr => self.infix(text, word, prim, " >> "),
            Prim::AShr => {
                self.factor(text, first, node.width, true);
                *text += " >>> ";
                self.operand(text, node.operands[1], prim);
            }
            Prim::SLess => {
                self.factor(text, first, u32::MAX, true);
                *text += " < ";
                self.factor(text, node.operands[1], u32::MAX, true);
            }
            // Narrow operands, not extended by hand, show synthesis how few DSP blocks will do.
            &Prim::Mul { signed } => {
                self.factor(text, first, node.width, signed);
                *text += " * ";
                self.factor(text, node.operands[1], node.width, signed);
            }
            Prim::Not => match self.negated_equality(word) {
                Some(equal) => self.infix(text, equal, &Prim::Equal, " != "),
                None => {
                    text.push('~');
                    self.operand(text, first, prim);
                }
            },
            Prim::Mux => {
                self.infix(text, word, prim, " ? ");
                *text += " : ";
                match self.inlined(node.operands[2]) {
                    Some(Prim::Mux) => self.operator(text, node.operands[2]),
                    _ => self.operand(text, node.operands[2], prim),
                }
            }
            &Prim::Slice { low } => self.select(text, first, low, node.width),
            Prim::Concat => {
                for (position, &part) in node.operands.iter().enumerate() {
                    // Verilator limits the tokens on a line.
                    *text += match position {
                        0 => "{",
                        _ if position % 8 == 0 => ",\n      ",
                        _ => ", ",
                    };
                    self.bare(text, part);
                }
                text.push('}');
            }
            Prim::SignExtend => {
                let narrow = circuit.width(first);
                put!(text, "{{{{{}{{", node.width - narrow);
                self.select(text, first, narrow - 1, 1);
                *text += "}}, ";
                self.select(text, first, 0, narrow);
                text.push('}');
            }
            Prim::Table(_) => unreachable!("a table is a statement"),
        }
    }
}
