//! Lowers many-way branches to two-way ones.
//!
//! Before: `cf.switch %x, [default: ^d, 1: ^a, 2: ^b]`.
//! After: `cf.cond_br %x_is_1, ^a, ^next`, and in `^next` `cf.cond_br %x_is_2, ^b, ^d`.
//!
//! An `scf.index_switch` becomes a row of `scf.if`, one after the other, so that many cases do not nest deeply.

use sluice_ir::{Bits, Builder, Function, IntPredicate, Op, OpKind, Position, ScalarOp, Value};

use crate::structured::{build_if, erase_terminator, inline_block};

/// Lowers every `cf.switch` and `scf.index_switch` of the function.
pub fn lower_switches(func: &mut Function) -> bool {
    let mut changed = false;
    for op in func.walk(func.body()) {
        match func.kind(op).clone() {
            OpKind::Switch(cases) => lower_switch(func, op, &cases),
            OpKind::IndexSwitch(cases) => lower_index_switch(func, op, &cases),
            _ => continue,
        }
        changed = true;
    }
    changed
}

fn lower_switch(func: &mut Function, op: Op, cases: &[Bits]) {
    let flag = func.operands(op)[0];
    let region = func.region_of(func.block_of(op)).expect("the op is in the function");
    let edge = |func: &Function, edge| (func.successor(op, edge), func.successor_operands(op, edge).to_vec());
    let b = &mut Builder::before(func, op);
    for (position, case) in cases.iter().enumerate() {
        let case = b.constant(b.func.ty(flag).clone(), case.clone());
        let matches = b.compare(IntPredicate::Eq, flag, case);
        let (target, operands) = edge(b.func, position + 1);
        let next = b.func.add_block(region);
        b.func[next].span = b.span;
        b.cond_br(matches, (target, &operands), (next, &[]));
        b.position = Position::End(next);
    }
    let (default, operands) = edge(b.func, 0);
    b.br(default, &operands);
    func.erase_op(op);
}

fn lower_index_switch(func: &mut Function, op: Op, cases: &[i64]) {
    let index = func.operands(op)[0];
    let types = func.types(func.results(op));
    let b = &mut Builder::before(func, op);
    let mut conditions = vec![b.boolean(true)];
    for &case in cases {
        let case = b.index(case);
        conditions.push(b.compare(IntPredicate::Eq, index, case));
        let differs = b.compare(IntPredicate::Ne, index, case);
        conditions[0] = b.binary(ScalarOp::AndI, conditions[0], differs);
    }
    let mut results: Vec<Value> = types.iter().map(|ty| b.value(OpKind::Poison, &[], ty.clone())).collect();
    for (region, condition) in conditions.into_iter().enumerate() {
        let block = b.func.region_entry(op, region).expect("a case has a body");
        let case = build_if(b, condition, &types, |b, taken| {
            if !taken {
                return results.clone();
            }
            inline_block(b, block, &[]);
            erase_terminator(b.func, b.func.terminator(block))
        });
        results = b.func.results(case).to_vec();
    }
    func.replace_op(op, &results);
}
