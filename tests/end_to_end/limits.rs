//! Past each stated limit comes a refusal that names it, within 1 GiB of memory.

use sluice_hls::ir::limits;

use crate::support::Folder;

#[track_caller]
fn assert_refused(kernel: &str, verbs: &[&str], limit: impl ToString) {
    let folder = Folder::new().with("k.mlir", kernel);
    for verb in verbs {
        let message = folder.shell(&format!("ulimit -v {}; sluice {verb} k.mlir", 1 << 20)).refused();
        assert!(message.replace(',', "").contains(&limit.to_string()), "{verb}: {message}");
    }
}

#[test]
fn source_size() {
    let message = Folder::new().shell("ulimit -v 1048576; sluice compile /dev/zero").refused();
    assert!(message.contains(&format!("limit of {} MiB", limits::SOURCE_BYTES >> 20)), "{message}");
}

fn nested_ifs(depth: usize) -> String {
    let store = "memref.store %c, %m[] : memref<i1>\n";
    format!(
        "func.func @f(%c: i1, %m: memref<i1>) {{\n{}{store}{}return\n}}",
        "scf.if %c {\n".repeat(depth),
        "}\n".repeat(depth)
    )
}

#[test]
fn nesting_depth() {
    assert_refused(&nested_ifs(100_000), &["compile", "opt"], limits::NESTING_DEPTH);
    Folder::new().with("k.mlir", nested_ifs(limits::NESTING_DEPTH - 4)).shell("sluice sim k.mlir").ok();
}

#[test]
fn integer_width() {
    let kernel = |width| {
        format!(
            "func.func @f(%x: i{width}) -> i{width} {{\n%y = arith.addi %x, %x : i{width}\nreturn %y : i{width}\n}}"
        )
    };
    assert_refused(&kernel(limits::INTEGER_WIDTH + 1), &["compile"], limits::INTEGER_WIDTH);
    Folder::new().with("k.mlir", kernel(limits::INTEGER_WIDTH)).shell("sluice sim k.mlir").ok();
}

#[test]
fn array_size() {
    let ty = "memref<4000000000x4000000000xi32>";
    let read = format!("%v = memref.load %m[%i, %i] : {ty}\nreturn %v : i32\n}}");
    for kernel in [
        format!("func.func @f(%i: index, %m: {ty}) -> i32 {{\n{read}"),
        format!("func.func @f(%i: index) -> i32 {{\n%m = memref.alloc() : {ty}\n{read}"),
        format!(
            "memref.global @g : {ty} = dense<1>\nfunc.func @f(%i: index) -> i32 {{\n%m = memref.get_global @g : {ty}\n{read}"
        ),
    ] {
        assert_refused(&kernel, &["compile", "run --seed 1"], limits::ARRAY_ELEMENTS);
    }
}

#[test]
fn ops_after_inlining() {
    let level = |n: u32| {
        let call = |to, from| format!("%{to} = func.call @f{n}(%{from}) : (i32) -> i32");
        format!(
            "func.func @f{}(%x: i32) -> i32 {{\n{}\n{}\nreturn %z : i32\n}}\n",
            n + 1,
            call("y", "x"),
            call("z", "y")
        )
    };
    let leaf = "func.func @f0(%x: i32) -> i32 {\n%y = arith.muli %x, %x : i32\nreturn %y : i32\n}\n";
    let doubling = leaf.to_owned() + &(0..30).map(level).collect::<String>();
    assert_refused(&doubling, &["compile", "compile -O0", "opt --passes inline"], limits::OPS);
}
