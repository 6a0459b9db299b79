// fires: an unused load goes, affine or not, and so does an unused division
func.func @f(%a: memref<4xi32>, %x: i32) {
  %c1 = arith.constant 1 : index
  %u = memref.load %a[%c1] : memref<4xi32>
  %v = affine.load %a[2] : memref<4xi32>
  %w = arith.divsi %u, %x : i32
  return
}
// -----
// fires: a local array that only feeds itself goes, with its loop
func.func @f(%a: memref<4xi32>) {
  %t = memref.alloc() : memref<4xi32>
  %view = memref.cast %t : memref<4xi32> to memref<?xi32>
  memref.copy %a, %t : memref<4xi32> to memref<4xi32>
  affine.for %i = 0 to 4 {
    %x = affine.load %t[%i] : memref<4xi32>
    affine.store %x, %view[3 - %i] : memref<?xi32>
  }
  memref.dealloc %t : memref<4xi32>
  return
}
// -----
// fires: values that only go round a loop go
func.func @f(%x: i32) -> i32 {
  %r:2 = affine.for %i = 0 to 4 iter_args(%dead = %x, %sum = %x) -> (i32, i32) {
    %d = arith.muli %dead, %sum : i32
    %s = arith.addi %sum, %x : i32
    affine.yield %d, %s : i32, i32
  }
  cf.br ^exit(%r#0, %r#1 : i32, i32)
^exit(%unused: i32, %result: i32):
  return %result : i32
}
// -----
// stays: stores to arguments and globals, and to a memref that may be either
memref.global @g : memref<i32> = dense<0>
func.func @f(%a: memref<i32>, %x: i32, %c: i1) {
  %g = memref.get_global @g : memref<i32>
  %t = memref.alloca() : memref<i32>
  %either = arith.select %c, %a, %t : memref<i32>
  memref.store %x, %a[] : memref<i32>
  affine.store %x, %g[] : memref<i32>
  memref.store %x, %either[] : memref<i32>
  return
}
// -----
// stays: accesses to volatile memories, also in a callee
// config: {memories: {status: {volatile: true}, t: {volatile: true}}}
func.func private @poll(%m: memref<i32>) {
  %unused = memref.load %m[] : memref<i32>
  return
}
func.func @f(%status: memref<i32>, %x: i32) {
  %unused = affine.load %status[] : memref<i32>
  %t = memref.alloca() : memref<i32>
  memref.store %x, %t[] : memref<i32>
  call @poll(%status) : (memref<i32>) -> ()
  return
}
// -----
// stays: an unknown op, with all that feeds it and all that it holds
func.func @f(%x: i32) {
  %t = memref.alloca() : memref<i32>
  %u = memref.alloca() : memref<i32>
  %y = arith.addi %x, %x : i32
  memref.store %y, %t[] : memref<i32>
  memref.store %x, %u[] : memref<i32>
  %unused = "other.op"(%t) ({
    %inner = memref.load %u[] : memref<i32>
    "other.end"() : () -> ()
  }) : (memref<i32>) -> i32
  return
}
// -----
// stays: an array that is returned, and an assertion
func.func @f(%x: i32, %c: i1) -> memref<i32> {
  %t = memref.alloc() : memref<i32>
  memref.store %x, %t[] : memref<i32>
  cf.assert %c, "must hold"
  return %t : memref<i32>
}
