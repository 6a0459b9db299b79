//! The initial values of arrays: nested lists, a splat, hexadecimal bytes, or a blob at the end of the file.

use num_bigint::BigUint;
use rustc_hash::FxHashMap;
use sluice_ir::{Bits, Diagnostic, Initializer, MemRefType, Span, Type, limits};

use crate::lexer::{Kind, Token};
use crate::literal::hex_byte;
use crate::parser::{Parser, Result, invalid, unsupported};

/// The strings of the file's `{-# ... #-}`, by their keys.
pub type Blobs<'a> = FxHashMap<String, Token<'a>>;

/// A blob starts with its alignment.
const BLOB_HEADER_BYTES: usize = 4;

impl<'a> Parser<'a> {
    /// `{-# dialect_resources: { builtin: { key: "0x...", ... } } #-}`
    pub fn resources(&mut self, blobs: &mut Blobs<'a>) -> Result<()> {
        self.expect("{-#")?;
        if !self.at("#-}") {
            self.separated(|parser| parser.resource(blobs))?;
        }
        self.expect("#-}")
    }

    fn resource(&mut self, blobs: &mut Blobs<'a>) -> Result<()> {
        let key = self.word_or_string("the key of a resource")?;
        self.expect(":")?;
        match self.token.kind {
            Kind::String => _ = blobs.insert(key, self.advance()),
            _ if self.at("{") => self.nested(|parser| parser.each("{}", |parser| parser.resource(blobs)))?,
            _ => self.skip_group()?,
        }
        Ok(())
    }

    /// The value of a global of type `memref`.
    pub fn initializer(&mut self, memref: &MemRefType, blobs: &Blobs) -> Result<Initializer> {
        let span = self.token.span;
        if self.eat("uninitialized") || self.eat("unit") {
            return Ok(Initializer::Uninitialized);
        }
        let Some(width) = memref.element.width() else {
            return unsupported(Diagnostic::unsupported_type(span, &memref.element));
        };
        let Some(count) = memref.element_count().filter(|&count| count <= limits::ARRAY_ELEMENTS) else {
            let message = format!("a global needs a static shape of at most {} elements", limits::ARRAY_ELEMENTS);
            return invalid(span, message, "pass this array as an argument");
        };
        if self.eat("dense_resource") {
            let key = self.within("<>", |parser| parser.word_or_string("the key of a resource"))?;
            let Some(&blob) = blobs.get(&key) else {
                let error = Diagnostic::new(self.since(span.start), format!("the file holds no resource `{key}`"));
                return unsupported(error.help("print the file again without eliding its large constants"));
            };
            let bytes = hex_bytes(blob)?;
            return unpack(bytes.get(BLOB_HEADER_BYTES..).unwrap_or_default(), width, count as usize, blob.span);
        }
        if !self.eat("dense") {
            return self.expected("`dense<...>`, `dense_resource<...>` or `uninitialized`");
        }
        self.within("<>", |parser| match parser.token.text {
            ">" if count == 0 => Ok(Initializer::Elements([].into())),
            "[" => {
                let mut elements = Vec::new();
                parser.rows(&memref.shape, &memref.element, &mut elements)?;
                Ok(Initializer::Elements(elements.into()))
            }
            _ if parser.token.kind == Kind::String => {
                let token = parser.advance();
                unpack(&hex_bytes(token)?, width, count as usize, token.span)
            }
            _ => parser.literal()?.bits(&memref.element).map(Initializer::Splat),
        })
    }

    fn rows(&mut self, shape: &[Option<u64>], element: &Type, elements: &mut Vec<Bits>) -> Result<()> {
        let [Some(extent), inner @ ..] = shape else {
            elements.push(self.literal()?.bits(element)?);
            return Ok(());
        };
        let start = self.position();
        let length = self.list("[]", |parser| parser.rows(inner, element, elements))?.len();
        if length as u64 != *extent {
            let message = format!("this list has a length of {length}, and its dimension an extent of {extent}");
            return invalid(self.since(start), message, "correct the list or the type");
        }
        Ok(())
    }

    /// `dense<...> : vector<4xi32>` as elements of type `element`, which is at least as wide as the vector's.
    pub fn dense_vector(&mut self, element: &Type) -> Result<Vec<Bits>> {
        let start = self.position();
        self.expect("dense")?;
        self.skip_group()?;
        self.expect(":")?;
        self.take(Kind::Word, "a vector or tensor type")?;
        let memref = self.within("<>", Self::shaped)?;
        let elements = match self.revisit(start, |parser| parser.initializer(&memref, &Blobs::default()))? {
            // Each entry stands for something in the text, such as a case.
            Initializer::Splat(bits) => vec![bits; self.source.len().min(memref.element_count().unwrap_or(0) as usize)],
            Initializer::Elements(elements) => elements.to_vec(),
            Initializer::External | Initializer::Uninitialized => Vec::new(),
        };
        Ok(elements.iter().map(|bits| bits.sext(element.width().unwrap_or(1))).collect())
    }
}

fn hex_bytes(string: Token) -> Result<Vec<u8>> {
    let digits = string.text.trim_matches('"').strip_prefix("0x");
    match digits.and_then(|digits| digits.as_bytes().chunks(2).map(hex_byte).collect()) {
        Some(bytes) => Ok(bytes),
        None => invalid(string.span, "this string is not hexadecimal", "write `0x` and two digits for each byte"),
    }
}

/// Each element takes whole bytes, the lowest first; those of one bit may also be packed eight to a byte.
fn unpack(bytes: &[u8], width: u32, count: usize, span: Span) -> Result<Initializer> {
    let size = width.div_ceil(8) as usize;
    let element = |bytes: &[u8]| match width {
        ..=128 => Bits::new(width, bytes.iter().rfold(0, |value, &byte| value << 8 | u128::from(byte))),
        _ => Bits::from_unsigned_big(size as u32 * 8, BigUint::from_bytes_le(bytes)).zext(width),
    };
    if bytes.len() == count * size {
        Ok(Initializer::Elements(bytes.chunks(size).map(element).collect()))
    } else if width == 1 && bytes.len() == count.div_ceil(8) {
        Ok(Initializer::Elements((0..count).map(|bit| Bits::from_bool(bytes[bit / 8] >> (bit % 8) & 1 == 1)).collect()))
    } else if bytes.len() == size {
        Ok(Initializer::Splat(element(bytes)))
    } else {
        invalid(
            span,
            format!("this data has {} bytes, and its array {}", bytes.len(), count * size),
            "correct the data or the type",
        )
    }
}
