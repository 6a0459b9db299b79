// The ops of `func`, `cf` and `scf`, with attributes in the places that MLIR gives them.
func.func private @declared(i32 {test.argument}, f32) -> (i32 {test.result = "x"})

func.func @"branches & \22quotes\22"(%a: i32, %c: i1, %x: f32) -> (i32, i1) attributes {test.kernel} {
  cf.assert %c, "a \"quote\", a \\ and é\n" {test.note}
  cf.br ^defines {test.note}
^uses(%y: i32):
  %sum = arith.addi %later#1, %y : i32
  cf.cond_br %c weights([1, 9]), ^exit, ^uses(%sum : i32) {test.note}
^defines:
  %called = call @declared(%a, %x) {test.note} : (i32, f32) -> i32
  %later:2 = arith.mulsi_extended %called, %a : i32
  cf.switch %a : i32, [default: ^uses(%a : i32), 1: ^exit, 4294967294: ^uses(%called : i32)] {test.note}
^only_default:
  cf.switch %a : i32, [default: ^exit]
^exit:
  return {test.note} %a, %c : i32, i1
}

func.func @structured(%n: index, %a: i32, %c: i1) {
  scf.for unsigned %i = %a to %a step %a : i32 {
    scf.yield {test.note}
  } {test.note}
  %pair:2 = scf.for %i = %n to %n step %n iter_args(%x = %a, %y = %c) -> (i32, i1) {
    %chosen = scf.if %y -> i32 {
      scf.yield %x : i32
    } else {
      scf.yield %a : i32
    } {test.note}
    scf.if %y {
    }
    scf.yield %chosen, %y : i32, i1
  }
  %last = scf.while (%x = %a) : (i32) -> index {
    scf.condition(%c) {test.note} %n : index
  } do {
  ^body(%y: index):
    scf.yield %pair#0 : i32
  } attributes {test.note}
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  %total, %any = scf.parallel (%i, %j) = (%n, %n) to (%n, %last) step (%n, %n) init (%a, %c) -> (i32, i1) {
    scf.reduce(%a, %c : i32, i1) {
    ^add(%left: i32, %right: i32):
      scf.reduce.return %left {test.note} : i32
    }, {
    ^or(%left: i1, %right: i1):
      scf.reduce.return %right : i1
    } {test.note}
  } {test.note}
  scf.parallel (%i) = (%n) to (%n) step (%n) {
  }
  %picked = scf.index_switch %n {test.note} -> i32
  case -1 {
    scf.yield %a : i32
  }
  case 5 {
    scf.yield %total : i32
  }
  default {
    scf.yield %pair#0 : i32
  }
  %inside = scf.execute_region -> i32 no_inline {
    cf.br ^next
  ^next:
    scf.yield %picked : i32
  } {test.note}
  %scoped = memref.alloca_scope -> (i32) {
    memref.alloca_scope.return %inside : i32
  }
  return
}
