//! The ops that move control.
//!
//! Nothing here recurses, so no input can overflow the stack. A structured op keeps its state in its own SSA values:
//! the indices in its body's arguments, and a parallel loop's running reductions in its results.

use smallvec::SmallVec;

use super::machine::{Frame, Machine, Slot};
use super::{Stop, StopKind};
use crate::{AffineBounds, Bits, Block, Op, OpKind, Span, Value, limits};

const STEPS_BETWEEN_REPORTS: u64 = 1 << 20;

/// The values of one index of a loop.
pub(super) struct Range {
    lower: Bits,
    upper: Bits,
    step: Bits,
    unsigned: bool,
}

impl Range {
    fn less(&self, left: &Bits, right: &Bits) -> bool {
        if self.unsigned { left.cmp_unsigned(right) } else { left.cmp_signed(right) }.is_lt()
    }
}

impl Machine<'_, '_> {
    /// The results of the function, and the place of the return that gives them.
    pub(super) fn run(mut self, arguments: Vec<Slot>) -> Result<(Vec<Slot>, Span), Stop> {
        self.in_flight = arguments;
        let mut op = self.enter(self.frame.func.entry());
        let mut next_check = 0;
        loop {
            self.interpreter.steps += 1;
            let steps = self.interpreter.steps;
            if steps > next_check {
                self.check_steps(op)?;
                self.interpreter.progress.inspect(|report| report(steps));
                next_check = self.interpreter.step_limit.min(steps + STEPS_BETWEEN_REPORTS);
            }
            match self.step(op)? {
                Some(next) => op = next,
                None => return Ok((self.in_flight, self.frame.func[op].span)),
            }
        }
    }

    /// Executes `op`, and gives the op to execute next; none after the last return.
    #[inline]
    fn step(&mut self, op: Op) -> Result<Option<Op>, Stop> {
        let func = self.frame.func;
        let operands = func.operands(op);
        Ok(Some(match func.kind(op) {
            OpKind::Br => self.branch(op, 0),
            OpKind::CondBr => self.branch(op, usize::from(!self.holds(op, operands[0])?)),
            OpKind::Switch(cases) => {
                let flag = self.decisive(op, operands[0], "a switch")?;
                self.branch(op, cases.iter().position(|case| case == flag).map_or(0, |case| case + 1))
            }
            OpKind::Call(callee) => self.call(op, callee)?,
            OpKind::Return => {
                self.send(operands);
                let Some((frame, call)) = self.callers.pop() else { return Ok(None) };
                self.frame = frame;
                self.leave(call)
            }
            OpKind::If => self.enter_region(op, usize::from(!self.holds(op, operands[0])?)),
            OpKind::AffineIf(set) => {
                let values = self.apply(op, &set.map, operands)?;
                let inside = values.iter().zip(&set.equalities).all(|(&v, &equal)| if equal { v == 0 } else { v >= 0 });
                self.enter_region(op, usize::from(!inside))
            }
            OpKind::IndexSwitch(cases) => {
                let index = self.indices(op, operands)?[0];
                self.enter_region(op, cases.iter().position(|&case| case == index).map_or(0, |case| case + 1))
            }
            OpKind::ExecuteRegion | OpKind::While => {
                self.send(operands);
                self.enter_region(op, 0)
            }
            OpKind::Condition => {
                let again = self.holds(op, operands[0])?;
                self.send(&operands[1..]);
                if again { self.enter_region(self.parent(op), 1) } else { self.leave(self.parent(op)) }
            }
            OpKind::For { .. } | OpKind::AffineFor(_) | OpKind::Parallel { .. } | OpKind::AffineParallel(_) => {
                self.start_loop(op)?
            }
            OpKind::Reduce => self.reduce_from(op, 0)?,
            OpKind::Yield => self.finish_region(op)?,
            _ => {
                self.execute(op)?;
                self.after(op)
            }
        }))
    }

    fn parent(&self, op: Op) -> Op {
        self.frame.func.parent_op(self.frame.func.block_of(op)).expect("a verified terminator has a parent")
    }

