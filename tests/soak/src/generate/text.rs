//! Writes the text of a function: names, ops, blocks and regions.

use std::fmt::Display;

use super::types::{Scalar, Type, Value};
use super::{Generator, Scope};

#[derive(Default)]
pub(super) struct FunctionText {
    /// The variables that it returns.
    pub results: Vec<usize>,
    /// One line for each constant; they open the entry block.
    constants: Vec<String>,
    body: String,
    names: u32,
    open_regions: usize,
}

/// The items with commas between them.
pub(super) fn commas<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `i32, i8`
pub(super) fn types(values: &[Value]) -> String {
    commas(values.iter().map(|value| &value.ty))
}

/// ` %a, %b : i32, i8`, or nothing.
pub(super) fn operands(values: &[Value]) -> String {
    if values.is_empty() { String::new() } else { format!(" {} : {}", commas(values), types(values)) }
}

/// `%a: i32, %b: i8`
pub(super) fn declarations(values: &[Value]) -> String {
    commas(values.iter().map(|value| format!("{value}: {}", value.ty)))
}

/// `%a = %x, %b = %y`
pub(super) fn bindings(arguments: &[Value], initial: &[Value]) -> String {
    commas(arguments.iter().zip(initial).map(|(argument, initial)| format!("{argument} = {initial}")))
}

/// `%a, %b = `, or nothing.
pub(super) fn definitions(results: &[Value]) -> String {
    if results.is_empty() { String::new() } else { format!("{} = ", commas(results)) }
}

/// ` -> (i32, i8)`, or nothing.
pub(super) fn arrow(results: &[Value]) -> String {
    if results.is_empty() { String::new() } else { format!(" -> ({})", types(results)) }
}

impl Generator<'_> {
    pub(super) fn line(&mut self, text: impl Display) {
        let indent = "  ".repeat(self.function.open_regions + 1);
        self.function.body += &format!("{indent}{text}\n");
    }

    pub(super) fn fresh(&mut self, stem: &str, ty: Type) -> Value {
        self.function.names += 1;
        Value { name: format!("%{stem}{}", self.function.names), ty }
    }

    pub(super) fn fresh_label(&mut self, stem: &str) -> String {
        self.function.names += 1;
        format!("^{stem}{}", self.function.names)
    }

    /// Writes an op with one result.
    pub(super) fn op(&mut self, ty: impl Into<Type>, text: impl Display) -> Value {
        let result = self.fresh("t", ty.into());
        self.line(format_args!("{result} = {text}"));
        result
    }

    pub(super) fn literal(&mut self, ty: Scalar, literal: &str) -> Value {
        let name = format!("%c{}_{ty}", literal.replace('-', "m"));
        let line = format!("  {name} = arith.constant {literal} : {ty}\n");
        if !self.function.constants.contains(&line) {
            self.function.constants.push(line);
        }
        Value { name, ty: ty.into() }
    }

    /// A successor that is passed the variables.
    pub(super) fn edge(&self, label: &str, variables: &[usize]) -> String {
        match variables {
            [] => label.to_owned(),
            _ => format!("{label}({})", operands(&self.values_of(variables)).trim_start()),
        }
    }

    pub(super) fn jump(&mut self, label: &str, variables: &[usize]) {
        self.line(format!("cf.br {}", self.edge(label, variables)));
    }

    /// Starts a block that takes the variables as its arguments.
    pub(super) fn block(&mut self, label: &str, variables: &[usize]) {
        let indent = "  ".repeat(self.function.open_regions);
        let arguments = self.rename(variables);
        self.function.body += &match variables {
            [] => format!("{indent}{label}:\n"),
            _ => format!("{indent}{label}({}):\n", declarations(&arguments)),
        };
    }

    /// Runs `body` one construct deeper, and forgets what it defined.
    pub(super) fn scoped<T>(&mut self, carried: &[usize], body: impl FnOnce(&mut Self) -> T) -> T {
        let inner = Scope { carried: carried.to_vec(), depth: self.scope.depth + 1, ..self.scope.clone() };
        let outer = std::mem::replace(&mut self.scope, inner);
        let result = body(self);
        self.scope = outer;
        result
    }

    /// The inside of a region of one block.
    pub(super) fn region(&mut self, carried: &[usize], body: impl FnOnce(&mut Self)) {
        self.function.open_regions += 1;
        self.scoped(carried, |this| {
            this.scope.in_region = true;
            this.scope.single_block = true;
            this.scope.escapes.clear();
            body(this);
        });
        self.function.open_regions -= 1;
    }

    /// A region that ends by yielding the carried variables.
    pub(super) fn yielding_region(&mut self, dialect: &str, carried: &[usize], body: impl FnOnce(&mut Self)) {
        self.region(carried, |this| {
            body(this);
            this.line(format!("{dialect}.yield{}", operands(&this.values_of(carried))));
        });
    }

    /// Names for the results of an op that carries the variables, which keep their values for now.
    pub(super) fn results_for(&mut self, carried: &[usize]) -> Vec<Value> {
        self.scoped(carried, |this| this.rename(carried))
    }

    pub(super) fn return_results(&mut self) {
        self.line(format!("return{}", operands(&self.values_of(&self.function.results))));
    }

    pub(super) fn finish_function(&mut self, name: &str, arguments: &[Value]) {
        let FunctionText { results, constants, body, .. } = std::mem::take(&mut self.function);
        let head = format!("func.func {name}({}){}", declarations(arguments), arrow(&self.values_of(&results)));
        self.symbols.push(format!("{head} {{\n{}{body}}}\n", constants.concat()));
    }
}
