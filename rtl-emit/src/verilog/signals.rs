//! Decides which words become signals, and names them. The others are written out where they are used.

use cranelift_entity::SecondaryMap;
use sluice_logic::{NodeKind, Prim, Word};

use super::registers::delay_line_cuts;
use super::sums::Sums;
use crate::names::{Names, spell};
use crate::netlist::{Circuit, Direction, Leaf, RamId};

/// The most operators in one expression. It also bounds the printer's recursion.
const LARGEST_EXPRESSION: u32 = 6;
const LONGEST_HINT: usize = 48;

pub(crate) struct Signals {
    names: SecondaryMap<Word, Option<String>>,
    pub(super) read_data: SecondaryMap<RamId, [Option<Word>; 2]>,
    pub(super) arrays: SecondaryMap<RamId, String>,
    /// The registers that synthesis must keep as they are.
    pub(super) cuts: SecondaryMap<Word, bool>,
    /// The variable of the loops that fill arrays.
    pub(super) index: String,
    pub(super) unused: String,
    pub(super) sums: Sums,
}

impl Signals {
    pub fn new(circuit: &Circuit) -> Self {
        let live = circuit.live_words(false);
        let read_data = circuit.read_data(|word| live[word]);
        let (needs_name, uses) = needs_name(circuit, &live, &read_data);

        let mut scope = Names::default();
        let mut names = circuit.table::<Option<String>>();
        scope.try_claim("", &["clock", &circuit.name]);
        for port in circuit.ports.values() {
            scope.try_claim(&port.name, &[""]);
            if port.direction == Direction::Input {
                names[port.word] = Some(port.name.clone());
            }
        }
        let mut arrays = SecondaryMap::<RamId, String>::new();
        for (id, ram) in circuit.rams.iter().filter(|&(id, _)| read_data[id] != [None; 2]) {
            arrays[id] = scope.claim(&spell_hint(&ram.name));
        }
        let mut roles = control_roles(circuit);
        for word in circuit.nodes.keys().filter(|&word| needs_name[word]) {
            let hint = |word: Word| circuit.notes[word].name.as_deref().map(spell_hint);
            let name = match (circuit.leaf(word), &circuit.nodes[word].kind) {
                (Some(Leaf::Input), _) => continue,
                (Some(&Leaf::Read(ram, port)), _) => format!("{}_q{port}", arrays[ram]),
                (Some(Leaf::Register(register)), _) => {
                    let source = || hint(register.next).or_else(|| names[register.next].clone());
                    hint(word).or_else(|| Some(delayed_name(&source()?))).unwrap_or_else(|| "reg".into())
                }
                (_, NodeKind::Prim(prim)) => {
                    hint(word).or_else(|| roles[word].take()).unwrap_or_else(|| prim.name().into())
                }
                _ => unreachable!("a finished circuit has no wires, and a constant needs no name"),
            };
            names[word] = Some(scope.claim(&name));
        }
        Self {
            names,
            sums: Sums::new(circuit, &uses, &mut scope),
            read_data,
            arrays,
            cuts: delay_line_cuts(circuit, &uses),
            index: scope.claim("address"),
            unused: scope.claim("unused"),
        }
    }

    /// `None` for a word that is no signal of its own.
    pub fn name(&self, word: Word) -> Option<&str> {
        self.names[word].as_deref()
    }

    pub(super) fn expect_name(&self, word: Word) -> &str {
        self.name(word).expect("this word is a signal")
    }

    /// The RAM is printed in the section of this word.
    pub(super) fn first_read(&self, ram: RamId) -> Option<Word> {
        self.read_data[ram].into_iter().flatten().next()
    }
}

fn spell_hint(hint: &str) -> String {
    let mut name = spell(hint.trim_start_matches(['%', '^', '@']), "v");
    name.truncate(LONGEST_HINT);
    name
}

/// `x_q` for a copy of `x` that is a cycle late, then `x_q2`, `x_q3`, ...
fn delayed_name(source: &str) -> String {
    match source
        .rsplit_once("_q")
        .map(|(stem, stage)| (stem, if stage.is_empty() { Ok(1) } else { stage.parse::<u16>() }))
    {
        Some((stem, Ok(stage))) => format!("{stem}_q{}", u32::from(stage) + 1),
        _ => spell_hint(source) + "_q",
    }
}

/// Names for the enables and clears, after the first named register that each one controls.
fn control_roles(circuit: &Circuit) -> SecondaryMap<Word, Option<String>> {
    let mut roles = SecondaryMap::<Word, Option<String>>::new();
    for (word, register) in circuit.registers() {
        let Some(name) = &circuit.notes[word].name else { continue };
        for (control, role) in
            register.clear.map(|clear| (clear.when, "_clear")).into_iter().chain([(register.enable, "_enable")])
        {
            roles[control].get_or_insert_with(|| spell_hint(name) + role);
        }
    }
    roles
}

/// Whether each word is a signal, and how often it is read.
fn needs_name(
    circuit: &Circuit,
    live: &SecondaryMap<Word, bool>,
    read_data: &SecondaryMap<RamId, [Option<Word>; 2]>,
) -> (SecondaryMap<Word, bool>, SecondaryMap<Word, u32>) {
    let mut uses = circuit.table::<u32>();
    let mut named = circuit.table::<bool>();
    circuit.ports.values().for_each(|port| uses[port.word] += 1);
    for (_, ram) in circuit.rams.iter().filter(|&(id, _)| read_data[id] != [None; 2]) {
        for access in ram.ports.iter().flatten() {
            access.words().into_iter().for_each(|word| uses[word] += 1);
            named[access.address] = true;
        }
    }
    for (word, node) in circuit.nodes.iter().filter(|&(word, _)| live[word]) {
        if !matches!(circuit.leaf(word), Some(Leaf::Read(..))) {
            circuit.for_each_source(word, |source| uses[source] += 1);
        }
        // Bits can only be selected from a signal.
        for &operand in &node.operands {
            named[operand] |= match node.kind {
                NodeKind::Prim(Prim::Slice { .. } | Prim::SignExtend | Prim::Table(_)) => true,
                NodeKind::Prim(Prim::Mul { .. }) => circuit.width(operand) > node.width,
                _ => false,
            };
        }
    }

    let mut sizes = circuit.table::<u32>();
    for (word, node) in &circuit.nodes {
        let size = 1 + node.operands.iter().map(|&operand| sizes[operand]).sum::<u32>();
        let note = &circuit.notes[word];
        named[word] = live[word]
            && match &node.kind {
                NodeKind::Constant(_) => false,
                // Inside a larger expression these would take their width or their sign from it.
                NodeKind::Leaf(_) | NodeKind::Prim(Prim::Mul { .. } | Prim::AShr | Prim::Table(_)) => true,
                NodeKind::Prim(prim) => {
                    let repeatable = size == 1 && (*prim == Prim::Not || prim.is_wiring() && node.operands.len() <= 2);
                    named[word] || note.name.is_some() || size > LARGEST_EXPRESSION || uses[word] > 1 && !repeatable
                }
            };
        let inlined = !named[word] && matches!(node.kind, NodeKind::Prim(_));
        sizes[word] = if inlined && live[word] { size } else { 0 };
    }
    (named, uses)
}
