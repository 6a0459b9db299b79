//! Dominators by the Semi-NCA algorithm of Georgiadis, which needs no fixpoint and so no reducible graph.

use smallvec::SmallVec;

use super::{BlockMap, Cfg};
use crate::Block;

/// Block `a` dominates block `b` if every path from the region's entry to `b` passes through `a`.
#[derive(Clone, Debug, Default)]
pub struct DominatorTree {
    nodes: BlockMap<Node>,
    preorder: Vec<Block>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    parent: Option<Block>,
    children: SmallVec<[Block; 4]>,
    depth: usize,
    /// The positions of the subtree in the pre-order.
    subtree: std::ops::Range<usize>,
}

impl DominatorTree {
    pub fn new(cfg: &Cfg) -> Self {
        let order = cfg.reverse_postorder();
        let rank = |number: usize| cfg.rank(cfg.preorder[number].0).expect("a numbered block is reachable");
        let mut parents = vec![0; order.len()];
        for (number, dominator) in immediate_dominators(cfg).into_iter().enumerate() {
            parents[rank(number)] = rank(dominator);
        }

        // A parent has a lower rank than its children: sizes go up in one sweep, and positions come down in another.
        let mut sizes = vec![1; order.len()];
        for child in (1..order.len()).rev() {
            sizes[parents[child]] += sizes[child];
        }
        let mut nodes = vec![Node { subtree: 0..1, ..Node::default() }; order.len()];
        let mut preorder = order.to_vec();
        for child in 1..order.len() {
            let parent = &mut nodes[parents[child]];
            let (start, depth) = (parent.subtree.end, parent.depth + 1);
            parent.subtree.end += sizes[child];
            parent.children.push(order[child]);
            preorder[start] = order[child];
            nodes[child] =
                Node { parent: Some(order[parents[child]]), depth, subtree: start..start + 1, ..Node::default() };
        }
        Self { nodes: BlockMap::new(order, nodes), preorder }
    }

    /// Takes constant time. A block dominates itself, and any block dominates an unreachable one.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let Some(b) = self.nodes.get(b) else { return true };
        self.nodes.get(a).is_some_and(|a| a.subtree.contains(&b.subtree.start))
    }

    /// `None` for the entry and for an unreachable block.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.nodes.get(block)?.parent
    }

    /// The blocks whose immediate dominator is `block`, in reverse post-order.
    pub fn children(&self, block: Block) -> &[Block] {
        self.nodes.get(block).map_or(&[], |node| &node.children)
    }

    /// How many other blocks dominate a reachable block.
    pub fn depth(&self, block: Block) -> usize {
        self.nodes[block].depth
    }

    /// The reachable blocks, each followed at once by all that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }
}

/// From each block's depth-first number to that of its immediate dominator.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    let mut dominators: Vec<usize> = cfg.preorder.iter().map(|&(_, parent)| parent).collect();
    let mut semi: Vec<usize> = (0..dominators.len()).collect();
    let mut forest = Forest { ancestors: dominators.clone(), lowest: semi.clone(), path: Vec::new() };
    for number in (1..semi.len()).rev() {
        for from in cfg.predecessors(cfg.preorder[number].0).filter_map(|from| cfg.nodes[from].preorder) {
            semi[number] = semi[number].min(forest.lowest_semidominator(from, number));
        }
        forest.lowest[number] = semi[number];
    }
    for number in 1..semi.len() {
        while dominators[number] > semi[number] {
            dominators[number] = dominators[dominators[number]];
        }
    }
    dominators
}

/// The depth-first tree under path compression.
struct Forest {
    ancestors: Vec<usize>,
    /// The least semidominator from a node up to, and without, its entry in `ancestors`.
    lowest: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The least semidominator of `node` and of its ancestors that are numbered above `current`.
    fn lowest_semidominator(&mut self, node: usize, current: usize) -> usize {
        let mut top = node;
        while self.ancestors[top] > current {
            self.path.push(top);
            top = self.ancestors[top];
        }
        while let Some(below) = self.path.pop() {
            self.lowest[below] = self.lowest[below].min(self.lowest[top]);
            self.ancestors[below] = self.ancestors[top];
            top = below;
        }
        self.lowest[node]
    }
}
