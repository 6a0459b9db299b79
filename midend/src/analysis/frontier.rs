//! Dominance frontiers: the blocks where a block's dominance ends, and so where its definitions meet others.

use rustc_hash::{FxHashMap, FxHashSet};
use sluice_ir::{Block, Cfg, DominatorTree};
use smallvec::SmallVec;

/// The frontier of `a` holds each block that `a` does not strictly dominate, though it dominates one of its
/// reachable predecessors.
#[derive(Clone, Debug, Default)]
pub struct DominanceFrontiers {
    frontiers: FxHashMap<Block, SmallVec<[Block; 4]>>,
}

impl DominanceFrontiers {
    /// Takes time in proportion to the edges plus the sizes of the frontiers.
    pub fn new(cfg: &Cfg, dominators: &DominatorTree) -> Self {
        let mut frontiers = FxHashMap::<Block, SmallVec<[Block; 4]>>::default();
        for &join in cfg.reverse_postorder() {
            let stop = dominators.immediate_dominator(join);
            for from in cfg.predecessors(join).filter(|&from| cfg.is_reachable(from)) {
                let upward = std::iter::successors(Some(from), |&block| dominators.immediate_dominator(block));
                for block in upward.take_while(|&block| Some(block) != stop) {
                    let frontier = frontiers.entry(block).or_default();
                    if frontier.last() == Some(&join) {
                        break;
                    }
                    frontier.push(join);
                }
            }
        }
        Self { frontiers }
    }

    /// In reverse post-order; empty for an unreachable block.
    pub fn of(&self, block: Block) -> &[Block] {
        self.frontiers.get(&block).map_or(&[], |frontier| frontier)
    }

    /// The frontiers of `blocks`, the frontiers of those, and so on.
    pub fn iterated(&self, blocks: &[Block]) -> Vec<Block> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), blocks.to_vec());
        while let Some(block) = pending.pop() {
            for &join in self.of(block).iter().filter(|&&join| seen.insert(join)) {
                found.push(join);
                pending.push(join);
            }
        }
        found
    }
}
