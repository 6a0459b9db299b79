//! Matches the `memories` of the configuration to the memories of the source.

use std::collections::BTreeSet;

use sluice_ir::{Diagnostic, Function, MemRefType, MemoryTraits, Module, OpKind, Result, Span, Value};

use crate::{MemoryOptions, Options};

/// More banks than this are refused.
const MOST_BANKS: u32 = 1024;

/// Fills the `memory_traits` of every function from the configuration.
pub fn configure_memories(module: &mut Module, options: &Options) {
    for func in module.functions.iter_mut().filter(|func| func.has_body()) {
        for (root, name) in named_roots(func) {
            func.memory_traits.extend(options.memories.get(&name).map(|settings| (root, settings.traits())));
        }
    }
}

/// A setting that is refused.
#[derive(Clone, Debug)]
pub struct BadSetting {
    /// The keys that lead to it in the configuration file.
    pub path: Vec<String>,
    /// Why; it has no span.
    pub diagnostic: Box<Diagnostic>,
}

impl From<BadSetting> for Diagnostic {
    fn from(setting: BadSetting) -> Self {
        *setting.diagnostic
    }
}

/// Refuses memory settings that make no sense, and those whose name no memory of the module has.
pub fn check_settings(module: &Module, options: &Options) -> Result<(), BadSetting> {
    let functions = module.functions.iter().filter(|func| func.has_body() && !options.memories.is_empty());
    let names =
        |func| named_roots(func).into_iter().map(|(_, name)| name).chain(returned_memrefs(func).map(result_name));
    check_memories(options, &functions.flat_map(names).collect())
}

/// The arguments, allocations and `get_global`s of a function, under the names that the configuration uses.
pub(super) fn named_roots(func: &Function) -> Vec<(Value, String)> {
    let arguments = func.arguments(func.entry()).iter().enumerate();
    let mut roots: Vec<_> = arguments
        .filter(|&(_, &argument)| func.ty(argument).as_memref().is_some())
        .map(|(position, &argument)| (argument, func.argument_name(position)))
        .collect();
    for op in func.walk(func.body()) {
        let name = match func.kind(op) {
            OpKind::GetGlobal(symbol) => symbol,
            kind if kind.effects().allocates => func[func.result(op)].name.as_deref().unwrap_or("buffer"),
            _ => continue,
        };
        roots.push((func.result(op), name.to_owned()));
    }
    roots
}

/// The positions of the results that are memrefs.
pub(super) fn returned_memrefs(func: &Function) -> impl Iterator<Item = usize> + '_ {
    (0..func.result_types.len()).filter(|&position| func.result_types[position].as_memref().is_some())
}

pub(super) fn result_name(position: usize) -> String {
    format!("out{position}")
}

/// Refuses settings that make no sense, and those whose name is not among `known`.
pub(super) fn check_memories(options: &Options, known: &BTreeSet<String>) -> Result<(), BadSetting> {
    for (name, settings) in &options.memories {
        let refuse = |key: Option<&str>, message: String, help: &str| {
            let path = ["memories", name].into_iter().chain(key).map(String::from).collect();
            Err(BadSetting { path, diagnostic: Box::new(Diagnostic::new(Span::default(), message).help(help)) })
        };
        if !known.contains(name) {
            let help = match known.iter().min_by_key(|candidate| strsim::damerau_levenshtein(name, candidate)) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "the kernel has no memories; remove the entry".to_owned(),
            };
            return refuse(None, format!("the configuration names `{name}`, but there is no such memory"), &help);
        }
        if !matches!(settings.ports, 1 | 2) {
            let message = format!("the configuration gives `{name}` {} ports", settings.ports);
            return refuse(Some("ports"), message, "a RAM has 1 or 2 ports; for more bandwidth, set `banks`");
        }
        if settings.stream && settings.banks != 1 {
            let message = format!("the configuration makes `{name}` a stream, and gives it banks");
            return refuse(Some("banks"), message, "a stream moves one element at a time; remove `banks`");
        }
        if !(1..=MOST_BANKS).contains(&settings.banks) {
            let message = format!("the configuration gives `{name}` {} banks", settings.banks);
            return refuse(Some("banks"), message, &format!("choose from 1 to {MOST_BANKS} banks"));
        }
    }
    Ok(())
}

impl MemoryOptions {
    pub(super) fn traits(&self) -> MemoryTraits {
        let ports = if self.stream { 1 } else { self.ports };
        MemoryTraits { ports, banks: self.banks, volatile: self.volatile || self.stream }
    }
}

impl Options {
    /// The shape of the memref argument `name`, with its `?` filled in from `extents`. Only the first may stay open.
    pub fn shape_of(&self, name: &str, ty: &MemRefType, span: Span) -> Result<Vec<Option<u64>>> {
        let line = || {
            let example: Vec<String> = ty.shape.iter().map(|extent| extent.unwrap_or(64).to_string()).collect();
            format!("`memories: {{{name}: {{extents: [{}]}}}}`", example.join(", "))
        };
        let Some(extents) = self.memories.get(name).and_then(|settings| settings.extents.as_ref()) else {
            if ty.shape.iter().skip(1).all(Option::is_some) {
                return Ok(ty.shape.clone());
            }
            return Err(Diagnostic::new(span, format!("the shape of `{name}` is not known at compile time"))
                .help(format!("add its extents to the configuration, as in {}", line())));
        };
        if !sluice_ir::shape_fits(extents, &ty.shape) {
            return Err(Diagnostic::new(span, format!("the extents {extents:?} do not fit the type of `{name}`"))
                .help(format!("give one extent for each dimension, as in {}", line())));
        }
        Ok(extents.iter().copied().map(Some).collect())
    }
}
