//! Old spellings, nested modules, and files as editors save them.

use sluice_frontend::parse;

use crate::{INPUTS, reprint};

#[test]
fn old_spellings_become_the_current_ones() {
    insta::assert_snapshot!(reprint(
        r#"
        #map = (d0) -> (d0 + 1)
        #set = (d0) : (d0 >= 0)
        !word = type i32
        global_memref @table : memref<2xi32> = dense<1>
        func @old(%A: memref<?x4xi32, 0>, %B: memref<4xf32, offset: ?, strides: [2]>, %x: f32) -> !word
            attributes {sym_visibility = "private"} {
          %c0 = constant 0 : index
          %n = dim %A, 0 : memref<?x4xi32>
          %table = get_global_memref @table : memref<2xi32>
          %split = memref.expand_shape %table [[0, 1]] : memref<2xi32> into memref<1x2xi32>
          %a = std.load %A[%c0, %c0] : memref<?x4xi32>
          affine.for %i = (d0) -> (d0)(%c0) to #map(%n) {
            affine.if #set(%i) {
              "affine.terminator"() : () -> ()
            }
          }
          %r:2 = loop.parallel (%i) = (%c0) to (%n) step (%n) init (%a, %x) -> (i32, f32) {
            loop.reduce(%a) : i32 {
            ^bb0(%l: i32, %r: i32):
              loop.reduce.return %l : i32
            }
            %most = arith.maxf %x, %x : f32
            loop.reduce(%most) : f32 {
            ^bb0(%l: f32, %r: f32):
              loop.reduce.return %r : f32
            }
            loop.yield
          }
          %less = cmpi "slt", %a, %r#0 : i32
          %same = "std.cmpi"(%a, %a) {predicate = 0 : i64} : (i32, i32) -> i1
          %half = shift_right_signed %a, %a : i32
          cond_br %less, ^exit(%a : i32), ^exit(%half : i32)
        ^exit(%result: i32):
          return %result : i32
        }"#
    ));
}

#[test]
fn line_endings_a_byte_order_mark_and_tabs_change_nothing() {
    for (_, text) in INPUTS {
        assert_eq!(reprint(&format!("\u{feff}{}", text.replace('\n', "\r\n").replace("  ", "\t"))), reprint(text));
    }
}

#[test]
fn symbols_of_nested_modules_keep_their_meaning() {
    insta::assert_snapshot!(reprint(
        "module attributes {dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<i64, dense<64> : vector<2xi32>>>} {
          module @inner {
            func.func @helper() { return }
            func.func @kernel() { call @helper() : () -> () return }
          }
          func.func @helper() { return }
          func.func @main() { call @helper() : () -> () return }
        }"
    ));
}

#[test]
fn a_function_with_other_dialects_stays_text_beside_the_kernel() {
    let text = "
#same = affine_map<(d0) -> (d0)>
llvm.mlir.global internal constant @format(\"%d\")
llvm.func @printf(!llvm.ptr, ...) -> i32
func.func private @kernel() { return }
func.func @main(%A: memref<4xf32>, %x: f32) {
  linalg.fill {test.map = #same} ins(%x : f32) outs(%A : memref<4xf32>)
  call @kernel() : () -> ()
  return
}";
    let unread = parse(text).unwrap().functions.remove(1).unread.unwrap();
    assert_eq!(unread.mentions, ["kernel"]);
    assert_eq!(unread.refusal.message, "`linalg.fill` is not supported");
    insta::assert_snapshot!(reprint(text));
}

#[test]
fn spans_cover_an_op_up_to_its_first_region() {
    let text = "func.func @f() {\n  %c = arith.constant true loc(unknown)\n  scf.if %c {\n  }\n  return\n}";
    let func = parse(text).unwrap().functions.remove(0);
    let spans = func.walk(func.body()).into_iter().map(|op| func[op].span);
    let covered: Vec<_> = spans.map(|span| &text[span.start as usize..span.end as usize]).collect();
    assert_eq!(covered, ["%c = arith.constant true", "scf.if %c", "}", "return"]);
}
