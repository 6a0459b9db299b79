//! Composes `affine.apply` and constants into the maps of the ops that use them, and tidies those maps.

use sluice_ir::{AffineBinary, AffineExpr, AffineMap, Function, Op, OpKind, Value};

use crate::rewrite::{Pattern, Rewriter};

pub(super) const PATTERNS: &[Pattern] = &[
    Pattern { benefit: 5, root: |kind| matches!(kind, OpKind::AffineApply(_)), rewrite: identity_map },
    Pattern { benefit: 3, root: has_maps, rewrite: compose },
];

/// Composing stops at expressions of this many nodes: a chain of maps can double them with each link.
const MOST_NODES: usize = 64;

fn has_maps(kind: &OpKind) -> bool {
    use OpKind::*;
    matches!(kind, AffineApply(_) | AffineMin(_) | AffineMax(_) | AffineLoad(_) | AffineStore(_))
        || matches!(kind, AffineFor(_) | AffineIf(_) | AffineParallel(_))
}

fn identity_map(rewriter: &mut Rewriter, op: Op) -> Option<()> {
    let OpKind::AffineApply(map) = rewriter.kind(op) else { return None };
    let position = match map.results[0] {
        AffineExpr::Dim(position) => position,
        AffineExpr::Symbol(position) => map.dims + position,
        _ => return None,
    };
    rewriter.replace(op, &[rewriter.operands(op)[position as usize]])
}

fn compose(rewriter: &mut Rewriter, op: Op) -> Option<()> {
    rewriter.operands(op).iter().find(|&&operand| can_compose(rewriter, operand))?;
    let mut kind = rewriter.kind(op).clone();
    let (skipped, maps) = match &mut kind {
        OpKind::AffineApply(map) | OpKind::AffineMin(map) | OpKind::AffineMax(map) => (0, vec![&mut **map]),
        OpKind::AffineLoad(map) => (1, vec![&mut **map]),
        OpKind::AffineStore(map) => (2, vec![&mut **map]),
        OpKind::AffineIf(set) => (0, vec![&mut set.map]),
        OpKind::AffineFor(bounds) => (0, vec![&mut bounds.lower, &mut bounds.upper]),
        OpKind::AffineParallel(parallel) => {
            (0, parallel.dimensions.iter_mut().flat_map(|bounds| [&mut bounds.lower, &mut bounds.upper]).collect())
        }
        _ => return None,
    };
    let (before, mut rest) = rewriter.operands(op).split_at(skipped);
    let (mut operands, mut changed) = (before.to_vec(), false);
    for map in maps {
        let own = rest.split_off(..map.operand_count())?;
        match composed(rewriter, map, own) {
            Some((new_map, new_operands)) => {
                (*map, changed) = (new_map, true);
                operands.extend(new_operands);
            }
            None => operands.extend(own),
        }
    }
    operands.extend(rest);
    changed.then(|| rewriter.reshape(op, kind, &operands))?
}

fn can_compose(func: &Function, operand: Value) -> bool {
    func.defining_op(operand).is_some_and(|op| matches!(func.kind(op), OpKind::Constant(_) | OpKind::AffineApply(_)))
}

/// The map with its operands, if one of them is a constant or the result of an `affine.apply`.
fn composed(func: &Function, map: &AffineMap, operands: &[Value]) -> Option<(AffineMap, Vec<Value>)> {
    operands.iter().find(|&&operand| can_compose(func, operand))?;
    let mut composer = Composer { func, dims: Vec::new(), symbols: Vec::new() };
    let scope = Scope { map, operands, all_symbols: false, is_outer: true };
    let sums: Vec<Sum> = map.results.iter().map(|result| composer.sum(result, scope)).collect::<Option<_>>()?;
    let results: Vec<AffineExpr> = sums.into_iter().map(Sum::into_expr).collect();
    results.iter().all(|result| nodes(result) <= MOST_NODES).then_some(())?;
    let map = AffineMap { dims: composer.dims.len() as u32, symbols: composer.symbols.len() as u32, results };
    Some((map, [composer.dims, composer.symbols].concat()))
}

fn nodes(expr: &AffineExpr) -> usize {
    match expr {
        AffineExpr::Binary(_, left, right) => 1 + nodes(left) + nodes(right),
        _ => 1,
    }
}

/// A map with its operands.
#[derive(Clone, Copy)]
struct Scope<'a> {
    map: &'a AffineMap,
    operands: &'a [Value],
    /// What goes into a symbol must be made of symbols.
    all_symbols: bool,
    /// Only the operands of the outer map are looked into; the rewriter comes back for the next link of a chain.
    is_outer: bool,
}

