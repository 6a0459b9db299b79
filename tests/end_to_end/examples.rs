//! Every example and case against its `expected.json`, which comes from LLVM's native code and not from sluice.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use sluice_hls::data::{self, Inputs};
use sluice_hls::ir::interpret::{Data, Outcome};
use sluice_hls::{Config, Kernel, Source};

use crate::support::{json, repository};

fn cases(folders: &[&str]) -> Vec<PathBuf> {
    let entries = folders.iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    let mut cases: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    cases.sort();
    assert!(!cases.is_empty());
    cases
}

/// Checks the cases on all cores, and reports every one that fails.
fn for_each(cases: Vec<PathBuf>, check: impl Fn(&Path) + Sync) {
    let (queue, failed) = (Mutex::new(cases), Mutex::new(Vec::new()));
    let work = || {
        while let Some(case) = { queue.lock().unwrap().pop() } {
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&case))).is_err() {
                failed.lock().unwrap().push(case);
            }
        }
    };
    let cores = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(work))));
    assert_eq!(failed.into_inner().unwrap(), Vec::<PathBuf>::new());
}

fn all_cases() -> Vec<PathBuf> {
    cases(&["examples", "tests/cases"])
}

fn source(case: &Path, file: &str) -> Source {
    Source::from_bytes(case.join(file).display().to_string(), &fs::read(case.join(file)).unwrap())
}

fn load(case: &Path, config: &Config) -> (Kernel, Vec<Data>) {
    let kernel = Kernel::parse(source(case, "kernel.mlir"), config).unwrap();
    let mut inputs = Inputs::new(&kernel);
    inputs.read_json(&source(case, "input.json")).unwrap();
    let arguments = inputs.finish().unwrap();
    (kernel, arguments)
}

/// Compares as text, which tells the two zeros apart.
fn assert_expected(case: &Path, kernel: &Kernel, outcome: &Outcome) {
    let (ours, expected) = (data::to_json(&kernel.signature, outcome), source(case, "expected.json"));
    let [got, wanted] = [&*ours, expected.text()].map(|text| json(text).to_string());
    assert!(got == wanted, "{} is not {ours}", expected.name());
}

#[test]
fn the_interpreter_gives_the_expected_values() {
    for_each(all_cases(), |case| {
        let (kernel, arguments) = load(case, &Config::default());
        assert_expected(case, &kernel, &kernel.run(&arguments).unwrap());
    });
}
