//! The vocabulary in which the rules of single ops are written.

use std::fmt::Display;

use crate::print::commas;
use crate::{Diagnostic, Function, MemRefType, Op, OpKind, Result, Span, Type, Value};

/// One op under scrutiny.
pub(super) struct Check<'f> {
    pub func: &'f Function,
    pub op: Op,
    pub operands: &'f [Value],
    pub results: &'f [Value],
}

/// Types that can be gone through twice: to compare, and to explain.
pub(super) trait Types<'t>: IntoIterator<Item = &'t Type> + Clone {}
impl<'t, T: IntoIterator<Item = &'t Type> + Clone> Types<'t> for T {}

pub(super) fn indices<'t>(count: usize) -> impl Iterator<Item = &'t Type> + Clone {
    std::iter::repeat_n(&Type::Index, count)
}

impl<'f> Check<'f> {
    pub fn new(func: &'f Function, op: Op) -> Self {
        Self { func, op, operands: func.operands(op), results: func.results(op) }
    }

    pub fn kind(&self) -> &'f OpKind {
        self.func.kind(self.op)
    }

    pub fn span(&self) -> Span {
        self.func[self.op].span
    }

    /// An error whose sentence starts with the op's name.
    pub fn error(&self, problem: impl Display) -> Diagnostic {
        Diagnostic::new(self.span(), format!("`{}` {problem}", self.func.op_name(self.op)))
            .help("compare it with the op's description at mlir.llvm.org/docs/Dialects")
    }

    pub fn require(&self, holds: bool, problem: impl Display) -> Result<()> {
        if holds { Ok(()) } else { Err(self.error(problem)) }
    }

    pub fn types(&self, values: &'f [Value]) -> impl Iterator<Item = &'f Type> + Clone + use<'f> {
        let func = self.func;
        values.iter().map(move |&value| func.ty(value))
    }

    /// `verb` says what the op does with `values`.
    pub fn types_match<'t>(&self, verb: impl Display, values: &'f [Value], expected: impl Types<'t>) -> Result<()> {
        if self.types(values).eq(expected.clone()) {
            return Ok(());
        }
        let (found, expected) = (commas(self.types(values)), commas(expected));
        Err(self
            .error(format_args!("{verb} `({found})` where `({expected})` is needed"))
            .help("make the two lists agree in length and in every type"))
    }

    pub fn operands_are<'t>(&self, expected: impl Types<'t>) -> Result<()> {
        self.types_match("is given", self.operands, expected)
    }

    pub fn results_are<'t>(&self, expected: impl Types<'t>) -> Result<()> {
        self.types_match("returns", self.results, expected)
    }

    pub fn operand_type(&self, position: usize) -> Result<&'f Type> {
        let missing = || self.error(format_args!("needs more than {} operands", self.operands.len()));
        Ok(self.func.ty(*self.operands.get(position).ok_or_else(missing)?))
    }

    /// The type of the only result.
    pub fn result_type(&self) -> Result<&'f Type> {
        match self.results {
            &[result] => Ok(self.func.ty(result)),
            results => Err(self.error(format_args!("has one result, not {}", results.len()))),
        }
    }

    pub fn memref(&self, ty: &'f Type) -> Result<&'f MemRefType> {
        ty.as_memref().ok_or_else(|| {
            self.error(format_args!("needs a memref, not `{ty}`")).help("use a type such as `memref<16xi32>`")
        })
    }
}
