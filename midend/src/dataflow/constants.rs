//! Sparse conditional constant propagation, after Wegman and Zadeck: which values are constant and which blocks can
//! run, each found with the help of the other, across regions and calls.

use std::collections::VecDeque;

use cranelift_entity::{EntitySet, SecondaryMap};
use sluice_ir::{Bits, Block, Function, Op, OpKind, ScalarOp, Value};

use super::{Point, Program, fold, has_region_edges, region_successors, taken_edge};

/// The constants and the executable blocks of one function.
#[derive(Clone, Debug, Default)]
pub struct Constants {
    values: SecondaryMap<Value, Constness>,
    executable: EntitySet<Block>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Constness {
    /// Nothing that defines it has been seen to run.
    #[default]
    Unseen,
    Constant(Bits),
    Varying,
}

impl Constants {
    /// One for each function of the program.
    pub fn of(program: &Program) -> Vec<Self> {
        let count = program.functions.len();
        let mut solver = Solver {
            program,
            facts: vec![Self::default(); count],
            returned: program.functions.iter().map(|func| vec![Constness::Unseen; func.result_types.len()]).collect(),
            queue: VecDeque::new(),
            queued: vec![SecondaryMap::new(); count],
        };
        for (function, func) in program.functions.iter().enumerate() {
            if func.has_body() && !program.knows_callers(function) {
                solver.enter_opaquely(function, func.entry());
            }
        }
        while let Some((function, op)) = solver.queue.pop_front() {
            solver.queued[function][op] = false;
            solver.visit(function, op);
        }
        solver.facts
    }

    /// The one value that `value` has in every run.
    pub fn get(&self, value: Value) -> Option<&Bits> {
        match &self.values[value] {
            Constness::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// False if no run reaches the block, and for the blocks inside unknown ops and reductions, which are not analysed.
    pub fn is_executable(&self, block: Block) -> bool {
        self.executable.contains(block)
    }
}

impl Constness {
    /// Whether that changed it.
    fn join(&mut self, other: &Self) -> bool {
        let changes = *other != Self::Unseen && *self != Self::Varying && self != other;
        if changes {
            *self = if *self == Self::Unseen { other.clone() } else { Self::Varying };
        }
        changes
    }
}

struct Solver<'p> {
    program: &'p Program<'p>,
    facts: Vec<Constants>,
    /// What each function returns.
    returned: Vec<Vec<Constness>>,
    queue: VecDeque<(usize, Op)>,
    /// No `EntitySet`, whose `remove` searches for the greatest member that is left.
    queued: Vec<SecondaryMap<Op, bool>>,
}

impl<'p> Solver<'p> {
    fn func(&self, function: usize) -> &'p Function {
        &self.program.functions[function]
    }

    fn visit(&mut self, function: usize, op: Op) {
        let func = self.func(function);
        match func.kind(op) {
            OpKind::Constant(bits) => self.raise(function, func.result(op), &Constness::Constant(bits.clone())),
            OpKind::Br | OpKind::CondBr | OpKind::Switch(_) => self.branch(function, op),
            OpKind::Return => self.return_from(function, op),
            OpKind::Yield | OpKind::Condition | OpKind::Reduce => self.leave_region(function, op),
            OpKind::Scalar(_) | OpKind::AffineApply(_) | OpKind::AffineMin(_) | OpKind::AffineMax(_) => {
                self.compute(function, op)
            }
            kind if has_region_edges(kind) => {
                if self.has_seen(function, func.operands(op)) {
                    self.follow_region_edges(function, op, Point::Parent, op);
                }
            }
            _ => match self.program.callee(function, op) {
                Some(callee) => self.call(function, op, callee),
                None => {
                    self.vary(function, func.results(op));
                    func.successors(op).for_each(|block| self.enter_opaquely(function, block));
                }
            },
        }
    }

    fn has_seen(&self, function: usize, values: &[Value]) -> bool {
        values.iter().all(|&value| self.facts[function].values[value] != Constness::Unseen)
    }

    fn compute(&mut self, function: usize, op: Op) {
        let (func, facts) = (self.func(function), &self.facts[function]);
        let operands = func.operands(op);
        if !self.has_seen(function, operands) {
            return;
        }
        if *func.kind(op) == OpKind::Scalar(ScalarOp::Select) {
            let arms = facts.get(operands[0]).map_or(1..3, |condition| if condition.is_one() { 1..2 } else { 2..3 });
            return operands[arms].chunks(1).for_each(|arm| self.pass(function, arm, func.results(op)));
        }
        let Some(results) = fold(func, op, |value| facts.get(value)) else {
            return self.vary(function, func.results(op));
        };
        for (&result, bits) in func.results(op).iter().zip(results) {
            self.raise(function, result, &Constness::Constant(bits));
        }
    }

