//! Reads a word once in a block, whatever the conditions of the loads that want it.
//!
//! Before: `%x = load_if %c, %a[%i]` and `%y = load_if %d, %a[%i]`, which take two RAM ports.
//! After: `%x = load_if %in_range, %a[%i]`, and `%x` for `%y`. The circuit reads whatever the condition is.

use rustc_hash::FxHashMap;
use sluice_ir::{Block, Builder, Function, IntPredicate, Op, OpKind, Value};

use crate::dependence::{Congruence, Integers, Linear};

/// Shares the loads of the memories that `allowed` accepts.
pub(super) fn share_loads(func: &mut Function, block: Block, allowed: impl Fn(Value) -> bool) {
    let mut integers = Integers::default();
    let mut loads: FxHashMap<Value, FxHashMap<Congruence, Op>> = FxHashMap::default();
    for op in func.ops(block).collect::<Vec<_>>() {
        if !func.regions(op).is_empty() {
            loads = FxHashMap::default();
        }
        let Some(access) = func.access(op) else { continue };
        let (memref, condition) = (access.memref, access.condition);
        let Some(words) = func.ty(memref).as_memref().and_then(|ty| ty.element_count()) else { continue };
        if access.stored.is_some() || func.traits(memref).volatile || !allowed(memref) {
            loads.remove(&memref);
            continue;
        }
        let mut address = integers.congruent(func, access.indices[0]);
        if address.bits < 64 {
            address = Congruence::exact(Linear::atom(access.indices[0]));
        }
        let first = *loads.entry(memref).or_default().entry(address).or_insert(op);
        if first == op {
            continue;
        }
        if *func.kind(first) == OpKind::LoadIf && Some(func.operands(first)[0]) != condition {
            let index = func.operands(first)[2];
            let b = &mut Builder::before(func, first);
            let size = b.index(words as i64);
            let in_range = b.compare(IntPredicate::Ult, index, size);
            func.set_operand(first, 0, in_range);
        }
        func.replace_op(op, &[func.result(first)]);
    }
}
