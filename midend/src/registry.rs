//! The passes that `sluice opt` runs by name, and what must be done around one that sees a whole module.

mod affine_scope;
mod symbols;

use sluice_ir::{Diagnostic, Function, Module, Result, Span};

use crate::analysis::CallGraph;
use crate::{Options, legalize, loops, passes, ssa, structure};

/// A named pass.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// What `--passes` calls it.
    pub name: &'static str,
    /// One line for `--list`.
    pub summary: &'static str,
    run: Run,
}

#[derive(Clone, Copy, Debug)]
enum Run {
    /// On each function that has a body.
    Function(fn(&mut Function) -> bool),
    Module(fn(&mut Module, &Options) -> Result<bool>),
}

/// Every pass, in the order of the alphabet.
pub const PASSES: &[Pass] = &[
    Pass {
        name: "canonicalize",
        summary: "Fold constants, apply identities, compose affine maps, and drop dead branches and empty regions",
        run: Run::Function(passes::canonicalize),
    },
    Pass { name: "cse", summary: "Replace an op by an equal one that dominates it", run: Run::Function(passes::cse) },
    Pass {
        name: "dce",
        summary: "Remove what no effect depends on, unused loads and unread local arrays included",
        run: Run::Function(passes::dce),
    },
    Pass {
        name: "forward-stores",
        summary: "Replace loads of known words, and remove stores that nothing can read",
        run: Run::Module(|module, _| Ok(passes::forward_stores_across_calls(&mut module.functions))),
    },
    Pass {
        name: "fuse-loops",
        summary: "Join neighbouring loops with equal bounds where that is legal, and shrink the arrays between them",
        run: Run::Function(|func| on_structured(func, loops::fuse_loops)),
    },
    Pass {
        name: "inline",
        summary: "Put a copy of the callee in place of each call",
        run: Run::Module(|module, _| passes::inline(module)),
    },
    Pass {
        name: "lower-affine",
        summary: "Lower affine ops and parallel loops to scf, arith and memref",
        run: Run::Function(legalize::lower_affine),
    },
    Pass {
        name: "lower-to-cf",
        summary: "Lower affine and scf control flow to blocks and branches",
        run: Run::Function(|func| legalize::lower_affine(func) | passes::lower_to_cf(func)),
    },
    Pass {
        name: "maximize-ssa",
        summary: "Pass every value that a block uses from outside as one of its arguments",
        run: Run::Module(|module, options| {
            definitions(module)
                .try_fold(false, |changed, func| Ok(ssa::maximize_ssa(func, &options.max_ssa)? | changed))
        }),
    },
    Pass {
        name: "mem2reg",
        summary: "Promote local scalars, and small arrays with constant indices, to SSA values",
        run: Run::Function(passes::mem2reg),
    },
    Pass {
        name: "normalize-memrefs",
        summary: "Fold the layout map of a memref into its indices",
        run: Run::Module(|module, _| Ok(legalize::normalize_memrefs(&mut module.functions))),
    },
    Pass {
        name: "raise-to-scf",
        summary: "Turn reducible blocks and branches into scf.for, scf.while and scf.if",
        run: Run::Function(raise),
    },
    Pass {
        name: "sccp",
        summary: "Propagate constants through branches, loops and calls, and remove the code that cannot run",
        run: Run::Module(|module, _| Ok(passes::sccp_across_calls(&mut module.functions))),
    },
    Pass {
        name: "simplify-cfg",
        summary: "Drop unreachable blocks, skip empty ones and merge chains",
        run: Run::Function(passes::simplify_cfg),
    },
    Pass {
        name: "simplify-phis",
        summary: "Remove block arguments that are trivial, or duplicates of another",
        run: Run::Function(ssa::simplify_phis),
    },
    Pass {
        name: "split-sums",
        summary: "Split a float sum with `fastmath<reassoc>` into partial sums that take turns",
        run: Run::Function(passes::split_sums),
    },
    Pass {
        name: "unswitch",
        summary: "Move a branch on an invariant condition out of its loops",
        run: Run::Function(|func| on_structured(func, loops::unswitch)),
    },
];

/// Runs the pass called `name` and says whether it changed the module.
///
/// `top` names the function whose memref arguments are separate RAMs, if there is one.
pub fn run_pass(name: &str, module: &mut Module, top: Option<&str>, options: &Options) -> Result<bool> {
    let pass = PASSES.iter().find(|pass| pass.name == name).ok_or_else(|| {
        Diagnostic::new(Span::default(), format!("there is no pass named `{name}`"))
            .help("`sluice opt --list` names the passes")
    })?;
    let calls = CallGraph::new(&module.functions);
    let top = top.and_then(|name| calls.position(name));
    for (position, func) in module.functions.iter_mut().enumerate() {
        func.separate_arguments = Some(position) == top && !calls.is_recursive(position);
    }
    if !options.memories.is_empty() {
        legalize::configure_memories(module, options);
        symbols::spread_volatility(&mut module.functions, &calls);
    }

    let changed = match pass.run {
        Run::Function(run) => definitions(module).fold(false, |changed, func| run(func) | changed),
        Run::Module(run) => run(module, options)?,
    };
    if changed {
        symbols::retire_callees(&mut module.functions, &calls, top);
        definitions(module).for_each(affine_scope::lower_out_of_scope);
    }
    Ok(changed)
}

fn raise(func: &mut Function) -> bool {
    legalize::lower_switches(func) | structure::raise_to_scf(func) | structure::count_loops(func, false)
}

/// Runs a loop transform. A CFG is raised for it, and stays raised only if the transform then finds something to do.
fn on_structured(func: &mut Function, transform: fn(&mut Function) -> bool) -> bool {
    if func.blocks(func.body()).len() == 1 {
        return transform(func);
    }
    let mut raised = func.clone();
    raise(&mut raised);
    passes::canonicalize(&mut raised);
    structure::count_loops(&mut raised, false);
    let changed = transform(&mut raised);
    if changed {
        *func = raised;
    }
    changed
}

fn definitions(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    module.functions.iter_mut().filter(|func| func.has_body())
}
