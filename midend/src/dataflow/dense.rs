//! The dense solver. It keeps one state for each run of ops, and works out those between the ops on demand.
//!
//! Both directions are one algorithm. Of the two sides of an op, the *near* one is where the analysis comes from:
//! before it going forward, and after it going backward. The other is the *far* one.

use std::collections::BTreeSet;

use sluice_ir::{Block, Function, Op};

use super::graph::Link;
use super::{FlowGraph, Point};

/// A state of an analysis. Clones should be cheap, and a state must bear only finitely many changing joins.
pub trait Lattice: Clone {
    /// Makes the state hold where either did, and says whether that changed it.
    fn join(&mut self, other: &Self) -> bool;
}

/// Which way states flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the entry of a function to its returns.
    Forward,
    /// From the returns to the entry.
    Backward,
}

/// An op of a program.
#[derive(Clone, Copy, Debug)]
pub struct Site<'f> {
    /// The position of its function.
    pub function: usize,
    /// That function.
    pub func: &'f Function,
    /// The op.
    pub op: Op,
}

/// A dense analysis. The first two methods are all that it needs; the others are hooks to refine what crosses an edge.
pub trait Analysis {
    /// What holds at one point of the program.
    type State: Lattice;
    /// Which way states flow.
    const DIRECTION: Direction;

    /// The state that assumes nothing.
    fn pessimistic(&self) -> Self::State;

    /// Carries the state over an op. It gets the calls that are not followed, which may do anything, and the ops whose
    /// regions are not followed: unknown ones and `scf.reduce`.
    fn transfer(&mut self, site: Site, state: &mut Self::State);

    /// The state at the near end of a function whose callers are not all known.
    fn unknown_caller(&self) -> Self::State {
        self.pessimistic()
    }

    /// Carries the state over the start of a block, where its arguments are defined.
    fn cross_block_start(&mut self, _function: usize, _block: Block, _state: &mut Self::State) {}

    /// Carries the state along an edge of a region op. `from` and `to` are in the order of execution.
    fn cross_region_edge(&mut self, _site: Site, _from: Point, _to: Point, _state: &mut Self::State) {}

    /// The state at the callee's near end, from that on the near side of a call.
    fn enter_call(&mut self, _call: Site, _callee: usize, near: &Self::State) -> Self::State {
        near.clone()
    }

    /// The state on the far side of a call, from that on its near side and that at the callee's far end.
    fn leave_call(&mut self, _call: Site, _callee: usize, _near: &Self::State, inner: &Self::State) -> Self::State {
        inner.clone()
    }
}

/// The fixpoint of an analysis.
pub struct Solution<'g, A: Analysis> {
    graph: &'g FlowGraph<'g>,
    analysis: A,
    /// At the near end of each segment; `None` where the analysis never arrives.
    states: Vec<Option<A::State>>,
    /// By their distance from the near end of the program.
    pending: BTreeSet<usize>,
    /// For each function, the segments on the near side of its calls.
    call_sites: Vec<Vec<usize>>,
}

impl<'g, A: Analysis> Solution<'g, A> {
    const IS_FORWARD: bool = matches!(A::DIRECTION, Direction::Forward);

    /// Runs the analysis until no state changes.
    pub fn new(graph: &'g FlowGraph<'g>, analysis: A) -> Self {
        let (states, call_sites) = (vec![None; graph.segments.len()], vec![Vec::new(); graph.ends.len()]);
        let mut solution = Self { graph, analysis, states, pending: BTreeSet::new(), call_sites };
        for segment in 0..graph.segments.len() {
            for &(_, link) in solution.onward(segment) {
                if let Link::Call(_, callee) = link {
                    solution.call_sites[callee].push(segment);
                }
            }
        }
        for function in (0..graph.ends.len()).filter(|&function| !graph.program.knows_callers(function)) {
            if let Some([near, _]) = solution.ends(function) {
                solution.arrive(near, solution.analysis.unknown_caller());
            }
        }
        solution.settle();
        // Going backward, nothing leads into code that never returns; what that goes on to do still counts.
        for segment in (0..graph.segments.len()).rev().filter(|_| !Self::IS_FORWARD) {
            if solution.states[segment].is_none() {
                solution.arrive(segment, solution.analysis.pessimistic());
                solution.settle();
            }
        }
        solution
    }

