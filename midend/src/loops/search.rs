//! Chooses how to unroll one nest: variants are built, cleaned up and estimated, and the least cycles × area wins.

use sluice_ir::{Function, Op, Value};

use super::banks::Layout;
use super::cost::{Estimate, Model};

use super::interleave::interleave;
use super::memory::{Traffic, is_volatile};
use super::operators::Area;
use super::reassociate::{factor_sums, look_ahead};
use super::reduce::regroup_reductions;
use super::reorder::Nest;
use super::stage::{Scope, Staging};
use super::tidy::tidy;
use super::trial::Trial;
use super::unroll::{unroll, unroll_and_jam, unroll_fully};
use super::window::{Axes, Windows};
use crate::dependence::{CountedLoop, Dependences, Integers};

/// The LUTs that a circuit has however its loops are unrolled.
const FIXED_LUTS: f64 = 300.0;
/// A variant must be this much better to replace a simpler one, since the estimates are rough.
const MARGIN: f64 = 0.97;
/// No variant has more ops than this.
const MAX_OPS: usize = 1200;
const MAX_FULL_TRIPS: i128 = 16;
const MAX_FACTOR: u32 = 32;
/// A stored word that is loaded again within this many iterations holds the pipeline up.
const NEAR: i128 = 8;

/// What is minimised: cycles × area, leaning to the faster of two with equal products.
pub fn merit(estimate: &Estimate) -> f64 {
    estimate.cycles * (estimate.area.luts + FIXED_LUTS).powf(0.9)
}

#[derive(Clone, Debug)]
struct Variant {
    trial: Trial,
    estimate: Estimate,
    /// The memories that the estimate takes to be copied into local ones.
    staged: Vec<Staging>,
    /// No variant of the nest is faster, given its ports.
    floor: f64,
/// The area of the innermost loop.
lane: Area,
}

pub struct Search<'a> {
    func: &'a mut Function,
 nest: Op,
    clock: f64,
    limit: Area,
    /// The ops that may yet be copied, over all nests.
    fuel: &'a mut usize,
    scope: Scope,
 runs_depend: bool,
    trials: Vec<Trial>,
}

impl<'a> Search<'a> {
    /// A search among the variants of `nest` of at most `limit`.
    pub fn new(func: &'a mut Function, nest: Op, clock: f64, limit: Area, fuel: &'a mut usize) -> Self {
 let scope = Scope::around(func, &mut Model::new(func, clock), nest);
 Self { func, nest, clock, limit, fuel, scope, runs_depend: false, trials: Vec::new() }
    }

    /// Replaces the nest by its best variant. Returns that one's area, and the layouts that local memories are to get.
    pub fn run(mut self) -> (Area, Vec<(Value, Layout)>) {
        let original = Trial::enclose(self.func, self.nest, self.nest);
        let start = self.measure(original);
        let Variant { trial, estimate, staged, .. } = self.improve(start);
        for loser in self.trials.into_iter().filter(|&other| other != trial) {
            self.func.erase_op(loser.op);
        }
        let mut layouts = estimate.layouts.clone();
        layouts.retain(|entry| staged.iter().all(|staging| staging.memory != entry.0));
        layouts.extend(staged.iter().map(|staging| staging.apply(self.func, trial.op, &estimate)));
        original.settle(self.func, trial);
        (estimate.area, layouts)
    }

    fn improve(&mut self, start: Variant) -> Variant {
        let Some(inner) = start.trial.innermost(self.func) else { return start };
        let trips = Integers::default().trips(self.func, inner.op).constant();
        let flat = trips
            .filter(|&trips| trips <= MAX_FULL_TRIPS)
            .and_then(|trips| self.attempt(&start, trips as u32, unroll_fully))
            .filter(|flat| merit(&flat.estimate) < 1.5 * merit(&start.estimate));
        let mut best = flat.map_or(start.clone(), |flat| better(start.clone(), Some(self.improve(flat))));
        if self.func.nested_ops(inner.op).into_iter().any(|op| is_volatile(self.func, op)) {
            return best;
        }

        let mut base = start.clone();
        for axes in [Axes::Columns, Axes::RowsAndColumns] {
            if Windows::find(self.func, inner, axes).is_some() {
                let slide =
                    |func: &mut Function, inner| Windows::find(func, inner, axes).map(|found| found.apply(func));
                base = better(base, self.attempt(&start, 1, slide));
            }
        }
        best = better(best, Some(base.clone()));
        // A full unroll that beats one lane by far will not lose to a few.
        if merit(&best.estimate) < 0.4 * merit(&base.estimate) {
            return best;
        }
        for shape in self.reshapings(&base) {
            if shape.trial == base.trial || merit(&shape.estimate) < merit(&base.estimate) {
            best = better(best, Some(shape.clone()));
            best = better(best, self.widen(&shape));
            }
        }
        best
    }