    #[inline]
    fn after(&self, op: Op) -> Op {
        self.frame.func.next_op(op).expect("a verified block ends in a terminator")
    }

    fn send(&mut self, values: &[Value]) {
        self.in_flight.extend(values.iter().map(|&value| self.frame.slots[value].clone()));
    }

    fn receive(&mut self, values: &[Value]) {
        for (&value, slot) in values.iter().zip(self.in_flight.drain(..)) {
            self.frame.slots[value] = slot;
        }
    }

    fn first_op(&self, block: Block) -> Op {
        self.frame.func.ops(block).next().expect("a verified block is not empty")
    }

    /// The values in flight become the arguments of `block`.
    fn enter(&mut self, block: Block) -> Op {
        self.receive(self.frame.func.arguments(block));
        self.first_op(block)
    }

    /// The values in flight become the results of `op`.
    fn leave(&mut self, op: Op) -> Op {
        self.receive(self.frame.func.results(op));
        self.after(op)
    }

    fn enter_region(&mut self, op: Op, index: usize) -> Op {
        match self.frame.func.region_entry(op, index) {
            Some(block) => self.enter(block),
            None => self.after(op),
        }
    }

    fn branch(&mut self, op: Op, edge: usize) -> Op {
        self.send(self.frame.func.successor_operands(op, edge));
        self.enter(self.frame.func.successor(op, edge))
    }

    fn call(&mut self, op: Op, callee: &str) -> Result<Op, Stop> {
        let callee = self.interpreter.definition(callee, self.span(op))?;
        if self.callers.len() >= limits::CALL_DEPTH {
            let message = format!("calls nest deeper than the limit of {}", limits::CALL_DEPTH);
            return Err(Stop::new(StopKind::Limit, self.span(op), message).help("turn the recursion into a loop"));
        }
        self.send(self.frame.func.operands(op));
        self.callers.push((std::mem::replace(&mut self.frame, Frame::new(callee)), op));
        Ok(self.enter(callee.entry()))
    }

    fn finish_region(&mut self, terminator: Op) -> Result<Op, Stop> {
        let (func, parent) = (self.frame.func, self.parent(terminator));
        let values = func.operands(terminator);
        match func.kind(parent) {
            OpKind::Reduce => {
                let region = func.region_of(func.block_of(terminator));
                let index = func.regions(parent).iter().take_while(|&&other| Some(other) != region).count();
                self.send(values);
                self.receive(&func.results(self.parent(parent))[index..]);
                self.reduce_from(parent, index + 1)
            }
            OpKind::AffineParallel(parallel) => {
                for ((reduction, &total), &value) in parallel.reductions.iter().zip(func.results(parent)).zip(values) {
                    match reduction {
                        Some(scalar) => self.scalar(parent, *scalar, &[total, value], &[total])?,
                        None => self.frame.slots[total] = self.frame.slots[value].clone(),
                    }
                }
                self.next_iteration(parent)
            }
            kind => {
                self.send(values);
                match kind {
                    OpKind::For { .. } | OpKind::AffineFor(_) => self.next_iteration(parent),
                    OpKind::While => Ok(self.enter_region(parent, 0)),
                    _ => Ok(self.leave(parent)),
                }
            }
        }
    }

    /// Runs the region `index` of an `scf.reduce`; after the last one, the loop goes on.
    fn reduce_from(&mut self, reduce: Op, index: usize) -> Result<Op, Stop> {
        let (func, parallel) = (self.frame.func, self.parent(reduce));
        let Some(&value) = func.operands(reduce).get(index) else { return self.next_iteration(parallel) };
        self.send(&[func.results(parallel)[index], value]);
        Ok(self.enter_region(reduce, index))
    }

