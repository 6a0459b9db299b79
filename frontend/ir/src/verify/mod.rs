//! The rules that every pass may rely on, and must keep.
//!
//! - Every op has the operands, results, regions and successors of its kind, with the right types.
//! - Every block ends in its only terminator, which suits the op around it.
//! - Edges stay in their region, never lead to its entry, and pass what their target takes.
//! - A value's definition dominates its uses, unless these are unreachable.
//! - Symbols are unique, and calls and `get_global`s agree with what they name.

mod check;
mod control;
mod memory;
mod scalar;
mod structure;

use rustc_hash::FxHashMap;

use crate::print::commas;
use crate::{Diagnostic, Function, Global, Initializer, Module, OpKind, Result, Span, Type};

/// The first broken rule of the module.
pub fn verify(module: &Module) -> Result<()> {
    let symbols = Symbols::new(module)?;
    module.globals.iter().try_for_each(verify_global)?;
    module.functions.iter().try_for_each(|func| structure::verify(&symbols, func))
}

/// The first broken rule of `func`, whose callees and globals are those of `module`.
pub fn verify_function(module: &Module, func: &Function) -> Result<()> {
    structure::verify(&Symbols::new(module)?, func)
}

#[derive(Clone, Copy)]
enum Symbol<'m> {
    Function(&'m Function),
    Global(&'m Global),
}

impl Symbol<'_> {
    fn span(self) -> Span {
        match self {
            Self::Function(func) => func.span,
            Self::Global(global) => global.span,
        }
    }
}

struct Symbols<'m>(FxHashMap<&'m str, Symbol<'m>>);

impl<'m> Symbols<'m> {
    fn new(module: &'m Module) -> Result<Self> {
        let globals = module.globals.iter().map(|global| (&*global.name, Symbol::Global(global)));
        let functions = module.functions.iter().map(|func| (&*func.name, Symbol::Function(func)));
        let mut symbols = FxHashMap::default();
        for (name, symbol) in globals.chain(functions) {
            if let Some(other) = symbols.insert(name, symbol) {
                let spans = [other.span(), symbol.span()];
                return Err(Diagnostic::defined_twice(
                    format_args!("@{name}"),
                    spans[0].min(spans[1]),
                    spans[0].max(spans[1]),
                ));
            }
        }
        Ok(Self(symbols))
    }
}

impl check::Check<'_> {
    /// Checks a call or a `get_global` against what it names.
    fn symbol_use(&self, symbols: &Symbols, name: &str) -> Result<()> {
        let declared = |symbol: Symbol, error: Diagnostic| error.label(symbol.span(), "declared here");
        match (self.kind(), symbols.0.get(name).copied()) {
            (OpKind::Call(_), Some(symbol @ Symbol::Function(callee))) => {
                let arguments = self.types_match("passes", self.operands, &callee.argument_types);
                arguments.and_then(|()| self.results_are(&callee.result_types)).map_err(|error| {
                    let (arguments, results) = (commas(&callee.argument_types), commas(&callee.result_types));
                    declared(symbol, error).help(format!("call `@{name}` as `({arguments}) -> ({results})`"))
                })
            }
            (OpKind::GetGlobal(_), Some(symbol @ Symbol::Global(global))) => {
                self.operands_are([])?;
                self.results_are([&global.ty]).map_err(|error| declared(symbol, error))
            }
            (OpKind::Call(_), _) => Err(Diagnostic::new(self.span(), format!("there is no function `@{name}`"))
                .help("define it in this file, or correct the name")),
            _ => Err(Diagnostic::new(self.span(), format!("there is no global `@{name}`"))
                .help("define it with `memref.global`, or correct the name")),
        }
    }
}

fn verify_global(global: &Global) -> Result<()> {
    let error = |problem: &str| Diagnostic::new(global.span, format!("`@{}` {problem}", global.name));
    let Some((memref, count)) = global.ty.as_memref().and_then(|memref| Some((memref, memref.element_count()?))) else {
        return Err(error("is not a memref of static shape").help("give it a type such as `memref<16xi32>`"));
    };
    let elements = match &global.initializer {
        Initializer::External | Initializer::Uninitialized => return Ok(()),
        Initializer::Splat(bits) => std::slice::from_ref(bits),
        Initializer::Elements(elements) if elements.len() as u64 == count => elements,
        Initializer::Elements(_) => return Err(error("has too few or too many initial values")),
    };
    if elements.iter().any(|bits| Some(bits.width()) != Type::width(&memref.element)) {
        return Err(error("has an initial value of the wrong width"));
    }
    Ok(())
}
