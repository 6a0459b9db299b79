//! A DAG rewriter: patterns over the SSA graph, applied from a worklist until none matches.
//!
//! At each op the patterns are tried by falling benefit. Every edit goes through the [`Rewriter`], which queues the ops
//! that it may have affected and erases the unused ops that have no effect. The number of rewrites is bounded by a multiple
//! of the number of ops, so that even patterns that undo each other come to an end.
//! `docs/passes.md` has an example.

use std::collections::VecDeque;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;
use sluice_ir::{Builder, Definition, Effects, Function, Op, OpKind, Value};
use smallvec::SmallVec;

/// The rewrites that a run may spend on each op that it starts with.
const REWRITES_PER_OP: usize = 64;

/// A rule that rewrites the graph at one op.
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    /// Of two patterns that match, the one with the greater benefit is applied.
    pub benefit: u32,
    /// Whether it can match at an op of this kind.
    pub root: fn(&OpKind) -> bool,
    /// Rewrites, or returns `None` without touching the function.
    pub rewrite: fn(&mut Rewriter, Op) -> Option<()>,
}

/// Patterns that are applied together.
#[derive(Clone, Debug)]
pub struct PatternSet {
    by_benefit: Vec<Pattern>,
}

/// How a run of the rewriter ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Whether it changed anything.
    pub changed: bool,
    /// False if it ran out of rewrites first. The function is valid either way.
    pub converged: bool,
}

impl PatternSet {
    /// Of patterns with one benefit, the earlier is tried first.
    pub fn new(patterns: impl IntoIterator<Item = Pattern>) -> Self {
        let mut by_benefit: Vec<Pattern> = patterns.into_iter().collect();
        by_benefit.sort_by_key(|pattern| std::cmp::Reverse(pattern.benefit));
        Self { by_benefit }
    }

    /// Rewrites the whole function, but for the inside of unknown ops.
    pub fn apply(&self, func: &mut Function) -> Outcome {
        let ops = func.known_ops();
        self.run(func, None, ops)
    }

    /// Rewrites the ops inside `op`, in time that does not depend on the rest of the function.
    pub fn apply_inside(&self, func: &mut Function, op: Op) -> Outcome {
        let ops = func.nested_ops(op);
        self.run(func, Some(op), ops)
    }

    fn run(&self, func: &mut Function, scope: Option<Op>, ops: Vec<Op>) -> Outcome {
        let budget = REWRITES_PER_OP * ops.len();
        let mut rewriter = Rewriter { func, scope, queued: ops.iter().copied().collect(), queue: ops.into() };
        let mut rewrites = 0;
        while rewrites < budget
            && let Some(op) = rewriter.next()
        {
            let first_new = rewriter.op_capacity();
            if self.rewrite(&mut rewriter, op).is_some() {
                rewrites += 1;
                (first_new..rewriter.op_capacity()).for_each(|new| rewriter.enqueue(Op::new(new)));
            }
        }
        Outcome { changed: rewrites > 0, converged: rewriter.next().is_none() }
    }

    fn rewrite(&self, rewriter: &mut Rewriter, op: Op) -> Option<()> {
        if is_trivially_dead(rewriter, op) {
            return rewriter.erase(op);
        }
        self.by_benefit
            .iter()
            .find_map(|pattern| (pattern.root)(rewriter.kind(op)).then(|| (pattern.rewrite)(rewriter, op))?)
    }
}

fn is_trivially_dead(func: &Function, op: Op) -> bool {
    !func.results(op).iter().any(|&result| func.is_used(result))
        && func.regions(op).is_empty()
        && Effects { allocates: false, ..func.kind(op).effects() }.is_pure()
        && !func.kind(op).is_terminator()
}

/// The function under rewriting. It reads like a [`Function`], and its edits return the `Some` of a match.
pub struct Rewriter<'f> {
    func: &'f mut Function,
    scope: Option<Op>,
    queue: VecDeque<Op>,
    queued: FxHashSet<Op>,
}

