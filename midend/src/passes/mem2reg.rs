//! Promotes local scalars, and small local arrays whose indices are all constant, to SSA values.
//!
//! Each element is a variable of the SSA updater, so the pass works through `scf` and `affine` regions and CFGs alike.
//!
//! Before: `%t = memref.alloca() : memref<i32>`, `memref.store %x, %t[]`, `%y = memref.load %t[]`.
//! After: `%x` in place of `%y`.
//!
//! Guarantees: a volatile array stays in memory. A read of an element that was never written becomes `ub.poison`.

use sluice_ir::{Builder, Function, Op, OpKind, Use, Value};

use crate::analysis::Junction;
use crate::ssa::{SsaUpdater, Variable, simplify_phis};

/// An array of which more elements are used is better off in a RAM than in registers.
const MOST_ELEMENTS: usize = 256;

/// Promotes every allocation that can be.
pub fn mem2reg(func: &mut Function) -> bool {
    let ops = func.known_ops();
    // An unknown op cannot be given operands for its successors.
    if ops.iter().any(|&op| func.kind(op).effects().unknown && func.successors(op).len() > 0) {
        return false;
    }
    let (mut updater, mut promoted) = (SsaUpdater::default(), Vec::new());
    for allocation in ops {
        if let Some(accesses) = promotable_accesses(func, allocation) {
            describe(func, &mut updater, allocation, &accesses);
            promoted.push(allocation);
        }
    }
    if promoted.is_empty() {
        return false;
    }
    updater.rewrite(func);
    for allocation in promoted {
        while let Some(at) = func.uses(func.result(allocation)).last() {
            func.erase_op(at.op);
        }
        func.erase_op(allocation);
    }
    simplify_phis(func);
    true
}

/// The loads and stores of an allocation with the element of each, if it has no other use than those and a `dealloc`.
fn promotable_accesses(func: &Function, allocation: Op) -> Option<Vec<(u64, Op)>> {
    let memref = func.kind(allocation).effects().allocates.then(|| func.result(allocation))?;
    (!func.traits(memref).volatile).then_some(())?;
    let home = func.parent_op(func.block_of(allocation));
    let mut accesses = Vec::new();
    for at in func.uses(memref).iter().filter(|at| func.kind(at.op).effects().frees.is_none()) {
        let access = func.access(at.op).filter(|access| access.memref == memref && access.stored != Some(memref))?;
        let mut between = func.enclosing_ops(func.block_of(at.op)).take_while(|&around| Some(around) != home);
        // A store must find its way out of the regions around it, and a load must not be hidden from passes.
        let is_open = |around| match access.stored {
            Some(_) => !Junction::of_op(func, around).is_empty(),
            None => !func.kind(around).effects().unknown,
        };
        between.all(is_open).then_some(())?;
        accesses.push((element(func, at.op, memref, access.indices)?, at.op));
    }
    accesses.sort();
    (accesses.chunk_by(|a, b| a.0 == b.0).count() <= MOST_ELEMENTS).then_some(accesses)
}

/// The row-major position that an access names, if that is constant and in range.
fn element(func: &Function, op: Op, memref: Value, operands: &[Value]) -> Option<u64> {
    let mut indices: Vec<i64> =
        operands.iter().map(|&operand| func.constant(operand)?.to_i64()).collect::<Option<_>>()?;
    if let OpKind::AffineLoad(map) | OpKind::AffineStore(map) = func.kind(op) {
        let (dims, symbols) = indices.split_at(map.dims as usize);
        indices = map.results.iter().map(|result| result.evaluate(dims, symbols)).collect::<Option<_>>()?;
    }
    func.ty(memref).as_memref()?.shape.iter().zip(indices).try_fold(0u64, |position, (&extent, index)| {
        let index = u64::try_from(index).ok().filter(|&index| Some(index) < extent)?;
        position.checked_mul(extent?)?.checked_add(index)
    })
}

fn describe(func: &mut Function, updater: &mut SsaUpdater, allocation: Op, accesses: &[(u64, Op)]) {
    let memref = func.result(allocation);
    let ty = func.ty(memref).as_memref().expect("an allocation gives a memref");
    let (element_type, is_scalar) = (ty.element.clone(), ty.element_count() == Some(1));
    for group in accesses.chunk_by(|a, b| a.0 == b.0) {
        let name = func[memref]
            .name
            .clone()
            .map(|name| if is_scalar { name } else { format!("{name}_{}", group[0].0).into() });
        let variable = updater.add_variable(element_type.clone(), name);
        updater.define_after(func, variable, allocation, None);
        group.iter().for_each(|&(_, op)| describe_access(func, updater, variable, op));
    }
}

fn describe_access(func: &mut Function, updater: &mut SsaUpdater, variable: Variable, op: Op) {
    let access = func.access(op).expect("only accesses were collected");
    match (access.stored, access.condition) {
        (None, _) => updater.add_read(variable, op, func.result(op)),
        (Some(stored), None) => updater.define_after(func, variable, op, Some(stored)),
        (Some(stored), Some(condition)) => {
            let chosen = Builder::before(func, op).select(condition, stored, stored);
            let select = func.defining_op(chosen).expect("it was just made");
            updater.add_use(variable, Use { op: select, successor: None, index: 2 });
            updater.define(func, variable, chosen);
        }
    }
}