    fn branch(&mut self, function: usize, op: Op) {
        let func = self.func(function);
        if !self.has_seen(function, func.operands(op)) {
            return;
        }
        let taken = taken_edge(func, op, |value| self.facts[function].get(value));
        for edge in taken.map_or(0..func.successors(op).len(), |edge| edge..edge + 1) {
            let target = func.successor(op, edge);
            self.pass(function, func.successor_operands(op, edge), func.arguments(target));
            self.enter(function, target);
        }
    }

    fn leave_region(&mut self, function: usize, terminator: Op) {
        let func = self.func(function);
        let block = func.block_of(terminator);
        let parent = func.parent_op(block).expect("a yield is in a region op");
        if self.has_seen(function, func.operands(terminator)) {
            self.follow_region_edges(function, parent, Point::of_block(func, block), terminator);
        }
    }

    /// The last operands of `sender`, which is `op` or a terminator in it, travel along the edges.
    fn follow_region_edges(&mut self, function: usize, op: Op, from: Point, sender: Op) {
        let func = self.func(function);
        for to in region_successors(func, op, from, |value| self.facts[function].get(value)) {
            let receivers = match to {
                Point::Parent => func.results(op),
                Point::Region(index) => {
                    let block = func.blocks(func.regions(op)[index])[0];
                    self.enter(function, block);
                    func.arguments(block)
                }
            };
            let computed = match func.kind(op) {
                OpKind::Parallel { .. } | OpKind::AffineParallel(_) => receivers.len(),
                OpKind::For { .. } | OpKind::AffineFor(_) => usize::from(to != Point::Parent),
                _ => 0,
            };
            let (computed, passed) = receivers.split_at(computed);
            let sent = func.operands(sender);
            self.vary(function, computed);
            self.pass(function, &sent[sent.len() - passed.len()..], passed);
        }
    }

    fn call(&mut self, caller: usize, op: Op, callee: usize) {
        let (func, entry) = (self.func(caller), self.func(callee).entry());
        for (&operand, &parameter) in func.operands(op).iter().zip(self.func(callee).arguments(entry)) {
            self.raise(callee, parameter, &self.facts[caller].values[operand].clone());
        }
        self.enter(callee, entry);
        for (position, &result) in func.results(op).iter().enumerate() {
            self.raise(caller, result, &self.returned[callee][position].clone());
        }
    }

    fn return_from(&mut self, function: usize, op: Op) {
        let mut changed = false;
        for (returned, &operand) in
            self.returned[function].iter_mut().zip(self.program.functions[function].operands(op))
        {
            changed |= returned.join(&self.facts[function].values[operand]);
        }
        if changed {
            self.program.callers(function).iter().for_each(|&(caller, call)| self.enqueue(caller, call));
        }
    }

    fn enter_opaquely(&mut self, function: usize, block: Block) {
        self.vary(function, self.func(function).arguments(block));
        self.enter(function, block);
    }

    fn enter(&mut self, function: usize, block: Block) {
        if self.facts[function].executable.insert(block) {
            self.func(function).ops(block).for_each(|op| self.enqueue(function, op));
        }
    }

    fn pass(&mut self, function: usize, sent: &[Value], receivers: &[Value]) {
        for (&value, &receiver) in sent.iter().zip(receivers) {
            self.raise(function, receiver, &self.facts[function].values[value].clone());
        }
    }

    fn vary(&mut self, function: usize, values: &[Value]) {
        values.iter().for_each(|&value| self.raise(function, value, &Constness::Varying));
    }

    fn raise(&mut self, function: usize, value: Value, seen: &Constness) {
        if self.facts[function].values[value].join(seen) {
            self.func(function).uses(value).iter().for_each(|at| self.enqueue(function, at.op));
        }
    }

    fn enqueue(&mut self, function: usize, op: Op) {
        if self.facts[function].is_executable(self.func(function).block_of(op))
            && !std::mem::replace(&mut self.queued[function][op], true)
        {
            self.queue.push_back((function, op));
        }
    }
}
