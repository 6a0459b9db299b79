//! Refuses the ops and types that have no circuit, and says how to get rid of them.

use sluice_ir::{Diagnostic, Function, OpKind, Result, Span, Type};

/// Ops come before types: the op tells more about which lowering is missing.
pub(super) fn refuse_unsupported(func: &Function) -> Result<()> {
    let ops = func.walk(func.body());
    for &op in &ops {
        if let OpKind::Unknown(unknown) = func.kind(op) {
            let dialect = unknown.name.split('.').next().unwrap_or_default();
            let message = format!("`{}` has no circuit: sluice does not know what it does", unknown.name);
            return Err(Diagnostic::new(func[op].span, message).help(way_out(dialect)));
        }
    }
    let mut values = func.arguments(func.entry()).iter().chain(ops.iter().flat_map(|&op| func.results(op)));
    values.try_for_each(|&value| check_type(func.ty(value), func[value].span))?;
    func.result_types.iter().try_for_each(|ty| check_type(ty, func.span))
}

fn check_type(ty: &Type, span: Span) -> Result<()> {
    let element = ty.as_memref().map_or(ty, |memref| &memref.element);
    let text = match element {
        Type::Opaque(text) => text,
        Type::MemRef(_) => "memref of memrefs",
        Type::Int(0) => "i0",
        _ => return Ok(()),
    };
    let help = match text.split('<').next() {
        Some(kind @ ("tensor" | "vector")) => way_out(kind),
        _ => "use integers, `index`, `f16`, `bf16`, `f32`, `f64`, and ranked memrefs of those",
    };
    Err(Diagnostic::new(span, format!("the type `{text}` has no circuit")).help(help))
}

fn way_out(dialect: &str) -> &'static str {
    match dialect {
        "linalg" | "tensor" | "bufferization" => {
            "lower it first: mlir-opt --one-shot-bufferize=\"bufferize-function-boundaries \
             function-boundary-type-conversion=identity-layout-map\" --convert-linalg-to-affine-loops"
        }
        "vector" => "sluice unrolls loops itself: compile the kernel as it was before it was vectorised",
        _ => "write it with ops of `arith`, `math`, `cf`, `scf`, `affine` and `memref`",
    }
}
