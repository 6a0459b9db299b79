//! Numbers, strings and symbol names.

use num_bigint::BigUint;
use sluice_ir::{Bits, Diagnostic, Span, Type, limits};

use crate::lexer::{Kind, Token};
use crate::parser::{Parser, Result, invalid, unsupported};

/// A number or a truth value whose type is not known yet.
#[derive(Clone, Copy)]
pub struct Literal<'a> {
    negative: bool,
    token: Token<'a>,
    span: Span,
}

impl Literal<'_> {
    /// The type that it has if none is given.
    fn default_type(self) -> Type {
        match self.token.kind {
            Kind::Integer => Type::Int(64),
            Kind::Float => Type::Float(sluice_ir::FloatType::F64),
            _ => Type::BOOL,
        }
    }

    /// An integer may be written signed or unsigned.
    pub fn bits(self, ty: &Type) -> Result<Bits> {
        let Token { kind, text, .. } = self.token;
        let misfit = |help: &str| {
            let shown = format!("{}{:.40}", if self.negative { "-" } else { "" }, text);
            invalid(self.span, format!("`{shown}` is no value of `{ty}`"), help)
        };
        match (kind, ty) {
            (_, Type::MemRef(_) | Type::Opaque(_)) => unsupported(Diagnostic::unsupported_type(self.span, ty)),
            (Kind::Word, Type::Int(1)) => Ok(Bits::from_bool(text == "true")),
            (Kind::Word, _) => misfit("write a number"),
            (Kind::Float, Type::Float(float)) => {
                let magnitude: f64 = text.parse().expect("the lexer matched a decimal");
                Ok(float.round_from(if self.negative { -magnitude } else { magnitude }))
            }
            (Kind::Float, _) => misfit("write an integer, or use a float type"),
            (_, Type::Float(_)) if self.negative || !text.starts_with("0x") => misfit("add `.0` to make it a float"),
            _ => self.integer(ty.width().expect("a scalar has a width")).map_or_else(|| misfit("use a wider type"), Ok),
        }
    }

    fn integer(self, width: u32) -> Option<Bits> {
        let (digits, radix) = self.token.text.strip_prefix("0x").map_or((self.token.text, 10), |digits| (digits, 16));
        let magnitude = match u128::from_str_radix(digits, radix) {
            Ok(small) => (u128::BITS - small.leading_zeros() <= width).then(|| Bits::new(width, small))?,
            Err(_) if digits.len() > limits::INTEGER_WIDTH as usize => return None,
            Err(_) => {
                let large = BigUint::parse_bytes(digits.as_bytes(), radix)?;
                (large.bits() <= width.into()).then(|| Bits::from_unsigned_big(width, large))?
            }
        };
        if self.negative {
            Some(magnitude.neg()).filter(|bits| bits.is_negative() || bits.is_zero())
        } else {
            Some(magnitude)
        }
    }
}

impl<'a> Parser<'a> {
    pub fn literal(&mut self) -> Result<Literal<'a>> {
        let start = self.position();
        let negative = self.eat("-");
        let is_truth = !negative && (self.at("true") || self.at("false"));
        if !is_truth && !matches!(self.token.kind, Kind::Integer | Kind::Float) {
            return self.expected("a number");
        }
        Ok(Literal { negative, token: self.advance(), span: self.since(start) })
    }

    /// `literal`, or `literal : type`
    pub fn typed_literal(&mut self) -> Result<(Bits, Type)> {
        if matches!(self.token.kind, Kind::Word | Kind::Hash | Kind::Symbol) && !self.at("true") && !self.at("false") {
            return self.aggregate();
        }
        let literal = self.literal()?;
        let ty = self.after(":", Self::ty)?.unwrap_or_else(|| literal.default_type());
        Ok((literal.bits(&ty)?, ty))
    }

    /// Refuses `dense<...> : tensor<...>` and its like for their type, and anything else for being no number.
    fn aggregate<T>(&mut self) -> Result<T> {
        let no_number = self.expected("a number");
        let start = self.advance().span.start;
        if !self.at("<") {
            return no_number;
        }
        self.skip_group()?;
        let ty = self.colon_type()?;
        if ty.width().is_some() { no_number } else { unsupported(Diagnostic::unsupported_type(self.since(start), &ty)) }
    }

    /// A signed integer of 64 bits.
    pub fn integer(&mut self) -> Result<i64> {
        let start = self.position();
        let negative = self.eat("-");
        let token = self.take(Kind::Integer, "an integer")?;
        let span = self.since(start);
        let value = Literal { negative, token, span }.integer(65).and_then(|bits| bits.to_i64());
        match value.filter(|&value| value == 0 || negative == (value < 0)) {
            Some(value) => Ok(value),
            None => invalid(span, "this integer does not fit in 64 bits", "use a smaller one"),
        }
    }

    /// An integer that counts or numbers something.
    pub fn count(&mut self) -> Result<u32> {
        let start = self.position();
        u32::try_from(self.integer()?)
            .or_else(|_| invalid(self.since(start), "this number is out of range", "use one from 0 to 4294967295"))
    }

    /// An integer, or `?`.
    pub fn integer_or_dynamic(&mut self) -> Result<Option<i64>> {
        if self.eat("?") { Ok(None) } else { self.integer().map(Some) }
    }

    pub fn string(&mut self) -> Result<String> {
        let token = self.take(Kind::String, "a string")?;
        unquote(token.text, token.span)
    }

    /// A bare word or a string.
    pub fn word_or_string(&mut self, what: &str) -> Result<String> {
        if self.token.kind == Kind::String { self.string() } else { Ok(self.take(Kind::Word, what)?.text.into()) }
    }

    /// One of the names in `table`, bare or in quotes.
    pub fn named<T: Copy>(&mut self, what: &str, table: &[(&str, T)]) -> Result<T> {
        let name = self.token.text.trim_matches('"');
        if let Some(&(_, item)) = table.iter().find(|(candidate, _)| *candidate == name) {
            self.advance();
            return Ok(item);
        }
        let names: Vec<_> = table.iter().map(|(name, _)| *name).collect();
        self.expected(what).map_err(|error| error.diagnostic.help(format!("use one of {}", names.join(", "))).into())
    }

    /// The name in `@name`.
    pub fn symbol(&mut self) -> Result<String> {
        let token = self.take(Kind::Symbol, "a name that starts with `@`")?;
        if token.name().starts_with('"') { unquote(token.name(), token.span) } else { Ok(token.name().into()) }
    }
}

/// The byte that two hexadecimal digits spell.
pub fn hex_byte(digits: &[u8]) -> Option<u8> {
    let digit = |position: usize| char::from(*digits.get(position)?).to_digit(16);
    Some((digit(0)? * 16 + digit(1)?) as u8)
}

fn unquote(quoted: &str, span: Span) -> Result<String> {
    let mut rest = &quoted.as_bytes()[1..quoted.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        let (byte, length) = match rest {
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte @ (b'\\' | b'"'), ..] => (*byte, 2),
            [b'\\', digits @ ..] => match hex_byte(digits) {
                Some(byte) => (byte, 3),
                None => {
                    return invalid(
                        span,
                        "this string has an unknown escape",
                        r#"use \n, \t, \", \\ or \ and two hex digits"#,
                    );
                }
            },
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
