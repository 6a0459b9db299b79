//! `normalize-memrefs`: folds the layout map of a memref into the indices of its accesses.
//!
//! Before: `memref<16xi8, affine_map<(i) -> (i floordiv 4, i mod 4)>>`, and `affine.load %a[%i]`.
//! After: `memref<4x4xi8>`, and `affine.load %a[%i floordiv 4, %i mod 4]`.
//!
//! A memref changes its type together with the arguments and results that it is passed as. All are left alone if
//! anything but an access, a call, a return or a `dealloc` uses one, or if the map could give two elements one place.
//! Data files and ports are row-major, so a function that nothing calls keeps each type whose map reorders its words.

use rustc_hash::FxHashSet;
use sluice_ir::{AffineExpr, AffineMap, Builder, Definition, Function, Layout, Op, OpKind, Type, Value};

use super::affine::expand_map;
use crate::analysis::CallGraph;

/// Larger memrefs are left alone: every element's place is computed, to check the map and to size the result.
const MOST_ELEMENTS: u64 = 1 << 22;

/// Something with a type, in the function at this position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Typed {
    Value(usize, Value),
    Result(usize, usize),
}

/// What must keep one type.
#[derive(Default)]
struct Group {
    members: Vec<Typed>,
    /// Something that is not understood makes or uses it.
    is_opaque: bool,
    is_seen_outside: bool,
}

/// Gives every memref that allows it a row-major type.
pub fn normalize_memrefs(functions: &mut [Function]) -> bool {
    let calls = CallGraph::new(functions);
    let (mut seen, mut changed) = (FxHashSet::default(), false);
    for position in 0..functions.len() {
        let func = &functions[position];
        let allocations = func.walk(func.body()).into_iter().filter(|&op| func.kind(op).effects().allocates);
        let arguments = func.blocks(func.body()).first().map_or(&[][..], |&entry| func.arguments(entry));
        for root in arguments.iter().copied().chain(allocations.map(|op| func.result(op))).collect::<Vec<_>>() {
            let Some(mut ty) = functions[position].ty(root).as_memref().cloned() else { continue };
            let Layout::Map(layout) = std::mem::replace(&mut ty.layout, Layout::RowMajor) else { continue };
            let group = Group::of(functions, &calls, Typed::Value(position, root), &mut seen);
            let usable = !group.members.is_empty() && !group.is_opaque && layout.symbols == 0;
            let count = ty.element_count().filter(|count| usable && (1..=MOST_ELEMENTS).contains(count));
            let Some((shape, in_order)) = count.and_then(|count| image(&layout, &ty.shape, count)) else { continue };
            if in_order || !group.is_seen_outside {
                ty.shape = shape;
                let ty = Type::MemRef(ty.into());
                group.members.into_iter().for_each(|member| retype(functions, member, &ty, &layout));
                changed = true;
            }
        }
    }
    changed
}

impl Group {
    /// It is empty if `start` has been seen.
    fn of(functions: &[Function], calls: &CallGraph, start: Typed, seen: &mut FxHashSet<Typed>) -> Self {
        let (mut group, mut pending) = (Self::default(), vec![start]);
        while let Some(member) = pending.pop() {
            if seen.insert(member) {
                group.members.push(member);
                group.follow(functions, calls, member, &mut pending);
            }
        }
        group
    }

