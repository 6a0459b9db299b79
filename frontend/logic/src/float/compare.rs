//! Comparison, minimum and maximum.

use super::{Format, Parts};
use crate::Logic;

/// A set of the four ways in which two floats can stand to each other.
#[derive(Clone, Copy, Debug)]
pub struct Relations {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    /// Either is a NaN.
    pub unordered: bool,
}

/// Whether `a` stands to `b` in one of the `accepted` ways. The two zeros are equal.
pub fn compare<L: Logic>(l: &L, format: Format, accepted: Relations, a: L::Word, b: L::Word) -> L::Word {
    let (x, y) = (Parts::of(l, format, a), Parts::of(l, format, b));
    let zeros = l.and(x.zero, y.zero);
    // Of three relations, either the accepted ones or the others are at most one, so one test is enough.
    let Relations { less, equal, greater, unordered } = accepted;
    let invert = u8::from(less) + u8::from(equal) + u8::from(greater) >= 2;
    let tested = match (less != invert, equal != invert, greater != invert) {
        (true, ..) => l.and(precedes(l, &x, &y), l.not(zeros)),
        (_, true, _) => l.or(l.equal(a, b), zeros),
        (.., true) => l.and(precedes(l, &y, &x), l.not(zeros)),
        _ => l.flag(false),
    };
    l.mux(l.or(x.nan, y.nan), l.flag(unordered), l.xor(tested, l.flag(invert)))
}

/// Which of two floats to take.
#[derive(Clone, Copy, Debug)]
pub struct Extreme {
    /// The greater, or else the lesser; -0 is less than +0.
    pub greater: bool,
    /// Whether a number is taken over a NaN, or else the result is NaN if either is.
    pub ignores_nan: bool,
}

/// The minimum or maximum of `a` and `b`.
pub fn extreme<L: Logic>(l: &L, format: Format, which: Extreme, a: L::Word, b: L::Word) -> L::Word {
    let (x, y) = (Parts::of(l, format, a), Parts::of(l, format, b));
    let b_wins = l.xor(precedes(l, &x, &y), l.flag(!which.greater));
    let either_nan = l.or(x.nan, y.nan);
    let or_nan = |nan, float| l.mux(nan, l.constant(format.nan()), float);
    match which.ignores_nan {
        // `b` is taken as a NaN only where both are.
        true => l.mux(l.mux(either_nan, x.nan, b_wins), or_nan(y.nan, b), a),
        false => or_nan(either_nan, l.mux(b_wins, b, a)),
    }
}

/// Whether `a < b`, with -0 before +0.
fn precedes<L: Logic>(l: &L, a: &Parts<L::Word>, b: &Parts<L::Word>) -> L::Word {
    // The extra bit turns `<` into `<=` for negative numbers, where the answer is its opposite.
    let smaller = l.less(l.concat(&[a.magnitude, l.flag(false)]), l.concat(&[b.magnitude, b.negative]), false);
    l.mux(smaller, l.not(b.negative), a.negative)
}
