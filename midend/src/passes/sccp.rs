//! Replaces the values that are constant in every run, and removes the code that no run reaches.
//!
//! Unlike folding, it assumes the best of a loop until shown otherwise.
//!
//! Before: `^loop(%x)` is reached with `%c1`, and again with `%x * %x`.
//! After: `%c1` in place of `%x`.

use sluice_ir::{Builder, Function, OpKind, Position, Value};

use super::canonicalize::fold_decided_control;
use super::remove_unreachable_blocks;
use crate::dataflow::{Constants, Program};

/// Propagates constants within one function.
pub fn sccp(func: &mut Function) -> bool {
    let constants = Constants::of(&Program::intraprocedural(std::slice::from_ref(func)));
    apply(func, &constants[0])
}

/// Propagates constants through calls and returns too.
pub fn sccp_across_calls(functions: &mut [Function]) -> bool {
    let constants = Constants::of(&Program::interprocedural(functions));
    functions.iter_mut().zip(&constants).fold(false, |changed, (func, constants)| apply(func, constants) | changed)
}

fn apply(func: &mut Function, constants: &Constants) -> bool {
    let mut changed = false;
    let mut materialize = |func: &mut Function, value: Value, position| {
        if let Some(bits) = constants.get(value).filter(|_| func.is_used(value)) {
            let (ty, span) = (func.ty(value).clone(), func[value].span);
            let constant = Builder::new(func, position, span).constant(ty, bits.clone());
            func.replace_uses(value, constant);
            changed = true;
        }
    };
    for block in func.known_blocks() {
        for position in (0..func.arguments(block).len()).rev() {
            materialize(func, func.arguments(block)[position], Position::Start(block));
        }
    }
    for op in func.known_ops() {
        if !matches!(func.kind(op), OpKind::Constant(_)) {
            (0..func.results(op).len())
                .for_each(|position| materialize(func, func.results(op)[position], Position::Before(op)));
        }
    }
    changed | fold_decided_control(func) | remove_unreachable_blocks(func)
}
