//! The lattice that both memory analyses use: facts that hold on every path, and places touched on some path.

use std::rc::Rc;

use sluice_ir::{Function, Op, Value};

use super::locations::{Location, Locations};
use crate::dataflow::Lattice;

/// Past these sizes a state forgets, so that an op costs a bounded time.
const MOST_FACTS: usize = 256;
const MOST_PLACES: usize = 64;

/// A part of memory. Each of the last two holds those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Root(Value),
    Globals,
    /// All but the function's private arrays.
    Visible,
    Everything,
}

/// Both lists are sorted, and shared between states until one of them changes.
#[derive(Clone)]
pub(super) struct State<F> {
    facts: Rc<Vec<(Location, F)>>,
    /// Between here and the near end of the function.
    touched: Rc<Vec<Place>>,
}

impl<F: Copy + Ord> State<F> {
    /// No facts.
    pub fn touching(places: &[Place]) -> Self {
        Self { facts: Rc::default(), touched: Rc::new(places.to_vec()) }
    }

    pub fn facts_of(&self, location: Location) -> impl Iterator<Item = F> + '_ {
        let first = self.facts.partition_point(|fact| fact.0 < location);
        self.facts[first..].iter().take_while(move |fact| fact.0 == location).map(|fact| fact.1)
    }

    pub fn touched(&self) -> &[Place] {
        &self.touched
    }

    /// Ids follow the text, so a full state drops the fact at the end that is further from the new one.
    pub fn learn(&mut self, location: Location, fact: F) {
        let Err(position) = self.facts.binary_search(&(location, fact)) else { return };
        let facts = Rc::make_mut(&mut self.facts);
        facts.insert(position, (location, fact));
        if facts.len() > MOST_FACTS {
            facts.remove(if position > MOST_FACTS / 2 { 0 } else { MOST_FACTS });
        }
    }

    pub fn forget(&mut self, is_stale: impl Fn(Location) -> bool) {
        if self.facts.iter().any(|fact| is_stale(fact.0)) {
            Rc::make_mut(&mut self.facts).retain(|fact| !is_stale(fact.0));
        }
    }

    /// Any word of the place is touched.
    pub fn clobber(&mut self, locations: &Locations, place: Place) {
        self.forget(|known| locations.is_in(known, place));
        self.touch(place);
    }

    /// `op` touches `memref`: one word if it has a location, or else any.
    pub fn clobber_access(&mut self, locations: &Locations, op: Op, memref: Value) {
        match locations.of(op) {
            Some(location) => {
                self.forget(|known| locations.may_overlap(known, location));
                locations.places(memref).for_each(|place| _ = self.touch(place));
            }
            None => locations.places(memref).for_each(|place| self.clobber(locations, place)),
        }
    }

    /// Accounts for an op whose effects are not known, or hidden in its regions.
    pub fn clobber_if_opaque(&mut self, locations: &Locations, func: &Function, op: Op) {
        if !func.regions(op).is_empty() {
            self.clobber(locations, Place::Everything);
        } else if func.kind(op).effects().unknown {
            self.clobber(locations, Place::Visible);
        }
    }

    fn touch(&mut self, place: Place) -> bool {
        let (Err(position), false) =
            (self.touched.binary_search(&place), self.touched.last() == Some(&Place::Everything))
        else {
            return false;
        };
        let touched = Rc::make_mut(&mut self.touched);
        touched.insert(position, place);
        if touched.len() > MOST_PLACES {
            *touched = vec![Place::Everything];
        }
        true
    }
}

impl<F: Copy + Ord> Lattice for State<F> {
    fn join(&mut self, other: &Self) -> bool {
        let mut changed = false;
        if !Rc::ptr_eq(&self.facts, &other.facts) {
            let mut others = other.facts.iter().peekable();
            let mut is_shared = |fact: &&(Location, F)| {
                while others.next_if(|other| other < fact).is_some() {}
                others.peek() == Some(fact)
            };
            let shared: Vec<_> = self.facts.iter().filter(&mut is_shared).copied().collect();
            changed = shared.len() < self.facts.len();
            if changed {
                self.facts = Rc::new(shared);
            }
        }
        if !Rc::ptr_eq(&self.touched, &other.touched) {
            other.touched.iter().for_each(|&place| changed |= self.touch(place));
        }
        changed
    }
}
