//! The arguments and results of a kernel, as data files and messages name them.

use sluice_ir::{Function, Span, Type};

/// What a call of the top function takes and gives.
#[derive(Clone, Debug)]
pub struct Signature {
    pub arguments: Vec<Parameter>,
    /// Named `out0`, `out1`, ...
    pub results: Vec<Parameter>,
}

/// An argument or a result.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// The type of the scalar, or of one element.
    pub element: Type,
    /// `None` for a scalar. An extent that neither the type nor the configuration fixes is `None`.
    pub shape: Option<Vec<Option<u64>>>,
    pub span: Span,
}

impl Signature {
    /// The signature of a function that has a body.
    pub(crate) fn of(func: &Function) -> Self {
        let argument =
            |(position, &value)| Parameter::new(func.argument_name(position), func.ty(value), func[value].span);
        let result = |(position, ty)| Parameter::new(format!("out{position}"), ty, func.span);
        Self {
            arguments: func.arguments(func.entry()).iter().enumerate().map(argument).collect(),
            results: func.result_types.iter().enumerate().map(result).collect(),
        }
    }
}

impl Parameter {
    fn new(name: String, ty: &Type, span: Span) -> Self {
        let memref = ty.as_memref();
        let element = memref.map_or(ty, |memref| &memref.element).clone();
        Self { name, element, shape: memref.map(|memref| memref.shape.clone()), span }
    }

    /// Such as `A: memref<4x?xi32>`.
    pub fn describe(&self) -> String {
        match &self.shape {
            None => format!("{}: {}", self.name, self.element),
            Some(shape) => format!("{}: {}", self.name, Type::memref(shape.clone(), self.element.clone())),
        }
    }

    /// The index of each dimension of the element at a flat, row-major `place`, such as `A[1, 2]`.
    pub fn element_name(&self, shape: &[u64], place: usize) -> String {
        let mut rest = place as u64;
        let mut indices: Vec<String> = Vec::new();
        for &extent in shape.iter().rev() {
            indices.insert(0, (rest % extent).to_string());
            rest /= extent;
        }
        if indices.is_empty() { self.name.clone() } else { format!("{}[{}]", self.name, indices.join(", ")) }
    }
}
