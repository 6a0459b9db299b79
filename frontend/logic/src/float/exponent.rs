//! Small signed integers whose range is tracked while the circuit is built.

use crate::{Bits, Logic, index_width};

/// The integer `least + word`, where the unsigned `word` is at most `span`.
///
/// Biases are added to `least` and cost no logic, words are never too narrow, and a test that the range decides is a
/// constant. So an operator that cannot overflow or underflow gets no hardware for it.
#[derive(Clone, Copy)]
pub(crate) struct Exponent<W> {
    word: W,
    least: i32,
    span: i32,
}

impl<W: Copy> Exponent<W> {
    pub fn constant<L: Logic<Word = W>>(l: &L, value: i32) -> Self {
        Self { word: l.flag(false), least: value, span: 0 }
    }

    pub fn unsigned<L: Logic<Word = W>>(l: &L, word: W) -> Self {
        Self { word, least: 0, span: (1 << l.width(word)) - 1 }
    }

    pub fn signed<L: Logic<Word = W>>(l: &L, word: W) -> Self {
        let width = l.width(word);
        Self::unsigned(l, l.xor(word, l.constant(Bits::signed_min(width)))).plus(-(1 << (width - 1)))
    }

    pub fn least(self) -> i32 {
        self.least
    }

    pub fn greatest(self) -> i32 {
        self.least + self.span
    }

    pub fn plus(self, constant: i32) -> Self {
        Self { least: self.least + constant, ..self }
    }

    pub fn add<L: Logic<Word = W>>(self, l: &L, other: Self) -> Self {
        let span = self.span + other.span;
        let width = index_width(span as u64 + 1);
        Self { word: l.add(l.zext(self.word, width), l.zext(other.word, width)), least: self.least + other.least, span }
    }

    pub fn neg<L: Logic<Word = W>>(self, l: &L) -> Self {
        let complement = Self::unsigned(l, l.not(self.word));
        complement.plus(-self.least - complement.span)
    }

    pub fn sub<L: Logic<Word = W>>(self, l: &L, other: Self) -> Self {
        self.add(l, other.neg(l))
    }

    /// Half the value, rounded down, and whether it is odd.
    pub fn halved<L: Logic<Word = W>>(self, l: &L) -> (Self, W) {
        let least = self.least.div_euclid(2);
        let span = self.greatest() - 2 * least;
        let word = self.plus(-2 * least).bits(l, index_width(span as u64 + 1));
        (Self { word: l.bits_from(word, 1), least, span: span / 2 }, l.bit(word, 0))
    }

    /// Whether the value is `bound` or more.
    pub fn at_least<L: Logic<Word = W>>(self, l: &L, bound: i32) -> W {
        if bound <= self.least || bound > self.greatest() {
            return l.flag(bound <= self.least);
        }
        l.not(l.less(self.word, l.literal(l.width(self.word), (bound - self.least) as u128), false))
    }

    /// The low `width` bits of the value in two's complement.
    pub fn bits<L: Logic<Word = W>>(self, l: &L, width: u32) -> W {
        l.add(l.zext(self.word, width), l.constant(Bits::from_signed(width, self.least.into())))
    }

    /// The value, which must not be negative, as a shift amount: any amount of `limit` or more stays one.
    pub fn shift_amount<L: Logic<Word = W>>(self, l: &L, limit: u32) -> W {
        let width = index_width(u64::from(limit.min(self.greatest().max(0) as u32)) + 1);
        l.or(self.bits(l, width), l.sext(self.at_least(l, 1 << width), width))
    }

    /// `one` where `select` is set, else `zero`.
    pub fn mux<L: Logic<Word = W>>(l: &L, select: W, one: Self, zero: Self) -> Self {
        let least = one.least.min(zero.least);
        let span = one.greatest().max(zero.greatest()) - least;
        let rebased = |choice: Self| choice.plus(-least).bits(l, index_width(span as u64 + 1));
        Self { word: l.mux(select, rebased(one), rebased(zero)), least, span }
    }
}
