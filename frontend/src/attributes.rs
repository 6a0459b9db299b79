//! Attributes, aliases and locations.
//!
//! An attribute is first only passed over, and remembered as a span. One that means something to sluice is read
//! again from there by whoever knows what it should be; the others are kept as text. An alias is a span too.

use rustc_hash::FxHashMap;
use sluice_ir::{Attribute, Diagnostic, Span, limits};

use crate::lexer::Kind;
use crate::parser::{Parser, Result, invalid};

#[derive(Default)]
pub struct Aliases<'a> {
    /// By name with its sigil: where the name stands, and what it stands for.
    definitions: FxHashMap<&'a str, (Span, Span)>,
    /// Aliases of aliases can double a text at each step.
    bytes_expanded: usize,
}

struct Entry {
    name: String,
    value: Option<Span>,
}

/// The entries of an op's attribute dictionaries, of which those that the op understands are taken out.
#[derive(Default)]
pub struct Dictionary {
    entries: Vec<Entry>,
}

impl Dictionary {
    fn remove(&mut self, name: &str) -> Option<Entry> {
        let position = self.entries.iter().position(|entry| entry.name == name)?;
        Some(self.entries.remove(position))
    }

    /// Whether there was such an entry.
    pub fn discard(&mut self, name: &str) -> bool {
        self.remove(name).is_some()
    }

    /// `Some(None)` for an entry without a value.
    pub fn take(&mut self, name: &str) -> Option<Option<Span>> {
        self.remove(name).map(|entry| entry.value)
    }
}

impl<'a> Parser<'a> {
    /// `#name = attribute` or `!name = type`
    pub fn alias_definition(&mut self) -> Result<()> {
        let name = self.advance();
        self.expect("=")?;
        // The spelling before 2022.
        self.eat("type");
        let value = self.skip_attribute()?;
        match self.aliases.definitions.insert(name.text, (name.span, value)) {
            Some((first, _)) => Err(Diagnostic::defined_twice(name.text, first, name.span).into()),
            None => Ok(()),
        }
    }

    /// What the next token stands for, if it is an alias. The name of a dialect has a dot in it, or `<` after it.
    pub fn alias(&mut self) -> Result<Option<Span>> {
        let token = self.token;
        if !matches!(token.kind, Kind::Hash | Kind::Bang) {
            return Ok(None);
        }
        match self.aliases.definitions.get(token.text) {
            Some(&(_, definition)) if definition.end <= token.span.start => {
                self.aliases.bytes_expanded += (definition.end - definition.start) as usize;
                if self.aliases.bytes_expanded > limits::SOURCE_BYTES {
                    let message =
                        format!("the aliases of this file expand to more than {} MiB", limits::SOURCE_BYTES >> 20);
                    return invalid(token.span, message, "remove the attributes that use them");
                }
                Ok(Some(definition))
            }
            _ if token.text.contains('.') || self.second().text == "<" => Ok(None),
            _ => invalid(
                token.span,
                format!("`{}` is not defined", token.text),
                format!("write `{} = ...` above its first use", token.text),
            ),
        }
    }

    /// Reads an item, here or where the alias that stands here is defined.
    pub fn aliased<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match self.alias()? {
            Some(definition) => {
                self.advance();
                self.revisit(definition.start, |parser| parser.aliased(item))
            }
            None => item(self),
        }
    }

    /// The source text with its aliases replaced.
    pub fn expanded(&mut self, span: Span) -> Result<String> {
        let mut text = String::new();
        self.expand_into(span, &mut text)?;
        Ok(text)
    }

    fn expand_into(&mut self, span: Span, text: &mut String) -> Result<()> {
        let mut copied = span.start;
        if self.text(span).contains(['#', '!']) {
            self.revisit(span.start, |parser| {
                while parser.position() < span.end {
                    let start = parser.position();
                    let is_member = parser.token.is_result_number();
                    // The aliases of locations may be defined after their uses, and locations are dropped anyway.
                    if parser.skip_location()? {
                        text.extend([parser.text(Span { start: copied, end: start }), "loc(unknown)"]);
                    } else if !is_member && let Some(definition) = parser.alias()? {
                        text.push_str(parser.text(Span { start: copied, end: start }));
                        parser.expand_into(definition, text)?;
                        parser.advance();
                    } else {
                        parser.advance();
                        continue;
                    }
                    copied = parser.previous_end.min(span.end);
                }
                Ok(())
            })?;
        }
        text.push_str(self.text(Span { start: copied, end: span.end }));
        Ok(())
    }

    /// Passes over `loc(...)`, and says whether there was one.
    pub fn skip_location(&mut self) -> Result<bool> {
        let found = self.at("loc") && self.second().text == "(";
        if found {
            self.advance();
            self.skip_group()?;
        }
        Ok(found)
    }

    /// Passes over any attribute or type.
    pub fn skip_attribute(&mut self) -> Result<Span> {
        let start = self.position();
        loop {
            self.eat("-");
            let first = self.token;
            if first.kind == Kind::Other || (first.kind == Kind::Punctuation && !matches!(first.text, "(" | "[" | "{"))
            {
                return self.expected("an attribute");
            }
            self.skip_group()?;
            let takes_brackets = matches!(first.kind, Kind::Word | Kind::Hash | Kind::Bang) || first.text == "(";
            while takes_brackets && (self.at("<") || self.at("[") || (first.text == "loc" && self.at("("))) {
                self.skip_group()?;
            }
            // A type after `:`, a nested symbol after `::`, or the results of a function type.
            if !self.eat(":") && !self.eat("->") {
                return Ok(self.since(start));
            }
            self.eat(":");
        }
    }

    /// Adds the entries of `{...}`, if that comes next.
    pub fn dictionary_into(&mut self, dictionary: &mut Dictionary) -> Result<()> {
        if !self.at("{") {
            return Ok(());
        }
        self.each("{}", |parser| {
            let name = parser.word_or_string("the name of an attribute")?;
            let value = parser.after("=", Self::skip_attribute)?;
            dictionary.entries.push(Entry { name, value });
            Ok(())
        })
    }

    /// Takes the entry `name` out of the dictionary, and reads its value.
    pub fn entry<T>(
        &mut self,
        dictionary: &mut Dictionary,
        name: &str,
        item: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let value = dictionary.take(name).flatten();
        value.map(|value| self.revisit(value.start, |parser| parser.aliased(item))).transpose()
    }

    /// The entries as text. Data layouts are dropped: they mean nothing here, and MLIR rejects their old form.
    pub fn carried(&mut self, dictionary: Dictionary) -> Result<Vec<Attribute>> {
        let kept = dictionary.entries.into_iter().filter(|entry| !entry.name.starts_with("dlti."));
        kept.map(|Entry { name, value }| {
            Ok(Attribute { name, value: value.map(|span| self.expanded(span)).transpose()? })
        })
        .collect()
    }

    /// `{...}`, or nothing.
    pub fn attributes(&mut self) -> Result<Vec<Attribute>> {
        let mut dictionary = Dictionary::default();
        self.dictionary_into(&mut dictionary)?;
        self.carried(dictionary)
    }
}
