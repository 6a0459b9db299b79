//! The parser's state, and the moves over tokens from which all syntax is built.

use std::fmt::Display;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use sluice_ir::{Diagnostic, Function, Span, limits};

use crate::attributes::Aliases;
use crate::lexer::{Kind, Token};
use crate::scope::Scope;

pub struct Error {
    pub diagnostic: Diagnostic,
    /// The text may well be right MLIR, so it only matters if the kernel needs it.
    pub unsupported: bool,
}

pub type Result<T> = std::result::Result<T, Box<Error>>;

impl From<Diagnostic> for Box<Error> {
    fn from(diagnostic: Diagnostic) -> Self {
        Box::new(Error { diagnostic, unsupported: false })
    }
}

/// Refuses text that is wrong.
pub fn invalid<T>(span: Span, message: impl Display, help: impl Display) -> Result<T> {
    Err(Diagnostic::new(span, message.to_string()).help(help.to_string()).into())
}

/// Refuses text that is beyond sluice.
pub fn unsupported<T>(diagnostic: Diagnostic) -> Result<T> {
    Err(Box::new(Error { diagnostic, unsupported: true }))
}

pub struct Parser<'a> {
    pub source: &'a str,
    pub arena: &'a Bump,
    /// The next token.
    pub token: Token<'a>,
    /// Where the token before it ends.
    pub previous_end: u32,
    depth: usize,
    pub aliases: Aliases<'a>,
    /// The function being read.
    pub func: Function,
    pub scope: Scope<'a>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str, arena: &'a Bump) -> Self {
        Self {
            source,
            arena,
            token: Token::at(source, 0),
            previous_end: 0,
            depth: 0,
            aliases: Aliases::default(),
            func: Function::new("", Span::default()),
            scope: Scope::default(),
        }
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.token;
        self.seek(token.span.end);
        token
    }

    /// Goes on from byte `position`.
    pub fn seek(&mut self, position: u32) {
        self.previous_end = position;
        self.token = Token::at(self.source, position);
    }

    /// The token after the next.
    pub fn second(&self) -> Token<'a> {
        Token::at(self.source, self.token.span.end)
    }

    pub fn position(&self) -> u32 {
        self.token.span.start
    }

    /// All that was read from byte `start` on.
    pub fn since(&self, start: u32) -> Span {
        Span { start, end: self.previous_end.max(start) }
    }

    pub fn text(&self, span: Span) -> &'a str {
        &self.source[span.start as usize..span.end as usize]
    }

    /// Whether a line ends before the next token.
    pub fn at_line_start(&self) -> bool {
        self.text(Span { start: self.previous_end, end: self.position() }).contains(['\n', '\r'])
    }

    /// Whether the next token is this keyword or punctuation.
    #[inline]
    pub fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(format_args!("`{text}`")) }
    }

    /// The next token, which must be `what`.
    pub fn take(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        if self.token.kind == kind { Ok(self.advance()) } else { self.expected(what) }
    }

    #[cold]
    pub fn expected<T>(&self, what: impl Display) -> Result<T> {
        let Token { kind, text, span } = self.token;
        let found = match kind {
            Kind::End => "the end of the file".into(),
            Kind::Other if text.ends_with('"') => "a string that is never closed".into(),
            Kind::String => "a string".into(),
            _ => format!("`{}`", text.chars().take(40).flat_map(char::escape_debug).collect::<String>()),
        };
        // What is missing at the end of a line belongs to that line.
        let is_missing = self.previous_end > 0 && (kind == Kind::End || self.at_line_start());
        let last = self.source.floor_char_boundary(self.previous_end.saturating_sub(1) as usize) as u32;
        let mut error = Diagnostic::new(span, format!("expected {what}, found {found}"));
        if is_missing {
            error.span = self.since(last);
        }
        if is_missing && kind != Kind::End {
            error = error.label(span, "found this");
        }
        Err(error.into())
    }

    /// Reads `keyword` and then an item, if the keyword is there.
    pub fn after<T>(&mut self, keyword: &str, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat(keyword) { item(self).map(Some) } else { Ok(None) }
    }

    /// One item or more, with commas between.
    pub fn separated(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        Ok(())
    }

    /// Any number of items between the two characters of `brackets`.
    pub fn each(&mut self, brackets: &str, item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let (open, close) = brackets.split_at(1);
        self.expect(open)?;
        if !self.at(close) {
            self.separated(item)?;
        }
        if self.eat(close) { Ok(()) } else { self.expected(format_args!("`,` or `{close}`")) }
    }

    /// As [`each`](Self::each), keeping the items.
    pub fn list<T>(&mut self, brackets: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.each(brackets, |parser| item(parser).map(|item| items.push(item)))?;
        Ok(items)
    }

    /// As [`list`](Self::list), in the arena.
    pub fn arena_list<T: Copy>(
        &mut self,
        brackets: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<&'a [T]> {
        let mut items = ArenaVec::new_in(self.arena);
        self.each(brackets, |parser| item(parser).map(|item| items.push(item)))?;
        Ok(items.into_bump_slice())
    }

    /// One item between the two characters of `brackets`.
    pub fn within<T>(&mut self, brackets: &str, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(&brackets[..1])?;
        let item = item(self)?;
        self.expect(&brackets[1..])?;
        Ok(item)
    }

    /// Every recursion of the parser goes through here, so that no input can exhaust the stack.
    pub fn nested<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::NESTING_DEPTH {
            return too_deep(self.token.span);
        }
        self.depth += 1;
        let item = item(self);
        self.depth -= 1;
        item
    }

    /// Reads an item that starts at byte `position`, and comes back.
    pub fn revisit<T>(&mut self, position: u32, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let here = (self.token, self.previous_end);
        self.seek(position);
        let item = self.nested(item);
        (self.token, self.previous_end) = here;
        item
    }

    /// Passes over the next token and, if that opens a bracket, all up to its partner.
    pub fn skip_group(&mut self) -> Result<()> {
        let mut open: Vec<Token> = Vec::new();
        loop {
            let token = self.token;
            let is_closer = matches!(token.text, ")" | "]" | "}") || token.kind == Kind::End;
            // A `<` that is still open here was a comparison.
            while is_closer && open.len() > 1 && open.pop_if(|opener| opener.text == "<").is_some() {}
            let closer = open.last().map(|opener| match opener.text {
                "(" => ")",
                "[" => "]",
                "{" => "}",
                _ => ">",
            });
            match (token.text, closer) {
                ("(" | "[" | "{" | "<", _) => open.push(token),
                (text, Some(closer)) if text == closer => drop(open.pop()),
                ("\"" | "@\"", _) => return invalid(token.span, "this string is never closed", "add a `\"`"),
                (_, None) if is_closer => return self.expected("an attribute or a type"),
                (_, Some(closer)) if is_closer => {
                    let opener = open[open.len() - 1];
                    return invalid(
                        opener.span,
                        format!("this `{}` is never closed", opener.text),
                        format!("add a `{closer}`"),
                    );
                }
                _ => {}
            }
            self.advance();
            if open.is_empty() {
                return Ok(());
            }
        }
    }
}

/// Gives an error that has no advice yet an example of the right syntax.
pub fn with_usage<T>(result: Result<T>, example: impl Display) -> Result<T> {
    result.map_err(|mut error| {
        error.diagnostic.help.get_or_insert_with(|| format!("it is written like `{example}`"));
        error
    })
}

pub fn too_deep<T>(span: Span) -> Result<T> {
    invalid(span, format!("this is nested more than {} deep", limits::NESTING_DEPTH), "split it into smaller parts")
}
