//! The bulk SSA updater: from variables that are assigned in many places to SSA values.
//!
//! Merges go on the iterated dominance frontier of each variable's definitions, and on the region ops around them.
//! One walk down the dominator tree finds what reaches each merge and each use. Only the merges that are live, which
//! are those that a use depends on, then become block arguments, carried values or results.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use sluice_ir::{Block, Builder, Cfg, DominatorTree, Function, Name, Op, OpKind, Position, Region, Type, Use, Value};
use smallvec::{SmallVec, smallvec};

use crate::analysis::{DominanceFrontiers, Junction};

/// A variable of an [`SsaUpdater`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "var");

/// Collects variables with their definitions and uses, and then rewrites all uses in one go.
///
/// A use that no definition reaches gets `ub.poison`. A definition does not outlast the run of its region if that
/// belongs to a parallel loop or an unknown op, and it must not need a merge in a block that an unknown op branches to.
#[derive(Default)]
pub struct SsaUpdater {
    variables: PrimaryMap<Variable, (Type, Option<Name>)>,
    definitions: Vec<(Variable, Block)>,
    at_start: FxHashMap<Block, Vec<(Variable, Reaching)>>,
    at_op: FxHashMap<Op, Events>,
}

#[derive(Default)]
struct Events {
    uses: SmallVec<[(Variable, Reader); 1]>,
    definitions: SmallVec<[(Variable, Reaching); 1]>,
}

#[derive(Clone, Copy)]
enum Reader {
    Operand(Use),
    Placeholder(Value),
}

/// What a variable holds.
#[derive(Clone, Copy, Default)]
enum Reaching {
    #[default]
    Undefined,
    Value(Value),
    /// A merge, and which of its outputs.
    Merge(usize, usize),
}

impl SsaUpdater {
    /// A new variable. The values that merge it get `name`.
    pub fn add_variable(&mut self, ty: Type, name: Option<Name>) -> Variable {
        self.variables.push((ty, name))
    }

    /// The variable holds `value` from the place where that is defined.
    pub fn define(&mut self, func: &Function, variable: Variable, value: Value) {
        if let Some(op) = func.defining_op(value) {
            return self.define_after(func, variable, op, Some(value));
        }
        let block = func.defining_block(value);
        self.definitions.push((variable, block));
        self.at_start.entry(block).or_default().push((variable, Reaching::Value(value)));
    }

    /// The variable holds `value` after `op`, or nothing if that is `None`. After a terminator, that is on its edges.
    pub fn define_after(&mut self, func: &Function, variable: Variable, op: Op, value: Option<Value>) {
        self.definitions.push((variable, func.block_of(op)));
        self.at_op
            .entry(op)
            .or_default()
            .definitions
            .push((variable, value.map_or(Reaching::Undefined, Reaching::Value)));
    }

    /// The operand `at` is to be what the variable holds just before its op.
    pub fn add_use(&mut self, variable: Variable, at: Use) {
        self.at_op.entry(at.op).or_default().uses.push((variable, Reader::Operand(at)));
    }

    /// Every use of `placeholder`, also as a definition, is to be what the variable holds just before `op`.
    pub fn add_read(&mut self, variable: Variable, op: Op, placeholder: Value) {
        self.at_op.entry(op).or_default().uses.push((variable, Reader::Placeholder(placeholder)));
    }

    /// Places the merges and rewrites the uses. [`simplify_phis`](super::simplify_phis) removes those merges that turn
    /// out to be trivial.
    pub fn rewrite(self, func: &mut Function) {
        let mut walk = Walk::new(func, &self);
        let new_blocks = walk.add_else_blocks(func);
        walk.region(func, func.body());
        walk.materialize(func);
        for (op, block) in new_blocks {
            if func.results(op).is_empty() {
                func.retain_blocks(func.regions(op)[1], |other| other != block);
            }
        }
    }
}

struct Merge {
    variable: Variable,
    junction: usize,
    inputs: SmallVec<[Reaching; 2]>,
    /// Empty until it is found to be live.
    outputs: SmallVec<[Value; 2]>,
}

struct Walk<'u> {
    updater: &'u SsaUpdater,
    /// The blocks of each region that define a variable, at any depth, sorted by variable.
    region_definitions: FxHashMap<Region, Vec<(Variable, Block)>>,
    /// The variables that are defined inside each op.
    op_definitions: FxHashMap<Op, Vec<Variable>>,
    /// The ops that hold a use or a definition, at any depth.
    relevant: FxHashSet<Op>,
    junctions: Vec<Junction>,
    merges: Vec<Merge>,
    merges_at: FxHashMap<Block, Vec<usize>>,
    /// For a terminator or a loop, the merges that it feeds, each with the way in that it is.
    feeds: FxHashMap<Op, Vec<(usize, usize)>>,
    current: SecondaryMap<Variable, Reaching>,
    undo: Vec<(Variable, Reaching)>,
    reads: Vec<(Variable, Reader, Reaching)>,
    placeholders: FxHashMap<Value, Reaching>,
}