    /// Shows `visit` every op that the analysis reaches and passes, with the states before and after it.
    pub fn for_each_op(&mut self, mut visit: impl FnMut(&mut A, Site, &A::State, &A::State)) {
        let mut visit = |analysis: &mut A, site, near: &A::State, far: &A::State| {
            let (before, after) = if Self::IS_FORWARD { (near, far) } else { (far, near) };
            visit(analysis, site, before, after);
        };
        let far_states: Vec<_> = (0..self.states.len()).map(|segment| self.replay(segment, Some(&mut visit))).collect();
        for (before, segment) in self.graph.segments.iter().enumerate() {
            let Some((op, after)) = segment.then else { continue };
            let (near, far) = if Self::IS_FORWARD { (before, after) } else { (after, before) };
            let site = self.site(before, op);
            if let (Some(near), Some(far)) = (&far_states[near], &self.states[far]) {
                visit(&mut self.analysis, site, near, far);
            }
        }
    }

    fn settle(&mut self) {
        while let Some(rank) = self.pending.pop_first() {
            let segment = self.rank(rank);
            let Some(state) = self.replay(segment, None) else { continue };
            for &(to, link) in self.onward(segment) {
                if let Some(arriving) = self.cross(segment, link, &state) {
                    self.arrive(to, arriving);
                }
            }
            let function = self.graph.segments[segment].function;
            if self.ends(function).is_some_and(|[_, far]| far == segment) {
                let ranks: Vec<usize> = self.call_sites[function].iter().map(|&site| self.rank(site)).collect();
                self.pending.extend(ranks);
            }
        }
    }

    fn cross(&mut self, segment: usize, link: Link, state: &A::State) -> Option<A::State> {
        match link {
            Link::Plain => Some(state.clone()),
            Link::Region(op, from, to) => {
                let mut state = state.clone();
                self.analysis.cross_region_edge(self.site(segment, op), from, to, &mut state);
                Some(state)
            }
            Link::Call(op, callee) => {
                let (call, [near, far]) = (self.site(segment, op), self.ends(callee)?);
                let entering = self.analysis.enter_call(call, callee, state);
                self.arrive(near, entering);
                let inner = self.replay(far, None)?;
                Some(self.analysis.leave_call(call, callee, state, &inner))
            }
        }
    }

    fn arrive(&mut self, segment: usize, state: A::State) {
        match &mut self.states[segment] {
            Some(known) => {
                if !known.join(&state) {
                    return;
                }
            }
            unknown => *unknown = Some(state),
        }
        self.pending.insert(self.rank(segment));
    }

    /// The state at the far end of a segment.
    fn replay(&mut self, index: usize, mut visit: Option<&mut Visitor<'_, 'g, A>>) -> Option<A::State> {
        let segment = &self.graph.segments[index];
        let mut state = self.states[index].clone()?;
        if let Some(block) = segment.starts.filter(|_| Self::IS_FORWARD) {
            self.analysis.cross_block_start(segment.function, block, &mut state);
        }
        let mut ops = self.graph.ops[segment.ops.clone()].iter();
        while let Some(&op) = if Self::IS_FORWARD { ops.next() } else { ops.next_back() } {
            let (site, near) = (self.site(index, op), visit.is_some().then(|| state.clone()));
            self.analysis.transfer(site, &mut state);
            if let (Some(visit), Some(near)) = (&mut visit, near) {
                visit(&mut self.analysis, site, &near, &state);
            }
        }
        if let Some(block) = segment.starts.filter(|_| !Self::IS_FORWARD) {
            self.analysis.cross_block_start(segment.function, block, &mut state);
        }
        Some(state)
    }

    fn site(&self, segment: usize, op: Op) -> Site<'g> {
        let function = self.graph.segments[segment].function;
        Site { function, func: &self.graph.program.functions[function], op }
    }

    fn onward(&self, segment: usize) -> &'g [(usize, Link)] {
        let segment = &self.graph.segments[segment];
        if Self::IS_FORWARD { &segment.outgoing } else { &segment.incoming }
    }

    /// The near and the far end of a function.
    fn ends(&self, function: usize) -> Option<[usize; 2]> {
        self.graph.ends[function].map(|[entry, exit]| if Self::IS_FORWARD { [entry, exit] } else { [exit, entry] })
    }

    /// From a segment to its place in the order of work, and back.
    fn rank(&self, segment: usize) -> usize {
        if Self::IS_FORWARD { segment } else { self.states.len() - 1 - segment }
    }
}

type Visitor<'v, 'g, A> = dyn FnMut(&mut A, Site<'g>, &<A as Analysis>::State, &<A as Analysis>::State) + 'v;
