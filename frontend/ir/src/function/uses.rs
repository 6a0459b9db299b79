//! Operands, successors and the use lists that mirror them. Every edit of one operand takes constant time.

use smallvec::SmallVec;

use super::{Block, Function, Op, Value};

/// One place where a value is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub op: Op,
    /// The edge whose operand this is; `None` for an operand of the op itself.
    pub successor: Option<u32>,
    pub index: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct OperandList {
    values: SmallVec<[Value; 4]>,
    /// Where each operand stands in its value's use list.
    slots: SmallVec<[u32; 4]>,
}

impl Function {
    /// The op's own operands, without those that it passes to successors.
    pub fn operands(&self, op: Op) -> &[Value] {
        &self.ops[op].operands.values
    }

    /// One block for each edge; a block can appear twice.
    pub fn successors(&self, op: Op) -> impl ExactSizeIterator<Item = Block> + DoubleEndedIterator + '_ {
        self.ops[op].successors.iter().map(|(block, _)| *block)
    }

    pub fn successor(&self, op: Op, edge: usize) -> Block {
        self.ops[op].successors[edge].0
    }

    pub fn successor_operands(&self, op: Op, edge: usize) -> &[Value] {
        &self.ops[op].successors[edge].1.values
    }

    /// The op's own operands, then those of each edge.
    pub fn all_operands(&self, op: Op) -> impl Iterator<Item = Value> + '_ {
        let edges = self.ops[op].successors.iter().flat_map(|(_, list)| &list.values);
        self.operands(op).iter().chain(edges).copied()
    }

    /// In no particular order, but the same on every run.
    pub fn uses(&self, value: Value) -> &[Use] {
        &self.values[value].uses
    }

    /// The operand at that place.
    pub fn used_value(&self, at: Use) -> Value {
        match at.successor {
            None => self.operands(at.op)[at.index as usize],
            Some(edge) => self.successor_operands(at.op, edge as usize)[at.index as usize],
        }
    }

    pub fn is_used(&self, value: Value) -> bool {
        !self.uses(value).is_empty()
    }

    pub fn set_use(&mut self, at: Use, value: Value) {
        self.unlink(at);
        let slot = self.link(at, value);
        let list = self.list(at.op, at.successor);
        list.values[at.index as usize] = value;
        list.slots[at.index as usize] = slot;
    }

    pub fn set_operand(&mut self, op: Op, index: usize, value: Value) {
        self.set_use(Use { op, successor: None, index: index as u32 }, value);
    }

    pub fn push_operand(&mut self, op: Op, value: Value) {
        self.push(op, None, value);
    }

    pub fn set_operands(&mut self, op: Op, values: &[Value]) {
        self.assign(op, None, values);
    }

    pub fn add_successor(&mut self, op: Op, block: Block, values: &[Value]) {
        self.ops[op].successors.push((block, OperandList::default()));
        self.assign(op, Some(self.ops[op].successors.len() as u32 - 1), values);
    }

    pub fn set_successor(&mut self, op: Op, edge: usize, block: Block, values: &[Value]) {
        self.ops[op].successors[edge].0 = block;
        self.assign(op, Some(edge as u32), values);
    }

    pub fn push_successor_operand(&mut self, op: Op, edge: usize, value: Value) {
        self.push(op, Some(edge as u32), value);
    }

    /// Makes every use of `old` a use of `new`, which takes over the name if it has none.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        while let Some(&at) = self.uses(old).last().filter(|_| old != new) {
            self.set_use(at, new);
        }
        if self.values[new].name.is_none() {
            self.values[new].name = self.values[old].name.clone();
        }
    }

    /// Makes the uses of `old` that `select` accepts uses of `new`.
    pub fn replace_uses_where(&mut self, old: Value, new: Value, mut select: impl FnMut(&Self, Use) -> bool) {
        let selected: Vec<Use> = self.uses(old).iter().copied().filter(|&at| select(self, at)).collect();
        for at in selected {
            self.set_use(at, new);
        }
    }

    /// Replaces each result of `op` by its counterpart in `values`, and erases the op.
    pub fn replace_op(&mut self, op: Op, values: &[Value]) {
        debug_assert_eq!(self.results(op).len(), values.len());
        for (position, &value) in values.iter().enumerate() {
            self.replace_uses(self.results(op)[position], value);
        }
        self.erase_op(op);
    }

    pub(super) fn drop_operands(&mut self, op: Op) {
        self.assign(op, None, &[]);
        for edge in 0..self.ops[op].successors.len() {
            self.assign(op, Some(edge as u32), &[]);
        }
        self.ops[op].successors.clear();
    }

    fn list(&mut self, op: Op, successor: Option<u32>) -> &mut OperandList {
        match successor {
            None => &mut self.ops[op].operands,
            Some(edge) => &mut self.ops[op].successors[edge as usize].1,
        }
    }

    fn assign(&mut self, op: Op, successor: Option<u32>, values: &[Value]) {
        for index in 0..self.list(op, successor).values.len() as u32 {
            self.unlink(Use { op, successor, index });
        }
        *self.list(op, successor) = OperandList::default();
        for &value in values {
            self.push(op, successor, value);
        }
    }

    fn push(&mut self, op: Op, successor: Option<u32>, value: Value) {
        let index = self.list(op, successor).values.len() as u32;
        let slot = self.link(Use { op, successor, index }, value);
        let list = self.list(op, successor);
        list.values.push(value);
        list.slots.push(slot);
    }

    fn link(&mut self, at: Use, value: Value) -> u32 {
        self.values[value].uses.push(at);
        self.values[value].uses.len() as u32 - 1
    }

    fn unlink(&mut self, at: Use) {
        let list = self.list(at.op, at.successor);
        let (value, slot) = (list.values[at.index as usize], list.slots[at.index as usize]);
        let uses = &mut self.values[value].uses;
        uses.swap_remove(slot as usize);
        if let Some(&moved) = uses.get(slot as usize) {
            self.list(moved.op, moved.successor).slots[moved.index as usize] = slot;
        }
    }
}
