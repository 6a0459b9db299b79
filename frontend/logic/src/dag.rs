//! A combinational circuit under construction.

use std::cell::{Ref, RefCell};

use cranelift_entity::{Keys, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
    shared: RefCell<FxHashMap<Node, Word>>,
}

impl Dag {
    /// A new node that is never shared; `tag` is the caller's own.
    pub fn leaf(&self, tag: u32, operands: &[Word], width: u32) -> Word {
        self.nodes.borrow_mut().push(Node { kind: NodeKind::Leaf(tag), operands: operands.into(), width })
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

    fn share(&self, node: Node) -> Word {
        *self.shared.borrow_mut().entry(node).or_insert_with_key(|node| self.nodes.borrow_mut().push(node.clone()))
    }
}

impl Logic for Dag {
    type Word = Word;

    fn width(&self, word: Word) -> u32 {
        self.node(word).width
    }

    fn constant(&self, value: Bits) -> Word {
        self.share(Node { width: value.width(), kind: NodeKind::Constant(value), operands: SmallVec::new() })
    }

    fn known(&self, word: Word) -> Option<Bits> {
        match &self.node(word).kind {
            NodeKind::Constant(value) => Some(value.clone()),
            _ => None,
        }
    }

    fn apply(&self, prim: Prim, operands: &[Word], width: u32) -> Word {
        simplify::simplify(self, &prim, operands, width)
            .unwrap_or_else(|| self.share(Node { kind: NodeKind::Prim(prim), operands: operands.into(), width }))
    }
}
