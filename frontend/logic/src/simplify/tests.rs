//! A simplified circuit computes what its operators, applied one by one, do.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{Bits, Dag, Eval, Logic, NodeKind, Word};

const WIDTHS: [u32; 10] = [1, 2, 3, 5, 8, 13, 32, 64, 121, 130];

/// A value near a boundary more often than not.
fn operand(width: u32, seed: u64) -> Bits {
    let small = Bits::new(width, u128::from(seed >> 3) % 5);
    match seed % 8 {
        0 | 1 => small,
        2 => small.not(),
        3 => Bits::signed_min(width).add(&small),
        4 => Bits::signed_min(width).sub(&small),
        5 => Bits::new(width, 1).shl((seed >> 6) as u32 % width).sub(&small),
        _ => Bits::new(width, u128::from(seed).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)),
    }
}

/// Grows `words` by one for each recipe, mostly from recent words so that the operators nest deeply.
fn grow<L: Logic>(l: &L, words: &mut Vec<L::Word>, recipes: &[[u64; 4]]) {
    for &[kind, first, second, extra] in recipes {
        let pick = |seed: u64| words[words.len() - 1 - (seed >> 8) as usize % words.len().min(6)];
        let width = if extra & 1 == 0 { l.width(pick(first)) } else { WIDTHS[(extra >> 8) as usize % WIDTHS.len()] };
        let fit = |seed: u64| match seed % 4 {
            0 => l.constant(operand(width, seed >> 2)),
            _ => l.resize(pick(seed), width, seed & 4 == 0),
        };
        let (a, b, signed) = (fit(first), fit(second), extra & 2 == 0);
        let low = (extra >> 16) as u32 % width;
        words.push(match kind % 16 {
            0 | 1 => l.add(a, b),
            2 => l.sub(a, b),
            3 => l.mul(a, pick(second), signed, WIDTHS[(extra >> 24) as usize % WIDTHS.len()]),
            4 => l.mul(a, b, signed, width),
            5 => l.and(a, b),
            6 => l.or(a, b),
            7 => l.xor(l.not(a), b),
            8 => l.shl(a, l.zext(b, low % 7 + 1)),
            9 if signed => l.ashr(a, b),
            9 => l.lshr(a, b),
            10 => l.equal(a, b),
            11 => l.less(a, b, signed),
            12 | 13 => l.mux(l.bit(pick(extra), 0), a, b),
            14 => l.slice(a, low, (extra >> 32) as u32 % (width - low) + 1),
            _ => l.concat(&[l.zext(a, low + 1), l.zext(b, width.min(9))]),
        });
    }
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn simplified_words_keep_their_values(
        inputs in any::<[(u8, u64); 3]>(),
        recipes in prop::collection::vec(any::<[u64; 4]>(), 1..40),
    ) {
        let inputs = inputs.map(|(width, seed)| operand(WIDTHS[usize::from(width) % WIDTHS.len()], seed));
        let (dag, eval) = (Dag::default(), Eval::default());
        let mut built: Vec<Word> = (0..).zip(&inputs).map(|(tag, input)| dag.leaf(tag, &[], input.width())).collect();
        let mut computed: Vec<usize> = inputs.iter().map(|input| eval.constant(input.clone())).collect();
        grow(&dag, &mut built, &recipes);
        grow(&eval, &mut computed, &recipes);

        let mut values = cranelift_entity::PrimaryMap::<Word, Bits>::new();
        for node in dag.into_nodes().values() {
            let operands: Vec<&Bits> = node.operands.iter().map(|&operand| &values[operand]).collect();
            values.push(match &node.kind {
                NodeKind::Constant(value) => value.clone(),
                NodeKind::Leaf(tag) => inputs[*tag as usize].clone(),
                NodeKind::Prim(prim) => prim.evaluate(&operands, node.width),
            });
        }
        for (&word, &expected) in built.iter().zip(&computed) {
            prop_assert_eq!(&values[word], &eval.value(expected));
        }
    }
}

#[test]
fn arithmetic_on_extended_words_is_narrow() {
    let dag = Dag::default();
    let [a, b] = [0, 1].map(|tag| dag.zext(dag.leaf(tag, &[], 8), 64));
    assert_eq!(dag.significant_bits(dag.add(dag.add(a, b), a), false), 10);
    assert_eq!(dag.significant_bits(dag.sub(a, b), true), 9);
    assert_eq!(dag.less(dag.mul(a, b, false, 64), dag.literal(64, 65536), true), dag.flag(true));
}
