//! The loop optimiser: it makes loops touch memory less, and then widens them until their RAM ports are full.
//!
//! Needs: for [`optimize`], legalised `scf` whose memories have rank one and do not alias.
//! Guarantees: volatile memories see the same accesses in the same order, floats keep their bits, and no run stops
//! that did not. The work beyond one clean-up of each nest is bounded by a constant.

mod banks;
mod cost;
mod distribute;
mod edit;
mod fuse;
mod hoist;
mod interleave;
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
mod shrink;
mod stage;
mod tables;
mod tidy;
mod trial;
mod unroll;
mod unswitch;
mod window;

use sluice_ir::{Function, Op, Value};

pub use banks::split_banks;
use banks::{Layout, apply_layout};
use cost::{Estimate, Model};
use edit::{has_loop, nested_blocks};
pub(crate) use edit::{materialize, with_constant};
pub use fuse::fuse_loops;
use operators::Area;
use restructure::Restructurer;
use search::Search;
use trial::Trial;
pub use unroll::unroll_factor;
pub use unswitch::unswitch;

use crate::analysis::Aliases;
use crate::dependence::{CountedLoop, is_loop, note_ceilings};
use crate::passes::{dce, mem2reg};
use crate::{Goal, Options};

/// The ops that may be copied to try out transforms, in restructuring and again in unrolling.
const FUEL: usize = 12_000;
/// The most ops with regions, one inside the other, that are tuned together.
const MAX_NEST_DEPTH: usize = 6;
/// A nest with a smaller share of the slowest nest's cycles gets no more hardware.
const COLD: f64 = 0.05;

/// Optimises the loops of a function.
pub fn optimize(func: &mut Function, options: &Options) {
    note_ceilings(func);
let speed = options.goal == Goal::Speed;
    let mut fuel = if speed { FUEL } else { 0 };
    let clock = options.clock;
    if speed {
        for op in outermost_nests(func) {
            Restructurer { func, clock, fuel: &mut fuel }.unswitch(op);
        }
    }
    tidy_all(func, speed.then_some(clock));
    if !speed {
        return;
    }
    let aliases = Aliases::new(func);
    for op in outermost_nests(func) {
        Restructurer { func, clock, fuel: &mut fuel }.fuse(&aliases, op);
    }
    for op in innermost_loops(func) {
        if let Some(inner) = CountedLoop::of(func, op).filter(|_| func.is_attached(op)) {
            Restructurer { func, clock, fuel: &mut fuel }.isolate(inner);
        } else if func.is_attached(op) && func.parent_op(func.block_of(op)).is_none_or(|parent| !is_loop(func.kind(parent))) {
            scan::widen_scan(func, op, clock);
        }
    }

    let mut layouts = widen_nests(func, options);
    // Unrolling may have left a local array with constant addresses only.
    mem2reg(func);
    layouts.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.rams().total_cmp(&a.1.rams())));
    layouts.dedup_by_key(|entry| entry.0);
    layouts.retain(|&(memory, layout)| layout != Layout::PLAIN && func.is_used(memory));
    for &(memory, layout) in &layouts {
        apply_layout(func, memory, layout);
    }
    tidy_all(func, None);
    dce(func);
}

pub fn sldebug(func: &Function, options: &Options) { if std::env::var("SLDEBUG").is_ok() { eprintln!("{func}"); let mut m = Model::new(func, options.clock); let (mut c, mut a) = (0.0, Area::default()); for op in outermost_nests(func) { let e = m.estimate(op); c += e.cycles; a += e.area; } eprintln!("TOTAL {c:.0} {:.0} {}", a.luts, a.dsps); } }
/// Tidies each nest, and preloads its tables if there is a clock to weigh them by.
fn tidy_all(func: &mut Function, clock: Option<f64>) {
    for op in outermost_nests(func) {
        let trial = Trial::enclose(func, op, op);
        clock.into_iter().for_each(|clock| tables::preload_tables(func, op, clock));
        tidy::tidy(func, trial.op);
        trial.settle(func, trial);
    }
}

/// Searches each nest, the slowest first, within its share of the budget. Returns the layouts that they count on.
fn widen_nests(func: &mut Function, options: &Options) -> Vec<(Value, Layout)> {
    let mut model = Model::new(func, options.clock);
    let mut spare = Area { luts: options.budget.luts.into(), dsps: options.budget.dsps.into() };
    for op in func.blocks(func.body()).iter().flat_map(|&block| func.ops(block)) {
        spare = spare - model.logic(op);
    }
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
    nests.retain(|nest| nest.1.cycles >= COLD * slowest);

    let mut waiting: f64 = nests.iter().map(|nest| nest.1.cycles).sum();
    let (mut fuel, mut layouts) = (FUEL, Vec::new());
    for (nest, before) in nests {
        let share = (before.cycles / waiting).min(1.0);
        let limit = before.area + Area { luts: spare.luts.max(0.0) * share, dsps: spare.dsps.max(0.0) * share };
        let (area, wanted) = Search::new(func, nest, options.clock, limit, &mut fuel).run();
        (spare, waiting) = (spare + before.area - area, waiting - before.cycles);
        layouts.extend(wanted);
    }
    layouts
}

/// The ops of the function's own blocks that are loops or hold one.
fn outermost_nests(func: &Function) -> Vec<Op> {
    func.blocks(func.body()).iter().flat_map(|&block| func.ops(block)).filter(|&op| has_loop(func, op)).collect()
}

fn innermost_loops(func: &Function) -> Vec<Op> {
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
