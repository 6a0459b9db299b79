//! Junctions: the places where control flow hands values on unchanged.
//!
//! A block with its incoming edges is one. So are the results of an `scf.if` with its two yields, and the carried
//! values of a loop with its initial operands and its yield. A pass that works on junctions treats all alike.

use sluice_ir::{Block, Cfg, Function, Op, OpKind, Region, Type, Use, Value, retained};
use smallvec::{SmallVec, smallvec};

/// Lists of operands, of which any one may arrive in some lists of values. Position `slot` of all belongs together.
#[derive(Clone, Debug)]
pub struct Junction {
    /// The first operand of each list.
    sources: SmallVec<[Use; 2]>,
    /// The block whose last arguments receive the values, with the position of the first of them.
    arguments: Option<(Block, usize)>,
    /// The op whose results receive the values.
    results: Option<Op>,
    /// The op with regions that it belongs to; `None` for a block of a CFG.
    owner: Option<Op>,
}

impl Junction {
    /// Every junction of the function, also those with no slot yet. Those of a CFG come in reverse post-order.
    ///
    /// Unknown ops, the blocks that they branch to, and parallel loops have none.
    pub fn all(func: &Function) -> Vec<Self> {
        let mut found = Vec::new();
        Self::collect(func, func.body(), &mut found);
        found
    }

    fn collect(func: &Function, region: Region, found: &mut Vec<Self>) {
        let blocks = func.blocks(region);
        if blocks.len() <= 1 {
            return blocks.iter().for_each(|&block| Self::collect_nested(func, block, found));
        }
        let cfg = Cfg::new(func, region);
        let unreachable = blocks.iter().filter(|&&block| !cfg.is_reachable(block));
        for &block in cfg.reverse_postorder().iter().chain(unreachable) {
            if block != blocks[0] {
                found.extend(Self::of_block(func, &cfg, block));
            }
            Self::collect_nested(func, block, found);
        }
    }

    fn collect_nested(func: &Function, block: Block, found: &mut Vec<Self>) {
        for op in func.ops(block).filter(|&op| !func.regions(op).is_empty() && !is_unknown(func, op)) {
            func.regions(op).iter().for_each(|&region| Self::collect(func, region, found));
            found.extend(Self::of_op(func, op));
        }
    }

    /// The junction at the start of a block other than the entry, unless an unknown op branches to it.
    pub fn of_block(func: &Function, cfg: &Cfg, block: Block) -> Option<Self> {
        let sources = cfg.incoming(block).iter().map(|edge| {
            (!is_unknown(func, edge.branch)).then_some(Use {
                op: edge.branch,
                successor: Some(edge.index as u32),
                index: 0,
            })
        });
        Some(Self { sources: sources.collect::<Option<_>>()?, arguments: Some((block, 0)), results: None, owner: None })
    }

    /// The junctions of an op with regions. A `while` has two: one into each region.
    pub fn of_op(func: &Function, op: Op) -> SmallVec<[Self; 2]> {
        let source = |op, index: usize| Use { op, successor: None, index: index as u32 };
        let body = |index| func.region_entry(op, index).expect("a loop's region has a block");
        let junction = |sources, arguments, results| Self { sources, arguments, results, owner: Some(op) };
        match func.kind(op) {
            OpKind::For { .. } | OpKind::AffineFor(_) => {
                let initial = source(op, func.operands(op).len() - func.results(op).len());
                smallvec![junction(
                    smallvec![initial, source(func.terminator(body(0)), 0)],
                    Some((body(0), 1)),
                    Some(op)
                )]
            }
            OpKind::While => smallvec![
                junction(smallvec![source(op, 0), source(func.terminator(body(1)), 0)], Some((body(0), 0)), None),
                junction(smallvec![source(func.terminator(body(0)), 1)], Some((body(1), 0)), Some(op)),
            ],
            OpKind::If | OpKind::AffineIf(_) | OpKind::IndexSwitch(_) | OpKind::ExecuteRegion => {
                let ends = func.regions(op).iter().flat_map(|&region| func.blocks(region));
                let yields = ends.map(|&block| func.terminator(block)).filter(|&end| *func.kind(end) == OpKind::Yield);
                smallvec![junction(yields.map(|end| source(end, 0)).collect(), None, Some(op))]
            }
            _ => SmallVec::new(),
        }
    }

    /// The op with regions that it belongs to; `None` for a block of a CFG.
    pub fn owner(&self) -> Option<Op> {
        self.owner
    }

    /// The block whose arguments receive the values.
    pub fn block(&self) -> Option<Block> {
        self.arguments.map(|(block, _)| block)
    }

    /// The op whose results receive the values.
    pub fn result_op(&self) -> Option<Op> {
        self.results
    }

