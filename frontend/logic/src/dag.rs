//! A combinational circuit under construction.

use std::cell::{Ref, RefCell};

use cranelift_entity::{Keys, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::range::{Range, Ranged};
use crate::{Bits, Logic, Prim, simplify};

/// A node of a [`Dag`]. Operands are made before their users, so ascending order is topological.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Word(u32);
entity_impl!(Word, "w");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    Constant(Bits),
    Prim(Prim),
    /// Something that only the owner of the graph understands: a port, a register, a load.
    Leaf(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: NodeKind,
    pub operands: SmallVec<[Word; 4]>,
    pub width: u32,
}

/// The [`Logic`] that builds a circuit. It folds constants, applies identities and shares equal nodes as it goes.
#[derive(Clone, Debug, Default)]
pub struct Dag {
    nodes: RefCell<PrimaryMap<Word, Node>>,
    ranges: RefCell<PrimaryMap<Word, Range>>,
    /// What each node that was asked for came to, itself or something simpler.
    shared: RefCell<FxHashMap<Node, Word>>,
}

impl Dag {
    /// A new node that is never shared; `tag` is the caller's own.
    pub fn leaf(&self, tag: u32, operands: &[Word], width: u32) -> Word {
        self.push(Node { kind: NodeKind::Leaf(tag), operands: operands.into(), width }, Range::default())
    }

    /// The borrow must end before the next node is made.
    pub fn node(&self, word: Word) -> Ref<'_, Node> {
        Ref::map(self.nodes.borrow(), |nodes| &nodes[word])
    }

    /// The words made so far, operands first.
    pub fn words(&self) -> Keys<Word> {
        self.nodes.borrow().keys()
    }

    /// The finished circuit, dead nodes included.
    pub fn into_nodes(self) -> PrimaryMap<Word, Node> {
        self.nodes.into_inner()
    }

    pub fn is_constant(&self, word: Word) -> bool {
        matches!(self.node(word).kind, NodeKind::Constant(_))
    }

    /// The operands of `word`, if it is `prim` on `N` of them.
    pub fn operands_of<const N: usize>(&self, word: Word, prim: &Prim) -> Option<[Word; N]> {
        let node = self.node(word);
        matches!(&node.kind, NodeKind::Prim(kind) if kind == prim).then(|| node.operands[..].try_into().ok())?
    }

    pub(crate) fn ranged(&self, word: Word) -> Ranged {
        Ranged { range: self.ranges.borrow()[word], width: self.width(word) }
    }

    fn push(&self, node: Node, range: Range) -> Word {
        self.ranges.borrow_mut().push(range);
        self.nodes.borrow_mut().push(node)
    }

    fn share(&self, node: Node, make: impl FnOnce(&Node) -> Word) -> Word {
        if let Some(&word) = self.shared.borrow().get(&node) {
            return word;
        }
        let word = make(&node);
        self.shared.borrow_mut().insert(node, word);
        word
    }
}

impl Logic for Dag {
    type Word = Word;

    fn width(&self, word: Word) -> u32 {
        self.node(word).width
    }

    fn constant(&self, value: Bits) -> Word {
        let range = Range::of_constant(&value);
        let node = Node { width: value.width(), kind: NodeKind::Constant(value), operands: SmallVec::new() };
        self.share(node, |node| self.push(node.clone(), range))
    }

    fn known(&self, word: Word) -> Option<Bits> {
        match &self.node(word).kind {
            NodeKind::Constant(value) => Some(value.clone()),
            _ => None,
        }
    }

    fn apply(&self, prim: Prim, operands: &[Word], width: u32) -> Word {
        self.share(Node { kind: NodeKind::Prim(prim.clone()), operands: operands.into(), width }, |node| {
            let known: SmallVec<[Ranged; 3]> = operands.iter().map(|&word| self.ranged(word)).collect();
            let range = Range::of_prim(&prim, &known);
            simplify::simplify(self, &prim, operands, Ranged { range, width })
                .unwrap_or_else(|| self.push(node.clone(), range))
        })
    }

    fn significant_bits(&self, word: Word, signed: bool) -> u32 {
        self.ranged(word).significant_bits(signed)
    }
}
