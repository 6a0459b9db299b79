//! The nesting and order of regions, blocks and ops.

use super::{Block, BlockData, Function, Op, Region, RegionData};
use crate::OpKind;

/// A place to put an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before(Op),
    After(Op),
    Start(Block),
    End(Block),
}

impl Function {
    pub fn regions(&self, op: Op) -> &[Region] {
        if self.links[op].has_regions { &self.ops[op].regions } else { &[] }
    }

    /// The regions that hold a graph of several blocks, outer ones first, but for those inside unknown ops.
    pub fn branching_regions(&self) -> Vec<Region> {
        let depth = |region: Region| {
            let entry = self.blocks(region)[0];
            let known = self
                .enclosing_ops(entry)
                .try_fold(0, |depth, op| (!self.kind(op).effects().unknown).then_some(depth + 1));
            known.filter(|_| self.ancestor_in(entry, self.body).is_some())
        };
        let branching = self.regions.keys().filter(|&region| self.blocks(region).len() > 1);
        let mut regions: Vec<(usize, Region)> = branching.filter_map(|region| Some((depth(region)?, region))).collect();
        regions.sort();
        regions.into_iter().map(|(_, region)| region).collect()
    }

    /// The entry block comes first.
    pub fn blocks(&self, region: Region) -> &[Block] {
        &self.regions[region].blocks
    }

    /// The entry block of the op's region number `index`, unless that region is empty.
    pub fn region_entry(&self, op: Op, index: usize) -> Option<Block> {
        self.blocks(self.regions(op)[index]).first().copied()
    }

