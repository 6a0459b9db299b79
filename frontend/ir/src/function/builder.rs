//! A cursor that makes ops one after another.

use super::{Block, Function, Op, Position, Value};
use crate::{Bits, IntPredicate, OpKind, ScalarOp, Span, Type};

/// Inserts ops at `position`, in the order in which they are made. All get `span` as their source.
pub struct Builder<'f> {
    pub func: &'f mut Function,
    pub position: Position,
    pub span: Span,
}

impl<'f> Builder<'f> {
    pub fn new(func: &'f mut Function, position: Position, span: Span) -> Self {
        Self { func, position, span }
    }

    /// Builds in front of `op`, and with its span.
    pub fn before(func: &'f mut Function, op: Op) -> Self {
        let span = func[op].span;
        Self::new(func, Position::Before(op), span)
    }

    /// Moves an existing op here.
    pub fn insert(&mut self, op: Op) {
        self.func.insert_op(op, self.position);
        if let Position::After(_) | Position::Start(_) = self.position {
            self.position = Position::After(op);
        }
    }

    pub fn op(&mut self, kind: OpKind, operands: &[Value], result_types: &[Type]) -> Op {
        let op = self.func.create_op(kind, operands, result_types, self.span);
        self.insert(op);
        op
    }

    /// The result of a new op that has one.
    pub fn value(&mut self, kind: OpKind, operands: &[Value], ty: Type) -> Value {
        let op = self.op(kind, operands, &[ty]);
        self.func.result(op)
    }

    pub fn constant(&mut self, ty: Type, bits: Bits) -> Value {
        self.value(OpKind::Constant(bits), &[], ty)
    }

    /// A constant of an integer type; `value` wraps to fit.
    pub fn integer(&mut self, ty: Type, value: i128) -> Value {
        let bits = Bits::from_signed(ty.width().expect("a constant is a scalar"), value);
        self.constant(ty, bits)
    }

    pub fn index(&mut self, value: i64) -> Value {
        self.integer(Type::Index, value.into())
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::BOOL, Bits::from_bool(value))
    }

    /// An op whose operands and result have one type.
    pub fn binary(&mut self, op: ScalarOp, left: Value, right: Value) -> Value {
        self.value(OpKind::Scalar(op), &[left, right], self.func.ty(left).clone())
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.value(OpKind::Scalar(ScalarOp::CmpI(predicate)), &[left, right], Type::BOOL)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(OpKind::Scalar(ScalarOp::Select), &[condition, if_true, if_false], self.func.ty(if_true).clone())
    }

    pub fn not(&mut self, value: Value) -> Value {
        let ones = self.integer(self.func.ty(value).clone(), -1);
        self.binary(ScalarOp::XOrI, value, ones)
    }

    /// Converts between any two integer types, `index` included.
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let op = match (self.func.ty(value), &ty) {
            (from, to) if from == to => return value,
            (Type::Int(from), Type::Int(to)) if from > to => ScalarOp::TruncI,
            (Type::Int(_), Type::Int(_)) if signed => ScalarOp::ExtSI,
            (Type::Int(_), Type::Int(_)) => ScalarOp::ExtUI,
            _ if signed => ScalarOp::IndexCast,
            _ => ScalarOp::IndexCastUI,
        };
        self.value(OpKind::Scalar(op), &[value], ty)
    }

    pub fn br(&mut self, target: Block, operands: &[Value]) -> Op {
        let op = self.op(OpKind::Br, &[], &[]);
        self.func.add_successor(op, target, operands);
        op
    }

    pub fn cond_br(&mut self, condition: Value, if_true: (Block, &[Value]), if_false: (Block, &[Value])) -> Op {
        let op = self.op(OpKind::CondBr, &[condition], &[]);
        self.func.add_successor(op, if_true.0, if_true.1);
        self.func.add_successor(op, if_false.0, if_false.1);
        op
    }

    /// Gives `op` one more region, of one empty block with arguments of these types.
    pub fn region(&mut self, op: Op, argument_types: &[Type]) -> Block {
        let region = self.func.add_region(op);
        let block = self.func.add_block(region);
        self.func[block].span = self.span;
        for ty in argument_types {
            self.func.add_argument(block, ty.clone());
        }
        block
    }
}
