//! Finds the registers that never leave their reset value.
//!
//! The search is optimistic: every register is taken to keep its reset value until its inputs say otherwise. That also
//! finds rings of registers that only each other could set, such as the valid bits of a loop that is never entered.

use cranelift_entity::SecondaryMap;
use sluice_logic::{Bits, NodeKind, Prim, Word};
use smallvec::SmallVec;

use super::{Circuit, Leaf};

/// Each word's value in every cycle after a reset; `None` if it varies.
type Values = SecondaryMap<Word, Option<Bits>>;

pub(super) fn stuck_registers(circuit: &Circuit) -> Vec<(Word, Bits)> {
    let mut values: Values = circuit.table();
    let mut users = circuit.table::<SmallVec<[Word; 4]>>();
    let mut pending = Vec::new();
    for word in circuit.nodes.keys() {
        values[word] = match circuit.leaf(word) {
            Some(Leaf::Register(register)) => {
                pending.push(word);
                register.reset.clone()
            }
            _ => value(circuit, &values, word),
        };
        if values[word].is_some() {
            circuit.for_each_source(word, |source| users[source].push(word));
        }
    }
    // A word changes at most once, from a constant to varying.
    while let Some(word) = pending.pop() {
        if values[word].is_some() && value(circuit, &values, word) != values[word] {
            values[word] = None;
            pending.extend(&users[word]);
        }
    }
    circuit.registers().filter_map(|(word, _)| Some((word, values[word].take()?))).collect()
}

fn value(circuit: &Circuit, values: &Values, word: Word) -> Option<Bits> {
    let node = &circuit.nodes[word];
    let prim = match (&node.kind, circuit.leaf(word)) {
        (NodeKind::Constant(value), _) => return Some(value.clone()),
        (NodeKind::Prim(prim), _) => prim,
        (_, Some(Leaf::Register(register))) => {
            let never_written = values[register.enable].as_ref().is_some_and(Bits::is_zero);
            return register.reset.clone().filter(|_| never_written || values[register.next] == register.reset);
        }
        _ => return None,
    };
    let operand = |index: usize| values[node.operands[index]].as_ref();
    let deciding = |decides: fn(&Bits) -> bool| (0..2).filter_map(operand).find(|&value| decides(value)).cloned();
    let decided = match prim {
        Prim::And => deciding(Bits::is_zero),
        Prim::Or => deciding(Bits::is_all_ones),
        Prim::Mux => match operand(0) {
            Some(select) => operand(if select.is_zero() { 2 } else { 1 }).cloned(),
            None => operand(1).filter(|_| operand(1) == operand(2)).cloned(),
        },
        _ => None,
    };
    decided.or_else(|| {
        let operands: SmallVec<[&Bits; 4]> = (0..node.operands.len()).map(operand).collect::<Option<_>>()?;
        Some(prim.evaluate(&operands, node.width))
    })
}
