//! The passes that `sluice opt` runs by name.

use sluice_ir::{Diagnostic, Module, Result, Span};

use crate::Options;

/// A named pass.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// What `--passes` calls it.
    pub name: &'static str,
    /// One line for `--list`.
    pub summary: &'static str,
    run: fn(&mut Module, Option<&str>, &Options) -> Result<bool>,
}

/// Every pass, in the order of the alphabet.
pub const PASSES: &[Pass] = &[];

/// Runs the pass called `name` and says whether it changed the module.
///
/// `top` names the function whose memref arguments are separate RAMs, if there is one.
pub fn run_pass(name: &str, module: &mut Module, top: Option<&str>, options: &Options) -> Result<bool> {
    let pass = PASSES.iter().find(|pass| pass.name == name).ok_or_else(|| {
        Diagnostic::new(Span::default(), format!("there is no pass named `{name}`"))
            .help("`sluice opt --list` names the passes")
    })?;
    (pass.run)(module, top, options)
}
