//! Everyday faults end cleanly and leave old outputs whole.

use crate::support::{Folder, SCALE, SLUICE, repository};

const ENDLESS: &str = "func.func @spin() {\n  cf.br ^again\n^again:\n  cf.br ^again\n}";

#[test]
fn the_same_input_gives_the_same_bytes_from_any_folder() {
    for name in ["gemm", "sobel", "histogram"] {
        let kernel = repository(&format!("examples/{name}/kernel.mlir"));
        let script = format!(
            "cp '{0}' .; sluice compile '{0}' -o a.sv; sluice compile kernel.mlir -o b.sv; cmp a.sv b.sv",
            kernel.display()
        );
        Folder::new().shell(&script).ok();
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new();
    let mut command = folder.command("sluice compile scale.mlir; sluice sim scale.mlir; sluice completions zsh");
    assert!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
}

#[test]
fn a_failed_run_leaves_the_old_output_and_nothing_else() {
    let folder = Folder::new().with("old", "kept").with("bad.mlir", "func.func @");
    // A limit on the size of files stands in for a full disk.
    let full = "trap '' XFSZ; ulimit -f 1; sluice";
    for (script, cause) in [
        ("sluice compile bad.mlir -o old", "bad.mlir:1"),
        (&format!("{full} compile scale.mlir -o old"), "cannot write old"),
        (&format!("{full} sim scale.mlir --vcd old"), "cannot write old"),
        ("sluice compile scale.mlir > /dev/full", "cannot write standard output"),
        ("sluice compile scale.mlir -o nowhere/new", "its folder does not exist"),
        ("sluice compile scale.mlir -o .", "cannot write ."),
        (&format!("PATH= '{SLUICE}' sim scale.mlir --simulator verilator -o old"), "verilator"),
        ("sluice sim scale.mlir --max-cycles 2 -o old", "--max-cycles"),
    ] {
        let message = folder.shell(script).refused();
        assert!(message.contains(cause), "{script}: {message}");
        assert_eq!(folder.shell("cat old; ls -A").ok(), "keptbad.mlir\nold\nscale.mlir\n", "{script}");
    }
}

#[test]
fn links_permissions_and_descriptors_survive_a_write() {
    let script = "umask 022; touch real; chmod 640 real; ln -s real link; ln -s new dangling
        for output in link dangling /dev/null; do sluice opt scale.mlir -o $output; done
        echo first > log; sluice opt scale.mlir -o /dev/stdout >> log
        cmp real new; tail -n +2 log | cmp - real; stat -c '%n %a' link real new";
    assert_eq!(Folder::new().shell(script).ok(), "link 777\nreal 640\nnew 644\n");
}

#[test]
fn an_interrupt_leaves_the_old_output_and_nothing_else() {
    let long = SCALE
        .replace("affine.for %i", "affine.for %round = 0 to 5000 {\n affine.for %i")
        .replace("  return", "}\n return");
    let script = "set -m; sluice sim long.mlir -O0 --vcd old &
        until compgen -G '.sluice*' > /dev/null; do kill -0 $!; sleep 0.01; done
        kill -INT $!; wait $! || echo $?; cat old; ls -A";
    let printed = Folder::new().with("old", "kept\n").with("long.mlir", long).shell(script).ok();
    assert_eq!(printed, "130\nkept\nlong.mlir\nold\nscale.mlir\n");
}

#[test]
fn a_kernel_that_never_ends_compiles_and_stops_at_the_limit() {
    let folder = Folder::new().with("k.mlir", ENDLESS);
    assert!(folder.shell("sluice compile k.mlir").ok().contains("module spin"));
    assert!(folder.shell("sluice sim k.mlir --max-steps 5000").refused().contains("after 5000 steps"));
}

#[test]
fn awkward_names_give_a_valid_design() {
    let kernel = r#"func.func @"end module */ \22\0A"(%clock: i8, %0: i8, %a.b: memref<2xi8>, %logic: i8,
        %out0: i8 {handshake.arg_name = "a_b_ce0"}) -> i8 {
      %c1 = arith.constant 1 : index
      %wire = arith.addi %clock, %0 : i8 loc("a */ \22b\22\0Ac":1:2)
      %done_valid = memref.load %a.b[%c1] : memref<2xi8> // */ `define X "
      %always = arith.muli %wire, %done_valid : i8
      %reset = arith.subi %always, %logic : i8
      %$ = arith.xori %reset, %out0 : i8
      return %$ : i8
    }"#;
    let script = "for level in 0 1; do
          sluice sim -O$level k*.mlir --simulator icarus > /dev/null
          sluice compile -O$level k*.mlir -o k.sv; verilator --lint-only -Wall -Wno-DECLFILENAME k.sv 2>&1
        done";
    assert_eq!(Folder::new().with("k \"\n`x.mlir", kernel).shell(script).ok(), "");
}
