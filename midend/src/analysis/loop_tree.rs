//! The loops of a CFG and their nesting, after Havlak, for irreducible graphs too.
//!
//! The outermost loops are the strongly connected components of the reachable blocks. A loop's header is its first
//! block in reverse post-order, and its inner loops are the components of what is left without the header.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use sluice_ir::{Block, Cfg};

/// A loop of a [`LoopTree`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId(u32);
entity_impl!(LoopId, "loop");

/// One loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Its first block in reverse post-order, which dominates the others unless the loop is irreducible.
    pub header: Block,
    /// The loop directly around it.
    pub parent: Option<LoopId>,
    /// The loops directly inside it.
    pub children: Vec<LoopId>,
    /// Its blocks that are in no inner loop, in reverse post-order.
    pub blocks: Vec<Block>,
    /// Whether control can enter it elsewhere than at the header.
    pub irreducible: bool,
    /// Its position in a pre-order of the tree, up to the end of its descendants.
    subtree: std::ops::Range<usize>,
}

/// The loops of one region.
#[derive(Clone, Debug, Default)]
pub struct LoopTree {
    loops: PrimaryMap<LoopId, Loop>,
    innermost: FxHashMap<Block, LoopId>,
}

impl LoopTree {
    /// Takes nearly linear time on a reducible graph.
    pub fn new(cfg: &Cfg) -> Self {
        let mut finder =
            Finder { cfg, tree: Self::default(), outermost: PrimaryMap::new(), entries: PrimaryMap::new() };
        cfg.reverse_postorder().iter().rev().for_each(|&header| finder.try_header(header));
        let mut tree = finder.tree;
        for &block in cfg.reverse_postorder() {
            if let Some(id) = tree.innermost(block) {
                tree.loops[id].blocks.push(block);
            }
        }
        tree.number();
        tree
    }

    /// Every loop, each before those around it.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        self.loops.keys()
    }

    /// The smallest loop that holds the block.
    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.innermost.get(&block).copied()
    }

    /// Whether the block is in the loop, or in one inside it. Takes constant time.
    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.innermost(block).is_some_and(|inner| self[id].subtree.contains(&self[inner].subtree.start))
    }

    /// Moves each `subtree`, which has its size already, to its place.
    fn number(&mut self) {
        let mut next_root = 0;
        for id in self.loops().rev() {
            if self[id].parent.is_none() {
                next_root = self.place(id, next_root);
            }
            let mut next = self[id].subtree.start + 1;
            for child in self[id].children.clone() {
                next = self.place(child, next);
            }
        }
    }

    fn place(&mut self, id: LoopId, start: usize) -> usize {
        let subtree = &mut self.loops[id].subtree;
        *subtree = start..start + subtree.len();
        subtree.end
    }
}

impl std::ops::Index<LoopId> for LoopTree {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}

struct Finder<'c> {
    cfg: &'c Cfg,
    tree: LoopTree,
    /// A union-find forest over the loops found so far.
    outermost: PrimaryMap<LoopId, LoopId>,
    /// The blocks at which control enters each loop.
    entries: PrimaryMap<LoopId, Vec<Block>>,
}

impl Finder<'_> {
    /// Walks back from the edges that return to `header`, and steps over the inner loops, which are known by now.
    fn try_header(&mut self, header: Block) {
        let cfg = self.cfg;
        let mut pending: Vec<Block> =
            cfg.predecessors(header).filter(|&from| cfg.descends_from(from, header)).collect();
        if pending.is_empty() {
            return;
        }
        let found =
            Loop { header, parent: None, children: Vec::new(), blocks: Vec::new(), irreducible: false, subtree: 0..1 };
        let id = self.tree.loops.push(found);
        self.outermost.push(id);
        self.entries.push(vec![header]);
        self.tree.innermost.insert(header, id);

        while let Some(block) = pending.pop() {
            let Some(inner) = self.tree.innermost(block) else {
                self.tree.innermost.insert(block, id);
                self.step_back(id, block, &mut pending);
                continue;
            };
            let inner = self.outermost(inner);
            if inner != id {
                self.adopt(id, inner);
                for entry in std::mem::take(&mut self.entries[inner]) {
                    self.step_back(id, entry, &mut pending);
                }
            }
        }
    }

    fn step_back(&mut self, id: LoopId, block: Block, pending: &mut Vec<Block>) {
        let mut entered = false;
        for from in self.cfg.predecessors(block).filter(|&from| self.cfg.is_reachable(from)) {
            if self.cfg.descends_from(from, self.tree[id].header) {
                pending.push(from);
            } else {
                entered = true;
            }
        }
        if entered {
            self.entries[id].push(block);
            self.tree.loops[id].irreducible = true;
        }
    }

    fn adopt(&mut self, parent: LoopId, child: LoopId) {
        self.outermost[child] = parent;
        self.tree.loops[child].parent = Some(parent);
        self.tree.loops[parent].children.push(child);
        self.tree.loops[parent].subtree.end += self.tree[child].subtree.len();
    }

    fn outermost(&mut self, mut id: LoopId) -> LoopId {
        while self.outermost[id] != id {
            self.outermost[id] = self.outermost[self.outermost[id]];
            id = self.outermost[id];
        }
        id
    }
}
