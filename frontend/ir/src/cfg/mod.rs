//! The control-flow graph of one region, and its dominator tree.
//!
//! Both are snapshots that cost time and space in proportion to the region's own blocks and edges.

mod dominators;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use dominators::DominatorTree;

use crate::{Block, Function, Op, Region};

/// One way from a block to another. A branch that names a successor twice makes two edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: Block,
    /// The terminator of `from`.
    pub branch: Op,
    /// Which of the branch's successors this is.
    pub index: usize,
}

/// The blocks of a region and the edges between them.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    nodes: BlockMap<Node>,
    reverse_postorder: Vec<Block>,
    /// The depth-first tree: each reachable block with the position of its parent in this list.
    preorder: Vec<(Block, usize)>,
}

/// Data for some blocks of a function. It lies in their order, which is mostly that in which it is needed.
#[derive(Clone, Debug, Default)]
struct BlockMap<T> {
    positions: FxHashMap<Block, u32>,
    entries: Vec<T>,
}

impl<T> BlockMap<T> {
    fn new(blocks: &[Block], entries: Vec<T>) -> Self {
        Self { positions: blocks.iter().copied().zip(0..).collect(), entries }
    }

    fn get(&self, block: Block) -> Option<&T> {
        Some(&self.entries[*self.positions.get(&block)? as usize])
    }

    fn get_mut(&mut self, block: Block) -> Option<&mut T> {
        Some(&mut self.entries[*self.positions.get(&block)? as usize])
    }
}

impl<T> std::ops::Index<Block> for BlockMap<T> {
    type Output = T;

    fn index(&self, block: Block) -> &T {
        self.get(block).expect("the block is in the region")
    }
}

#[derive(Clone, Debug, Default)]
struct Node {
    successors: SmallVec<[Block; 4]>,
    incoming: SmallVec<[Edge; 2]>,
    preorder: Option<usize>,
    rank: Option<usize>,
}

impl Cfg {
    /// Works on unverified IR too: an empty block has no successors, and an edge out of the region is ignored.
    pub fn new(func: &Function, region: Region) -> Self {
        let blocks = func.blocks(region);
        let mut cfg = Self { nodes: BlockMap::new(blocks, vec![Node::default(); blocks.len()]), ..Self::default() };
        for &from in blocks {
            let Some(branch) = func.ops_backward(from).next() else { continue };
            for (index, to) in func.successors(branch).enumerate() {
                if let Some(node) = cfg.nodes.get_mut(to) {
                    node.incoming.push(Edge { from, branch, index });
                    cfg.node_mut(from).successors.push(to);
                }
            }
        }
        if let Some(&entry) = blocks.first() {
            cfg.search(entry);
        }
        cfg
    }

    /// One block for each edge that leaves `block`.
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.nodes[block].successors
    }

    /// The edges into `block`, those from unreachable blocks included.
    pub fn incoming(&self, block: Block) -> &[Edge] {
        &self.nodes[block].incoming
    }

    /// The source of each [incoming](Self::incoming) edge.
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        self.incoming(block).iter().map(|edge| edge.from)
    }

    /// The reachable blocks, the entry first. Every edge that goes backward in this order closes a cycle.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The block's position in the reverse post-order; `None` if it is unreachable or in another region.
    pub fn rank(&self, block: Block) -> Option<usize> {
        self.nodes.get(block)?.rank
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block).is_some()
    }

    /// Whether `block` is `ancestor`, or below it in the depth-first tree that gave the reverse post-order.
    pub fn descends_from(&self, block: Block, ancestor: Block) -> bool {
        let (block, ancestor) = (&self.nodes[block], &self.nodes[ancestor]);
        ancestor.rank.is_some() && ancestor.preorder <= block.preorder && ancestor.rank <= block.rank
    }

    fn node_mut(&mut self, block: Block) -> &mut Node {
        self.nodes.get_mut(block).expect("the block is in the region")
    }

    /// Takes a branch's last successor first, so that the reverse post-order lists its first successor first.
    fn search(&mut self, entry: Block) {
        let mut stack = vec![self.discover(entry, 0)];
        while let Some((number, untried)) = stack.last_mut() {
            let block = self.preorder[*number].0;
            if *untried == 0 {
                self.reverse_postorder.push(block);
                stack.pop();
                continue;
            }
            *untried -= 1;
            let next = self.successors(block)[*untried];
            if self.nodes[next].preorder.is_none() {
                let frame = self.discover(next, *number);
                stack.push(frame);
            }
        }
        self.reverse_postorder.reverse();
        for rank in 0..self.reverse_postorder.len() {
            self.node_mut(self.reverse_postorder[rank]).rank = Some(rank);
        }
    }

    /// Numbers a block, and returns that number with the count of its successors.
    fn discover(&mut self, block: Block, parent: usize) -> (usize, usize) {
        let number = self.preorder.len();
        self.preorder.push((block, parent));
        self.node_mut(block).preorder = Some(number);
        (number, self.successors(block).len())
    }
}
