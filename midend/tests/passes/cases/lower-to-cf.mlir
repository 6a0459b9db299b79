// fires: an if inside an affine loop
func.func @f(%a: memref<4xi32>, %x: i32) -> i32 {
  %r = affine.for %i = 0 to 4 iter_args(%sum = %x) -> (i32) {
    %v = affine.load %a[%i] : memref<4xi32>
    %less = arith.cmpi slt, %v, %sum : i32
    scf.if %less {
      affine.store %sum, %a[%i] : memref<4xi32>
    }
    %next = arith.addi %sum, %v : i32
    affine.yield %next : i32
  }
  return %r : i32
}
// -----
// fires: a while and a switch
func.func @f(%x: i8) -> i8 {
  %c3 = arith.constant 3 : i8
  %small = scf.while (%v = %x) : (i8) -> i8 {
    %more = arith.cmpi ugt, %v, %c3 : i8
    scf.condition(%more) %v : i8
  } do {
  ^body(%w: i8):
    %less = arith.shrui %w, %c3 : i8
    scf.yield %less : i8
  }
  %index = arith.index_castui %small : i8 to index
  %r = scf.index_switch %index -> i8
  case 1 {
    scf.yield %x : i8
  }
  default {
    scf.yield %c3 : i8
  }
  return %r : i8
}
// -----
// fires: a counter whose last step would wrap stops at its bound
func.func @f(%x: i8) -> i8 {
  %c0 = arith.constant 0 : i8
  %c50 = arith.constant 50 : i8
  %c127 = arith.constant 127 : i8
  %r = scf.for %i = %c0 to %c127 step %c50 iter_args(%sum = %x) -> (i8) : i8 {
    %next = arith.addi %sum, %i : i8
    scf.yield %next : i8
  }
  return %r : i8
}
// -----
// stays: blocks and branches, and the inside of an unknown op
func.func @f(%c: i1) {
  cf.br ^exit
^exit:
  "other.op"() ({
    scf.if %c {
    }
    "other.end"() : () -> ()
  }) : () -> ()
  return
}
