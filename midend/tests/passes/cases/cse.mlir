// fires: in either order, across regions, and with only the flags that both have
func.func @f(%x: i32, %y: i32, %c: i1) -> (i32, i1) {
  %a = arith.addi %x, %y overflow<nsw> : i32
  %less = arith.cmpi slt, %x, %y : i32
  %r = scf.if %c -> i32 {
    %b = arith.addi %y, %x : i32
    scf.yield %b : i32
  } else {
    scf.yield %a : i32
  }
  %greater = arith.cmpi sgt, %y, %x : i32
  %both = arith.andi %less, %greater : i1
  return %r, %both : i32, i1
}
// -----
// fires: a repeated load, past a store to another argument of the top function
func.func @f(%a: memref<i32>, %b: memref<i32>) -> i32 {
  %x = memref.load %a[] : memref<i32>
  memref.store %x, %b[] : memref<i32>
  %y = memref.load %a[] : memref<i32>
  return %y : i32
}
// -----
// stays: neither dominates the other, or the operands do not commute
func.func @f(%x: i32, %y: i32, %c: i1) -> i32 {
  cf.cond_br %c, ^left, ^right
^left:
  %a = arith.subi %x, %y : i32
  %b = arith.subi %y, %x : i32
  cf.br ^exit
^right:
  %d = arith.subi %x, %y : i32
  cf.br ^exit
^exit:
  %e = arith.subi %x, %y : i32
  return %e : i32
}
// -----
// stays: loads with a store between them, one in a loop that stores, and two allocations
func.func @f(%a: memref<i32>, %v: i32) -> i32 {
  %s = memref.alloca() : memref<i32>
  %t = memref.alloca() : memref<i32>
  %x = memref.load %a[] : memref<i32>
  affine.for %i = 0 to 2 {
    %y = memref.load %a[] : memref<i32>
    %z = arith.addi %y, %v : i32
    memref.store %z, %a[] : memref<i32>
  }
  %w = memref.load %a[] : memref<i32>
  return %w : i32
}
// -----
// stays: a callee's arguments may overlap, and volatile loads are all kept
// config: {memories: {status: {volatile: true}}}
func.func @g(%a: memref<i32>, %b: memref<i32>, %v: i32) -> i32 {
  %x = memref.load %a[] : memref<i32>
  memref.store %v, %b[] : memref<i32>
  %y = memref.load %a[] : memref<i32>
  return %y : i32
}
func.func @f(%status: memref<i32>) -> (i32, i32) {
  %x = memref.load %status[] : memref<i32>
  %y = memref.load %status[] : memref<i32>
  return %x, %y : i32, i32
}
