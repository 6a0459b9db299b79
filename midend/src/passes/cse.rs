//! Common subexpression elimination: an op gives way to an equal one that dominates it.
//!
//! Pure ops are equal if their operands are, in either order where they commute. A load also needs its twin in the same
//! block, with nothing between them that can write the memory; `forward-stores` looks further.
//!
//! Before: `%a = arith.addi %x, %y` and `%b = arith.addi %y, %x`.
//! After: `%a` in place of `%b`.

use std::hash::BuildHasher;

use cranelift_entity::SecondaryMap;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sluice_ir::{Block, Cfg, DominatorTree, Flags, Function, Op, OpKind, Region, ScalarOp, Type, Value};
use smallvec::SmallVec;

use crate::analysis::{Aliases, Storage};

/// Removes every op that repeats another.
pub fn cse(func: &mut Function) -> bool {
    let mut walk = Walk { aliases: Aliases::new(func), ..Walk::default() };
    walk.region(func, func.body());
    walk.changed
}

/// The latest op that computed an expression.
struct Seen {
    hash: u64,
    op: Op,
    time: u32,
}

#[derive(Default)]
struct Walk {
    aliases: Aliases,
    seen: HashTable<Seen>,
    /// The blocks that dominate the current one.
    open: SecondaryMap<Block, bool>,
    time: u32,
    /// When each root was last written.
    root_written: FxHashMap<Value, u32>,
    /// When a root that can overlap others was last written.
    overlapping_written: u32,
    /// When a root that is not private was last written.
    visible_written: u32,
    /// When the last op with unknown effects ran.
    all_written: u32,
    changed: bool,
}

impl Walk {
    fn region(&mut self, func: &mut Function, region: Region) {
        let mut path: SmallVec<[Block; 2]> = SmallVec::new();
        if let [block] = *func.blocks(region) {
            path.push(block);
            self.block(func, block);
        } else {
            let dominators = DominatorTree::new(&Cfg::new(func, region));
            for &block in dominators.preorder() {
                path.drain(dominators.depth(block)..).for_each(|left| self.open[left] = false);
                path.push(block);
                self.block(func, block);
            }
        }
        path.into_iter().for_each(|left| self.open[left] = false);
    }

    fn block(&mut self, func: &mut Function, block: Block) {
        self.open[block] = true;
        let mut next = func.ops(block).next();
        while let Some(op) = next {
            next = func.next_op(op);
            self.time += 1;
            let effects = func.kind(op).effects();
            if effects.unknown {
                self.all_written = self.time;
            } else if !func.regions(op).is_empty() {
                (0..func.regions(op).len()).for_each(|index| self.region(func, func.regions(op)[index]));
            } else if let Some(written) = effects.writes.or(effects.frees) {
                self.write(func.operands(op)[written]);
            } else if !effects.allocates && !func.results(op).is_empty() {
                self.merge(func, op);
            }
        }
    }

    fn merge(&mut self, func: &mut Function, op: Op) {
        let read = func.kind(op).effects().reads.map(|position| func.operands(op)[position]);
        if read.is_some_and(|memref| self.aliases.is_volatile(memref)) {
            return;
        }
        let written = read.map(|memref| self.last_write(memref));
        let own = expression(func, op);
        let current = Seen { hash: FxBuildHasher.hash_one(&own), op, time: self.time };
        let Some(seen) =
            self.seen.find_mut(current.hash, |seen| seen.hash == current.hash && expression(func, seen.op) == own)
        else {
            self.seen.insert_unique(current.hash, current, |seen| seen.hash);
            return;
        };
        let (twin, home) = (seen.op, func.block_of(seen.op));
        if !written.map_or(self.open[home], |written| home == func.block_of(op) && written < seen.time) {
            *seen = current;
            return;
        }
        func[twin].flags = Flags(func[twin].flags.0 & func[op].flags.0);
        let results: SmallVec<[Value; 2]> = func.results(twin).into();
        func.replace_op(op, &results);
        self.changed = true;
    }

    fn write(&mut self, memref: Value) {
        for &root in self.aliases.roots(memref) {
            self.root_written.insert(root, self.time);
            if !self.aliases.is_private(root) {
                self.visible_written = self.time;
            }
            if matches!(self.aliases.storage(root), Storage::Shared | Storage::Foreign) {
                self.overlapping_written = self.time;
            }
        }
    }

    /// No write to anything that the memref can overlap is later than this.
    fn last_write(&self, memref: Value) -> u32 {
        let of_root = |&root: &Value| {
            let others = match self.aliases.storage(root) {
                _ if self.aliases.is_private(root) => 0,
                Storage::Shared | Storage::Foreign => self.visible_written,
                _ => self.overlapping_written,
            };
            self.root_written.get(&root).map_or(others, |&own| own.max(others))
        };
        self.aliases.roots(memref).iter().map(of_root).fold(self.all_written, u32::max)
    }
}

/// What decides the results of an op, with commuting operands in one order.
#[derive(PartialEq, Eq, Hash)]
enum Expression<'f> {
    Commuting(ScalarOp, [Value; 2]),
    Other(&'f OpKind, &'f [Value], &'f Type),
}

fn expression(func: &Function, op: Op) -> Expression<'_> {
    if let (&OpKind::Scalar(scalar), &[a, b]) = (func.kind(op), func.operands(op))
        && let Some(commuted) = scalar.commuted()
    {
        return if a <= b { Expression::Commuting(scalar, [a, b]) } else { Expression::Commuting(commuted, [b, a]) };
    }
    Expression::Other(func.kind(op), func.operands(op), func.ty(func.result(op)))
}
