//! What the interpreter computes where no example shows it, and where it stops.

use sluice_hls::ir::interpret::{Data, Interpreter, StopKind};
use sluice_hls::{Config, Kernel};

const CONSTANTS: &str = "%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %zero = arith.constant 0 : i32
    %true = arith.constant true
    %false = arith.constant false";

/// `%u` comes from a word that was never written, and `%b` from a comparison of it.
const UNWRITTEN: &str = "%local = memref.alloca() : memref<4xi32>
    %u = memref.load %local[%c0] : memref<4xi32>
    %b = arith.cmpi slt, %u, %n : i32";

/// A function of `%a = [0, 1, ..., 11]` and `%n = 7`, whose body defines `%r`.
fn kernel(body: &str) -> Kernel {
    let text = format!("func.func @f(%a: memref<12xi32>, %n: i32) -> i32 {{\n{CONSTANTS}\n{body}\nreturn %r : i32\n}}");
    Kernel::parse(&*text, &Config::default()).unwrap()
}

/// The result; or the kind of stop, with the start of its line.
fn run(body: &str) -> Result<i128, (StopKind, String)> {
    let kernel = kernel(body);
    let arguments = [Data::ints(32, &Vec::from_iter(0..12)), Data::int(32, 7)];
    match Interpreter::new(&kernel.module).with_step_limit(10_000).call("f", &arguments) {
        Ok(outcome) => Ok(outcome.results[0].as_scalar().unwrap().to_i128().unwrap()),
        Err(stop) => {
            let (before, after) = kernel.source.text().split_at(stop.diagnostic.span.start as usize);
            let line = format!("{}{}", before.rsplit('\n').next().unwrap(), after.lines().next().unwrap());
            Err((stop.kind, line.trim().into()))
        }
    }
}

#[track_caller]
fn assert_stops(body: &str, kind: StopKind, line: &str) {
    let stop = run(body).unwrap_err();
    assert!(stop.0 == kind && stop.1.contains(line), "{stop:?}");
}

#[test]
fn views_compose() {
    let body = "%m = memref.expand_shape %a [[0, 1]] output_shape [3, 4] : memref<12xi32> into memref<3x4xi32>
        %column = memref.subview %m[0, 2] [2, 1] [2, 1] : memref<3x4xi32> to memref<2xi32, strided<[8], offset: 2>>
        %r = memref.load %column[%c1] : memref<2xi32, strided<[8], offset: 2>>";
    assert_eq!(run(body), Ok(10));
    let body = "%m = memref.reinterpret_cast %a to offset: [%c2], sizes: [2, 3], strides: [3, 1]
            : memref<12xi32> to memref<2x3xi32, strided<[3, 1], offset: ?>>
        %flat = memref.collapse_shape %m [[0, 1]]
            : memref<2x3xi32, strided<[3, 1], offset: ?>> into memref<6xi32, strided<[1], offset: ?>>
        %r = memref.load %flat[%c4] : memref<6xi32, strided<[1], offset: ?>>";
    assert_eq!(run(body), Ok(6));
}

#[test]
fn each_dimension_is_checked_even_where_the_flat_index_is_in_range() {
    let body = "%m = memref.expand_shape %a [[0, 1]] output_shape [3, 4] : memref<12xi32> into memref<3x4xi32>
        %r = memref.load %m[%c0, %c4] : memref<3x4xi32>";
    assert_stops(body, StopKind::OutOfRange, "memref.load");
}

#[test]
fn parallel_reductions_start_from_their_identity() {
    let body = r#"%p:2 = affine.parallel (%i, %j) = (1, 0) to (3, 4) step (1, 2) reduce ("muli", "mins") -> (i32, i32) {
          %x = affine.load %a[%i * 4 + %j] : memref<12xi32>
          affine.yield %x, %x : i32, i32
        }
        %r = arith.addi %p#0, %p#1 : i32"#;
    assert_eq!(run(body), Ok(4 * 6 * 8 * 10 + 4));
}

