//! The tokens of MLIR.

use logos::{Lexer, Logos};
use sluice_ir::Span;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f\u{feff}]+")]
#[logos(skip(r"//[^\n\r]*", allow_greedy = true))]
pub enum Kind {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_$.]*")]
    Word,
    #[regex(r"%([0-9]+|[a-zA-Z_$.-][a-zA-Z0-9_$.-]*)")]
    Value,
    #[regex(r"\^([0-9]+|[a-zA-Z_$.-][a-zA-Z0-9_$.-]*)")]
    Label,
    /// An attribute's alias or dialect, or the number of a result.
    #[regex(r"#([0-9]+|[a-zA-Z_$.][a-zA-Z0-9_$.-]*)")]
    Hash,
    /// A type's alias or dialect.
    #[regex(r"!([0-9]+|[a-zA-Z_$.][a-zA-Z0-9_$.-]*)")]
    Bang,
    #[regex(r"@[a-zA-Z_][a-zA-Z0-9_$.]*")]
    #[token("@\"", rest_of_string)]
    Symbol,
    #[token("\"", rest_of_string)]
    String,
    #[regex(r"[0-9]+|0x[0-9a-fA-F]+")]
    Integer,
    #[regex(r"[0-9]+\.[0-9]*([eE][+-]?[0-9]+)?")]
    Float,
    #[token("(")]
    #[token(")")]
    #[token("[")]
    #[token("]")]
    #[token("{")]
    #[token("}")]
    #[token("<")]
    #[token(">")]
    #[token(",")]
    #[token(":")]
    #[token("=")]
    #[token("+")]
    #[token("-")]
    #[token("*")]
    #[token("?")]
    #[token("->")]
    #[token("{-#")]
    #[token("#-}")]
    Punctuation,
    /// Anything else. The attributes and types of other dialects may hold it.
    Other,
    End,
}

fn rest_of_string(lexer: &mut Lexer<Kind>) -> bool {
    let mut escaped = false;
    let end = lexer.remainder().bytes().position(|byte| {
        let stops = byte == b'\n' || (byte == b'"' && !escaped);
        escaped = byte == b'\\' && !escaped;
        stops
    });
    let closed = end.filter(|&end| lexer.remainder().as_bytes()[end] == b'"');
    closed.inspect(|end| lexer.bump(end + 1)).is_some()
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

impl<'a> Token<'a> {
    /// The first token at or after byte `position`.
    pub fn at(source: &'a str, position: u32) -> Self {
        let mut lexer = Kind::lexer(&source[position as usize..]);
        let kind = lexer.next().map_or(Kind::End, |kind| kind.unwrap_or(Kind::Other));
        let range = lexer.span();
        Self {
            kind,
            text: lexer.slice(),
            span: Span { start: position + range.start as u32, end: position + range.end as u32 },
        }
    }

    /// Whether it is the `#1` of `%results#1`.
    pub fn is_result_number(self) -> bool {
        self.kind == Kind::Hash && self.text.as_bytes()[1].is_ascii_digit()
    }

    /// The name after the sigil.
    pub fn name(self) -> &'a str {
        &self.text[1..]
    }
}
