//! The loop optimiser: it makes loops touch memory less, and then widens them until their RAM ports are full.
//!
//! Needs: for [`optimize`], legalised `scf` whose memories have rank one and do not alias.
//! Guarantees: volatile memories see the same accesses in the same order, floats keep their bits, and no run stops
//! that did not. The work beyond one clean-up of each nest is bounded by a constant.

mod banks;
mod cost;
mod distribute;
mod edit;
mod follow;
mod fuse;
mod hoist;
mod interleave;
mod judge;
mod memory;
mod merge;
mod number;
mod operators;
mod promote;
mod reassociate;
mod reduce;
mod reorder;
mod restructure;
mod scan;
mod search;
mod separate;
mod shrink;
mod stage;
mod tables;
mod tidy;
mod trial;
mod unroll;
mod unswitch;
mod window;

use std::collections::BTreeSet;

use sluice_ir::{Function, Op, Value};

pub use banks::split_banks;
use banks::{Layout, apply_layout};
use cost::{Estimate, Model};
use edit::{has_loop, nested_blocks};
pub(crate) use edit::{materialize, with_constant};
pub use fuse::fuse_loops;
use judge::Judge;
pub(crate) use memory::{in_range, load, words};
use operators::Area;
use restructure::{try_distribution, try_fusion, try_unswitching};
use scan::widen_scan;
use search::Search;
use tables::preload_tables;
use tidy::tidy;
use trial::Trial;
pub use unroll::unroll_factor;
pub use unswitch::unswitch;

use crate::analysis::Aliases;
use crate::dependence::{CountedLoop, is_loop, note_ceilings};
use crate::passes::mem2reg;
use crate::{Budget, Goal, Options};

/// The most ops with regions, one inside the other, that are tuned together.
const MAX_NEST_DEPTH: usize = 6;
/// The nests, slowest first, that are searched.
const MAX_NESTS: usize = 64;
/// A nest with a smaller share of the slowest nest's cycles gets no more hardware.
const COLD: f64 = 0.05;

/// Optimises the loops of a function, and returns the names of the optional transforms that it kept.
pub fn optimize(func: &mut Function, options: &Options) -> BTreeSet<&'static str> {
    let judge = &mut Judge::new(options);
    note_ceilings(func);
    if options.goal == Goal::Area {
        tidy_all(func);
        return BTreeSet::new();
    }
    outermost_nests(func).into_iter().for_each(|op| try_unswitching(func, judge, op));
    outermost_nests(func).into_iter().for_each(|op| preload_tables(func, judge, op));
    tidy_all(func);
    let aliases = Aliases::new(func);
    outermost_nests(func).into_iter().for_each(|op| try_fusion(func, judge, &aliases, op));
    for op in innermost_loops(func) {
        match CountedLoop::of(func, op) {
            _ if !func.is_attached(op) => {}
            Some(inner) => try_distribution(func, judge, inner),
            None => widen_scan(func, judge, op),
        }
    }

    judge.refuel();
    let mut layouts = widen_nests(func, judge, options.budget);
    if judge.applied.contains("unroll-fully") {
        mem2reg(func);
    }
    // Where two nests want different layouts of one memory, the wider one gets its way.
    layouts.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.rams().total_cmp(&a.1.rams())));
    layouts.dedup_by_key(|entry| entry.0);
    layouts.retain(|&(memory, layout)| layout != Layout::PLAIN && func.is_used(memory));
    for (memory, layout) in layouts {
        apply_layout(func, memory, layout);
        judge.applied.insert("bank");
    }
    if ["bank", "stage", "unroll-fully", "scan"].iter().any(|name| judge.applied.contains(name)) {
        tidy_all(func);
    }
    std::mem::take(&mut judge.applied)
}

fn tidy_all(func: &mut Function) {
    for op in outermost_nests(func) {
        let trial = Trial::enclose(func, op, op);
        tidy(func, trial.op);
        trial.settle(func, trial);
    }
}

/// Searches each nest, the slowest first, within its share of the budget. Returns the layouts that they count on.
fn widen_nests(func: &mut Function, judge: &mut Judge, budget: Budget) -> Vec<(Value, Layout)> {
    let mut model = Model::new(func, judge.clock);
    let mut nests: Vec<(Op, Estimate)> = Vec::new();
    for op in innermost_loops(func) {
        let nest = nest_around(func, op);
        let mut estimate = model.estimate(nest);
        let around = func.enclosing_ops(func.block_of(nest)).filter(|&outer| is_loop(func.kind(outer)));
        estimate.cycles = around.fold(estimate.cycles, |cycles, outer| (cycles * model.trips(outer)).min(1e30));
        nests.push((nest, estimate));
    }
    nests.sort_by(|a, b| b.1.cycles.total_cmp(&a.1.cycles));
    let slowest = nests.first().map_or(0.0, |nest| nest.1.cycles);
    nests.retain(|nest| judge.pays(nest.1.cycles >= COLD * slowest) && func.nested_ops(nest.0).len() < search::MAX_OPS);
    nests.truncate(MAX_NESTS);
    if nests.is_empty() {
        return Vec::new();
    }

    let mut spare = Area { luts: budget.luts.into(), dsps: budget.dsps.into() };
    for op in func.blocks(func.body()).iter().flat_map(|&block| func.ops(block)) {
        spare = spare - model.logic(op);
    }
    let mut waiting: f64 = nests.iter().map(|nest| nest.1.cycles).sum();
    let mut layouts = Vec::new();
    for (nest, before) in nests {
        let share = (before.cycles / waiting).min(1.0);
        let limit = before.area + Area { luts: spare.luts.max(0.0) * share, dsps: spare.dsps.max(0.0) * share };
        let (area, wanted) = Search::new(func, judge, nest, limit).run();
        (spare, waiting) = (spare + before.area - area, waiting - before.cycles);
        layouts.extend(wanted);
    }
    layouts
}

/// The ops of the function's own blocks that are loops or hold one.
fn outermost_nests(func: &Function) -> Vec<Op> {
    func.blocks(func.body()).iter().flat_map(|&block| func.ops(block)).filter(|&op| has_loop(func, op)).collect()
}

pub(crate) fn innermost_loops(func: &Function) -> Vec<Op> {
    let loops: Vec<Op> = func.walk(func.body()).into_iter().filter(|&op| is_loop(func.kind(op))).collect();
    // In the order of the text, a loop that holds others is followed by one of them.
    let holds_next = |at: usize| loops.get(at + 1).is_some_and(|&next| func.is_inside(func.block_of(next), loops[at]));
    (0..loops.len()).filter(|&at| !holds_next(at)).map(|at| loops[at]).collect()
}

/// The outermost loop around an innermost one that holds no other loops than those on the way.
fn nest_around(func: &Function, innermost: Op) -> Op {
    let (mut nest, mut inner) = (innermost, innermost);
    for outer in func.enclosing_ops(func.block_of(innermost)).take(MAX_NEST_DEPTH - 1) {
        if nested_blocks(func, outer).flat_map(|block| func.ops(block)).any(|op| op != inner && has_loop(func, op)) {
            break;
        }
        inner = outer;
        nest = if is_loop(func.kind(outer)) { outer } else { nest };
    }
    nest
}
