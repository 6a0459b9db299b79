//! Types, affine maps, literals and attributes: the text that needs no names of values.

use std::fmt::{self, Display, Formatter, Write, from_fn};

use crate::{AffineBinary, AffineExpr, AffineMap, Attribute, Bits, FloatType, IntegerSet, Layout, MemRefType, Type};

/// The items with commas between them.
pub(crate) fn commas<I: IntoIterator<Item: Display> + Clone>(items: I) -> impl Display {
    from_fn(move |f| {
        for (position, item) in items.clone().into_iter().enumerate() {
            f.write_str(if position == 0 { "" } else { ", " })?;
            item.fmt(f)?;
        }
        Ok(())
    })
}

/// The number, or `?`.
fn or_dynamic<T: Display>(number: &Option<T>) -> impl Display {
    from_fn(move |f| match number {
        Some(number) => number.fmt(f),
        None => f.write_char('?'),
    })
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Index => f.write_str("index"),
            Self::Float(FloatType::BF16) => f.write_str("bf16"),
            Self::Float(float) => write!(f, "f{}", float.width()),
            Self::MemRef(memref) => memref.fmt(f),
            Self::Opaque(text) => f.write_str(text),
        }
    }
}

impl Display for MemRefType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("memref<")?;
        self.shape.iter().try_for_each(|extent| write!(f, "{}x", or_dynamic(extent)))?;
        self.element.fmt(f)?;
        match &self.layout {
            Layout::RowMajor => {}
            Layout::Strided { strides, offset } => {
                write!(f, ", strided<[{}]", commas(strides.iter().map(or_dynamic)))?;
                if *offset != Some(0) {
                    write!(f, ", offset: {}", or_dynamic(offset))?;
                }
                f.write_char('>')?;
            }
            Layout::Map(map) => write!(f, ", {map}")?,
        }
        if let Some(space) = &self.space {
            write!(f, ", {space}")?;
        }
        f.write_char('>')
    }
}

/// What follows the arrow of a function type.
pub(super) fn result_types(types: &[Type]) -> impl Display {
    from_fn(move |f| match types {
        [Type::Opaque(text)] if text.starts_with('(') => write!(f, "({text})"),
        [only] => only.fmt(f),
        _ => write!(f, "({})", commas(types)),
    })
}

/// Writes a dimension or a symbol.
type Variable<'a> = &'a dyn Fn(&mut Formatter<'_>, &AffineExpr) -> fmt::Result;

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Sum,
    Product,
    Atom,
}

/// Writes `expr`, with `variable` for its dimensions and symbols.
pub(super) fn write_affine(f: &mut Formatter<'_>, expr: &AffineExpr, variable: Variable) -> fmt::Result {
    write_operand(f, expr, Binding::Sum, variable)
}

fn write_operand(f: &mut Formatter<'_>, expr: &AffineExpr, needed: Binding, variable: Variable) -> fmt::Result {
    use AffineExpr::{Binary, Constant};
    let (operator, left, right) = match expr {
        Constant(value) => return value.fmt(f),
        Binary(operator, left, right) => (*operator, left, &**right),
        _ => return variable(f, expr),
    };
    let binding = if operator == AffineBinary::Add { Binding::Sum } else { Binding::Product };
    if binding < needed {
        return write!(f, "({})", from_fn(|f| write_affine(f, expr, variable)));
    }
    write_operand(f, left, binding, variable)?;
    let word = match (operator, right) {
        (AffineBinary::Add, Constant(value @ ..0)) => return write!(f, " - {}", value.unsigned_abs()),
        (AffineBinary::Add, Binary(AffineBinary::Mul, term, factor)) if let Constant(factor @ ..0) = **factor => {
            f.write_str(" - ")?;
            write_operand(f, term, Binding::Product, variable)?;
            return if factor == -1 { Ok(()) } else { write!(f, " * {}", factor.unsigned_abs()) };
        }
        (AffineBinary::Add, _) => "+",
        (AffineBinary::Mul, _) => "*",
        (AffineBinary::FloorDiv, _) => "floordiv",
        (AffineBinary::CeilDiv, _) => "ceildiv",
        (AffineBinary::Mod, _) => "mod",
    };
    write!(f, " {word} ")?;
    write_operand(f, right, if binding == Binding::Sum { Binding::Product } else { Binding::Atom }, variable)
}

impl Display for AffineExpr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dim(position) => write!(f, "d{position}"),
            Self::Symbol(position) => write!(f, "s{position}"),
            _ => write_affine(f, self, &|f, variable| variable.fmt(f)),
        }
    }
}

fn write_variables(f: &mut Formatter<'_>, map: &AffineMap) -> fmt::Result {
    write!(f, "({})", commas((0..map.dims).map(AffineExpr::Dim)))?;
    if map.symbols > 0 {
        write!(f, "[{}]", commas((0..map.symbols).map(AffineExpr::Symbol)))?;
    }
    Ok(())
}

impl Display for AffineMap {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "affine_map<{} -> ({})>", from_fn(|f| write_variables(f, self)), commas(&self.results))
    }
}

impl Display for IntegerSet {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let constraints = (self.map.results.iter().zip(&self.equalities))
            .map(|(expr, &equal)| from_fn(move |f| write!(f, "{expr} {} 0", if equal { "==" } else { ">=" })));
        write!(f, "affine_set<{} : ({})>", from_fn(|f| write_variables(f, &self.map)), commas(constraints))
    }
}

impl Type {
    /// A value of this type as MLIR spells it. A float is its shortest decimal that reads back, or else hexadecimal.
    pub fn literal<'a>(&'a self, bits: &'a Bits) -> impl Display {
        from_fn(move |f| match self {
            Self::Int(1) => (!bits.is_zero()).fmt(f),
            Self::Float(float) => match float.shortest_decimal(bits) {
                Some(decimal) => match format!("{decimal:?}") {
                    text if text.contains('.') => f.write_str(&text),
                    text => f.write_str(&text.replace('e', ".0e")),
                },
                None => write!(f, "0x{}", format!("{bits:x}").to_uppercase()),
            },
            _ => bits.fmt(f),
        })
    }
}

/// A string literal.
pub(super) fn quoted(text: &str) -> impl Display {
    from_fn(move |f| {
        f.write_char('"')?;
        for byte in text.bytes() {
            match byte {
                b'\\' => f.write_str("\\\\")?,
                b' '..=b'~' if byte != b'"' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    })
}

/// The name of a symbol or an attribute, in quotes only if it needs them.
pub(super) fn identifier(name: &str) -> impl Display {
    let bare = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte));
    from_fn(move |f| if bare { f.write_str(name) } else { quoted(name).fmt(f) })
}

impl Display for Attribute {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        identifier(&self.name).fmt(f)?;
        self.value.iter().try_for_each(|value| write!(f, " = {value}"))
    }
}

/// `prefix{...}`, or nothing if there are no attributes.
pub(super) fn dictionary(prefix: &'static str, attributes: &[Attribute]) -> impl Display {
    from_fn(move |f| if attributes.is_empty() { Ok(()) } else { write!(f, "{prefix}{{{}}}", commas(attributes)) })
}
