//! Types.

use std::sync::Arc;

use sluice_ir::{AffineExpr, Diagnostic, FloatType, Layout, MemRefType, Span, Type, limits};
use smallvec::SmallVec;

use crate::lexer::Kind;
use crate::parser::{Parser, Result, invalid, too_deep, unsupported};

pub type Types = SmallVec<[Type; 2]>;

/// The width in a name such as `i32`, after `prefix`. It saturates.
fn width_after(prefix: &str, name: &str) -> Option<u32> {
    let digits = name.strip_prefix(prefix)?;
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| digits.parse().unwrap_or(u32::MAX))
}

/// Whether this word starts one of MLIR's own types for which sluice has no hardware.
fn is_foreign(name: &str) -> bool {
    matches!(name, "tensor" | "vector" | "complex" | "tuple" | "none" | "tf32" | "f80" | "f128")
        || ["f8E", "f6E", "f4E"].iter().any(|prefix| name.starts_with(prefix))
        || width_after("si", name).or(width_after("ui", name)).is_some()
}

impl Parser<'_> {
    pub fn ty(&mut self) -> Result<Type> {
        let token = self.token;
        let ty = match token.text {
            "index" => Type::Index,
            "f16" => Type::Float(FloatType::F16),
            "bf16" => Type::Float(FloatType::BF16),
            "f32" => Type::Float(FloatType::F32),
            "f64" => Type::Float(FloatType::F64),
            "memref" => return self.nested(Self::memref),
            "(" => {
                self.nested(Self::function_type)?;
                return self.opaque_since(token.span.start);
            }
            name => match width_after("i", name) {
                Some(width @ 1..=limits::INTEGER_WIDTH) => Type::Int(width),
                Some(_) => {
                    let help = format!("use a width from 1 to {}", limits::INTEGER_WIDTH);
                    return unsupported(
                        Diagnostic::new(token.span, format!("`{name:.40}` is not supported")).help(help),
                    );
                }
                None if token.kind == Kind::Bang || is_foreign(name) => return self.foreign_type(),
                None => return self.expected("a type, such as `i32`, `f32`, `index` or `memref<16xi8>`"),
            },
        };
        self.advance();
        Ok(ty)
    }

    fn foreign_type(&mut self) -> Result<Type> {
        if let Some(definition) = self.alias()? {
            self.advance();
            return self.revisit(definition.start, Self::ty);
        }
        let start = self.advance().span.start;
        if self.at("<") {
            self.skip_group()?;
        }
        self.opaque_since(start)
    }

    fn opaque_since(&mut self, start: u32) -> Result<Type> {
        Ok(Type::Opaque(self.expanded(self.since(start))?.into()))
    }

    fn memref(&mut self) -> Result<Type> {
        let start = self.advance().span.start;
        if self.second().text == "*" {
            self.skip_group()?;
            return self.opaque_since(start);
        }
        self.expect("<")?;
        let mut memref = self.shaped()?;
        while self.eat(",") {
            self.aliased(|parser| parser.layout_or_space(&mut memref))?;
        }
        self.expect(">")?;
        let layout_rank = match &memref.layout {
            Layout::RowMajor => memref.rank(),
            Layout::Strided { strides, .. } => strides.len(),
            Layout::Map(map) => map.dims as usize,
        };
        if layout_rank != memref.rank() {
            let message = format!("this memref has rank {}, and its layout {layout_rank}", memref.rank());
            return invalid(self.since(start), message, "give the layout one stride or variable for each dimension");
        }
        Ok(Type::MemRef(Arc::new(memref)))
    }

    /// `4x?xi32`
    pub fn shaped(&mut self) -> Result<MemRefType> {
        Ok(MemRefType { shape: self.shape()?, element: self.ty()?, layout: Layout::RowMajor, space: None })
    }

    /// `4x?x`. It is read by characters: as tokens, `0x4xf32` would be a hexadecimal number and a word.
    fn shape(&mut self) -> Result<Vec<Option<u64>>> {
        let mut shape = Vec::new();
        while self.token.kind == Kind::Integer || self.at("?") {
            let digits = self.token.text.bytes().take_while(u8::is_ascii_digit).count() as u32;
            let span = Span { start: self.position(), end: self.position() + digits.max(1) };
            shape.push(match self.text(span).parse::<i64>() {
                Ok(extent) => Some(extent as u64),
                Err(_) if digits == 0 => None,
                Err(_) => return invalid(span, "this extent does not fit in 64 bits", "use a smaller one"),
            });
            if shape.len() > limits::NESTING_DEPTH {
                return too_deep(span);
            }
            self.seek(span.end);
            if !self.token.text.starts_with('x') {
                return self.expected("`x` and then an extent or the element type");
            }
            self.seek(self.position() + 1);
        }
        Ok(shape)
    }

    fn layout_or_space(&mut self, memref: &mut MemRefType) -> Result<()> {
        match self.token.text {
            "strided" => {
                self.advance();
                self.expect("<")?;
                let strides = self.list("[]", Self::integer_or_dynamic)?;
                let offset = self.after(",", |parser| parser.labelled("offset", Self::integer_or_dynamic))?;
                self.expect(">")?;
                memref.layout = Layout::Strided { strides, offset: offset.unwrap_or(Some(0)) };
            }
            // The spelling before 2022.
            "offset" => {
                let offset = self.labelled("offset", Self::integer_or_dynamic)?;
                self.expect(",")?;
                let strides = self.labelled("strides", |parser| parser.list("[]", Self::integer_or_dynamic))?;
                memref.layout = Layout::Strided { strides, offset };
            }
            "affine_map" | "(" => {
                let map = self.affine_map()?;
                let is_identity =
                    map.symbols == 0 && map.results.iter().cloned().eq((0..map.dims).map(AffineExpr::Dim));
                if !is_identity || map.dims as usize != memref.rank() {
                    memref.layout = Layout::Map(map);
                }
            }
            _ => {
                let is_default = self.at("0");
                let span = self.skip_attribute()?;
                memref.space = if is_default { None } else { Some(self.expanded(span)?.into()) };
            }
        }
        Ok(())
    }

    /// `label: item`
    pub fn labelled<T>(&mut self, label: &str, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(label)?;
        self.expect(":")?;
        item(self)
    }

    /// `: type`
    pub fn colon_type(&mut self) -> Result<Type> {
        if self.eat(":") { self.ty() } else { self.expected("`:` and a type") }
    }

    /// One type or more, with commas between.
    pub fn types(&mut self) -> Result<Types> {
        let mut types = Types::new();
        self.separated(|parser| parser.ty().map(|ty| types.push(ty)))?;
        Ok(types)
    }

    /// One type, or any number in parentheses.
    pub fn result_types(&mut self) -> Result<Types> {
        Ok(if self.at("(") { self.list("()", Self::ty)?.into() } else { Types::from_elem(self.ty()?, 1) })
    }

    /// `-> types`, or nothing.
    pub fn arrow_types(&mut self) -> Result<Types> {
        Ok(self.after("->", Self::result_types)?.unwrap_or_default())
    }

    /// `(types) -> types`
    pub fn function_type(&mut self) -> Result<(Types, Types)> {
        self.aliased(|parser| {
            let arguments = parser.list("()", Self::ty)?.into();
            parser.expect("->")?;
            Ok((arguments, parser.result_types()?))
        })
    }
}