impl<'u> Walk<'u> {
    fn new(func: &Function, updater: &'u SsaUpdater) -> Self {
        let mut definitions = updater.definitions.clone();
        definitions.sort_by_key(|&(variable, _)| variable);
        let mut region_definitions = FxHashMap::<Region, Vec<_>>::default();
        let mut op_definitions = FxHashMap::<Op, Vec<_>>::default();
        for (variable, mut block) in definitions {
            loop {
                let region = func.region_of(block).expect("a definition is in the function");
                if func.blocks(region).len() > 1 {
                    region_definitions.entry(region).or_default().push((variable, block));
                }
                let Some(op) = func.parent_op(block) else { break };
                let inside = op_definitions.entry(op).or_default();
                if inside.last() == Some(&variable) {
                    break;
                }
                inside.push(variable);
                block = func.block_of(op);
            }
        }
        let mut relevant = FxHashSet::default();
        for block in updater.at_op.keys().map(|&op| func.block_of(op)).chain(updater.at_start.keys().copied()) {
            func.enclosing_ops(block).all(|op| relevant.insert(op));
        }
        Self {
            updater,
            region_definitions,
            op_definitions,
            relevant,
            junctions: Vec::new(),
            merges: Vec::new(),
            merges_at: FxHashMap::default(),
            feeds: FxHashMap::default(),
            current: SecondaryMap::new(),
            undo: Vec::new(),
            reads: Vec::new(),
            placeholders: FxHashMap::default(),
        }
    }

    /// An `if` needs an else region to yield the old value from.
    fn add_else_blocks(&self, func: &mut Function) -> Vec<(Op, Block)> {
        let lacks_else =
            |op| matches!(func.kind(op), OpKind::If | OpKind::AffineIf(_)) && func.region_entry(op, 1).is_none();
        let mut ops: Vec<Op> = self.op_definitions.keys().copied().filter(|&op| lacks_else(op)).collect();
        ops.sort();
        let add = |op| {
            let (block, span) = (func.add_block(func.regions(op)[1]), func[op].span);
            Builder::new(func, Position::End(block), span).op(OpKind::Yield, &[], &[]);
            (op, block)
        };
        ops.into_iter().map(add).collect()
    }

    fn region(&mut self, func: &Function, region: Region) {
        let outside = self.undo.len();
        match *func.blocks(region) {
            [] => {}
            [block] => self.block(func, block),
            _ => self.graph(func, region),
        }
        self.restore(outside);
    }

    fn graph(&mut self, func: &Function, region: Region) {
        let cfg = Cfg::new(func, region);
        let dominators = DominatorTree::new(&cfg);
        if let Some(definitions) = self.region_definitions.remove(&region) {
            self.place_merges(func, &cfg, &DominanceFrontiers::new(&cfg, &dominators), &definitions);
        }
        let outside = self.undo.len();
        let mut marks = Vec::new();
        for &block in dominators.preorder() {
            if let Some(&mark) = marks.get(dominators.depth(block)) {
                self.restore(mark);
                marks.truncate(dominators.depth(block));
            }
            marks.push(self.undo.len());
            self.block(func, block);
        }
        for &block in func.blocks(region).iter().filter(|&&block| !cfg.is_reachable(block)) {
            self.restore(outside);
            self.block(func, block);
        }
    }

    fn place_merges(
        &mut self,
        func: &Function,
        cfg: &Cfg,
        frontiers: &DominanceFrontiers,
        definitions: &[(Variable, Block)],
    ) {
        let mut junction_at = FxHashMap::default();
        for group in definitions.chunk_by(|a, b| a.0 == b.0) {
            let blocks: Vec<Block> = group.iter().map(|&(_, block)| block).collect();
            for join in frontiers.iterated(&blocks) {
                let add = || Junction::of_block(func, cfg, join).map(|junction| self.add_junction(junction));
                if let Some(junction) = *junction_at.entry(join).or_insert_with(add) {
                    self.add_merge(group[0].0, junction);
                }
            }
        }
    }

    fn add_junction(&mut self, junction: Junction) -> usize {
        self.junctions.push(junction);
        self.junctions.len() - 1
    }

    fn add_merge(&mut self, variable: Variable, junction: usize) -> usize {
        let (id, ways) = (self.merges.len(), self.junctions[junction].input_uses(0));
        let inputs = smallvec![Reaching::Undefined; ways.len()];
        self.merges.push(Merge { variable, junction, inputs, outputs: SmallVec::new() });
        for (way, at) in ways.enumerate() {
            self.feeds.entry(at.op).or_default().push((id, way));
        }
        if let Some(block) = self.junctions[junction].block() {
            self.merges_at.entry(block).or_default().push(id);
        }
        id
    }

