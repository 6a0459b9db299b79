//! The types and values of generated code.

use std::fmt;

use super::Generator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u32),
    Index,
    /// An IEEE 754 binary format of this many bits.
    Float(u32),
}

pub(super) const BOOL: Scalar = Scalar::Int(1);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Array {
    pub shape: Vec<i64>,
    pub element: Scalar,
    pub layout: Layout,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    RowMajor,
    /// Row-major, with `?` for every extent.
    Dynamic,
    /// An offset of `None` is `?`.
    Strided {
        strides: Vec<i64>,
        offset: Option<i64>,
    },
    /// The text of an affine map.
    Map(&'static str),
}

/// What generated code may do with an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Input,
    Output,
    /// Written, and allocated in a nested construct, which it must not leave.
    Scratch,
    /// Read only; every element is below the kernel's size.
    Indices,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Scalar(Scalar),
    Array(Array),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Value {
    /// With its `%`.
    pub name: String,
    pub ty: Type,
}

impl Scalar {
    pub fn width(self) -> u32 {
        match self {
            Self::Int(width) | Self::Float(width) => width,
            Self::Index => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }
}

impl Array {
    pub fn is_writable(&self) -> bool {
        matches!(self.role, Role::Output | Role::Scratch)
    }

    /// The strides and the offset, where the type fixes the strides.
    pub fn strided(&self) -> Option<(Vec<i64>, Option<i64>)> {
        let row_major = (1..=self.shape.len()).map(|next| self.shape[next..].iter().product());
        match &self.layout {
            Layout::RowMajor => Some((row_major.collect(), Some(0))),
            Layout::Strided { strides, offset } => Some((strides.clone(), *offset)),
            Layout::Dynamic | Layout::Map(_) => None,
        }
    }
}

impl Value {
    pub fn is_scalar(&self) -> bool {
        matches!(self.ty, Type::Scalar(_))
    }

    /// Its own type, or that of its elements.
    pub fn scalar(&self) -> Scalar {
        match &self.ty {
            Type::Scalar(scalar) => *scalar,
            Type::Array(array) => array.element,
        }
    }

    pub fn array(&self) -> &Array {
        match &self.ty {
            Type::Array(array) => array,
            Type::Scalar(_) => unreachable!("{} is no memref", self.name),
        }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Index => f.write_str("index"),
            Self::Float(width) => write!(f, "f{width}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let array = match self {
            Self::Scalar(scalar) => return scalar.fmt(f),
            Self::Array(array) => array,
        };
        f.write_str("memref<")?;
        for extent in &array.shape {
            if array.layout == Layout::Dynamic { f.write_str("?x") } else { write!(f, "{extent}x") }?;
        }
        array.element.fmt(f)?;
        match &array.layout {
            Layout::RowMajor | Layout::Dynamic => {}
            Layout::Strided { strides, offset: Some(offset) } => write!(f, ", strided<{strides:?}, offset: {offset}>")?,
            Layout::Strided { strides, offset: None } => write!(f, ", strided<{strides:?}, offset: ?>")?,
            Layout::Map(map) => write!(f, ", affine_map<{map}>")?,
        }
        f.write_str(">")
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Generator<'_> {
    /// Floats get a small share, as their circuits are large and so slow to simulate.
    pub(super) fn main_type(&mut self) -> Scalar {
        match self.choices.below(if self.large { 46 } else { 40 }) {
            0..18 => Scalar::Int(32),
            18..36 => self.some_integer_type(),
            _ => Scalar::Float(self.choices.pick(&[32, 32, 32, 16, 16, 64])),
        }
    }

    pub(super) fn some_integer_type(&mut self) -> Scalar {
        match self.choices.weighted(&[(8, 0), (6, 1), (2, 2), (self.unless_portable(1), 3)]) {
            0 => Scalar::Int(self.choices.pick(&[32, 8, 16, 64, 8])),
            1 => Scalar::Int(self.choices.pick(&[4, 1, 2, 3, 5, 7, 9, 12, 13, 17, 24, 31, 33, 48, 63])),
            2 => Scalar::Index,
            _ => Scalar::Int(self.choices.pick(&[65, 96, 128, 130])),
        }
    }

    /// Mostly the kernel's main type.
    pub(super) fn some_type(&mut self) -> Scalar {
        if self.choices.chance(25) { self.some_integer_type() } else { self.element }
    }
}