#[test]
fn a_word_never_written_is_harmless_until_it_decides_or_reaches_a_result() {
    let with = |body: &str| format!("{UNWRITTEN}\n{body}");
    assert_eq!(run(&with("%r = arith.select %true, %n, %u : i32")), Ok(7));
    assert_eq!(run(&with("%c = arith.andi %b, %false : i1\n %r = arith.extui %c : i1 to i32")), Ok(0));
    assert_eq!(run(&with("%c = arith.ori %true, %b : i1\n %r = arith.extui %c : i1 to i32")), Ok(1));
    let stored = "memref.store %u, %a[%c1] : memref<12xi32>\n %r = arith.addi %n, %n : i32";
    assert_eq!(run(&with(&format!("{stored}\n memref.store %n, %a[%c1] : memref<12xi32>"))), Ok(14));

    for (body, line) in [
        (stored, "memref.store"),
        ("%r = arith.select %b, %n, %zero : i32", "return"),
        ("%r = arith.divsi %n, %u : i32", "divsi"),
        ("%i = arith.index_cast %u : i32 to index\n %r = memref.load %a[%i] : memref<12xi32>", "load %a"),
        ("scf.if %b {\n}\n %r = arith.addi %n, %n : i32", "scf.if"),
    ] {
        assert_stops(&with(body), StopKind::Unwritten, line);
    }
}

#[test]
fn undefined_arithmetic_and_failed_assertions_stop_at_their_line() {
    assert_stops("%r = arith.remui %n, %zero : i32", StopKind::Arithmetic, "remui");
    let least = "%m = arith.constant -2147483648 : i32\n %d = arith.constant -1 : i32\n %r = arith.divsi %m, %d : i32";
    assert_stops(least, StopKind::Arithmetic, "divsi");
    assert_stops("cf.assert %false, \"no\"\n %r = arith.addi %n, %n : i32", StopKind::Assertion, "cf.assert");
    let step = "%s = arith.subi %c1, %c1 : index\n scf.for %i = %c0 to %c4 step %s {\n}\n %r = arith.addi %n, %n : i32";
    assert_stops(step, StopKind::Arithmetic, "scf.for");
}

#[test]
fn endless_loops_and_recursion_stop_at_a_limit() {
    assert_stops("cf.br ^l\n^l:\n cf.br ^l\n^never:\n %r = arith.addi %n, %n : i32", StopKind::StepLimit, "cf.br");
    let kernel = kernel("%r = func.call @f(%a, %n) : (memref<12xi32>, i32) -> i32");
    let error = kernel.run(&[Data::ints(32, &[0; 12]), Data::int(32, 0)]).unwrap_err();
    assert!(error.diagnostic.message.contains("calls nest deeper"), "{error}");
}

#[test]
fn a_mutable_global_lasts_from_call_to_call() {
    let text = "memref.global @count : memref<i200> = dense<-1>
        func.func @f() -> i200 {
          %g = memref.get_global @count : memref<i200>
          %old = memref.load %g[] : memref<i200>
          %new = arith.addi %old, %old : i200
          memref.store %new, %g[] : memref<i200>
          return %new : i200
        }";
    let kernel = Kernel::parse(text, &Config::default()).unwrap();
    let mut interpreter = Interpreter::new(&kernel.module);
    for expected in [-2, -4, -8] {
        assert_eq!(interpreter.call("f", &[]).unwrap().results, [Data::int(200, expected)]);
    }
}

#[test]
fn seeded_data_shrink_until_the_kernel_runs_and_no_further() {
    let body = "%x = memref.load %a[%c2] : memref<12xi32>
        %i = arith.index_cast %x : i32 to index
        %y = memref.load %a[%i] : memref<12xi32>
        %r = arith.divui %y, %n : i32";
    let kernel = kernel(body);
    let draw = kernel.draw(3, 1000).unwrap();
    assert_eq!(kernel.run(&draw.arguments).unwrap(), draw.outcome);
    assert!(draw.arguments[0].words().any(|word| word.to_u64() > Some(3)));
    assert_eq!(kernel.draw(3, 1000).unwrap().arguments, draw.arguments);
    assert_ne!(kernel.draw(4, 1000).unwrap().arguments, draw.arguments);
}

#[test]
fn seeded_arrays_of_open_extent_grow_until_the_kernel_stays_in_range() {
    let text = "func.func @f(%a: memref<?xi8>) -> i8 {\n %v = affine.load %a[100] : memref<?xi8>\n return %v : i8\n}";
    let draw = Kernel::parse(text, &Config::default()).unwrap().draw(1, 1000).unwrap();
    assert_eq!(draw.arguments[0].words().nth(100).as_ref(), draw.outcome.results[0].as_scalar());
}
