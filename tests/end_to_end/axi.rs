//! The AXI wrapper and stream ports, driven by cocotbext-axi in Icarus. The scenarios are in `tests/axi`.

use crate::support::{Ended, Folder, repository};

const STREAMS: &str = "memories: {x: {stream: true}, y: {stream: true}}";

/// Compiles a kernel of the repository, lints it, and runs each scenario on it.
fn passes(kernel: &str, flags: &str, config: &str, top: &str, scenarios: &[&str]) {
    let folder =
        Folder::new().with("config.yaml", config).with("kernel.mlir", std::fs::read(repository(kernel)).unwrap());
    folder.shell(&format!("sluice compile kernel.mlir --config config.yaml {flags} -o design.sv")).ok();
    folder.shell("verilator --lint-only -Wall -Wno-DECLFILENAME design.sv").ok();
    for scenario in scenarios {
        let mut command = folder.command(&format!("python3 \"$SCENARIOS\" {top} {scenario}"));
        command.env("SCENARIOS", repository("tests/axi/scenarios.py")).env("PYTHONPATH", repository("benches"));
        Ended::from(command.env("PYTHONDONTWRITEBYTECODE", "1").output().unwrap()).ok();
    }
}

fn example_passes(name: &str) {
    passes(&format!("examples/{name}/kernel.mlir"), "--wrapper axi", "{}", name, &["example"]);
}

#[test]
fn fir_runs_behind_the_wrapper() {
    example_passes("fir");
}

#[test]
fn histogram_runs_behind_the_wrapper() {
    example_passes("histogram");
}

#[test]
fn gemm_runs_behind_the_wrapper() {
    example_passes("gemm");
}

#[test]
fn registers_and_windows_behave_as_documented() {
    passes("tests/axi/wide.mlir", "--wrapper axi", "memories: {big: {banks: 3}}", "wide", &["windows", "control"]);
}

#[test]
fn streams_survive_back_pressure() {
    for level in ["", "-O0"] {
        passes("tests/axi/smooth.mlir", level, STREAMS, "smooth", &["smooth"]);
        passes("tests/axi/keep.mlir", &format!("{level} --wrapper axi"), STREAMS, "keep", &["keep"]);
    }
}

#[test]
fn the_header_compiles_with_the_manuals_driver() {
    let manual = std::fs::read_to_string(repository("docs/axi.md")).unwrap();
    let driver = manual.split("```c\n").nth(1).unwrap().split("```").next().unwrap();
    let folder = Folder::new()
        .with("driver.c", driver)
        .with("fir.mlir", std::fs::read(repository("examples/fir/kernel.mlir")).unwrap());
    folder.shell("sluice compile fir.mlir --wrapper axi -o fir.sv && cc -std=c99 -Wall -Werror -c driver.c").ok();
    insta::assert_snapshot!(folder.read("fir.h"));
}

#[test]
fn the_wrapper_needs_the_size_of_each_ram() {
    let folder = Folder::new().with("keep.mlir", include_str!("../axi/keep.mlir"));
    let message = folder.shell("sluice compile keep.mlir --wrapper axi -o keep.sv").refused();
    assert!(message.contains("holds `x` in a RAM, but its size is not known"), "{message}");
    assert!(!folder.path("keep.sv").exists() && !folder.path("keep.h").exists());
}
