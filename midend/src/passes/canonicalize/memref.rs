//! Casts of memrefs folded into their users, and accesses whose condition is known.

use sluice_ir::{Function, Op, OpKind, Value, View};

use crate::rewrite::{Pattern, Rewriter};

pub(super) const PATTERNS: &[Pattern] = &[
    Pattern { benefit: 9, root: |kind| matches!(kind, OpKind::LoadIf | OpKind::StoreIf), rewrite: known_condition },
    Pattern { benefit: 9, root: |kind| *kind == OpKind::Dim, rewrite: static_extent },
    Pattern { benefit: 5, root: is_cast, rewrite: needless_cast },
    Pattern { benefit: 3, root: |kind| any_memref_operands(kind).next().is_some(), rewrite: use_source_of_cast },
];

fn is_cast(kind: &OpKind) -> bool {
    matches!(kind, OpKind::View(view) if **view == View::Cast)
}

pub(in crate::passes) fn source_of_cast(func: &Function, value: Value) -> Option<Value> {
    func.defining_op(value).filter(|&op| is_cast(func.kind(op))).map(|op| func.operands(op)[0])
}

/// The operands that may be a memref of any layout, and with any extents static.
fn any_memref_operands(kind: &OpKind) -> impl Iterator<Item = usize> {
    let effects = kind.effects();
    let is_reinterpreted = matches!(kind, OpKind::View(view) if matches!(**view, View::ReinterpretCast(_)));
    let source = (*kind == OpKind::Dim || is_reinterpreted).then_some(0);
    [effects.reads, effects.writes, effects.frees, source].into_iter().flatten()
}

fn known_condition(rewriter: &mut Rewriter, op: Op) -> Option<()> {
    let operands = rewriter.operands(op).to_vec();
    match (rewriter.constant(operands[0])?.is_one(), rewriter.results(op)) {
        (true, []) => rewriter.reshape(op, OpKind::Store, &operands[1..]),
        (true, _) => rewriter.reshape(op, OpKind::Load, &operands[1..]),
        (false, []) => rewriter.erase(op),
        (false, _) => rewriter.reshape(op, OpKind::Poison, &[]),
    }
}

fn static_extent(rewriter: &mut Rewriter, op: Op) -> Option<()> {
    let &[memref, dimension] = rewriter.operands(op) else { return None };
    let dimension = usize::try_from(rewriter.constant(dimension)?.to_u64()?).ok()?;
    let extent = (*rewriter.ty(memref).as_memref()?.shape.get(dimension)?)?;
    let constant = rewriter.build_before(op).index(extent.try_into().ok()?);
    rewriter.replace(op, &[constant])
}

/// A cast, or a cast of a cast, back to the type that it started from.
fn needless_cast(rewriter: &mut Rewriter, op: Op) -> Option<()> {
    let source = rewriter.operands(op)[0];
    let mut candidates = std::iter::once(source).chain(source_of_cast(rewriter, source));
    let same = candidates.find(|&value| rewriter.ty(value) == rewriter.ty(rewriter.result(op)))?;
    rewriter.replace(op, &[same])
}

fn use_source_of_cast(rewriter: &mut Rewriter, op: Op) -> Option<()> {
    let operands = rewriter.operands(op);
    let mut positions = any_memref_operands(rewriter.kind(op));
    let (position, source) =
        positions.find_map(|position| Some((position, source_of_cast(rewriter, operands[position])?)))?;
    drop(positions);
    if *rewriter.kind(op) == OpKind::Copy {
        // Shapes that a cast kept from clashing would no longer verify.
        let [own, other] = [source, operands[1 - position]].map(|memref| rewriter.ty(memref).as_memref());
        own?.shape.iter().zip(&other?.shape).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b)).then_some(())?;
    }
    rewriter.modify(op, |func| func.set_operand(op, position, source))
}
