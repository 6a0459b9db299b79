//! Where each pass must fire, and where it must not.
//!
//! `cases/PASS.mlir` holds modules whose top is `@f`. Each starts with `// fires: WHY` or `// stays: WHY`, and may have a
//! line `// config: YAML`. What fires is pinned by a snapshot, and must compute the same as before.

use std::fmt::Write;

use sluice_midend::Options;

use crate::support::{after, assert_same_outcome, parse, runs};

fn check(pass: &str, cases: &str) -> String {
    let mut snapshot = String::new();
    for case in cases.split("// -----\n").map(str::trim) {
        let title = case.lines().next().unwrap();
        let fires = title.starts_with("// fires: ");
        assert!(fires || title.starts_with("// stays: "), "{title}");
        let config = case.lines().find_map(|line| line.strip_prefix("// config: "));
        let options: Options = config.map_or_else(Options::default, |yaml| serde_yaml::from_str(yaml).unwrap());

        let module = parse(case);
        let (result, changed) = after(pass, &module, "f", &options);
        assert_eq!(changed, fires, "{title}\n{result}");
        if fires {
            assert_same_outcome(&result, "f", &runs(&module, "f", 8));
            assert!(!after(pass, &result, "f", &options).1, "{title}: a second run changes\n{result}");
            writeln!(snapshot, "{title}\n{result}").unwrap();
        }
    }
    snapshot
}

macro_rules! snapshots {
    ($($test:ident: $pass:literal),* $(,)?) => {$(
        #[test]
        fn $test() {
            insta::assert_snapshot!(check($pass, include_str!(concat!("cases/", $pass, ".mlir"))));
        }
    )*};
}

snapshots! {
    canonicalize: "canonicalize",
    cse: "cse",
    dce: "dce",
    forward_stores: "forward-stores",
    fuse_loops: "fuse-loops",
    inline: "inline",
    lower_to_cf: "lower-to-cf",
    maximize_ssa: "maximize-ssa",
    mem2reg: "mem2reg",
    sccp: "sccp",
    simplify_cfg: "simplify-cfg",
    simplify_phis: "simplify-phis",
    unswitch: "unswitch",
}
