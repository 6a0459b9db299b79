//! Room to try a transform on a copy, which leaves nothing behind in the function's tables.

use cranelift_entity::{EntityRef, PrimaryMap};

use super::{Block, Builder, Function, Op};
use crate::OpKind;

impl Function {
    /// Gives `trial` an empty block that stands just before `op`, and then erases it.
    ///
    /// Unless `trial` puts an op elsewhere, the ids of all that it makes are used again afterwards.
    pub fn with_scratch_block<T>(&mut self, op: Op, trial: impl FnOnce(&mut Self, Block) -> T) -> T {
        let (regions, blocks, ops, values) = (self.regions.len(), self.blocks.len(), self.ops.len(), self.values.len());
        let b = &mut Builder::before(self, op);
        let holder = b.op(OpKind::ExecuteRegion, &[], &[]);
        let block = b.region(holder, &[]);
        let result = trial(self, block);
        self.erase_op(holder);

        if self.links.values().skip(ops).any(|links| links.block.is_some()) {
            return result;
        }
        for made in (ops..self.ops.len()).map(Op::new) {
            self.drop_operands(made);
        }
        for made in (values..self.values.len()).map(EntityRef::new) {
            self.memory_traits.remove(&made);
        }
        truncate(&mut self.regions, regions);
        truncate(&mut self.blocks, blocks);
        truncate(&mut self.ops, ops);
        truncate(&mut self.links, ops);
        truncate(&mut self.values, values);
        result
    }
}

fn truncate<K: EntityRef, V>(table: &mut PrimaryMap<K, V>, length: usize) {
    let mut entries = Vec::from(std::mem::take(table));
    entries.truncate(length);
    *table = entries.into();
}
