//! Identities of sums, products, shifts and comparisons.

use super::boolean::low_zeros;
use super::wiring::parts;
use crate::{Bits, Dag, Logic, Prim, Word};

/// The word as a sum with a constant.
fn offset(dag: &Dag, word: Word) -> Option<(Word, Bits)> {
    let [base, offset] = dag.operands_of(word, &Prim::Add)?;
    Some((base, dag.known(offset)?))
}

/// `prim` on the bits above `zeros`, with the low bits of `a` passing by.
fn above(dag: &Dag, prim: Prim, a: Word, b: Word, zeros: u32) -> Word {
    let width = dag.width(a) - zeros;
    let high = dag.apply(prim, &[dag.slice(a, zeros, width), dag.slice(b, zeros, width)], width);
    dag.concat(&[high, dag.slice(a, 0, zeros)])
}

pub(super) fn add(dag: &Dag, a: Word, b: Word) -> Option<Word> {
    if let Some(constant) = dag.known(b) {
        if constant.is_zero() {
            return Some(a);
        }
        if let Some((base, inner)) = offset(dag, a) {
            return Some(dag.add(base, dag.constant(inner.add(&constant))));
        }
    }
    if dag.width(a) == 1 {
        return Some(dag.xor(a, b));
    }
    if a == b {
        return Some(dag.shl(a, dag.flag(true)));
    }
    // Low zeros of a constant are left in, so that constants still meet in the rule above.
    [(a, b), (b, a)].into_iter().find_map(|(other, shifted)| {
        let zeros = low_zeros(dag, shifted);
        (zeros > 0 && !dag.is_constant(shifted)).then(|| above(dag, Prim::Add, other, shifted, zeros))
    })
}

pub(super) fn sub(dag: &Dag, a: Word, b: Word) -> Option<Word> {
    if let Some(constant) = dag.known(b) {
        return Some(dag.add(a, dag.constant(constant.neg())));
    }
    if a == b || dag.width(a) == 1 {
        return Some(dag.xor(a, b));
    }
    if dag.known(a).is_some_and(|a| a.is_all_ones()) {
        return Some(dag.not(b));
    }
    Some(low_zeros(dag, b)).filter(|&zeros| zeros > 0).map(|zeros| above(dag, Prim::Sub, a, b, zeros))
}

pub(super) fn mul(dag: &Dag, a: Word, b: Word, signed: bool, width: u32) -> Option<Word> {
    let [wide_a, wide_b] = [a, b].map(|factor| dag.resize(factor, width, signed));
    if dag.known(wide_b).is_some_and(|factor| factor.is_one()) {
        return Some(wide_a);
    }
    for (shifted, other) in [(wide_a, wide_b), (wide_b, wide_a)] {
        match low_zeros(dag, shifted) {
            0 => {}
            zeros if zeros == width => return Some(shifted),
            zeros => {
                let product = dag.mul(dag.slice(shifted, zeros, width - zeros), other, false, width - zeros);
                return Some(dag.concat(&[product, dag.literal(zeros, 0)]));
            }
        }
        if dag.significant_bits(shifted, false) == 1 {
            return Some(dag.mux(dag.bit(shifted, 0), other, dag.literal(width, 0)));
        }
    }
    // Each step makes the factors narrower or drops the sign, so this ends.
    let bits = |signed| [wide_a, wide_b].map(|factor| dag.significant_bits(factor, signed));
    let size = |[a, b]: [u32; 2]| a + b;
    let best = size(bits(true)) < size(bits(false));
    let [bits_a, bits_b] = bits(best);
    ((bits_a + bits_b, best) < (dag.width(a) + dag.width(b), signed))
        .then(|| dag.mul(dag.slice(wide_a, 0, bits_a), dag.slice(wide_b, 0, bits_b), best, width))
}

