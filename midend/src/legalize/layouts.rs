//! `normalize-memrefs`: folds the layout map of an allocation into the indices of its accesses.
//!
//! Before: `memref<16xi8, affine_map<(i) -> (i floordiv 4, i mod 4)>>`, and `affine.load %a[%i]`.
//! After: `memref<4x4xi8>`, and `affine.load %a[%i floordiv 4, %i mod 4]`.
//!
//! It leaves an allocation alone if anything but a load, a store or a `dealloc` uses it, or if its map could give
//! two elements one place. Arguments keep their types, since callers and data files rely on them.

use rustc_hash::FxHashSet;
use sluice_ir::{AffineExpr, AffineMap, Builder, Function, Layout, Op, OpKind, Type, Value};

use super::affine::expand_map;

/// Larger allocations are left alone: every element's place is computed, to check the map and to size the result.
const MOST_ELEMENTS: u64 = 1 << 22;

/// Gives every allocation that allows it a row-major type.
pub fn normalize_memrefs(func: &mut Function) -> bool {
    let mut changed = false;
    for op in func.walk(func.body()) {
        changed |= func.kind(op).effects().allocates && normalize(func, func.result(op)).is_some();
    }
    changed
}

fn normalize(func: &mut Function, memref: Value) -> Option<()> {
    let mut ty = func.ty(memref).as_memref()?.clone();
    let Layout::Map(layout) = std::mem::replace(&mut ty.layout, Layout::RowMajor) else { return None };
    let users: Vec<Op> = func.uses(memref).iter().map(|at| at.op).collect();
    let accesses_it = |op| func.access(op).is_some_and(|access| access.stored != Some(memref));
    if layout.symbols > 0 || !users.iter().all(|&op| accesses_it(op) || *func.kind(op) == OpKind::Dealloc) {
        return None;
    }
    let count = ty.element_count().filter(|count| (1..=MOST_ELEMENTS).contains(count))?;
    ty.shape = image(&layout, &ty.shape, count)?;
    func[memref].ty = Type::MemRef(ty.into());
    for op in users {
        let Some(indices) = func.access(op).map(|access| access.indices.to_vec()) else { continue };
        if let OpKind::AffineLoad(map) | OpKind::AffineStore(map) = &mut func[op].kind {
            map.results = layout.results.iter().map(|result| substitute(result, &map.results)).collect();
            continue;
        }
        let mut operands = func.operands(op)[..func.operands(op).len() - indices.len()].to_vec();
        operands.extend(expand_map(&mut Builder::before(func, op), &layout, &indices));
        func.set_operands(op, &operands);
    }
    Some(())
}

/// The least shape that holds the places of all `count` elements, if those are distinct and not negative.
fn image(layout: &AffineMap, shape: &[Option<u64>], count: u64) -> Option<Vec<Option<u64>>> {
    let mut extents = vec![Some(1); layout.results.len()];
    let mut places = FxHashSet::default();
    for mut flat in 0..count {
        let mut indices = Vec::new();
        for extent in shape.iter().flatten() {
            indices.push((flat % extent) as i64);
            flat /= extent;
        }
        let coordinate = |result: &AffineExpr| u32::try_from(result.evaluate(&indices, &[])?).ok();
        let place: Vec<u32> = layout.results.iter().map(coordinate).collect::<Option<_>>()?;
        for (extent, &coordinate) in extents.iter_mut().zip(&place) {
            *extent = (*extent).max(Some(u64::from(coordinate) + 1));
        }
        places.insert(place).then_some(())?;
    }
    Some(extents)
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
