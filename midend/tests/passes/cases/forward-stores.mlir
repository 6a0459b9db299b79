// fires: past stores to other words and other memories, and into a loop
func.func @f(%a: memref<8xi32>, %b: memref<8xi32>, %i: index, %x: i32, %y: i32) -> i32 {
  %c1 = arith.constant 1 : index
  %next = arith.addi %i, %c1 : index
  memref.store %x, %a[%i] : memref<8xi32>
  memref.store %y, %a[%next] : memref<8xi32>
  affine.for %j = 0 to 8 {
    %v = affine.load %a[symbol(%i)] : memref<8xi32>
    affine.store %v, %b[%j] : memref<8xi32>
  }
  %r = affine.load %a[symbol(%i) + 1] : memref<8xi32>
  return %r : i32
}
// -----
// fires: both ways store the same, and a store that cannot run does not count
func.func @f(%a: memref<i32>, %x: i32, %c: i1) -> i32 {
  %false = arith.constant false
  cf.cond_br %c, ^left, ^right
^left:
  %five = arith.constant 5 : i32
  memref.store %five, %a[] : memref<i32>
  cf.br ^join(%false : i1)
^right:
  %also = arith.constant 5 : i32
  memref.store %also, %a[] : memref<i32>
  cf.br ^join(%false : i1)
^join(%never: i1):
  scf.if %never {
    memref.store %x, %a[] : memref<i32>
  }
  %r = memref.load %a[] : memref<i32>
  return %r : i32
}
// -----
// fires: over a call that writes elsewhere, into a private callee, and out of it
func.func private @move(%from: memref<i32>, %to: memref<i32>, %v: i32) -> i32 {
  %old = memref.load %from[] : memref<i32>
  memref.store %v, %to[] : memref<i32>
  return %old : i32
}
func.func @f(%a: memref<i32>, %b: memref<i32>, %x: i32) -> (i32, i32, i32) {
  %c7 = arith.constant 7 : i32
  memref.store %c7, %a[] : memref<i32>
  %old = call @move(%a, %b, %x) : (memref<i32>, memref<i32>, i32) -> i32
  %p = memref.load %a[] : memref<i32>
  %q = memref.load %b[] : memref<i32>
  return %old, %p, %q : i32, i32, i32
}
// -----
// fires: a store goes if every way overwrites it, or if its local array is not read again
func.func private @clear(%m: memref<2xi32>, %v: i32) {
  affine.store %v, %m[0] : memref<2xi32>
  return
}
func.func @f(%a: memref<2xi32>, %x: i32, %y: i32, %c: i1) -> i32 {
  %t = memref.alloca() : memref<2xi32>
  affine.store %x, %a[0] : memref<2xi32>
  affine.store %x, %t[1] : memref<2xi32>
  scf.if %c {
    affine.store %y, %a[0] : memref<2xi32>
  } else {
    func.call @clear(%a, %y) : (memref<2xi32>, i32) -> ()
  }
  %r = affine.load %t[1] : memref<2xi32>
  return %r : i32
}
// -----
// stays: a store that may hit the word, on one way only, or round a back edge
func.func @f(%a: memref<8xi32>, %b: memref<i32>, %d: memref<i32>, %i: index, %j: index, %x: i32, %y: i32, %c: i1) -> (i32, i32) {
  memref.store %x, %a[%i] : memref<8xi32>
  memref.store %y, %a[%j] : memref<8xi32>
  %p = memref.load %a[%i] : memref<8xi32>
  memref.store %x, %b[] : memref<i32>
  scf.if %c {
    memref.store %y, %b[] : memref<i32>
  }
  %q = memref.load %b[] : memref<i32>
  memref.store %x, %d[] : memref<i32>
  affine.for %k = 0 to 4 {
    %v = memref.load %d[] : memref<i32>
    %w = arith.addi %v, %y : i32
    memref.store %w, %d[] : memref<i32>
  }
  return %p, %q : i32, i32
}
// -----
// stays: the arguments of a callee may overlap, and a public one has unknown callers
func.func @g(%a: memref<i32>, %b: memref<i32>, %x: i32, %y: i32) -> (i32, i32) {
  %first = memref.load %a[] : memref<i32>
  memref.store %x, %a[] : memref<i32>
  memref.store %y, %b[] : memref<i32>
  %second = memref.load %a[] : memref<i32>
  return %first, %second : i32, i32
}
func.func @f(%m: memref<i32>, %x: i32, %y: i32) -> (i32, i32) {
  memref.store %y, %m[] : memref<i32>
  %r:2 = call @g(%m, %m, %x, %y) : (memref<i32>, memref<i32>, i32, i32) -> (i32, i32)
  return %r#0, %r#1 : i32, i32
}
// -----
// stays: a callee with no body, an unknown op, a callee that writes the global, and a volatile memory
// config: {memories: {status: {volatile: true}}}
memref.global @count : memref<i32> = dense<0>
func.func private @outside()
func.func private @bump() {
  %g = memref.get_global @count : memref<i32>
  %v = memref.load %g[] : memref<i32>
  %w = arith.addi %v, %v : i32
  memref.store %w, %g[] : memref<i32>
  return
}
func.func @f(%a: memref<i32>, %status: memref<i32>, %x: i32) -> (i32, i32, i32, i32, i32) {
  %g = memref.get_global @count : memref<i32>
  memref.store %x, %a[] : memref<i32>
  call @outside() : () -> ()
  %p = memref.load %a[] : memref<i32>
  "other.op"() : () -> ()
  %q = memref.load %a[] : memref<i32>
  memref.store %x, %g[] : memref<i32>
  call @bump() : () -> ()
  %r = memref.load %g[] : memref<i32>
  memref.store %x, %status[] : memref<i32>
  memref.store %x, %status[] : memref<i32>
  %s = memref.load %status[] : memref<i32>
  return %p, %q, %r, %s, %x : i32, i32, i32, i32, i32
}
// -----
// stays: the next store has the same index value, but of the next iteration
func.func @f(%a: memref<8xi32>, %x: i32, %y: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  cf.br ^head(%c0 : index)
^head(%i: index):
  %more = arith.cmpi slt, %i, %c7 : index
  cf.cond_br %more, ^body, ^exit
^body:
  memref.store %x, %a[%i] : memref<8xi32>
  %next = arith.addi %i, %c1 : index
  cf.br ^head(%next : index)
^exit:
  memref.store %y, %a[%i] : memref<8xi32>
  return
}
// -----
// stays: one way never returns, and so never overwrites
func.func @f(%a: memref<i32>, %x: i32, %y: i32, %c: i1) {
  memref.store %x, %a[] : memref<i32>
  cf.cond_br %c, ^forever, ^exit
^forever:
  cf.br ^forever
^exit:
  memref.store %y, %a[] : memref<i32>
  return
}
// -----
// stays: under this layout two indices are one word
func.func @f(%a: memref<4xi32>, %x: i32, %y: i32) -> i32 {
  %v = memref.reinterpret_cast %a to offset: [0], sizes: [2], strides: [0] : memref<4xi32> to memref<2xi32, strided<[0]>>
  affine.store %x, %v[0] : memref<2xi32, strided<[0]>>
  affine.store %y, %v[1] : memref<2xi32, strided<[0]>>
  %r = affine.load %v[0] : memref<2xi32, strided<[0]>>
  return %r : i32
}
// -----
// fires: through a cast
func.func @f(%a: memref<4xi32>, %x: i32) -> i32 {
  %any = memref.cast %a : memref<4xi32> to memref<?xi32>
  affine.store %x, %any[1] : memref<?xi32>
  %r = affine.load %a[1] : memref<4xi32>
  return %r : i32
}
