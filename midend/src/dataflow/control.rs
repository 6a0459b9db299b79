//! What an op computes, and where control goes from it, as far as its constant operands decide that.
//!
//! Each function takes what is known as a closure, so that it serves both literal constants and inferred ones.

use sluice_ir::{AffineMap, Bits, Block, Function, Op, OpKind, Value};
use smallvec::{SmallVec, smallvec};

use crate::dependence::is_loop;

/// An end of an edge between an op and its regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// Just before the op as a source, just after it as a target.
    Parent,
    /// The region at this position.
    Region(usize),
}

impl Point {
    /// The region that holds a block, which must be inside an op.
    pub(super) fn of_block(func: &Function, block: Block) -> Self {
        let parent = func.parent_op(block).expect("the block is in a region op");
        let position = func.regions(parent).iter().position(|&region| Some(region) == func.region_of(block));
        Self::Region(position.expect("an op has the regions that name it"))
    }
}

/// The results of a pure op whose operands are all known, unless it stops on them.
pub fn fold<'a>(func: &Function, op: Op, known: impl Fn(Value) -> Option<&'a Bits>) -> Option<SmallVec<[Bits; 2]>> {
    let operands = func.operands(op);
    let index = match func.kind(op) {
        OpKind::Scalar(scalar) => {
            operands.iter().all(|&operand| known(operand).is_some()).then_some(())?;
            let bits: SmallVec<[Bits; 3]> = operands.iter().filter_map(|&operand| known(operand).cloned()).collect();
            return scalar.evaluate(&bits, func.ty(operands[0]), func.ty(func.result(op))).ok();
        }
        OpKind::AffineApply(map) | OpKind::AffineMin(map) => apply(map, operands, known)?.into_iter().min()?,
        OpKind::AffineMax(map) => apply(map, operands, known)?.into_iter().max()?,
        _ => return None,
    };
    Some(smallvec![Bits::from_signed(64, index.into())])
}

/// The results of `map` at the first of `operands`.
fn apply<'a>(
    map: &AffineMap,
    operands: &[Value],
    known: impl Fn(Value) -> Option<&'a Bits>,
) -> Option<SmallVec<[i64; 4]>> {
    let inputs = operands[..map.operand_count()].iter().map(|&operand| known(operand)?.to_i64());
    let inputs: SmallVec<[i64; 4]> = inputs.collect::<Option<_>>()?;
    let (dims, symbols) = inputs.split_at(map.dims as usize);
    map.results.iter().map(|result| result.evaluate(dims, symbols)).collect()
}

/// The only edge that a branch can take, if that is known.
pub fn taken_edge<'a>(func: &Function, branch: Op, known: impl Fn(Value) -> Option<&'a Bits>) -> Option<usize> {
    let flag = || known(func.operands(branch)[0]);
    match func.kind(branch) {
        OpKind::CondBr => Some(flag()?.is_zero().into()),
        OpKind::Switch(cases) => {
            flag().map(|flag| cases.iter().position(|case| case == flag).map_or(0, |case| case + 1))
        }
        _ => None,
    }
}

/// The first index of an `scf.for` or an `affine.for` and the number of its iterations, if both are known.
pub fn trip_count<'a>(func: &Function, op: Op, known: impl Fn(Value) -> Option<&'a Bits>) -> Option<(i128, u128)> {
    let operands = func.operands(op);
    let (lower, upper, step): (i128, i128, Option<i128>) = match func.kind(op) {
        &OpKind::For { unsigned } => {
            let number = |position: usize| {
                let bits = known(operands[position])?;
                if unsigned { bits.to_u128()?.try_into().ok() } else { bits.to_i128() }
            };
            (number(0)?, number(1)?, number(2))
        }
        OpKind::AffineFor(bounds) => {
            let lower = apply(&bounds.lower, operands, &known)?.into_iter().max()?;
            let upper = apply(&bounds.upper, &operands[bounds.lower.operand_count()..], &known)?.into_iter().min()?;
            (lower.into(), upper.into(), Some(bounds.step.into()))
        }
        _ => return None,
    };
    if lower >= upper {
        return Some((lower, 0));
    }
    Some((lower, upper.abs_diff(lower).div_ceil(step.filter(|&step| step > 0)?.unsigned_abs())))
}

/// Whether [`region_successors`] describes the regions of such an op.
pub fn has_region_edges(kind: &OpKind) -> bool {
    use OpKind::*;
    is_loop(kind) || matches!(kind, If | AffineIf(_) | IndexSwitch(_) | ExecuteRegion)
}

/// Where control can go next from a point of an `scf` or `affine` op. A parallel loop counts as a sequential one.
pub fn region_successors<'a>(
    func: &Function,
    op: Op,
    from: Point,
    known: impl Fn(Value) -> Option<&'a Bits>,
) -> SmallVec<[Point; 2]> {
    use Point::{Parent, Region};
    let operands = func.operands(op);
    let either = |decision: Option<bool>, if_true, if_false| match decision {
        Some(holds) => smallvec![if holds { if_true } else { if_false }],
        None => smallvec![if_true, if_false],
    };
    let arms = |decision| either(decision, Region(0), func.region_entry(op, 1).map_or(Parent, |_| Region(1)));
    match (func.kind(op), from) {
        (OpKind::If, Parent) => arms(known(operands[0]).map(Bits::is_one)),
        (OpKind::AffineIf(set), Parent) => arms(apply(&set.map, operands, known).map(|results| {
            results
                .iter()
                .zip(&set.equalities)
                .all(|(&result, &equality)| if equality { result == 0 } else { result >= 0 })
        })),
        (OpKind::IndexSwitch(cases), Parent) => match known(operands[0]).and_then(Bits::to_i64) {
            Some(index) => smallvec![Region(cases.iter().position(|&case| case == index).map_or(0, |case| case + 1))],
            None => (0..=cases.len()).map(Region).collect(),
        },
        (OpKind::While | OpKind::ExecuteRegion, Parent) | (OpKind::While, Region(1)) => smallvec![Region(0)],
        (OpKind::While, Region(_)) => {
            let condition = func.terminator(func.blocks(func.regions(op)[0])[0]);
            either(known(func.operands(condition)[0]).map(Bits::is_one), Region(1), Parent)
        }
        (kind, Parent) if is_loop(kind) => {
            either(trip_count(func, op, known).map(|(_, trips)| trips > 0), Region(0), Parent)
        }
        (kind, Region(_)) if is_loop(kind) => smallvec![Region(0), Parent],
        _ => smallvec![Parent],
    }
}
