//! Copies an array that a nest visits many times into a local memory, where it can have more than two ports.
//!
//! Before: `nest(%a)`.
//! After: `for w { %local[w] = %a[w] }; nest(%local)`, and a loop that copies back if the nest writes it.

use sluice_ir::{Builder, Function, IntPredicate, Op, Position, ScalarOp, Value};

use super::banks::Layout;
use super::cost::{Estimate, Model};
use super::edit::{compare_constant, in_body, new_index_loop, with_constant};
use super::memory::{Site, Traffic, element, is_local, load, new_local, store, words};
use super::operators::Area;

/// Larger arrays stay where they are: this is eight block RAMs.
const MAX_BITS: i128 = 1 << 17;
/// The cycles to fill and drain a copying loop, and its LUTs.
const COPY_DEPTH: f64 = 4.0;
const COPY_LUTS: f64 = 50.0;

/// A memory that a nest could work on in a local copy.
#[derive(Clone, Copy, Debug)]
pub struct Staging {
    pub memory: Value,
    /// The nest touches no word from here on.
    words: i128,
    written: bool,
}

impl Staging {
    /// Those of the memories in `nest` that have more accesses than ports, busiest first.
    pub fn candidates(func: &Function, model: &mut Model, nest: Op) -> Vec<Self> {
        let mut all = Traffic::movable(func, nest);
        all.sort_by_key(|traffic| std::cmp::Reverse(traffic.count()));
        let candidate = |traffic: &Traffic| {
            let (memory, traits) = (traffic.memory, func.traits(traffic.memory));
            if is_local(func, memory)
                || traits.banks > 1
                || traffic.loads.is_empty()
                || traffic.count() <= traits.ports.into()
            {
                return None;
            }
            let last = traffic.accesses().map(|op| model.integers.range(func, Site::at(func, op).address).max).max()?;
            let words = words(func, memory)?.min(last.saturating_add(1));
            let bits = words * i128::from(element(func, memory).width()?);
            (1..=MAX_BITS).contains(&bits).then_some(Self { memory, words, written: !traffic.stores.is_empty() })
        };
        all.iter().filter_map(candidate).collect()
    }

    /// The least that copying takes.
    pub fn cycles(self, func: &Function) -> f64 {
        (self.words as f64 / f64::from(func.traits(self.memory).ports) + COPY_DEPTH) * self.passes()
    }

    /// Adds the cost of copying to an estimate that took the memory as local.
    pub fn charge(self, func: &Function, estimate: &mut Estimate) {
        let layout = self.layout_in(estimate);
        let lanes = lanes(layout);
        estimate.cycles += self.cycles(func) * f64::from(lanes.next_multiple_of(2)) / f64::from(lanes);
        // A RAM that the nest writes too needs a multiplexer on its data, and another to be read back.
        let width = if self.written { element(func, self.memory).width().unwrap_or(0) } else { 0 };
        estimate.area +=
            Area::luts((COPY_LUTS + 8.0 * f64::from(lanes)) * self.passes() + 1.3 * f64::from(width * lanes));
    }

    /// Makes the ops inside `nest` use a new local memory, and returns that with the layout that it is to get.
    pub fn apply(self, func: &mut Function, nest: Op, estimate: &Estimate) -> (Value, Layout) {
        let (local, layout) = (new_local(func, self.memory, self.words, "local"), self.layout_in(estimate));
        func.replace_uses_where(self.memory, local, |func, at| func.is_inside(func.block_of(at.op), nest));
        let span = func[nest].span;
        self.copy(&mut Builder::new(func, Position::Before(nest), span), layout, self.memory, local);
        if self.written {
            self.copy(&mut Builder::new(func, Position::After(nest), span), layout, local, self.memory);
        }
        (local, layout)
    }

    fn passes(self) -> f64 {
        if self.written { 2.0 } else { 1.0 }
    }

    fn layout_in(self, estimate: &Estimate) -> Layout {
        estimate.layouts.iter().find(|entry| entry.0 == self.memory).map_or(Layout::PLAIN, |entry| entry.1)
    }

    /// Each iteration moves one word of each bank, so that every access has a known bank.
    fn copy(self, builder: &mut Builder, layout: Layout, source: Value, target: Value) {
        let period = layout.block * i128::from(lanes(layout));
        let turns = new_index_loop(builder, (self.words + period - 1) / period, &[]);
        let mut builder = in_body(builder.func, turns);
        let mut first = with_constant(&mut builder, ScalarOp::MulI, turns.counter, period);
        if layout.block > 1 {
            let within = new_index_loop(&mut builder, layout.block, &[]);
            builder = in_body(builder.func, within);
            first = builder.binary(ScalarOp::AddI, first, within.counter);
        }
        for lane in 0..lanes(layout) {
            let address = with_constant(&mut builder, ScalarOp::AddI, first, layout.block * i128::from(lane));
            let guard = Some(compare_constant(&mut builder, IntPredicate::Slt, address, self.words));
            let value = load(&mut builder, guard, source, address);
            store(&mut builder, guard, value, target, address);
        }
    }
}

fn lanes(layout: Layout) -> u32 {
    layout.banks.max(2)
}
