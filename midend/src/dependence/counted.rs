//! One view of `scf.for` and `affine.for`.

use sluice_ir::{Block, Definition, Function, Op, OpKind, Value};

/// Whether the op can run its regions more than once.
pub fn is_loop(kind: &OpKind) -> bool {
    use OpKind::*;
    matches!(kind, For { .. } | While | Parallel { .. } | AffineFor(_) | AffineParallel(_))
}

/// An `scf.for` or an `affine.for`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CountedLoop {
    pub op: Op,
    pub body: Block,
    pub counter: Value,
}

impl CountedLoop {
    pub fn of(func: &Function, op: Op) -> Option<Self> {
        if !matches!(func.kind(op), OpKind::For { .. } | OpKind::AffineFor(_)) {
            return None;
        }
        let body = func.region_entry(op, 0)?;
        Some(Self { op, body, counter: func.arguments(body)[0] })
    }

    /// The loop whose counter `value` is.
    pub fn of_counter(func: &Function, value: Value) -> Option<Self> {
        match func.definition(value) {
            Definition::Argument(block, 0) => Self::of(func, func.parent_op(block)?),
            _ => None,
        }
    }

    /// The body's arguments after the counter.
    pub fn carried(self, func: &Function) -> &[Value] {
        &func.arguments(self.body)[1..]
    }

    /// The first values of the carried arguments.
    pub fn initial(self, func: &Function) -> &[Value] {
        let operands = func.operands(self.op);
        &operands[operands.len() - func.results(self.op).len()..]
    }

    /// The next values of the carried arguments.
    pub fn yielded(self, func: &Function) -> &[Value] {
        func.operands(func.terminator(self.body))
    }

    /// The step, if it is a positive constant.
    pub fn step(self, func: &Function) -> Option<i128> {
        let step = match func.kind(self.op) {
            OpKind::AffineFor(bounds) => bounds.step,
            _ => func.constant(func.operands(self.op)[2])?.to_i64()?,
        };
        (step > 0).then_some(step.into())
    }
}