    fn block(&mut self, func: &Function, block: Block) {
        for merge in self.merges_at.remove(&block).into_iter().flatten() {
            self.assign(self.merges[merge].variable, Reaching::Merge(merge, 0));
        }
        for &(variable, value) in self.updater.at_start.get(&block).into_iter().flatten() {
            self.assign(variable, value);
        }
        for op in func.ops(block) {
            let events = self.updater.at_op.get(&op);
            for &(variable, reader) in events.into_iter().flat_map(|events| &events.uses) {
                self.reads.push((variable, reader, self.current[variable]));
                if let Reader::Placeholder(placeholder) = reader {
                    self.placeholders.insert(placeholder, self.current[variable]);
                }
            }
            if !func.regions(op).is_empty() && self.relevant.contains(&op) {
                self.region_op(func, op);
            }
            for &(variable, value) in events.into_iter().flat_map(|events| &events.definitions) {
                self.assign(variable, value);
            }
        }
        self.feed(func.terminator(block));
    }

    fn region_op(&mut self, func: &Function, op: Op) {
        let variables = self.op_definitions.remove(&op).unwrap_or_default();
        let mut results = Vec::new();
        for junction in Junction::of_op(func, op) {
            let result = junction.result_op().map(|_| usize::from(junction.block().is_some()));
            let junction = self.add_junction(junction);
            for &variable in &variables {
                let merge = self.add_merge(variable, junction);
                results.extend(result.map(|output| (variable, Reaching::Merge(merge, output))));
            }
        }
        self.feed(op);
        func.regions(op).iter().for_each(|&region| self.region(func, region));
        results.into_iter().for_each(|(variable, value)| self.assign(variable, value));
    }

    fn feed(&mut self, op: Op) {
        for (merge, way) in self.feeds.remove(&op).into_iter().flatten() {
            let merge = &mut self.merges[merge];
            merge.inputs[way] = self.current[merge.variable];
        }
    }

    fn assign(&mut self, variable: Variable, value: Reaching) {
        let value = self.resolve(value);
        self.undo.push((variable, std::mem::replace(&mut self.current[variable], value)));
    }

    fn resolve(&self, value: Reaching) -> Reaching {
        match value {
            Reaching::Value(held) => self.placeholders.get(&held).copied().unwrap_or(value),
            _ => value,
        }
    }

    fn restore(&mut self, mark: usize) {
        self.undo.drain(mark..).rev().for_each(|(variable, value)| self.current[variable] = value);
    }

    fn live_merges(&self) -> Vec<usize> {
        let mut live = vec![false; self.merges.len()];
        let mut pending: Vec<Reaching> = self.reads.iter().map(|&(_, _, value)| value).collect();
        while let Some(value) = pending.pop() {
            if let Reaching::Merge(merge, _) = value
                && !std::mem::replace(&mut live[merge], true)
            {
                pending.extend(&self.merges[merge].inputs);
            }
        }
        (0..live.len()).filter(|&merge| live[merge]).collect()
    }

    fn materialize(&mut self, func: &mut Function) {
        let live = self.live_merges();
        for &id in &live {
            let merge = &mut self.merges[id];
            let (ty, name) = &self.updater.variables[merge.variable];
            merge.outputs = self.junctions[merge.junction].push(func, ty);
            merge.outputs.iter().for_each(|&output| func[output].name = name.clone());
        }

        let mut poisons = FxHashMap::default();
        let mut value_of = |func: &mut Function, variable: Variable, value| match self.resolve(value) {
            Reaching::Value(value) if !self.placeholders.contains_key(&value) => value,
            Reaching::Merge(merge, output) if !self.merges[merge].outputs.is_empty() => {
                self.merges[merge].outputs[output]
            }
            // Beside `Undefined`, only unreachable code, which may use a value before it is defined, gets here.
            _ => {
                let ty = &self.updater.variables[variable].0;
                *poisons.entry(ty).or_insert_with(|| {
                    Builder::new(func, Position::Start(func.entry()), func.span).value(OpKind::Poison, &[], ty.clone())
                })
            }
        };
        for merge in live.iter().map(|&id| &self.merges[id]) {
            let inputs: SmallVec<[Value; 2]> =
                merge.inputs.iter().map(|&input| value_of(func, merge.variable, input)).collect();
            self.junctions[merge.junction].feed(func, inputs);
        }
        for &(variable, reader, value) in &self.reads {
            let value = value_of(func, variable, value);
            match reader {
                Reader::Operand(at) => func.set_use(at, value),
                Reader::Placeholder(placeholder) => func.replace_uses(placeholder, value),
            }
        }
    }
}
