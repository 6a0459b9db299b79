//! The executable control flow of a program as one graph, whose nodes are runs of ops.

use std::ops::Range;

use rustc_hash::FxHashMap;
use sluice_ir::{Block, Cfg, Function, Op, OpKind, Region};
use smallvec::SmallVec;

use super::{Constants, Point, Program, has_region_edges, region_successors, taken_edge};

/// What dense analyses run on. One graph serves any number of them, in either direction.
pub struct FlowGraph<'p> {
    pub(super) program: &'p Program<'p>,
    /// In the order of execution, as far as there is one.
    pub(super) segments: Vec<Segment>,
    pub(super) ops: Vec<Op>,
    /// The first segment of each function, and an empty one that all its returns lead to.
    pub(super) ends: Vec<Option<[usize; 2]>>,
}

/// Ops that run one after another. An op with region edges, or a call that is followed, stands between two segments.
pub(super) struct Segment {
    pub function: usize,
    /// Positions in [`FlowGraph::ops`].
    pub ops: Range<usize>,
    /// The block that it starts.
    pub starts: Option<Block>,
    /// The op that stands behind it, with the segment behind that.
    pub then: Option<(Op, usize)>,
    pub outgoing: SmallVec<[(usize, Link); 2]>,
    pub incoming: SmallVec<[(usize, Link); 2]>,
}

#[derive(Clone, Copy)]
pub(super) enum Link {
    /// A branch or a return.
    Plain,
    Region(Op, Point, Point),
    /// From before a call to after it, with the callee.
    Call(Op, usize),
}

impl<'p> FlowGraph<'p> {
    /// Leaves out the blocks and edges that `constants`, which has an entry for each function, rules out.
    pub fn new(program: &'p Program<'p>, constants: &[Constants]) -> Self {
        let mut graph = Self { program, segments: Vec::new(), ops: Vec::new(), ends: Vec::new() };
        for (function, (func, constants)) in program.functions.iter().zip(constants).enumerate() {
            let ends = (func.has_body() && constants.is_executable(func.entry())).then(|| {
                let mut builder = GraphBuilder { graph: &mut graph, function, func, constants };
                let (entry, returns) = builder.region(func.body()).expect("the entry is executable");
                let exit = builder.segment(None);
                returns.into_iter().for_each(|from| builder.link(from, exit, Link::Plain));
                [entry, exit]
            });
            graph.ends.push(ends);
        }
        graph
    }
}

struct GraphBuilder<'a, 'p> {
    graph: &'a mut FlowGraph<'p>,
    function: usize,
    func: &'a Function,
    constants: &'a Constants,
}

/// The first segment of a region, and those that leave it.
type RegionEnds = (usize, SmallVec<[usize; 2]>);

impl GraphBuilder<'_, '_> {
    fn segment(&mut self, starts: Option<Block>) -> usize {
        let (function, at) = (self.function, self.graph.ops.len());
        let (outgoing, incoming) = Default::default();
        self.graph.segments.push(Segment { function, ops: at..at, starts, then: None, outgoing, incoming });
        self.graph.segments.len() - 1
    }

    fn link(&mut self, from: usize, to: usize, link: Link) {
        self.graph.segments[from].outgoing.push((to, link));
        self.graph.segments[to].incoming.push((from, link));
    }

    fn region(&mut self, region: Region) -> Option<RegionEnds> {
        let (func, constants) = (self.func, self.constants);
        let mut blocks: SmallVec<[Block; 1]> = match func.blocks(region) {
            single @ ([] | [_]) => single.into(),
            _ => Cfg::new(func, region).reverse_postorder().into(),
        };
        blocks.retain(|block| constants.is_executable(*block));
        let spans: SmallVec<[(usize, usize); 1]> = blocks.iter().map(|&block| self.block(block)).collect();
        let firsts: FxHashMap<Block, usize> =
            blocks.iter().zip(&spans).skip(1).map(|(&block, span)| (block, span.0)).collect();

        let mut leaving = SmallVec::new();
        for (&block, &(_, last)) in blocks.iter().zip(&spans) {
            let end = func.terminator(block);
            if !matches!(func.kind(end), OpKind::Br | OpKind::CondBr | OpKind::Switch(_)) {
                leaving.push(last);
            }
            let taken = taken_edge(func, end, |value| constants.get(value));
            let targets = func.successors(end).enumerate().filter(|&(edge, _)| taken.is_none_or(|taken| taken == edge));
            targets.filter_map(|(_, target)| firsts.get(&target)).for_each(|&to| self.link(last, to, Link::Plain));
        }
        Some((spans.first()?.0, leaving))
    }

    /// Returns the block's first and last segments.
    fn block(&mut self, block: Block) -> (usize, usize) {
        let func = self.func;
        let first = self.segment(Some(block));
        let mut current = first;
        for op in func.ops(block) {
            let next = if has_region_edges(func.kind(op)) {
                self.region_op(op, current)
            } else if let Some(callee) = self.graph.program.callee(self.function, op) {
                let next = self.segment(None);
                self.link(current, next, Link::Call(op, callee));
                next
            } else {
                self.graph.ops.push(op);
                self.graph.segments[current].ops.end += 1;
                continue;
            };
            self.graph.segments[current].then = Some((op, next));
            current = next;
        }
        (first, current)
    }

    /// Returns the segment behind the op.
    fn region_op(&mut self, op: Op, before: usize) -> usize {
        let (func, constants) = (self.func, self.constants);
        let regions: SmallVec<[Option<RegionEnds>; 2]> =
            func.regions(op).iter().map(|&region| self.region(region)).collect();
        let after = self.segment(None);
        let exits =
            regions.iter().enumerate().filter_map(|(index, ends)| Some((Point::Region(index), &ends.as_ref()?.1[..])));
        for (from, sources) in std::iter::once((Point::Parent, &[before][..])).chain(exits) {
            for to in region_successors(func, op, from, |value| constants.get(value)) {
                let target = match to {
                    Point::Parent => Some(after),
                    Point::Region(index) => regions[index].as_ref().map(|ends| ends.0),
                };
                let pairs = sources.iter().filter_map(|&source| Some((source, target?)));
                pairs.for_each(|(source, target)| self.link(source, target, Link::Region(op, from, to)));
            }
        }
        after
    }
}