    /// The number of slots.
    pub fn width(&self, func: &Function) -> usize {
        self.sinks(func).next().map_or(0, <[Value]>::len)
    }

    /// The operands that feed a slot, one for each way in.
    pub fn input_uses(&self, slot: usize) -> impl ExactSizeIterator<Item = Use> + '_ {
        self.sources.iter().map(move |&first| Use { index: first.index + slot as u32, ..first })
    }

    /// The values of the [`input_uses`](Self::input_uses).
    pub fn inputs<'a>(&'a self, func: &'a Function, slot: usize) -> impl Iterator<Item = Value> + 'a {
        self.input_uses(slot).map(|at| func.used_value(at))
    }

    /// The values that a slot defines: a block argument, then a result, or only one of the two.
    pub fn outputs(&self, func: &Function, slot: usize) -> SmallVec<[Value; 2]> {
        self.sinks(func).map(|values| values[slot]).collect()
    }

    /// Adds a slot and returns its [`outputs`](Self::outputs). The caller then [`feed`](Self::feed)s it.
    pub fn push(&self, func: &mut Function, ty: &Type) -> SmallVec<[Value; 2]> {
        let argument = self.block().map(|block| func.add_argument(block, ty.clone()));
        argument.into_iter().chain(self.results.map(|op| func.add_result(op, ty.clone()))).collect()
    }

    /// Gives the first slot that has no inputs yet one for each way in.
    pub fn feed(&self, func: &mut Function, inputs: impl IntoIterator<Item = Value>) {
        for (source, value) in self.sources.iter().zip(inputs) {
            match source.successor {
                Some(edge) => func.push_successor_operand(source.op, edge as usize, value),
                None => func.push_operand(source.op, value),
            }
        }
    }

    /// Drops the slots that `keep` rejects. The caller replaces or erases the uses of their outputs.
    pub fn retain(&self, func: &mut Function, keep: &[bool]) {
        let from = |first: usize| move |position: usize| position < first || keep[position - first];
        for &Use { op, successor, index } in &self.sources {
            match successor.map(|edge| edge as usize) {
                Some(edge) => {
                    let kept = retained(func.successor_operands(op, edge), from(0));
                    func.set_successor(op, edge, func.successor(op, edge), &kept);
                }
                None => func.set_operands(op, &retained(func.operands(op), from(index as usize))),
            }
        }
        if let Some((block, first)) = self.arguments {
            func.retain_arguments(block, from(first));
        }
        if let Some(op) = self.results {
            func.retain_results(op, from(0));
        }
    }

    fn sinks<'f>(&self, func: &'f Function) -> impl Iterator<Item = &'f [Value]> {
        let arguments = self.arguments.map(|(block, first)| &func.arguments(block)[first..]);
        arguments.into_iter().chain(self.results.map(|op| func.results(op)))
    }
}

fn is_unknown(func: &Function, op: Op) -> bool {
    matches!(func.kind(op), OpKind::Unknown(_))
}

/// The values that the operand `at` is handed on to, if it is an input of a junction.
pub fn forwarded_to(func: &Function, at: Use) -> SmallVec<[Value; 2]> {
    let index = at.index as usize;
    if let Some(edge) = at.successor {
        let known = !is_unknown(func, at.op);
        return known.then(|| func.arguments(func.successor(at.op, edge as usize))[index]).into_iter().collect();
    }
    let argument = |op, region, index| func.arguments(func.region_entry(op, region).expect("a loop has a body"))[index];
    let carried = |op, slot: usize| smallvec![argument(op, 0, slot + 1), func.results(op)[slot]];
    match func.kind(at.op) {
        OpKind::For { .. } | OpKind::AffineFor(_) => {
            let first = func.operands(at.op).len() - func.results(at.op).len();
            index.checked_sub(first).map_or_else(SmallVec::new, |slot| carried(at.op, slot))
        }
        OpKind::While => smallvec![argument(at.op, 0, index)],
        OpKind::Yield | OpKind::Condition => {
            let Some(parent) = func.parent_op(func.block_of(at.op)) else { return SmallVec::new() };
            match func.kind(parent) {
                OpKind::For { .. } | OpKind::AffineFor(_) => carried(parent, index),
                OpKind::While if *func.kind(at.op) == OpKind::Yield => smallvec![argument(parent, 0, index)],
                OpKind::While if index > 0 => {
                    smallvec![argument(parent, 1, index - 1), func.results(parent)[index - 1]]
                }
                OpKind::If | OpKind::AffineIf(_) | OpKind::IndexSwitch(_) | OpKind::ExecuteRegion => {
                    smallvec![func.results(parent)[index]]
                }
                _ => SmallVec::new(),
            }
        }
        _ => SmallVec::new(),
    }
}