impl std::ops::Deref for Rewriter<'_> {
    type Target = Function;

    fn deref(&self) -> &Function {
        self.func
    }
}

impl Rewriter<'_> {
    /// A builder for new ops in front of `op`. They join the worklist.
    pub fn build_before(&mut self, op: Op) -> Builder<'_> {
        Builder::before(self.func, op)
    }

    /// Makes every use of `old` a use of `new`.
    pub fn replace_value(&mut self, old: Value, new: Value) -> Option<()> {
        self.enqueue_users(old);
        self.func.replace_uses(old, new);
        self.enqueue_definition(old);
        Some(())
    }

    /// Replaces the results of `op`, and erases it.
    pub fn replace(&mut self, op: Op, values: &[Value]) -> Option<()> {
        for (position, &value) in values.iter().enumerate() {
            self.replace_value(self.results(op)[position], value);
        }
        self.erase(op)
    }

    /// Erases an op whose results are unused, with all that it holds.
    pub fn erase(&mut self, op: Op) -> Option<()> {
        for user in std::iter::once(op).chain(self.nested_ops(op)) {
            self.release_operands(user);
        }
        self.enqueue_parent(op);
        self.func.erase_op(op);
        Some(())
    }

    /// Lets `edit` change `op` in place: its kind, operands, successors and results, and the arguments and terminators
    /// of its regions.
    pub fn modify(&mut self, op: Op, edit: impl FnOnce(&mut Function)) -> Option<()> {
        self.release_operands(op);
        self.results(op)
            .iter()
            .copied()
            .collect::<SmallVec<[_; 2]>>()
            .into_iter()
            .for_each(|result| self.enqueue_users(result));
        let blocks = self.regions(op).iter().flat_map(|&region| self.blocks(region));
        for block in blocks.copied().collect::<SmallVec<[_; 2]>>() {
            self.release_operands(self.terminator(block));
            self.arguments(block).to_vec().into_iter().for_each(|argument| self.enqueue_users(argument));
        }
        edit(self.func);
        self.enqueue(op);
        Some(())
    }

    /// Gives `op` another kind and other operands, and drops its flags.
    pub fn reshape(&mut self, op: Op, kind: OpKind, operands: &[Value]) -> Option<()> {
        self.modify(op, |func| {
            func[op].kind = kind;
            func[op].flags = Default::default();
            func.set_operands(op, operands);
        })
    }

    fn next(&mut self) -> Option<Op> {
        while let Some(op) = self.queue.pop_front() {
            self.queued.remove(&op);
            if self.is_attached(op) && self.is_in_scope(op) {
                return Some(op);
            }
        }
        None
    }

    fn is_in_scope(&self, op: Op) -> bool {
        let is_boundary = |&around: &Op| Some(around) == self.scope || matches!(self.kind(around), OpKind::Unknown(_));
        self.enclosing_ops(self.block_of(op)).find(is_boundary) == self.scope
    }

    fn enqueue(&mut self, op: Op) {
        if self.queued.insert(op) {
            self.queue.push_back(op);
        }
    }

    fn enqueue_parent(&mut self, op: Op) {
        if let Some(parent) = self.parent_op(self.block_of(op)) {
            self.enqueue(parent);
        }
    }

    /// What a terminator passes on is a matter for the op around it.
    fn enqueue_users(&mut self, value: Value) {
        for position in 0..self.uses(value).len() {
            let user = self.uses(value)[position].op;
            self.enqueue(user);
            if self.kind(user).is_terminator() {
                self.enqueue_parent(user);
            }
        }
    }

    fn enqueue_definition(&mut self, value: Value) {
        let owner = match self.definition(value) {
            Definition::Result(op, _) => Some(op),
            Definition::Argument(block, _) => self.parent_op(block),
        };
        owner.into_iter().for_each(|op| self.enqueue(op));
    }

    /// The operands may be about to lose their last use.
    fn release_operands(&mut self, op: Op) {
        self.all_operands(op)
            .collect::<SmallVec<[_; 4]>>()
            .into_iter()
            .for_each(|value| self.enqueue_definition(value));
    }
}
