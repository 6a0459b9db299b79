//! Refuses the ops and types that have no circuit, and says how to get rid of them.

use sluice_ir::{Diagnostic, Function, OpKind, Result, Span, Type};

/// Ops come before types: the op tells more about which lowering is missing.
pub(super) fn refuse_unsupported(func: &Function) -> Result<()> {
    let ops = func.walk(func.body());
    for &op in &ops {
        if let OpKind::Unknown(unknown) = func.kind(op) {
            return Err(Diagnostic::unsupported_op(func[op].span, &unknown.name));
        }
    }
    let mut values = func.arguments(func.entry()).iter().chain(ops.iter().flat_map(|&op| func.results(op)));
    values.try_for_each(|&value| check_type(func.ty(value), func[value].span))?;
    func.result_types.iter().try_for_each(|ty| check_type(ty, func.span))
}

fn check_type(ty: &Type, span: Span) -> Result<()> {
    match ty.as_memref().map_or(ty, |memref| &memref.element) {
        element @ Type::Opaque(_) => Err(Diagnostic::unsupported_type(span, element)),
        Type::MemRef(_) => Err(Diagnostic::unsupported_type(span, ty)),
        _ => Ok(()),
    }
}
