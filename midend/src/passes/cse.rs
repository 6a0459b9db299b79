//! Common subexpression elimination: an op gives way to an equal one that dominates it.
//!
//! Pure ops are equal if their operands are, in either order where they commute. A load also needs its twin in the same
//! block, with nothing between them that can write the memory; `forward-stores` looks further.
//!
//! Before: `%a = arith.addi %x, %y` and `%b = arith.addi %y, %x`.
//! After: `%a` in place of `%b`.

use std::collections::hash_map::Entry;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use sluice_ir::{Block, Cfg, DominatorTree, Flags, Function, Op, OpKind, Region, Type, Value};
use smallvec::SmallVec;

use crate::analysis::{Aliases, Storage};

/// Removes every op that repeats another.
pub fn cse(func: &mut Function) -> bool {
    let mut walk = Walk { aliases: Aliases::new(func), ..Walk::default() };
    walk.region(func, func.body());
    walk.changed
}

#[derive(PartialEq, Eq, Hash)]
struct Expression {
    kind: OpKind,
    operands: SmallVec<[Value; 4]>,
    result_type: Type,
}

#[derive(Default)]
struct Walk {
    aliases: Aliases,
    /// The latest op that computed each expression, with the time at which it was seen.
    seen: FxHashMap<Expression, (Op, usize)>,
    /// The blocks that dominate the current one.
    open: EntitySet<Block>,
    time: usize,
    /// When each root was last written.
    root_written: FxHashMap<Value, usize>,
    /// When a root that can overlap others was last written.
    overlapping_written: usize,
    /// When a root that is not private was last written.
    visible_written: usize,
    /// When the last op with unknown effects ran.
    all_written: usize,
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
                path.drain(dominators.depth(block)..).for_each(|left| _ = self.open.remove(left));
                path.push(block);
                self.block(func, block);
            }
        }
        path.into_iter().for_each(|left| _ = self.open.remove(left));
    }

    fn block(&mut self, func: &mut Function, block: Block) {
        self.open.insert(block);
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
        match self.seen.entry(expression(func, op)) {
            Entry::Vacant(vacant) => _ = vacant.insert((op, self.time)),
            Entry::Occupied(mut occupied) => {
                let (twin, time) = *occupied.get();
                let home = func.block_of(twin);
                if !written.map_or(self.open.contains(home), |written| home == func.block_of(op) && written < time) {
                    occupied.insert((op, self.time));
                    return;
                }
                func[twin].flags = Flags(func[twin].flags.0 & func[op].flags.0);
                let results: SmallVec<[Value; 2]> = func.results(twin).into();
                func.replace_op(op, &results);
                self.changed = true;
            }
        }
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
    fn last_write(&self, memref: Value) -> usize {
        let of_root = |&root: &Value| {
            let others = match self.aliases.storage(root) {
                _ if self.aliases.is_private(root) => 0,
                Storage::Shared | Storage::Foreign => self.visible_written,
                _ => self.overlapping_written,
            };
            self.root_written.get(&root).map_or(others, |&own| own.max(others))
        };
        self.aliases.roots(memref).iter().map(of_root).fold(self.all_written, usize::max)
    }
}

fn expression(func: &Function, op: Op) -> Expression {
    let (mut kind, mut operands) = (func.kind(op).clone(), SmallVec::<[Value; 4]>::from(func.operands(op)));
    if let OpKind::Scalar(scalar) = &mut kind
        && let Some(commuted) = scalar.commuted()
        && operands[0] > operands[1]
    {
        *scalar = commuted;
        operands.swap(0, 1);
    }
    Expression { kind, operands, result_type: func.ty(func.result(op)).clone() }
}
