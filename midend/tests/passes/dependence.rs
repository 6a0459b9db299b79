//! Linear forms, ranges and dependence tests.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sluice_ir::{Function, Op, Value};
use sluice_midend::dependence::{Dependences, Integers, Range, is_loop};

use crate::support::parse;

/// A function with its loops and its accesses, in the order of the text.
struct Nest {
    func: Function,
    loops: Vec<Op>,
    accesses: Vec<Op>,
}

impl Nest {
    fn new(arguments: &str, body: &str) -> Self {
        let func = parse(&format!("func.func @f({arguments}, %x: i32) {{\n{body}\nreturn\n}}")).functions.remove(0);
        let ops = func.walk(func.body());
        let loops = ops.iter().copied().filter(|&op| is_loop(func.kind(op))).collect();
        let accesses = ops.into_iter().filter(|&op| func.access(op).is_some()).collect();
        Self { func, loops, accesses }
    }

    fn carried(&self, earlier: usize, later: usize, level: usize) -> Option<Range> {
        Dependences::default().carried(&self.func, self.accesses[earlier], self.accesses[later], self.loops[level])
    }

    fn in_same_iteration(&self) -> bool {
        Dependences::default().in_same_iteration(&self.func, self.accesses[0], self.accesses[1])
    }

    fn value(&self, name: &str) -> Value {
        let mut values = self.func.walk(self.func.body()).into_iter().flat_map(|op| self.func.results(op));
        *values.find(|&&value| self.func[value].name.as_deref() == Some(name)).unwrap()
    }
}

#[test]
fn distances_come_by_level_and_direction() {
    let nest = Nest::new(
        "%a: memref<10x10xi32>",
        "affine.for %i = 2 to 10 { affine.for %j = 0 to 9 {
           %v = affine.load %a[%i - 2, %j + 1] : memref<10x10xi32>
           affine.store %v, %a[%i, %j] : memref<10x10xi32>
         } }",
    );
    assert_eq!(nest.carried(1, 0, 0), Some(Range::point(2)));
    assert_eq!([nest.carried(1, 0, 1), nest.carried(0, 1, 0), nest.carried(0, 1, 1)], [None; 3]);
    assert!(!nest.in_same_iteration());
    let gap =
        Dependences::default().inner_gap(&nest.func, nest.accesses[1], nest.accesses[0], nest.loops[0], nest.loops[1]);
    assert_eq!(gap, Some(Range::point(-1)));
}

#[test]
fn a_triangular_bound_separates_flat_rows() {
    let nest = |first_row: &str| {
        Nest::new(
            "%a: memref<400xi32>",
            &format!(
                "affine.for %j = 0 to 20 {{ affine.for %i = affine_map<(j) -> ({first_row})>(%j) to 20 {{ affine.for %k = 0 to 20 {{
                   %v = affine.load %a[%j * 20 + %k] : memref<400xi32>
                   affine.store %v, %a[%i * 20 + %k] : memref<400xi32>
                 }} }} }}"
            ),
        )
    };
    let below = nest("j + 1");
    assert!(!below.in_same_iteration() && below.carried(1, 0, 1).is_none() && below.carried(1, 0, 0).is_some());
    assert!(nest("j").in_same_iteration() && nest("j").carried(1, 0, 1).is_some());
}

#[test]
fn even_and_odd_words_never_meet() {
    let nest = Nest::new(
        "%a: memref<?xi32>, %n: index",
        "affine.for %i = 0 to 1000 {
           %v = affine.load %a[%i * 4 + symbol(%n)] : memref<?xi32>
           affine.store %v, %a[%i * 2 + symbol(%n) + 1] : memref<?xi32>
         }",
    );
    assert_eq!([nest.carried(0, 1, 0), nest.carried(1, 0, 0)], [None; 2]);
}

#[test]
fn an_address_that_wraps_meets_itself_again() {
    let nest = |trips: u32| {
        Nest::new(
            "%a: memref<256xi32>",
            &format!(
                "affine.for %i = 0 to {trips} {{
                   %low = arith.index_cast %i : index to i8
                   %at = arith.index_castui %low : i8 to index
                   memref.store %x, %a[%at] : memref<256xi32>
                 }}"
            ),
        )
    };
    assert_eq!(nest(256).carried(0, 0, 0), None);
    assert_eq!(nest(257).carried(0, 0, 0), Some(Range::point(256)));
}

