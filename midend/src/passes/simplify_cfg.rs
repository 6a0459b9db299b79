//! Tidies a CFG: drops unreachable blocks, skips blocks that only branch on, and merges chains of blocks.
//!
//! Before: `cf.cond_br %c, ^a, ^b`, where `^a:` holds only `cf.br ^b`, and nothing else reaches `^b`.
//! After: the ops of `^b` in place of the branch.
//!
//! Guarantees: every block is reachable. The first block of a chain keeps its id, as does every op but the branches.

use cranelift_entity::EntitySet;
use sluice_ir::{Block, Builder, Cfg, Definition, Function, Op, OpKind, Position, Region, Value};

/// Tidies every region of several blocks.
pub fn simplify_cfg(func: &mut Function) -> bool {
    let mut changed = false;
    for region in func.branching_regions() {
        while func.blocks(region).len() > 1 && (skip_forwarders(func, region) | merge_chains(func, region)) {
            changed = true;
        }
    }
    changed
}

/// Makes all the returns of the function branch to one.
pub fn merge_returns(func: &mut Function) -> bool {
    let ends = func.blocks(func.body()).iter().map(|&block| func.terminator(block));
    let returns: Vec<Op> = ends.filter(|&end| *func.kind(end) == OpKind::Return).collect();
    let [_, .., last] = returns[..] else { return false };
    let exit = func.add_block(func.body());
    func[exit].span = func[last].span;
    let values: Vec<Value> =
        func.types(func.operands(last)).into_iter().map(|ty| func.add_argument(exit, ty)).collect();
    Builder::new(func, Position::End(exit), func[last].span).op(OpKind::Return, &values, &[]);
    for end in returns {
        let operands = func.operands(end).to_vec();
        replace_by_br(func, end, exit, &operands);
    }
    true
}

/// Erases the blocks that no path from the entry of their region reaches.
pub fn remove_unreachable_blocks(func: &mut Function) -> bool {
    let mut changed = false;
    for region in func.branching_regions() {
        let cfg = Cfg::new(func, region);
        changed |= cfg.reverse_postorder().len() < func.blocks(region).len();
        func.retain_blocks(region, |block| cfg.is_reachable(block));
    }
    changed
}

/// Replaces a terminator by a plain branch.
pub(super) fn replace_by_br(func: &mut Function, end: Op, target: Block, operands: &[Value]) {
    Builder::before(func, end).br(target, operands);
    func.erase_op(end);
}

/// Goes against the flow, so that the block behind a forwarder has been dealt with.
fn skip_forwarders(func: &mut Function, region: Region) -> bool {
    let mut changed = false;
    let mut forwarders = EntitySet::new();
    for &block in Cfg::new(func, region).reverse_postorder().iter().rev() {
        let branch = func.terminator(block);
        if !matches!(func.kind(branch), OpKind::Br | OpKind::CondBr | OpKind::Switch(_)) {
            continue;
        }
        let edges = func.successors(branch).len();
        for edge in 0..edges {
            while forwarders.contains(func.successor(branch, edge)) {
                skip(func, branch, edge);
                changed = true;
            }
        }
        changed |= unify_edges(func, branch);
        if is_forwarder(func, block) {
            forwarders.insert(block);
        }
    }
    changed
}

/// Whether the block holds nothing but a branch to another, which alone uses its arguments.
fn is_forwarder(func: &Function, block: Block) -> bool {
    let branch = func.terminator(block);
    *func.kind(branch) == OpKind::Br
        && func.previous_op(branch).is_none()
        && func.successor(branch, 0) != block
        && func.arguments(block).iter().all(|&argument| func.uses(argument).iter().all(|at| at.op == branch))
}

/// Leads an edge past the forwarder that it goes to.
fn skip(func: &mut Function, branch: Op, edge: usize) {
    let forwarder = func.successor(branch, edge);
    let onward = func.terminator(forwarder);
    let passed = |&value: &Value| match func.definition(value) {
        Definition::Argument(block, position) if block == forwarder => {
            func.successor_operands(branch, edge)[position as usize]
        }
        _ => value,
    };
    let operands: Vec<Value> = func.successor_operands(onward, 0).iter().map(passed).collect();
    func.set_successor(branch, edge, func.successor(onward, 0), &operands);
}

/// Makes a branch whose edges are all alike a plain one.
fn unify_edges(func: &mut Function, branch: Op) -> bool {
    let edge = |index| (func.successor(branch, index), func.successor_operands(branch, index));
    if *func.kind(branch) == OpKind::Br || (1..func.successors(branch).len()).any(|index| edge(index) != edge(0)) {
        return false;
    }
    let (target, operands) = (edge(0).0, edge(0).1.to_vec());
    replace_by_br(func, branch, target, &operands);
    true
}

/// Also drops the unreachable blocks.
fn merge_chains(func: &mut Function, region: Region) -> bool {
    let cfg = Cfg::new(func, region);
    let before = func.blocks(region).len();
    let mut merged = EntitySet::new();
    for &block in cfg.reverse_postorder() {
        while !merged.contains(block) && *func.kind(func.terminator(block)) == OpKind::Br {
            let branch = func.terminator(block);
            let next = func.successor(branch, 0);
            if cfg.predecessors(next).filter(|&from| cfg.is_reachable(from)).nth(1).is_some() {
                break;
            }
            for (argument, value) in
                func.arguments(next).to_vec().into_iter().zip(func.successor_operands(branch, 0).to_vec())
            {
                func.replace_uses(argument, value);
            }
            func.erase_op(branch);
            for op in func.ops(next).collect::<Vec<_>>() {
                func.insert_op(op, Position::End(block));
            }
            merged.insert(next);
        }
    }
    func.retain_blocks(region, |block| cfg.is_reachable(block) && !merged.contains(block));
    func.blocks(region).len() < before
}
