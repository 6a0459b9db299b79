//! Unswitches, fuses and distributes loops in the default pipeline, where the cost model sees a gain.

use sluice_ir::{Function, Op};

use super::cost::Model;
use super::distribute::split_after;
use super::edit::{body_ops, has_loop, is_invariant, limits, nested_blocks};
use super::fuse::{Pair, fuse_in};
use super::reorder::Nest;
use super::search::merit;
use super::tidy::tidy;
use super::trial::Trial;
use super::unswitch::{invariant_branch, unswitch_within};
use crate::analysis::Aliases;
use crate::dependence::CountedLoop;

/// The branches that are taken out of one nest.
const MAX_SWITCHES: u32 = 2;

pub struct Restructurer<'a> {
    pub func: &'a mut Function,
    pub clock: f64,
    /// The ops that may yet be copied.
    pub fuel: &'a mut usize,
}

impl Restructurer<'_> {
    /// Unswitches a nest whose branches are not yet predicated.
    pub fn unswitch(&mut self, op: Op) {
        if invariant_branch(self.func, op).is_some() {
            let original = Trial::enclose(self.func, op, op);
            self.try_change(original, |func, copy| unswitch_within(func, copy.op, MAX_SWITCHES));
        }
    }

    /// Fuses the loop with those that follow it, and does the same inside.
    pub fn fuse(&mut self, aliases: &Aliases, op: Op) {
        if !self.func.is_attached(op) || !has_loop(self.func, op) {
            return;
        }
        if let Some(pair) = Pair::starting_at(self.func, aliases, op).filter(|_| *self.fuel > 0) {
            let after = self.func.next_op(pair.second.op).expect("a terminator follows");
            let original = Trial::enclose(self.func, op, pair.second.op);
            let fused = self.try_change(original, |func, copy| {
                fuse_in(func, aliases, body_ops(func, copy.body), &mut Vec::new());
                true
            });
            let earlier = std::iter::successors(self.func.previous_op(after), |&op| self.func.previous_op(op));
            if let Some(result) = earlier.take_while(|_| fused).find(|&op| has_loop(self.func, op)) {
                return self.fuse(aliases, result);
            }
        }
        if self.func.is_attached(op) {
            let inner: Vec<Op> = nested_blocks(self.func, op).flat_map(|block| self.func.ops(block)).collect();
            inner.into_iter().for_each(|inner| self.fuse(aliases, inner));
        }
    }

    /// Gives an innermost loop with a slow recurrence an outer loop of its own, if its runs can then be interleaved.
    pub fn isolate(&mut self, inner: CountedLoop) {
        let func = &mut *self.func;
        let Some(outer) = func.parent_op(func.block_of(inner.op)).and_then(|op| CountedLoop::of(func, op)) else {
            return;
        };
        if Model::new(func, self.clock).recurrence(inner) <= 2.0
            || !limits(func, inner).iter().all(|&limit| is_invariant(func, limit, outer.op))
        {
            return;
        }
        let nests = |func: &Function, outer: CountedLoop| -> Vec<Op> {
            func.ops(outer.body).filter(|&op| has_loop(func, op)).collect()
        };
        let siblings = nests(func, outer);
        let Some(at) = siblings.iter().position(|&op| op == inner.op).filter(|_| siblings.len() > 1) else { return };
        let Some(rest) = self.fuel.checked_sub(func.nested_ops(outer.op).len()) else { return };
        *self.fuel = rest;
        let original = Trial::enclose(func, outer.op, outer.op);
        let copy = original.copy(func);
        let split = |func: &mut Function| {
            let outer = CountedLoop::of(func, func.ops(copy.body).next()?)?;
            let siblings = nests(func, outer);
            if at > 0 {
                split_after(func, outer, siblings[at - 1])?;
            }
            if at + 1 < siblings.len() {
                split_after(func, outer, siblings[at])?;
            }
            Nest::around(func, CountedLoop::of(func, siblings[at])?).filter(|nest| nest.may_interleave(func, 4))
        };
        let gains = split(func).is_some();
        if gains {
            tidy(func, copy.op);
        }
        original.choose(func, copy, gains);
    }

    /// Settles the trial with a changed copy, if that is better, and says whether it was.
    fn try_change(&mut self, original: Trial, change: impl FnOnce(&mut Function, Trial) -> bool) -> bool {
        let func = &mut *self.func;
        *self.fuel = self.fuel.saturating_sub(2 * func.nested_ops(original.op).len());
        if *self.fuel == 0 {
            original.settle(func, original);
            return false;
        }
        let (plain, copy) = (original.copy(func), original.copy(func));
        let changed = change(func, copy);
        let [before, after] = [plain, copy].map(|trial| {
            tidy(func, trial.op);
            Model::new(func, self.clock).estimate(trial.op)
        });
        func.erase_op(plain.op);
        let gains = changed && merit(&after) < 0.9 * merit(&before);
        original.choose(func, copy, gains);
        gains
    }
}