    /// The variant itself, and those in which iterations of the outer loop overlap.
    fn reshapings(&mut self, base: &Variant) -> Vec<Variant> {
        let mut shapes = vec![base.clone()];
        let nest = base.trial.innermost(self.func).and_then(|inner| Nest::around(self.func, inner));
        let Some(nest) = nest.filter(|_| base.estimate.cycles > 1.2 * base.floor) else { return shapes };
        let mut model = Model::new(self.func, self.clock);
        let recurrence = model.recurrence(nest.inner);
        if recurrence > 1.1 {
            let lanes = lanes_for(recurrence, model.integers.trips(self.func, nest.outer.op).constant());
            if nest.may_interleave(self.func, lanes) {
                let turns = self.attempt(base, 1, |func, inner| interleave(func, &Nest::around(func, inner)?, lanes));
                shapes.splice(..turns.iter().len(), turns);
            }
        } else if nest.shares_loads(self.func) && nest.may_jam(self.func, 2) {
            shapes.extend(self.attempt(base, 2, |func, inner| unroll_and_jam(func, &Nest::around(func, inner)?, 2)));
        }
        shapes
    }

    /// The best unrolling of the innermost loop.
    fn widen(&mut self, base: &Variant) -> Option<Variant> {
        let inner = base.trial.innermost(self.func)?;
        if base.estimate.cycles <= 1.2 * base.floor || reloads_soon(self.func, inner) {
            return None;
        }
        self.runs_depend = reloads_in_next_run(self.func, inner);
        let trips = Integers::default().trips(self.func, inner.op);
        let (mut best, mut misses): (Option<Variant>, _) = (None, 0);
        for factor in factors(trips.constant()).take_while(|&factor| i128::from(factor) < trips.max) {
            let Some(variant) = self.attempt(base, factor, |func, inner| unroll(func, inner, factor)) else { break };
            let record = merit(&best.as_ref().unwrap_or(base).estimate);
            let (at_floor, score) = (variant.estimate.cycles <= 1.2 * variant.floor, merit(&variant.estimate));
            misses = if score < MARGIN * record { 0 } else { misses + 1 };
            best = if misses == 0 { Some(variant) } else { best };
            if at_floor || misses == 2 || score > 1.5 * record {
                break;
            }
        }
        self.runs_depend = false;
        best
    }

    /// A copy of `from` with a change to its innermost loop that makes about `growth` copies of that.
    fn attempt(
        &mut self,
        from: &Variant,
        growth: u32,
        change: impl FnOnce(&mut Function, CountedLoop) -> Option<()>,
    ) -> Option<Variant> {
        let inner = from.trial.innermost(self.func)?;
        let size = self.func.nested_ops(from.trial.op).len() + self.func.ops(inner.body).count() * growth as usize;
        // Sharing and factoring save at most about half.
        let least = from.lane.scaled(0.5 * f64::from(growth));
        if growth > 3 && !self.fits(least) {
            return None;
        }
        *self.fuel = self.fuel.checked_sub(size).filter(|_| size <= MAX_OPS)?;
        let trial = from.trial.copy(self.func);
        self.trials.push(trial);
        change(self.func, trial.innermost(self.func)?)?;
        tidy(self.func, trial.op);
        let inner = trial.innermost(self.func);
        let ahead = inner.is_some_and(|inner| look_ahead(self.func, inner) | regroup_reductions(self.func, inner));
        if factor_sums(self.func, inner.map_or(trial.body, |inner| inner.body)) || ahead {
            tidy(self.func, trial.op);
        }
        let variant = self.measure(trial);
        self.fits(variant.estimate.area).then_some(variant)
    }

    fn fits(&self, area: Area) -> bool {
 area.luts <= self.limit.luts && area.dsps <= self.limit.dsps
    }

