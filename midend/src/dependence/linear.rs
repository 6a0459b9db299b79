//! Sums of multiples of SSA values.

use sluice_ir::Value;
use smallvec::{SmallVec, smallvec};

/// Forms past these sizes are given up, which keeps every evaluation far inside `i128`.
const MAX_TERMS: usize = 8;
const MAX_COEFFICIENT: u128 = 1 << 40;
const MAX_CONSTANT: u128 = 1 << 80;

/// `constant + Σ coefficient × atom` over the unbounded integers. An atom is a value read as signed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    /// Sorted by atom; no coefficient is zero.
    pub terms: SmallVec<[(Value, i128); 3]>,
    pub constant: i128,
}

impl Linear {
    pub fn constant(constant: i128) -> Self {
        Self { terms: SmallVec::new(), constant }
    }

    pub fn atom(value: Value) -> Self {
        Self { terms: smallvec![(value, 1)], constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, atom: Value) -> i128 {
        self.terms.iter().find(|term| term.0 == atom).map_or(0, |term| term.1)
    }

    pub fn atoms(&self) -> impl Iterator<Item = Value> + '_ {
        self.terms.iter().map(|term| term.0)
    }

    /// `self + factor × other`, unless that is too large to keep.
    pub fn plus_scaled(&self, other: &Self, factor: i128) -> Option<Self> {
        let mut sum = self.clone();
        sum.constant = sum.constant.checked_add(other.constant.checked_mul(factor)?)?;
        for &(atom, coefficient) in &other.terms {
            let added = coefficient.checked_mul(factor)?;
            match sum.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(at) => sum.terms[at].1 = sum.terms[at].1.checked_add(added)?,
                Err(at) => sum.terms.insert(at, (atom, added)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        let small = sum.terms.iter().all(|term| term.1.unsigned_abs() <= MAX_COEFFICIENT);
        (small && sum.terms.len() <= MAX_TERMS && sum.constant.unsigned_abs() <= MAX_CONSTANT).then_some(sum)
    }

    pub fn scaled(&self, factor: i128) -> Option<Self> {
        Self::default().plus_scaled(self, factor)
    }

    /// `self - other`, where that is a constant.
    pub fn offset_from(&self, other: &Self) -> Option<i128> {
        (self.terms == other.terms).then(|| self.constant - other.constant)
    }
}

/// A value that equals `linear` modulo `2^bits`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Congruence {
    pub linear: Linear,
    /// At most 64, or [`EXACT`](Self::EXACT).
    pub bits: u32,
}

impl Congruence {
    /// The `bits` of a form that never wraps.
    pub const EXACT: u32 = u32::MAX;

    pub fn exact(linear: Linear) -> Self {
        Self { linear, bits: Self::EXACT }
    }

    pub fn is_exact(&self) -> bool {
        self.bits == Self::EXACT
    }

    /// The same form, known only in its low `bits`.
    pub fn truncated(self, bits: u32) -> Self {
        Self { bits: self.bits.min(bits), ..self }
    }

    pub fn plus_scaled(&self, other: &Self, factor: i128) -> Option<Self> {
        Some(Self { linear: self.linear.plus_scaled(&other.linear, factor)?, bits: self.bits.min(other.bits) })
    }

    pub fn scaled(&self, factor: i128) -> Option<Self> {
        Some(Self { linear: self.linear.scaled(factor)?, bits: self.bits })
    }
}

/// The greatest common divisor, which is never negative.
pub(crate) fn gcd(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}
