//! Liveness, value by value: a search from the uses back to the definition, which costs as much as it finds.

use cranelift_entity::SecondaryMap;
use sluice_ir::{Block, Cfg, Function, Value};

/// Finds the blocks of one region on entry to which a value is live.
pub struct Liveness<'c> {
    cfg: &'c Cfg,
    /// The last search that reached each block.
    visits: SecondaryMap<Block, u32>,
    searches: u32,
}

impl<'c> Liveness<'c> {
    /// Liveness in the region of `cfg`.
    pub fn new(cfg: &'c Cfg) -> Self {
        Self { cfg, visits: SecondaryMap::new(), searches: 0 }
    }

    /// The blocks from whose start a path leads to a use of `value` without passing its definition, which is in the
    /// region. A use in a nested region counts as one by the op around it, and unreachable blocks count like others.
    pub fn live_in(&mut self, func: &Function, value: Value) -> Vec<Block> {
        let home = func.defining_block(value);
        let region = func.region_of(home).expect("the value is in the function");
        self.searches += 1;
        self.visits[home] = self.searches;

        let mut live = Vec::new();
        for at in func.uses(value) {
            if let Some(block) = func.ancestor_in(func.block_of(at.op), region) {
                self.reach(block, &mut live);
            }
        }
        let mut done = 0;
        while let Some(&block) = live.get(done) {
            self.cfg.predecessors(block).for_each(|from| self.reach(from, &mut live));
            done += 1;
        }
        live
    }

    fn reach(&mut self, block: Block, live: &mut Vec<Block>) {
        if std::mem::replace(&mut self.visits[block], self.searches) != self.searches {
            live.push(block);
        }
    }
}