    pub fn ops(&self, block: Block) -> impl Iterator<Item = Op> + '_ {
        std::iter::successors(self.blocks[block].first, |&op| self.next_op(op))
    }

    pub fn ops_backward(&self, block: Block) -> impl Iterator<Item = Op> + '_ {
        std::iter::successors(self.blocks[block].last, |&op| self.previous_op(op))
    }

    pub fn next_op(&self, op: Op) -> Option<Op> {
        self.links[op].next.expand()
    }

    pub fn previous_op(&self, op: Op) -> Option<Op> {
        self.links[op].previous.expand()
    }

    /// The last op of a block that is not empty.
    pub fn terminator(&self, block: Block) -> Op {
        self.blocks[block].last.expect("a finished block ends in a terminator")
    }

    /// Whether the op is in a block: it was inserted, and not detached or erased since.
    pub fn is_attached(&self, op: Op) -> bool {
        self.links[op].block.is_some()
    }

    /// The block of an attached op.
    pub fn block_of(&self, op: Op) -> Block {
        self.links[op].block.expand().expect("the op is in a block")
    }

    /// `None` for a block that was erased, or not yet appended.
    pub fn region_of(&self, block: Block) -> Option<Region> {
        self.blocks[block].region
    }

    /// The op whose region holds the block; `None` in the function's own body.
    pub fn parent_op(&self, block: Block) -> Option<Op> {
        self.regions[self.region_of(block)?].parent
    }

    /// The ops around a block, innermost first.
    pub fn enclosing_ops(&self, block: Block) -> impl Iterator<Item = Op> + '_ {
        std::iter::successors(self.parent_op(block), |&op| self.parent_op(self.links[op].block.expand()?))
    }

    /// The block of `region` that is `block`, or holds it at any depth.
    pub fn ancestor_in(&self, block: Block, region: Region) -> Option<Block> {
        let mut outward =
            std::iter::successors(Some(block), |&block| self.links[self.parent_op(block)?].block.expand());
        outward.find(|&block| self.region_of(block) == Some(region))
    }

    /// Whether the block is nested, at any depth, in `op`.
    pub fn is_inside(&self, block: Block, op: Op) -> bool {
        self.enclosing_ops(block).any(|enclosing| enclosing == op)
    }

    /// Every op in the region at any depth, in the order of the text.
    pub fn walk(&self, region: Region) -> Vec<Op> {
        let mut found = Vec::new();
        self.collect(region, &mut found);
        found
    }

    /// Every block of the function in the order of the text, but for those inside unknown ops, which passes leave alone.
    pub fn known_blocks(&self) -> Vec<Block> {
        let mut found = Vec::new();
        self.visit_known(self.body, &mut |block| found.push(block), &mut |_| ());
        found
    }

    /// The ops of the [`known_blocks`](Self::known_blocks), in the order of the text.
    pub fn known_ops(&self) -> Vec<Op> {
        let mut found = Vec::new();
        self.visit_known(self.body, &mut |_| (), &mut |op| found.push(op));
        found
    }

    fn visit_known(&self, region: Region, on_block: &mut impl FnMut(Block), on_op: &mut impl FnMut(Op)) {
        for &block in self.blocks(region) {
            on_block(block);
            for op in self.ops(block) {
                on_op(op);
                if self.links[op].has_regions && !matches!(self.kind(op), OpKind::Unknown(_)) {
                    self.regions(op).iter().for_each(|&nested| self.visit_known(nested, on_block, on_op));
                }
            }
        }
    }

    /// Every op in the regions of `op`, as [`walk`](Self::walk).
    pub fn nested_ops(&self, op: Op) -> Vec<Op> {
        let mut found = Vec::new();
        self.regions(op).iter().for_each(|&region| self.collect(region, &mut found));
        found
    }

    fn collect(&self, region: Region, found: &mut Vec<Op>) {
        for op in self.blocks(region).iter().flat_map(|&block| self.ops(block)) {
            found.push(op);
            self.regions(op).iter().for_each(|&nested| self.collect(nested, found));
        }
    }

    /// A new, empty region that belongs to no op yet.
    pub fn create_region(&mut self) -> Region {
        self.regions.push(RegionData::default())
    }

    pub fn attach_region(&mut self, op: Op, region: Region) {
        self.regions[region].parent = Some(op);
        self.ops[op].regions.push(region);
        self.links[op].has_regions = true;
    }

    /// Gives the op one more region, which is empty.
    pub fn add_region(&mut self, op: Op) -> Region {
        let region = self.create_region();
        self.attach_region(op, region);
        region
    }

    /// A new block that is in no region yet.
    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn append_block(&mut self, region: Region, block: Block) {
        self.blocks[block].region = Some(region);
        self.regions[region].blocks.push(block);
    }

    /// A new block at the end of the region.
    pub fn add_block(&mut self, region: Region) -> Block {
        let block = self.create_block();
        self.append_block(region, block);
        block
    }

    /// Empties the region and hands over its blocks, to be appended elsewhere or in another order.
    pub fn take_blocks(&mut self, region: Region) -> Vec<Block> {
        let blocks = std::mem::take(&mut self.regions[region].blocks);
        for &block in &blocks {
            self.blocks[block].region = None;
        }
        blocks
    }

    /// Erases the blocks of the region that `keep` rejects, with their ops.
    pub fn retain_blocks(&mut self, region: Region, mut keep: impl FnMut(Block) -> bool) {
        for block in self.take_blocks(region) {
            if keep(block) {
                self.append_block(region, block);
                continue;
            }
            while let Some(op) = self.blocks[block].last {
                self.erase_op(op);
            }
        }
    }

    /// Puts the op at `position`, moving it if it is in a block already.
    pub fn insert_op(&mut self, op: Op, position: Position) {
        self.detach_op(op);
        let (block, previous, next) = match position {
            Position::Before(next) => (self.block_of(next), self.previous_op(next), Some(next)),
            Position::After(previous) => (self.block_of(previous), Some(previous), self.next_op(previous)),
            Position::Start(block) => (block, None, self.blocks[block].first),
            Position::End(block) => (block, self.blocks[block].last, None),
        };
        self.links[op].block = block.into();
        self.join(block, previous, Some(op));
        self.join(block, Some(op), next);
    }

    /// Takes the op out of its block. It keeps its operands.
    pub fn detach_op(&mut self, op: Op) {
        let data = &mut self.links[op];
        if let Some(block) = data.block.take() {
            let (previous, next) = (data.previous.take(), data.next.take());
            self.join(block, previous, next);
        }
    }

    /// Removes the op and all that its regions hold. The caller replaces or erases the uses of its results.
    pub fn erase_op(&mut self, op: Op) {
        for region in self.ops[op].regions.clone() {
            self.retain_blocks(region, |_| false);
        }
        self.drop_operands(op);
        self.detach_op(op);
    }

    fn join(&mut self, block: Block, previous: Option<Op>, next: Option<Op>) {
        match previous {
            Some(previous) => self.links[previous].next = next.into(),
            None => self.blocks[block].first = next,
        }
        match next {
            Some(next) => self.links[next].previous = previous.into(),
            None => self.blocks[block].last = previous,
        }
    }
}
