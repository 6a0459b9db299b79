//! The rules that keep values out of maximal SSA.

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::Deserialize;
use sluice_ir::{Definition, Function, OpKind, Type, Value};

/// The values that stay out of maximal SSA, and so may be used outside their block.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ValueFilter {
    /// A value stays out if any rule matches it.
    pub exclude: Vec<FilterRule>,
}

/// Matches a value if all of its keys do.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FilterRule {
    /// `memref`, `integer`, `float`, or one scalar type such as `index` or `i32`.
    #[serde(rename = "type")]
    #[schemars(with = "Option<String>")]
    pub ty: Option<TypePattern>,
    /// Whether it is a memref whose storage is known when compiling: an argument, a global, or an allocation of
    /// fixed shape.
    #[serde(rename = "static")]
    pub is_static: Option<bool>,
    /// What defines it.
    pub origin: Option<ValueOrigin>,
    /// A glob over its source name.
    #[schemars(with = "Option<String>")]
    pub name: Option<NamePattern>,
}

/// A set of types.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum TypePattern {
    /// Any memref.
    MemRef,
    /// Any integer, `index` included.
    Integer,
    /// Any float.
    Float,
    /// This scalar type.
    Exactly(Type),
}

/// What defines a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ValueOrigin {
    /// An argument of the function.
    Argument,
    /// A `memref.alloc`.
    Alloc,
    /// A `memref.alloca`.
    Alloca,
    /// A `memref.get_global`.
    Global,
    /// An `arith.constant`.
    Constant,
}

/// A glob over source names, with or without their `%`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct NamePattern(GlobMatcher);

impl Default for ValueFilter {
    /// Keeps static memrefs out.
    fn default() -> Self {
        Self {
            exclude: vec![FilterRule { ty: Some(TypePattern::MemRef), is_static: Some(true), ..Default::default() }],
        }
    }
}

impl ValueFilter {
    /// Whether the value stays out of maximal SSA.
    pub fn excludes(&self, func: &Function, value: Value) -> bool {
        self.exclude.iter().any(|rule| rule.matches(func, value))
    }
}

impl FilterRule {
    fn matches(&self, func: &Function, value: Value) -> bool {
        self.ty.as_ref().is_none_or(|pattern| pattern.matches(func.ty(value)))
            && self.is_static.is_none_or(|wanted| wanted == is_static(func, value))
            && self.origin.is_none_or(|wanted| origin(func, value) == Some(wanted))
            && self.name.as_ref().is_none_or(|pattern| pattern.matches(func, value))
    }
}

impl TypePattern {
    fn matches(&self, ty: &Type) -> bool {
        match self {
            Self::MemRef => ty.as_memref().is_some(),
            Self::Integer => ty.is_integer(),
            Self::Float => matches!(ty, Type::Float(_)),
            Self::Exactly(wanted) => wanted == ty,
        }
    }
}

impl TryFrom<String> for TypePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        use sluice_ir::FloatType::*;
        Ok(match text.as_str() {
            "memref" => Self::MemRef,
            "integer" => Self::Integer,
            "float" => Self::Float,
            "index" => Self::Exactly(Type::Index),
            "f16" => Self::Exactly(Type::Float(F16)),
            "bf16" => Self::Exactly(Type::Float(BF16)),
            "f32" => Self::Exactly(Type::Float(F32)),
            "f64" => Self::Exactly(Type::Float(F64)),
            _ => match text.strip_prefix('i').and_then(|width| width.parse().ok()) {
                Some(width) => Self::Exactly(Type::Int(width)),
                None => {
                    let expected = "`memref`, `integer`, `float`, `index`, `i32`, `f32`";
                    return Err(format!("unknown variant `{text}`, expected one of {expected}"));
                }
            },
        })
    }
}

impl NamePattern {
    /// An argument also goes by its `handshake.arg_name`, and the result of a `get_global` by the name of its global.
    fn matches(&self, func: &Function, value: Value) -> bool {
        let has_other_name = match func.definition(value) {
            Definition::Argument(block, at) => {
                block == func.entry() && self.0.is_match(func.argument_name(at as usize))
            }
            Definition::Result(op, _) => {
                matches!(func.kind(op), OpKind::GetGlobal(symbol) if self.0.is_match(&**symbol))
            }
        };
        has_other_name || func[value].name.as_deref().is_some_and(|name| self.0.is_match(name))
    }
}

impl TryFrom<String> for NamePattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, globset::Error> {
        Ok(Self(Glob::new(text.trim_start_matches(['%', '@']))?.compile_matcher()))
    }
}

fn origin(func: &Function, value: Value) -> Option<ValueOrigin> {
    match func.definition(value) {
        Definition::Argument(block, _) => (block == func.entry()).then_some(ValueOrigin::Argument),
        Definition::Result(op, _) => match func.kind(op) {
            OpKind::Alloc => Some(ValueOrigin::Alloc),
            OpKind::Alloca => Some(ValueOrigin::Alloca),
            OpKind::GetGlobal(_) => Some(ValueOrigin::Global),
            OpKind::Constant(_) => Some(ValueOrigin::Constant),
            _ => None,
        },
    }
}

fn is_static(func: &Function, value: Value) -> bool {
    func.ty(value).as_memref().is_some_and(|memref| match origin(func, value) {
        Some(ValueOrigin::Argument | ValueOrigin::Global) => true,
        Some(ValueOrigin::Alloc | ValueOrigin::Alloca) => memref.element_count().is_some(),
        Some(ValueOrigin::Constant) | None => false,
    })
}
