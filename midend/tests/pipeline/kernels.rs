//! The examples and the test cases.

use std::path::Path;

use sluice_midend::Options;

use crate::support::{Compiled, check};

fn check_folder(folder: &str, check: impl Fn(&str) -> Compiled) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let kernels = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path().join("kernel.mlir"));
    let kernels: Vec<_> = kernels.filter(|path| path.exists()).collect();
    assert!(kernels.len() > 20);
    for path in kernels {
        println!("{}", path.display());
        check(&std::fs::read_to_string(path).unwrap());
    }
}

#[test]
fn examples_keep_their_results_and_distances() {
    check_folder("examples", |text| Compiled::new(text, &Options::default()).check_seeded());
}

#[test]
fn cases_keep_their_results_and_distances() {
    check_folder("tests/cases", check);
}
