//! Counting bits, in logarithmic depth.

use crate::{Logic, index_width};

/// The zeros above the highest one, in just the bits that hold the width of `a`.
pub fn leading_zeros<L: Logic>(l: &L, a: L::Word) -> L::Word {
    match l.known(a) {
        Some(a) => l.literal(index_width(u64::from(a.width()) + 1), (a.width() - a.unsigned_width()).into()),
        None => zeros_before_one(l, bits(l, a).rev()),
    }
}

/// The zeros below the lowest one, in just the bits that hold the width of `a`.
pub fn trailing_zeros<L: Logic>(l: &L, a: L::Word) -> L::Word {
    zeros_before_one(l, bits(l, a))
}

/// The ones of `a`, in just the bits that hold its width.
pub fn count_ones<L: Logic>(l: &L, a: L::Word) -> L::Word {
    let width = l.width(a);
    let count_width = index_width(u64::from(width) + 1);
    // Four bits are one look-up table for each bit of their count, which no adder beats.
    let nibbles = (0..width).step_by(4).map(|low| {
        let nibble = l.slice(a, low, (width - low).min(4));
        l.tabulate(nibble, 3, |value| value.count_ones().into())
    });
    let sum = pairwise(nibbles.collect(), |x, y| {
        let sum_width = (l.width(x).max(l.width(y)) + 1).min(count_width);
        l.add(l.zext(x, sum_width), l.zext(y, sum_width))
    });
    l.zext(sum, count_width)
}

fn bits<L: Logic>(l: &L, a: L::Word) -> impl DoubleEndedIterator<Item = L::Word> {
    (0..l.width(a)).map(move |index| l.bit(a, index))
}

/// A run of bits: whether any is set and, if so, where the first is. A single bit needs no position.
#[derive(Clone, Copy)]
struct Run<W> {
    any: W,
    first: Option<W>,
}

fn zeros_before_one<L: Logic>(l: &L, bits: impl Iterator<Item = L::Word>) -> L::Word {
    // A one past the end makes the count of an all-zero word its width.
    let runs = bits.chain([l.flag(true)]).map(|any| Run { any, first: None }).collect();
    let whole = pairwise(runs, |early, late| {
        let in_late = l.not(early.any);
        let first = early.first.map_or(in_late, |within_early| {
            let width = l.width(within_early);
            let within_late = late.first.map_or_else(|| l.literal(width, 0), |first| l.zext(first, width));
            l.concat(&[in_late, l.mux(early.any, within_early, within_late)])
        });
        Run { any: l.or(early.any, late.any), first: Some(first) }
    });
    whole.first.expect("there are two bits or more")
}

/// Joins neighbours, level by level, into one. Only the last of a level can be short of a power of two of items.
fn pairwise<T: Copy>(mut level: Vec<T>, join: impl Fn(T, T) -> T) -> T {
    while level.len() > 1 {
        level = level.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&second| join(pair[0], second))).collect();
    }
    level[0]
}
