//! No input makes the parser panic or exhaust the stack.

use proptest::prelude::*;
use proptest::sample::Index;
use sluice_frontend::parse;
use sluice_ir::limits::NESTING_DEPTH;

use crate::{INPUTS, reprint};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_read_or_refused_with_advice(input: Index, place: Index, other: Index, length in 1..4usize, edit in 0..4) {
        let mut pieces: Vec<_> = input.get(&INPUTS).1.split_inclusive(|character: char| !character.is_alphanumeric()).collect();
        let (place, other) = (place.index(pieces.len() - length), other.index(pieces.len() - length));
        let copied = pieces[other..other + length].to_vec();
        match edit {
            0 => drop(pieces.drain(place..place + length)),
            1 => drop(pieces.splice(place..place, copied)),
            2 => drop(pieces.splice(place..place + length, copied)),
            _ => pieces.truncate(place),
        }
        let text = pieces.concat();
        match parse(&text) {
            Ok(_) => drop(reprint(&text)),
            Err(error) => {
                prop_assert!(text.get(error.span.start as usize..error.span.end as usize).is_some());
                prop_assert!(error.help.is_some(), "{error}");
            }
        }
    }
}

fn nested_ifs(depth: usize) -> String {
    format!("func.func @f(%c: i1) {{ {} {} return }}", "scf.if %c {".repeat(depth), "}".repeat(depth))
}

#[test]
fn regions_nest_up_to_the_limit() {
    assert_eq!(reprint(&nested_ifs(NESTING_DEPTH - 1)).matches("scf.if").count(), NESTING_DEPTH - 1);
}

#[test]
fn any_deeper_nesting_is_refused() {
    let many = 20_000;
    let map = |result: String| format!("func.func private @f(memref<4xi8, affine_map<(d0) -> ({result})>>)");
    let aliases: String = (1..many).map(|number| format!("!t{number} = !t{}\n", number - 1)).collect();
    for text in [
        nested_ifs(many),
        "module {".repeat(many),
        format!("func.func private @f({}", "memref<".repeat(many)),
        format!("func.func private @f({}", "(".repeat(many)),
        format!("func.func private @f(memref<{}i8>)", "1x".repeat(many)),
        format!("!t0 = i8\n{aliases}func.func private @f(!t{})", many - 1),
        format!("{{-# {}", "a: {".repeat(many)),
        map(format!("{}d0{}", "(".repeat(many), ")".repeat(many))),
        map(format!("{}d0", "-".repeat(many))),
        map(format!("{}d0", "d0 + ".repeat(many))),
    ] {
        assert_eq!(parse(&text).unwrap_err().message, "this is nested more than 128 deep", "{text:.80}");
    }
}

#[test]
fn aliases_cannot_blow_a_file_up() {
    let doubled: String = (1..60).map(|number| format!("#a{number} = [#a{0}, #a{0}]\n", number - 1)).collect();
    let text = format!("#a0 = \"{}\"\n{doubled}module attributes {{test.a = #a59}} {{}}", "x".repeat(1 << 20));
    assert_eq!(parse(&text).unwrap_err().message, "the aliases of this file expand to more than 64 MiB");
}
