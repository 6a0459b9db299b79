//! Dominance across nested regions.

use rustc_hash::FxHashMap;
use sluice_ir::{Block, Cfg, DominatorTree, Function, Region};

/// The dominator trees of a function's regions, each built when it is first needed.
#[derive(Clone, Debug, Default)]
pub struct Dominance {
    trees: FxHashMap<Region, DominatorTree>,
}

impl Dominance {
    /// Whether `b` is `a`, is dominated by it, or is nested in such a block.
    pub fn dominates(&mut self, func: &Function, a: Block, b: Block) -> bool {
        let Some(region) = func.region_of(a) else { return false };
        func.ancestor_in(b, region).is_some_and(|b| {
            a == b
                || self
                    .trees
                    .entry(region)
                    .or_insert_with(|| DominatorTree::new(&Cfg::new(func, region)))
                    .dominates(a, b)
        })
    }
}
