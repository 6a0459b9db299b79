//! Rough timing of a block, to choose between two shapes of a loop nest. The scheduler has the exact figures.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use sluice_ir::{Function, Op, OpKind, ScalarOp, Type, Value};

use super::rotate::Rotated;
use crate::dependence::{Integers, Range};

/// Runs over which the mean delay of a recurrence is taken.
const RUNS: u32 = 32;
/// Cycles of an op whose unit is large in a pipeline and small outside one.
const ITERATIVE: f64 = 16.0;

/// The cycles from an op's operands to its results, at the default clock.
pub(crate) fn latency(func: &Function, op: Op) -> f64 {
    use ScalarOp::*;
    let OpKind::Scalar(scalar) = func.kind(op) else {
        return func.access(op).map_or(0.0, |access| if access.stored.is_some() { 1.0 } else { 1.7 });
    };
    let operands = func.operands(op);
    let by_constant = operands.get(1).is_some_and(|&operand| func.constant(operand).is_some());
    let carry = match func.ty(operands[0]) {
        Type::Int(width) => 0.17 + 0.005 * f64::from(*width),
        _ => 0.22,
    };
    match scalar {
        ExtSI | ExtUI | TruncI | IndexCast | IndexCastUI | Bitcast | NegF | AbsF | CopySign => 0.0,
        AndI | OrI | XOrI | ShLI | ShRSI | ShRUI if by_constant => 0.0,
        CmpI(_) if by_constant && is_one_bit(func, operands[0]) => 0.0,
        AndI | OrI | XOrI => 0.05,
        Select => 0.1,
        AddI | SubI | AddUIExtended | CmpI(_) => carry,
        MulI if by_constant => carry,
        MinSI | MinUI | MaxSI | MaxUI | AbsI | ShLI | ShRSI | ShRUI | Ctlz | Cttz | CtPop => 0.6,
        CmpF(_) | MinimumF | MaximumF | MinNumF | MaxNumF | ExtF => 0.7,
        MulI | MulSIExtended | MulUIExtended => 2.0,
        _ if scalar.is_integer_division() && by_constant => 2.0,
        TruncF | SIToFP | UIToFP | FPToSI | FPToUI | Floor | Ceil | Trunc | Round | RoundEven => 2.0,
        AddF | SubF | MulF => 4.0,
        Fma => 7.0,
        _ => ITERATIVE,
    }
}

/// As [`latency`], but a sum or a comparison of a few bits is one gate.
fn narrowed_latency(func: &Function, integers: &mut Integers, op: Op) -> f64 {
    let has_carry = matches!(func.kind(op), OpKind::Scalar(ScalarOp::AddI | ScalarOp::SubI | ScalarOp::CmpI(_)));
    let is_tiny = |&operand: &Value| integers.range(func, operand).is_within(Range::new(-4, 4));
    if has_carry && func.operands(op).iter().all(is_tiny) { 0.1 } else { latency(func, op) }
}

/// Whether the value is masked down to a single bit.
fn is_one_bit(func: &Function, value: Value) -> bool {
    let mask = func.defining_op(value).filter(|&op| *func.kind(op) == OpKind::Scalar(ScalarOp::AndI));
    mask.and_then(|op| func.constant(func.operands(op)[1])).is_some_and(|mask| mask.count_ones() == 1)
}

/// Whether the op is a division, a root or the like.
pub(super) fn is_iterative(func: &Function, op: Op) -> bool {
    latency(func, op) >= ITERATIVE
}

/// The cycles that a block of these ops takes.
pub(crate) fn depth(func: &Function, ops: &[Op]) -> f64 {
    let mut ready: FxHashMap<Value, f64> = FxHashMap::default();
    let mut end = ports(func, ops);
    for &op in ops {
        let start = func.operands(op).iter().filter_map(|operand| ready.get(operand).copied()).fold(0.0, f64::max);
        let done = start + latency(func, op);
        ready.extend(func.results(op).iter().map(|&result| (result, done)));
        end = end.max(done);
    }
    end.ceil()
}

/// The cycles that the busiest memory needs for these ops.
pub(super) fn ports(func: &Function, ops: &[Op]) -> f64 {
    let mut accesses: FxHashMap<Value, u32> = FxHashMap::default();
    for access in ops.iter().filter_map(|&op| func.access(op)) {
        *accesses.entry(access.memref).or_default() += 1;
    }
    let cycles = accesses.iter().map(|(&memref, count)| count.div_ceil(func.traits(memref).ports.into()));
    cycles.max().unwrap_or(0).into()
}

/// The cycles from one run of the loop to the next, where none of the `rare` selects picks its first value.
pub(super) fn interval(func: &Function, looped: Rotated, rare: &FxHashSet<Value>) -> f64 {
    // An edge says whether it leads into the next run.
    let mut graph = DiGraph::<f64, bool>::new();
    let mut nodes: FxHashMap<Value, NodeIndex> = FxHashMap::default();
    nodes.extend(func.arguments(looped.body).iter().map(|&carried| (carried, graph.add_node(0.0))));
    let ops: Vec<Op> = func.ops(looped.body).collect();
    let mut integers = Integers::default();
    for &op in ops.iter().filter(|&&op| !func.results(op).is_empty()) {
        let node = graph.add_node(narrowed_latency(func, &mut integers, op));
        // A load does not wait for its condition.
        let ignored = match func.kind(op) {
            OpKind::LoadIf => Some(0),
            _ => rare.contains(&func.result(op)).then_some(1),
        };
        for (_, operand) in func.operands(op).iter().enumerate().filter(|(index, _)| Some(*index) != ignored) {
            nodes.get(operand).map(|&from| graph.add_edge(from, node, false));
        }
        nodes.extend(func.results(op).iter().map(|&result| (result, node)));
    }
    for &carried in func.arguments(looped.body) {
        nodes.get(&looped.next(func, carried)).map(|&from| graph.add_edge(from, nodes[&carried], true));
    }
    ports(func, &ops).max((slowest_cycle(&graph) - 0.1).ceil()).max(1.0)
}

/// The greatest delay for each run around any cycle. Edges within a run go from lower nodes to higher.
fn slowest_cycle(graph: &DiGraph<f64, bool>) -> f64 {
    let mut component = vec![0; graph.node_count()];
    for (number, members) in kosaraju_scc(graph).into_iter().enumerate() {
        members.into_iter().for_each(|node| component[node.index()] = number);
    }
    let on_cycle =
        |edge: &&petgraph::graph::Edge<bool>| component[edge.source().index()] == component[edge.target().index()];
    let mut edges: Vec<_> = graph.raw_edges().iter().filter(on_cycle).collect();
    edges.sort_by_key(|edge| edge.target());
    let mut ready = vec![0.0; graph.node_count()];
    for _ in 0..RUNS {
        let before = ready.clone();
        for edge in &edges {
            let start = if edge.weight { &before } else { &ready }[edge.source().index()];
            ready[edge.target().index()] = f64::max(ready[edge.target().index()], start + graph[edge.target()]);
        }
    }
    ready.into_iter().fold(0.0, f64::max) / f64::from(RUNS)
}