    /// Adds to `pending` what the member is passed from and to.
    fn follow(&mut self, functions: &[Function], calls: &CallGraph, member: Typed, pending: &mut Vec<Typed>) {
        let (Typed::Value(owner, _) | Typed::Result(owner, _)) = member;
        let func = &functions[owner];
        let mut across_calls = |pick: &dyn Fn(&Function, Op) -> Value| {
            self.is_opaque |= calls.escapes(owner) || func.unread.is_some();
            self.is_seen_outside |= calls.callers(owner).is_empty();
            pending.extend(
                calls.callers(owner).iter().map(|&(caller, op)| Typed::Value(caller, pick(&functions[caller], op))),
            );
        };
        let value = match member {
            Typed::Value(_, value) => value,
            Typed::Result(_, position) => {
                across_calls(&|caller, op| caller.results(op)[position]);
                let exits = func.blocks(func.body()).iter().map(|&block| func.terminator(block));
                let returns = exits.filter(|&op| *func.kind(op) == OpKind::Return);
                return pending.extend(returns.map(|op| Typed::Value(owner, func.operands(op)[position])));
            }
        };
        let defined_callee = |op| calls.callee(func, op).filter(|&callee| functions[callee].has_body());
        match func.definition(value) {
            Definition::Argument(block, position) if block == func.entry() => {
                across_calls(&|caller, op| caller.operands(op)[position as usize]);
            }
            Definition::Result(op, position) => match defined_callee(op) {
                Some(callee) => pending.push(Typed::Result(callee, position as usize)),
                None => self.is_opaque |= !func.kind(op).effects().allocates,
            },
            Definition::Argument(..) => self.is_opaque = true,
        }
        for at in func.uses(value) {
            match (func.kind(at.op), defined_callee(at.op)) {
                (_, Some(callee)) => {
                    pending.push(Typed::Value(
                        callee,
                        functions[callee].arguments(functions[callee].entry())[at.index as usize],
                    ));
                }
                (OpKind::Return, _) => pending.push(Typed::Result(owner, at.index as usize)),
                (OpKind::Dealloc, _) => {}
                _ => self.is_opaque |= func.access(at.op).is_none_or(|access| access.stored == Some(value)),
            }
        }
    }
}

fn retype(functions: &mut [Function], member: Typed, ty: &Type, layout: &AffineMap) {
    let (func, memref) = match member {
        Typed::Value(owner, memref) => (&mut functions[owner], memref),
        Typed::Result(owner, position) => return functions[owner].result_types[position] = ty.clone(),
    };
    func[memref].ty = ty.clone();
    if let Definition::Argument(_, position) = func.definition(memref) {
        func.argument_types[position as usize] = ty.clone();
    }
    let users: Vec<Op> = func.uses(memref).iter().map(|at| at.op).collect();
    for op in users {
        let Some(indices) = func.access(op).map(|access| access.indices.to_vec()) else { continue };
        if let OpKind::AffineLoad(map) | OpKind::AffineStore(map) = &mut func[op].kind {
            map.results = layout.results.iter().map(|result| substitute(result, &map.results)).collect();
            continue;
        }
        let mut operands = func.operands(op)[..func.operands(op).len() - indices.len()].to_vec();
        operands.extend(expand_map(&mut Builder::before(func, op), layout, &indices));
        func.set_operands(op, &operands);
    }
}

/// The least shape that holds the places of all `count` elements, if those are distinct and not negative, and
/// whether the elements fill it in their own order.
fn image(layout: &AffineMap, shape: &[Option<u64>], count: u64) -> Option<(Vec<Option<u64>>, bool)> {
    let mut extents = vec![Some(1); layout.results.len()];
    let mut places = Vec::new();
    for mut flat in 0..count {
        let mut indices = Vec::new();
        for extent in shape.iter().rev().flatten() {
            indices.insert(0, (flat % extent) as i64);
            flat /= extent;
        }
        let coordinate = |result: &AffineExpr| u32::try_from(result.evaluate(&indices, &[])?).ok();
        let place: Vec<u32> = layout.results.iter().map(coordinate).collect::<Option<_>>()?;
        for (extent, &coordinate) in extents.iter_mut().zip(&place) {
            *extent = (*extent).max(Some(u64::from(coordinate) + 1));
        }
        places.push(place);
    }
    let size = extents.iter().flatten().try_fold(1u64, |size, &extent| size.checked_mul(extent));
    let size = size.filter(|&size| size <= sluice_ir::limits::ARRAY_ELEMENTS)?;
    let in_order = size == count && places.is_sorted();
    places.sort_unstable();
    places.is_sorted_by(|a, b| a < b).then_some((extents, in_order))
}

fn substitute(expr: &AffineExpr, dims: &[AffineExpr]) -> AffineExpr {
    match expr {
        AffineExpr::Dim(position) => dims[*position as usize].clone(),
        AffineExpr::Binary(operator, left, right) => {
            AffineExpr::binary(*operator, substitute(left, dims), substitute(right, dims))
        }
        AffineExpr::Constant(_) | AffineExpr::Symbol(_) => expr.clone(),
    }
}
