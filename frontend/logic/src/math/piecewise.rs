//! A [`Curve`] as hardware: tables of coefficients for 64 segments, and Horner's rule.
//!
//! Each segment's polynomial is the curve's Chebyshev series, cut where its terms no longer matter. That is close to
//! the best polynomial of its degree, and finds the degree too. Tables are fitted when first needed, and kept.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::curve::Curve;
use super::precise::{PI, Precise};
use crate::float::align_left;
use crate::{Bits, Logic, index_width};

/// Tables of 64 entries take one six-input look-up table for each bit.
const SEGMENT_BITS: u32 = 6;

/// The curve at the fraction `u`, within `1.5 * 2^-accuracy`. The result has two bits before the point and
/// `accuracy + 1` after it.
pub(super) fn look_up<L: Logic>(l: &L, curve: Curve, accuracy: u32, u: L::Word) -> L::Word {
    let polynomial = Polynomial::cached(curve, accuracy);
    let segment = align_left(l, u, SEGMENT_BITS);
    // The place within the segment, from -1 to 1.
    let within = l.zext(u, l.width(u) - SEGMENT_BITS);
    let place = l.xor(within, l.constant(Bits::signed_min(l.width(within))));
    let coefficients = polynomial.coefficients.iter().rev().map(|table| l.table(segment, table.clone()));
    let value = coefficients.reduce(|higher, coefficient| {
        // The small terms need few bits of the place.
        let place = align_left(l, place, l.width(place).min(l.width(higher) + 1));
        let product = l.mul(higher, place, true, l.width(higher) + l.width(place));
        l.add(coefficient, l.sext(l.bits_from(product, l.width(place) - 1), l.width(coefficient)))
    });
    let value = l.zext(value.expect("there is a constant term"), polynomial.fraction_bits + 2);
    align_left(l, value, accuracy + 3)
}

struct Polynomial {
    /// For each power from 0 up, the signed coefficient of each segment, wide enough for Horner's sum at that power.
    coefficients: Vec<Arc<[Bits]>>,
    fraction_bits: u32,
}

impl Polynomial {
    fn cached(curve: Curve, accuracy: u32) -> Arc<Self> {
        type Cache = FxHashMap<(Curve, u32), Arc<Polynomial>>;
        static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
        let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        cache.entry((curve, accuracy)).or_insert_with(|| Arc::new(Self::fit(curve, accuracy))).clone()
    }

    /// Half of the allowed error goes to the terms left out, and half to the rounding in Horner's rule.
    fn fit(curve: Curve, accuracy: u32) -> Self {
        let series = chebyshev_series(curve, 4 + accuracy as usize / 4);
        let terms_needed = |series: &Vec<Precise>| {
            let tail = |from: usize| series[from..].iter().fold(Precise::ZERO, |sum, term| sum + term.abs());
            (1..series.len()).find(|&from| tail(from) < Precise::unit(accuracy + 1)).expect("the series converges")
        };
        let terms = series.iter().map(terms_needed).max().unwrap_or(1);
        let fraction_bits = accuracy + 1 + index_width(2 * terms as u64);
        let segments: Vec<Vec<i128>> = series
            .iter()
            .map(|series| powers_of(&series[..terms]).iter().map(|value| value.in_units(fraction_bits)).collect())
            .collect();
        let table = |power: usize| {
            let bound = |segment: &Vec<i128>| segment[power..].iter().map(|value| value.abs() + 2).sum::<i128>();
            let width = Bits::from_signed(128, segments.iter().map(bound).max().unwrap_or(0)).signed_width();
            segments.iter().map(|segment| Bits::from_signed(width, segment[power])).collect()
        };
        Self { coefficients: (0..terms).map(table).collect(), fraction_bits }
    }
}

/// For each segment, the first `count` coefficients of the Chebyshev series, from as many samples.
fn chebyshev_series(curve: Curve, count: usize) -> Vec<Vec<Precise>> {
    let samples = count as i128;
    let nodes: Vec<_> = (0..samples).map(|node| (*PI / (2 * samples) * (2 * node + 1)).cos()).collect();
    let of_segment = |segment: i128| {
        let mut series = vec![Precise::ZERO; count];
        for &node in &nodes {
            let weight =
                curve.at(Precise::unit(SEGMENT_BITS + 1) * (2 * segment + 1) + node / (2 << SEGMENT_BITS)) / samples;
            series[0] = series[0] + weight;
            let (mut previous, mut chebyshev) = (Precise::ONE, node);
            for coefficient in &mut series[1..] {
                *coefficient = *coefficient + weight * chebyshev * 2;
                (previous, chebyshev) = (chebyshev, node * chebyshev * 2 - previous);
            }
        }
        series
    };
    (0..1 << SEGMENT_BITS).map(of_segment).collect()
}

/// The coefficients of 1, x, x^2, ... in a Chebyshev series.
fn powers_of(series: &[Precise]) -> Vec<Precise> {
    let mut sum = vec![Precise::ZERO; series.len()];
    // T(k + 1) = 2x T(k) - T(k - 1), starting from T(-1) = x and T(0) = 1.
    let (mut previous, mut chebyshev) = (vec![0, 1], vec![1]);
    for &coefficient in series {
        for (total, &factor) in sum.iter_mut().zip(&chebyshev) {
            *total = *total + coefficient * factor;
        }
        let doubled = [0].iter().chain(&chebyshev).map(|factor| 2 * factor);
        let next = doubled.enumerate().map(|(power, factor)| factor - previous.get(power).unwrap_or(&0)).collect();
        (previous, chebyshev) = (chebyshev, next);
    }
    sum
}