#[test]
fn a_while_loop_has_distances_by_its_counter() {
    let nest = Nest::new(
        "%a: memref<30xi32>, %start: i32",
        "%one = arith.constant 1 : i32
         scf.while (%j = %start) : (i32) -> i32 {
           %before = arith.subi %j, %one : i32
           %from = arith.index_cast %before : i32 to index
           %v = memref.load %a[%from] : memref<30xi32>
           %to = arith.index_cast %j : i32 to index
           memref.store %v, %a[%to] : memref<30xi32>
           %more = arith.cmpi sgt, %v, %x : i32
           scf.condition(%more) %before : i32
         } do {
         ^bb0(%next: i32):
           scf.yield %next : i32
         }",
    );
    assert_eq!(nest.carried(0, 1, 0).map(|gap| gap.min), Some(1));
    assert!(nest.carried(1, 0, 0).is_none_or(|gap| gap.min > 1 << 31) && !nest.in_same_iteration());
}

#[test]
fn a_loaded_address_may_meet_anything() {
    let nest = Nest::new(
        "%a: memref<8xi32>, %bins: memref<8xindex>",
        "affine.for %i = 0 to 8 {
           %bin = affine.load %bins[%i] : memref<8xindex>
           memref.store %x, %a[%bin] : memref<8xi32>
         }",
    );
    assert_eq!(nest.carried(1, 1, 0), Some(Range::new(1, 7)));
    assert!(!Dependences::default().is_regular(&nest.func, nest.accesses[1], nest.loops[0]));
}

#[test]
fn a_sum_is_exact_only_where_it_cannot_wrap_or_is_an_address() {
    let nest = Nest::new(
        "%a: memref<100xi32>, %n: index",
        "%one = arith.constant 1 : i32
         %next = arith.addi %x, %one : i32
         %at = arith.index_cast %next : i32 to index
         memref.store %x, %a[%at] : memref<100xi32>
         affine.for %i = 0 to %n {
           affine.store %x, %a[%i * 3] : memref<100xi32>
         }",
    );
    let (func, at, mut integers) = (&nest.func, nest.value("at"), Integers::default());
    assert_eq!((integers.linear(func, at).terms[0].0, integers.congruent(func, at).bits), (at, 32));
    assert_eq!(integers.address(func, nest.accesses[0]).map(|form| form.constant), Some(1));
    assert_eq!(integers.trip_limit(func, nest.loops[0]), 34);
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_meeting_that_happens_is_reported(
        forms in [[-3i128..4, -3..4, -4..5], [-3..4, -3..4, -4..5]],
        (slope, step, rows, columns) in (0i128..2, 1i128..4, 1i128..6, 1i128..8),
    ) {
        let [first, second] = forms.map(|[a, b, c]| format!("%i * {a} + %j * {b} + {}", c + 50));
        let nest = Nest::new("%a: memref<100xi32>", &format!(
            "affine.for %i = 0 to {rows} {{ affine.for %j = affine_map<(i) -> (i * {slope})>(%i) to {columns} step {step} {{
               affine.store %x, %a[{first}] : memref<100xi32>
               affine.store %x, %a[{second}] : memref<100xi32>
             }} }}"
        ));
        let (outer, inner, together) = (nest.carried(0, 1, 0), nest.carried(0, 1, 1), nest.in_same_iteration());
        let points = || (0..rows).flat_map(|i| (i * slope..columns).step_by(step as usize).map(move |j| (i, j)));
        let address = |[a, b, c]: [i128; 3], (i, j): (i128, i128)| a * i + b * j + c;
        for (p, q) in points().flat_map(|p| points().map(move |q| (p, q))) {
            if p <= q && address(forms[0], p) == address(forms[1], q) {
                let reported = match (q.0 - p.0, (q.1 - p.1) / step) {
                    (0, 0) => together,
                    (0, gap) => inner.is_some_and(|range| range.contains(gap)),
                    (gap, _) => outer.is_some_and(|range| range.contains(gap)),
                };
                prop_assert!(reported, "{p:?} meets {q:?}");
            }
        }
    }
}