struct Composer<'f> {
    func: &'f Function,
    dims: Vec<Value>,
    symbols: Vec<Value>,
}

impl Composer<'_> {
    /// `None` if a coefficient overflows, or a divisor turns out not to be positive.
    fn sum(&mut self, expr: &AffineExpr, scope: Scope) -> Option<Sum> {
        match *expr {
            AffineExpr::Constant(constant) => Sum::default().plus(Sum { terms: Vec::new(), constant }),
            AffineExpr::Dim(position) => self.operand(scope.operands[position as usize], scope.all_symbols, scope),
            AffineExpr::Symbol(position) => {
                self.operand(scope.operands[(scope.map.dims + position) as usize], true, scope)
            }
            AffineExpr::Binary(operator, ref left, ref right) => {
                let (left, right) = (self.sum(left, scope)?, self.sum(right, scope)?);
                left.combine(operator, right)
            }
        }
    }

    fn operand(&mut self, value: Value, is_symbol: bool, scope: Scope) -> Option<Sum> {
        let func = self.func;
        match func.defining_op(value).filter(|_| scope.is_outer).map(|op| (func.kind(op), func.operands(op))) {
            Some((OpKind::Constant(bits), _)) => self.sum(&AffineExpr::Constant(bits.to_i64()?), scope),
            Some((OpKind::AffineApply(map), operands)) => {
                self.sum(&map.results[0], Scope { map, operands, all_symbols: is_symbol, is_outer: false })
            }
            _ => {
                let list = if is_symbol { &mut self.symbols } else { &mut self.dims };
                let position = list.iter().position(|&known| known == value).unwrap_or_else(|| {
                    list.push(value);
                    list.len() - 1
                }) as u32;
                Some(Sum::of(if is_symbol { AffineExpr::Symbol(position) } else { AffineExpr::Dim(position) }))
            }
        }
    }
}

/// A sum of multiples of expressions that are no sums. The laws that it uses also hold where arithmetic wraps.
#[derive(Default)]
struct Sum {
    terms: Vec<(AffineExpr, i64)>,
    constant: i64,
}

impl Sum {
    fn of(term: AffineExpr) -> Self {
        Self { terms: vec![(term, 1)], constant: 0 }
    }

    fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    fn combine(self, operator: AffineBinary, right: Self) -> Option<Self> {
        match (operator, self.as_constant(), right.as_constant()) {
            (AffineBinary::Add, ..) => self.plus(right),
            (AffineBinary::Mul, _, Some(factor)) => self.times(factor),
            (AffineBinary::Mul, Some(factor), _) => right.times(factor),
            (_, _, Some(..=0)) => None,
            (_, Some(dividend), Some(divisor)) => {
                Some(Self { terms: Vec::new(), constant: operator.evaluate(dividend, divisor)? })
            }
            (AffineBinary::Mod, _, Some(1)) => Some(Self::default()),
            (_, _, Some(1)) => Some(self),
            _ => Some(Self::of(AffineExpr::binary(operator, self.into_expr(), right.into_expr()))),
        }
    }

    fn plus(mut self, other: Self) -> Option<Self> {
        self.constant = printable(self.constant.checked_add(other.constant))?;
        for (term, factor) in other.terms {
            match self.terms.iter_mut().find(|own| own.0 == term) {
                Some(own) => own.1 = printable(own.1.checked_add(factor))?,
                None => self.terms.push((term, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        Some(self)
    }

    fn times(mut self, factor: i64) -> Option<Self> {
        for number in self.terms.iter_mut().map(|term| &mut term.1).chain([&mut self.constant]) {
            *number = printable(number.checked_mul(factor))?;
        }
        self.terms.retain(|term| term.1 != 0);
        Some(self)
    }

    fn into_expr(self) -> AffineExpr {
        let constant = (self.constant != 0).then_some(AffineExpr::Constant(self.constant));
        let products = self.terms.into_iter().map(|(term, factor)| match factor {
            1 => term,
            _ => AffineExpr::binary(AffineBinary::Mul, term, AffineExpr::Constant(factor)),
        });
        products
            .chain(constant)
            .reduce(|sum, term| AffineExpr::binary(AffineBinary::Add, sum, term))
            .unwrap_or(AffineExpr::Constant(0))
    }
}

/// MLIR has no way to write the least integer in an affine expression.
fn printable(number: Option<i64>) -> Option<i64> {
    number.filter(|&number| number != i64::MIN)
}