    /// Estimates the trial, with local copies of the busiest memories where those pay.
    fn measure(&self, trial: Trial) -> Variant {
        let func = &*self.func;
        let mut model = Model::new(func, self.clock);
        model.runs_depend = self.runs_depend;
        let logic = model.logic(trial.op);
        let estimate = model.estimate_with(trial.op, logic);
        let mut candidates = self.scope.candidates(func, &mut model, trial);
        candidates.retain(|staging| staging.cycles(func) < 0.7 * estimate.cycles);
        let dbg = |e: &Estimate, n: usize| if std::env::var("SLDEBUG").is_ok() { eprintln!("TRY u={:?} staged={n} {:.0} {:.0} {} merit {:.0} {:?}", trial.innermost(func).map(|l| super::unroll_factor(func, l.op)), e.cycles, e.area.luts, e.area.dsps, merit(e) / 1000.0, e.layouts.iter().map(|l| (l.1.block, l.1.banks, l.1.copies)).collect::<Vec<_>>()); };
        dbg(&estimate, 0);
        let lane = trial.innermost(func).map_or(logic, |inner| model.logic(inner.op));
let mut best = Variant { trial, estimate, lane, staged: Vec::new(), floor: model.floor(trial.op) };
        for count in 1..=candidates.len().min(4) {
            let staged = &candidates[..count];
            model.staged = staged.iter().map(|staging| staging.memory).collect();
            let mut estimate = model.estimate_with(trial.op, logic);
            staged.iter().for_each(|staging| staging.charge(func, &mut estimate));
            dbg(&estimate, count);
            if self.fits(estimate.area) {
                best = better(best.clone(), Some(Variant { estimate, staged: staged.to_vec(), ..best }));
            }
        }
        best
    }
}

fn better(incumbent: Variant, challenger: Option<Variant>) -> Variant {
    challenger
        .filter(|challenger| merit(&challenger.estimate) < MARGIN * merit(&incumbent.estimate))
        .unwrap_or(incumbent)
}

/// The unroll factors worth trying: two, those that leave next to no remainder, and otherwise powers of two.
fn factors(trips: Option<i128>) -> impl Iterator<Item = u32> {
    (2..=MAX_FACTOR).filter(move |&factor| {
        let even = |trips: i128| (-trips).rem_euclid(factor.into()) <= i128::from(factor % 2 == 0 && trips % 2 == 1);
        let smooth = [2, 3, 4, 5, 6, 8, 10, 12, 16, 32].contains(&factor);
        smooth
            && (trips.is_some_and(even)
                || factor.is_power_of_two() && trips.is_none_or(|trips| factor == 2 || trips > 8 * i128::from(factor)))
    })
}

/// How many runs to interleave behind a recurrence: enough to hide it, and then what wastes the fewest turns.
fn lanes_for(recurrence: f64, trips: Option<i128>) -> u32 {
    // One more, for the multiplexer that starts a sum and for the error of the estimate.
    let least = recurrence.ceil() as u32 + 1;
    let Some(trips) = trips.and_then(|trips| u32::try_from(trips).ok()) else { return least.next_power_of_two() };
    let least = least.min(trips.max(2));
    // Twice as many leave room to unroll.
    let cost = |lanes: u32| (u64::from(trips).next_multiple_of(lanes.into()), lanes < 2 * least || lanes % 2 == 1);
    (least..=2 * least).min_by_key(|&lanes| cost(lanes)).unwrap_or(least)
}

/// Whether a load may need what a store wrote only a few iterations before, so that more lanes would just wait.
fn reloads_soon(func: &Function, inner: CountedLoop) -> bool {
    any_reload(func, inner.op, |distance| distance < NEAR)
}

/// Whether a run of the loop may load what the run before it stored.
fn reloads_in_next_run(func: &Function, inner: CountedLoop) -> bool {
    let outer = func.parent_op(func.block_of(inner.op)).and_then(|op| CountedLoop::of(func, op));
    outer.is_some_and(|outer| any_reload(func, outer.op, |distance| distance == 1))
}

fn any_reload(func: &Function, carrier: Op, is_near: impl Fn(i128) -> bool) -> bool {
    let mut dependences = Dependences::default();
    Traffic::of(func, func.nested_ops(carrier)).iter().any(|traffic| {
        !traffic.all_conflicts(|store, load| {
            !traffic.loads.contains(&load)
                || dependences.carried(func, store, load, carrier).is_none_or(|gap| !is_near(gap.min))
        })
    })
}
