//! The top level of a file: aliases, modules, functions, globals and resources.

use sluice_ir::{Global, Initializer, Module};

use crate::attributes::Dictionary;
use crate::dense::Blobs;
use crate::lexer::{Kind, Token};
use crate::ops::{GENERIC_FORM, Syntax, lookup, op_names, unknown_op};
use crate::parser::{Parser, Result, invalid, with_usage};
use crate::symbols::Nesting;

// Examples to show beside a syntax error.
const MODULE: &str = "module attributes {dialect.name = 1} { ... }";
const FUNCTION: &str = "func.func @name(%x: i32) -> i32 { ... }";
const GLOBAL: &str = "memref.global constant @name : memref<2xi32> = dense<[1, 2]>";

/// What has been read of the file.
#[derive(Default)]
struct File<'a> {
    module: Module,
    nesting: Nesting,
    blobs: Blobs<'a>,
    /// Where each global's initial value starts. It is read last, when the blobs are known.
    initializers: Vec<Option<u32>>,
    first_foreign_op: Option<Token<'a>>,
}

impl<'a> Parser<'a> {
    pub fn file(mut self) -> Result<Module> {
        let mut file = File::default();
        while self.token.kind != Kind::End {
            self.item(&mut file)?;
        }
        for (global, start) in file.module.globals.iter_mut().zip(file.initializers) {
            let (Some(start), Some(memref)) = (start, global.ty.as_memref()) else { continue };
            global.initializer =
                match self.revisit(start, |parser| parser.aliased(|parser| parser.initializer(memref, &file.blobs))) {
                    // Its contents are unknown, as if it were defined elsewhere; that only matters if the kernel uses it.
                    Err(error) if error.unsupported => Initializer::External,
                    initializer => with_usage(initializer, GLOBAL)?,
                };
        }
        let mut module = file.module;
        if !module.functions.iter().any(|func| func.has_body()) {
            if let Some(unread) = module.functions.iter().find_map(|func| func.unread.as_ref()) {
                return Err(unread.refusal.clone().into());
            }
            if let Some(name) = file.first_foreign_op.filter(|name| name.kind == Kind::Word) {
                return unknown_op(name);
            }
        }
        file.nesting.flatten(&mut module);
        Ok(module)
    }

    fn item(&mut self, file: &mut File<'a>) -> Result<()> {
        let token = self.token;
        let is_generic = token.kind == Kind::String;
        let name = token.text.trim_matches('"');
        match lookup(name) {
            Some(Syntax::Module) => self.nested(|parser| parser.module(file, is_generic))?,
            Some(Syntax::Function) => {
                let func = if is_generic { self.generic_function() } else { self.function() };
                file.module.functions.push(with_usage(func, FUNCTION)?);
                file.nesting.add_function();
            }
            Some(Syntax::Global) => {
                let global = if is_generic { self.generic_global() } else { self.global() };
                let (global, start) = with_usage(global, GLOBAL)?;
                file.module.globals.push(global);
                file.initializers.push(start);
                file.nesting.add_global();
            }
            _ if matches!(token.kind, Kind::Hash | Kind::Bang) => {
                return with_usage(self.alias_definition(), "#name = affine_map<(d0) -> (d0 + 1)>");
            }
            _ if self.at("{-#") => {
                return with_usage(
                    self.resources(&mut file.blobs),
                    "{-# dialect_resources: { builtin: { name: \"0x...\" } } #-}",
                );
            }
            // It ended every module before 2021.
            None if name == "module_terminator" => with_usage(self.skip_foreign_op(), MODULE)?,
            None if is_generic || (token.kind == Kind::Word && is_foreign(name)) => {
                with_usage(self.skip_foreign_op(), GENERIC_FORM)?;
                file.module.foreign_ops.push(self.expanded(self.since(token.span.start))?);
                file.first_foreign_op.get_or_insert(token);
            }
            _ => {
                return with_usage(self.expected("a function, a global or a module"), FUNCTION);
            }
        }
        self.skip_location().map(drop)
    }