pub(super) fn shift(dag: &Dag, prim: &Prim, word: Word, amount: Word) -> Option<Word> {
    let width = dag.width(word);
    let Some(amount) = dag.known(amount) else {
        let needed = dag.significant_bits(amount, false);
        if needed < dag.width(amount) {
            return Some(dag.apply(prim.clone(), &[word, dag.slice(amount, 0, needed)], width));
        }
        let signed = *prim == Prim::AShr;
        let bits = dag.significant_bits(word, signed);
        return (*prim != Prim::Shl && bits < width)
            .then(|| dag.resize(dag.apply(prim.clone(), &[dag.slice(word, 0, bits), amount], bits), width, signed));
    };
    let amount = amount.to_u64().map_or(width, |amount| amount.min(width.into()) as u32);
    Some(match prim {
        _ if amount == 0 => word,
        Prim::AShr => {
            let amount = amount.min(width - 1);
            dag.sext(dag.slice(word, amount, width - amount), width)
        }
        _ if amount == width => dag.literal(width, 0),
        Prim::LShr => dag.zext(dag.slice(word, amount, width - amount), width),
        _ => dag.concat(&[dag.slice(word, 0, width - amount), dag.literal(amount, 0)]),
    })
}

/// The bits that hold both words in one reading.
fn common_bits(dag: &Dag, a: Word, b: Word, signed: bool) -> u32 {
    dag.significant_bits(a, signed).max(dag.significant_bits(b, signed))
}

/// Whether `a` is less than `b`, if their ranges decide it.
fn known_order(dag: &Dag, a: Word, b: Word, signed: bool) -> Option<bool> {
    let (a, b) = (dag.ranged(a).bounds(signed)?, dag.ranged(b).bounds(signed)?);
    (a.1 < b.0).then_some(true).or((a.0 >= b.1).then_some(false))
}

pub(super) fn equal(dag: &Dag, a: Word, b: Word) -> Option<Word> {
    let apart = |signed| [(a, b), (b, a)].iter().any(|&(a, b)| known_order(dag, a, b, signed) == Some(true));
    if a == b || apart(false) || apart(true) {
        return Some(dag.flag(a == b));
    }
    if dag.width(a) == 1 {
        return Some(dag.not(dag.xor(a, b)));
    }
    let bits = common_bits(dag, a, b, false).min(common_bits(dag, a, b, true));
    if bits < dag.width(a) {
        return Some(dag.equal(dag.slice(a, 0, bits), dag.slice(b, 0, bits)));
    }
    let constant = dag.known(b)?;
    if let Some((base, offset)) = offset(dag, a) {
        return Some(dag.equal(base, dag.constant(constant.sub(&offset))));
    }
    if let Some([minuend, subtrahend]) = dag.operands_of(a, &Prim::Sub).filter(|_| constant.is_zero()) {
        return Some(dag.equal(minuend, subtrahend));
    }
    let fixed = dag.known(*parts(dag, a).last()?)?;
    let (low, rest) = (fixed.width(), dag.width(a) - fixed.width());
    let high = dag.equal(dag.slice(a, low, rest), dag.slice(b, low, rest));
    Some(dag.and(high, dag.flag(fixed == constant.zext(low))))
}

pub(super) fn less(dag: &Dag, a: Word, b: Word, signed: bool) -> Option<Word> {
    if let Some(known) = known_order(dag, a, b, signed).or((a == b).then_some(false)) {
        return Some(dag.flag(known));
    }
    let width = dag.width(a);
    // Sign extension keeps both orders; extension with zeros leaves only the unsigned one.
    let (unsigned_bits, signed_bits) = (common_bits(dag, a, b, false), common_bits(dag, a, b, true));
    let bits = unsigned_bits.min(signed_bits);
    if bits < width {
        return Some(dag.less(dag.slice(a, 0, bits), dag.slice(b, 0, bits), signed && bits < unsigned_bits));
    }
    match (dag.known(a), dag.known(b)) {
        // `c < x` is `!(x < c + 1)`; the greatest `c` has no successor.
        (Some(bound), _) if (bound.not() == if signed { Bits::signed_min(width) } else { Bits::zero(width) }) => {
            Some(dag.flag(false))
        }
        (Some(bound), _) => Some(dag.not(dag.less(b, dag.constant(bound.add(&Bits::new(width, 1))), signed))),
        (_, Some(bound)) if bound.is_zero() => Some(if signed { dag.sign(a) } else { dag.flag(false) }),
        (_, Some(bound)) if bound.count_ones() == 1 && !(signed && bound.is_negative()) => {
            let low = bound.trailing_zeros();
            let small = dag.is_zero(dag.slice(a, low, width - low));
            Some(if signed { dag.or(dag.sign(a), small) } else { small })
        }
        _ => None,
    }
}