    /// The range of each index of a loop.
    fn ranges(&self, op: Op) -> Result<SmallVec<[Range; 1]>, Stop> {
        let mut operands = self.frame.func.operands(op);
        let bound = move |position: usize| self.decisive(op, operands[position], "a loop's bounds").cloned();
        let range = |at: usize, rank: usize, unsigned| {
            Ok(Range { lower: bound(at)?, upper: bound(rank + at)?, step: bound(2 * rank + at)?, unsigned })
        };
        let affine = |bounds: &AffineBounds| {
            let lower = self.apply(op, &bounds.lower, operands)?.into_iter().max().unwrap_or(0);
            operands = &operands[bounds.lower.operand_count()..];
            let upper = self.apply(op, &bounds.upper, operands)?.into_iter().min().unwrap_or(0);
            operands = &operands[bounds.upper.operand_count()..];
            let [lower, upper, step] = [lower, upper, bounds.step].map(|value| Bits::new(64, value as u128));
            Ok(Range { lower, upper, step, unsigned: false })
        };
        match self.frame.func.kind(op) {
            OpKind::For { unsigned } => Ok([range(0, 1, *unsigned)?].into()),
            OpKind::Parallel { rank } => (0..*rank as usize).map(|at| range(at, *rank as usize, false)).collect(),
            OpKind::AffineFor(bounds) => std::iter::once(&**bounds).map(affine).collect(),
            OpKind::AffineParallel(parallel) => parallel.dimensions.iter().map(affine).collect(),
            other => unreachable!("{other:?} is no counted loop"),
        }
    }

    fn body(&self, op: Op) -> Block {
        self.frame.func.region_entry(op, 0).expect("a verified loop has a body")
    }

    fn start_loop(&mut self, op: Op) -> Result<Op, Stop> {
        let func = self.frame.func;
        let (operands, results) = (func.operands(op), func.results(op));
        if let OpKind::AffineParallel(parallel) = func.kind(op) {
            self.in_flight.extend(parallel.reductions.iter().zip(results).map(|(reduction, &result)| {
                let ty = func.ty(result);
                let identity = reduction.and_then(|scalar| scalar.identity(ty));
                Slot::Scalar(identity.unwrap_or_else(|| Bits::zero(ty.width().unwrap_or(1))))
            }));
        } else {
            self.send(&operands[operands.len() - results.len()..]);
        }
        let ranges = self.ranges(op)?;
        if ranges.iter().any(|range| !range.less(&range.lower, &range.upper)) {
            return Ok(self.leave(op));
        }
        if let Some(range) = ranges.iter().find(|range| !range.less(&Bits::zero(range.step.width()), &range.step)) {
            let message = format!("the step of this loop is {}, and must be positive", range.step);
            return Err(Stop::new(StopKind::Arithmetic, self.span(op), message));
        }
        let body = self.body(op);
        let (indices, carried) = func.arguments(body).split_at(ranges.len());
        for (&index, range) in indices.iter().zip(ranges) {
            self.frame.slots[index] = Slot::Scalar(range.lower.clone());
            self.frame.ranges.push(range);
        }
        self.receive(if carried.is_empty() { results } else { carried });
        Ok(self.first_op(body))
    }

    /// Counts the indices on like an odometer. The values in flight are those that the loop carries.
    fn next_iteration(&mut self, op: Op) -> Result<Op, Stop> {
        let body = self.body(op);
        let arguments = self.frame.func.arguments(body);
        let (indices, carried) = arguments.split_at(arguments.len() - self.in_flight.len());
        let outer = self.frame.ranges.len() - indices.len();
        for (position, &index) in indices.iter().enumerate().rev() {
            let range = &self.frame.ranges[outer + position];
            let current = self.decisive(op, index, "a loop's bounds")?;
            let next = current.add(&range.step);
            if range.less(&next, current) {
                let message = format!("the index of this loop overflows after {current}");
                return Err(Stop::new(StopKind::Arithmetic, self.span(op), message).help("count in a wider type"));
            }
            if range.less(&next, &range.upper) {
                self.frame.slots[index] = Slot::Scalar(next);
                self.receive(carried);
                return Ok(self.first_op(body));
            }
            self.frame.slots[index] = Slot::Scalar(range.lower.clone());
        }
        self.frame.ranges.truncate(outer);
        Ok(self.leave(op))
    }
}