    fn module(&mut self, file: &mut File<'a>, is_generic: bool) -> Result<()> {
        let mut attributes = Dictionary::default();
        let mut name = None;
        if is_generic {
            attributes = with_usage(self.generic_head(), MODULE)?;
            with_usage(self.within("()", |parser| parser.module_body(file)), MODULE)?;
            with_usage(self.generic_tail(&mut attributes), MODULE)?;
        } else {
            self.advance();
            if self.token.kind == Kind::Symbol {
                name = Some(self.symbol()?);
            }
            let head = self.after("attributes", |parser| parser.dictionary_into(&mut attributes));
            with_usage(head.and_then(|_| self.module_body(file)), MODULE)?;
        }
        self.is_private(&mut attributes)?;
        let name = self.entry(&mut attributes, "sym_name", Self::string)?.or(name);
        if file.nesting.leave(name) {
            file.module.attributes = self.carried(attributes)?;
        }
        Ok(())
    }

    fn module_body(&mut self, file: &mut File<'a>) -> Result<()> {
        let brace = self.token.span;
        self.expect("{")?;
        file.nesting.enter();
        if self.token.kind == Kind::Label {
            self.advance();
            self.expect(":")?;
        }
        while !self.eat("}") {
            if self.token.kind == Kind::End {
                return invalid(brace, "this `{` is never closed", "add a `}`");
            }
            self.item(file)?;
        }
        Ok(())
    }

    /// The syntax of another dialect's op is unknown, so it is taken to end before a line that starts an item.
    fn skip_foreign_op(&mut self) -> Result<()> {
        self.advance();
        loop {
            let Token { kind, text, .. } = self.token;
            let starts_item = matches!(kind, Kind::String | Kind::Hash | Kind::Bang)
                || (kind == Kind::Word && (text.contains('.') || lookup(text).is_some()));
            if kind == Kind::End || self.at("}") || self.at("{-#") || (starts_item && self.at_line_start()) {
                return Ok(());
            }
            self.skip_group()?;
        }
    }

    /// `memref.global "private" constant @name : type = value {...}`, and where its value starts.
    fn global(&mut self) -> Result<(Global, Option<u32>)> {
        let start = self.advance().span.start;
        let private = self.token.kind == Kind::String && self.string()? != "public";
        let constant = self.eat("constant");
        let name = self.symbol()?;
        let span = self.since(start);
        let ty = self.colon_type()?;
        let value = self.after("=", Self::skip_attribute)?.map(|value| value.start);
        let attributes = self.attributes()?;
        Ok((Global { name, private, constant, ty, initializer: Initializer::External, attributes, span }, value))
    }

    fn generic_global(&mut self) -> Result<(Global, Option<u32>)> {
        let span = self.token.span;
        let mut attributes = self.generic_head()?;
        self.generic_tail(&mut attributes)?;
        let value = attributes.take("initial_value");
        let global = Global {
            name: self.required(span, &mut attributes, "sym_name", Self::string)?,
            private: self.is_private(&mut attributes)?,
            constant: attributes.discard("constant"),
            ty: self.required(span, &mut attributes, "type", Self::ty)?,
            initializer: if value.is_some() { Initializer::Uninitialized } else { Initializer::External },
            attributes: self.carried(attributes)?,
            span,
        };
        Ok((global, value.flatten().map(|value| value.start)))
    }
}

/// Whether `name` is an op of a dialect that may stand in a module without being a mistake.
fn is_foreign(name: &str) -> bool {
    let Some((dialect, _)) = name.split_once('.') else { return false };
    dialect == "llvm"
        || (sluice_ir::nearest_name(name, op_names()).is_none()
            && !op_names().any(|known| known.split('.').next() == Some(dialect)))
}
