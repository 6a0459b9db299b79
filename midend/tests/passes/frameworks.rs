//! The rewriter and the dense dataflow framework, through small clients of their own.

use std::collections::{BTreeMap, BTreeSet};

use sluice_ir::{Op, OpKind, ScalarOp};
use sluice_midend::dataflow::{Analysis, Constants, Direction, FlowGraph, Lattice, Point, Program, Site, Solution};
use sluice_midend::rewrite::{Outcome, Pattern, PatternSet, Rewriter};

use crate::support::parse;

const SUM: &str = "func.func @f(%x: i32, %y: i32) -> i32 {
  %z = arith.addi %x, %y : i32
  return %z : i32
}";

fn is_addition(kind: &OpKind) -> bool {
    *kind == OpKind::Scalar(ScalarOp::AddI)
}

fn becomes_operand<const POSITION: usize>(rewriter: &mut Rewriter, op: Op) -> Option<()> {
    rewriter.replace(op, &[rewriter.operands(op)[POSITION]])
}

#[test]
fn the_pattern_with_the_greater_benefit_wins() {
    let mut module = parse(SUM);
    let patterns = PatternSet::new([
        Pattern { benefit: 1, root: is_addition, rewrite: becomes_operand::<0> },
        Pattern { benefit: 2, root: is_addition, rewrite: becomes_operand::<1> },
    ]);
    assert_eq!(patterns.apply(&mut module.functions[0]), Outcome { changed: true, converged: true });
    assert!(module.to_string().contains("return %y"));
}

#[test]
fn a_pattern_that_undoes_itself_still_ends() {
    let swap = |rewriter: &mut Rewriter, op| {
        let swapped = [rewriter.operands(op)[1], rewriter.operands(op)[0]];
        rewriter.modify(op, |func| func.set_operands(op, &swapped))
    };
    let mut module = parse(SUM);
    let patterns = PatternSet::new([Pattern { benefit: 1, root: is_addition, rewrite: swap }]);
    assert_eq!(patterns.apply(&mut module.functions[0]), Outcome { changed: true, converged: false });
    sluice_ir::verify(&module).unwrap();
}

/// The names of the constants that control can have passed; `?` stands for anything, and `@` for a back edge.
#[derive(Clone, Default)]
struct Marks(BTreeSet<char>);

impl Lattice for Marks {
    fn join(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        self.0.extend(&other.0);
        self.0.len() > before
    }
}

struct Passed<const FORWARD: bool>;

fn mark(site: Site) -> Option<char> {
    let name = site.func[*site.func.results(site.op).first()?].name.as_deref()?;
    name.parse().ok()
}

impl<const FORWARD: bool> Analysis for Passed<FORWARD> {
    type State = Marks;
    const DIRECTION: Direction = if FORWARD { Direction::Forward } else { Direction::Backward };

    fn pessimistic(&self) -> Marks {
        Marks(['?'].into())
    }

    fn transfer(&mut self, site: Site, state: &mut Marks) {
        if site.func.kind(site.op).effects().unknown {
            *state = self.pessimistic();
        }
        state.0.extend(mark(site));
    }

    fn cross_region_edge(&mut self, _: Site, from: Point, to: Point, state: &mut Marks) {
        state.0.extend((from == to && from != Point::Parent).then_some('@'));
    }
}

/// For each mark, the states before and after it.
fn marks<const FORWARD: bool>(program: &Program) -> String {
    let graph = FlowGraph::new(program, &Constants::of(program));
    let mut lines = BTreeMap::new();
    Solution::new(&graph, Passed::<FORWARD>).for_each_op(|_, site, before, after| {
        let [before, after] = [before, after].map(|state| String::from_iter(&state.0));
        lines.extend(mark(site).map(|mark| (mark, format!("{mark}: {before} -> {after}\n"))));
    });
    lines.into_values().collect()
}

const MARKED: &str = "
func.func private @callee() {
  %d = arith.constant 0 : i8
  return
}
func.func @f(%count: index) {
  %a = arith.constant 0 : i8
  %never = arith.constant false
  scf.if %never {
    %b = arith.constant 0 : i8
  }
  affine.for %index = 0 to %count {
    %c = arith.constant 0 : i8
  }
  call @callee() : () -> ()
  %e = arith.constant 0 : i8
  return
}";

#[test]
fn states_flow_forward_over_regions_and_calls_but_not_dead_code() {
    insta::assert_snapshot!(marks::<true>(&Program::interprocedural(&parse(MARKED).functions)), @r"
    a: ? -> ?a
    c: ?@ac -> ?@ac
    d: ?@ac -> ?@acd
    e: ?@acd -> ?@acde
    ");
}

#[test]
fn states_flow_backward_likewise() {
    insta::assert_snapshot!(marks::<false>(&Program::interprocedural(&parse(MARKED).functions)), @r"
    a: ?@acde -> ?@cde
    c: ?@cde -> ?@cde
    d: ?de -> ?e
    e: ?e -> ?
    ");
}

#[test]
fn without_interprocedural_analysis_calls_and_entries_are_pessimistic() {
    insta::assert_snapshot!(marks::<true>(&Program::intraprocedural(&parse(MARKED).functions)), @r"
    a: ? -> ?a
    c: ?@ac -> ?@ac
    d: ? -> ?d
    e: ? -> ?e
    ");
}
