//! From a netlist with wires to a clean circuit.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use sluice_ir::Result;
use sluice_logic::{Bits, NodeKind, Word};

use super::rebuild::{resolve_wires, sweep};
use super::{Circuit, Leaf, Register, constants, controls};

/// Each round can uncover more to remove, but little after the first ones; the bound keeps the time linear.
const ROUNDS: usize = 2;

pub(super) fn finish(circuit: Circuit) -> Result<Circuit> {
    let mut circuit = resolve_wires(circuit)?;
    for _ in 0..ROUNDS {
        let changed =
            fold_stuck_registers(&mut circuit) | merge_registers(&mut circuit) | fold_undefined_reads(&mut circuit);
        if !changed {
            break;
        }
        circuit = resolve_wires(circuit)?;
    }
    controls::use_control_pins(&mut circuit);
    Ok(sweep(circuit))
}

fn fold_stuck_registers(circuit: &mut Circuit) -> bool {
    let stuck = constants::stuck_registers(circuit);
    for (word, value) in &stuck {
        circuit.nodes[*word].kind = NodeKind::Constant(value.clone());
    }
    !stuck.is_empty()
}

/// Keeps one of the registers that have the same inputs, and none without a reset that can take one value only.
fn merge_registers(circuit: &mut Circuit) -> bool {
    let mut changed = false;
    let mut merged = SecondaryMap::<Word, Option<Word>>::new();
    let mut first_with = FxHashMap::default();
    for word in circuit.nodes.keys() {
        let Some(Leaf::Register(register)) = circuit.leaf(word) else { continue };
        // Looking through earlier merges takes care of a whole delay line in one round.
        let [next, enable] = [register.next, register.enable].map(|input| merged[input].unwrap_or(input));
        let never_written = next == word || circuit.is_zero(enable);
        let only_value =
            if never_written { Some(Bits::zero(circuit.width(word))) } else { circuit.known(next).cloned() };
        if let (None, Some(value)) = (&register.reset, only_value) {
            circuit.nodes[word].kind = NodeKind::Constant(value);
            changed = true;
            continue;
        }
        let first = *first_with.entry(Register { next, enable, ..register.clone() }).or_insert(word);
        if first != word {
            merged[word] = Some(first);
            circuit.nodes[word].kind = NodeKind::Leaf(circuit.leaves.len() as u32);
            circuit.leaves.push(Leaf::Wire(Some(first)));
            changed = true;
        }
    }
    changed
}

/// Makes a constant of each `q` that is never defined, so that its port, or the whole RAM, can go.
fn fold_undefined_reads(circuit: &mut Circuit) -> bool {
    let mut changed = false;
    for word in circuit.nodes.keys() {
        let Some(&Leaf::Read(ram, port)) = circuit.leaf(word) else { continue };
        let ram = &circuit.rams[ram];
        let filled = ram.contents.is_some() || ram.ports.iter().flatten().any(|access| circuit.may_write(access));
        let reads = ram.ports[port].is_some_and(|access| !circuit.is_zero(access.ce) && !circuit.is_one(access.we));
        if !(filled && reads) {
            circuit.nodes[word].kind = NodeKind::Constant(Bits::zero(ram.width));
            changed = true;
        }
    }
    changed
}
