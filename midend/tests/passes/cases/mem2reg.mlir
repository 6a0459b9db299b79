// fires: through a loop and an if with no else; a temporary is not carried
func.func @f(%a: memref<4xi32>, %x: i32) -> i32 {
  %best = memref.alloca() : memref<i32>
  %temporary = memref.alloca() : memref<i32>
  affine.store %x, %best[] : memref<i32>
  affine.for %i = 0 to 4 {
    %v = affine.load %a[%i] : memref<4xi32>
    affine.store %v, %temporary[] : memref<i32>
    %old = affine.load %best[] : memref<i32>
    %less = arith.cmpi slt, %v, %old : i32
    scf.if %less {
      %new = affine.load %temporary[] : memref<i32>
      affine.store %new, %best[] : memref<i32>
    }
  }
  %r = affine.load %best[] : memref<i32>
  return %r : i32
}
// -----
// fires: two elements swap round a loop of blocks, and only the live ones are merged
func.func @f(%x: i8, %y: i8) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %t = memref.alloc() : memref<3xi8>
  affine.store %x, %t[0] : memref<3xi8>
  affine.store %y, %t[1] : memref<3xi8>
  cf.br ^head(%x : i8)
^head(%n: i8):
  %more = arith.cmpi ne, %n, %c0 : i8
  cf.cond_br %more, ^body, ^exit
^body:
  %p = affine.load %t[0] : memref<3xi8>
  %q = affine.load %t[1] : memref<3xi8>
  affine.store %q, %t[0] : memref<3xi8>
  affine.store %p, %t[1] : memref<3xi8>
  affine.store %p, %t[2] : memref<3xi8>
  %half = arith.shrui %n, %c1 : i8
  cf.br ^head(%half : i8)
^exit:
  %r = affine.load %t[0] : memref<3xi8>
  memref.dealloc %t : memref<3xi8>
  return %r : i8
}
// -----
// fires: both regions of a while store
func.func @f(%x: i8) -> i8 {
  %c1 = arith.constant 1 : i8
  %t = memref.alloca() : memref<i8>
  memref.store %x, %t[] : memref<i8>
  scf.while : () -> () {
    %v = memref.load %t[] : memref<i8>
    %half = arith.shrui %v, %c1 : i8
    memref.store %half, %t[] : memref<i8>
    %more = arith.cmpi ugt, %half, %c1 : i8
    scf.condition(%more)
  } do {
    %w = memref.load %t[] : memref<i8>
    %less = arith.subi %w, %c1 : i8
    memref.store %less, %t[] : memref<i8>
    scf.yield
  }
  %r = memref.load %t[] : memref<i8>
  return %r : i8
}
// -----
// stays: a variable index, an index out of range, an escape, a volatile array, and a store in a parallel loop
// config: {memories: {status: {volatile: true}}}
func.func private @outside(memref<i32>)
func.func @f(%i: index, %x: i32) {
  %indexed = memref.alloca() : memref<2xi32>
  memref.store %x, %indexed[%i] : memref<2xi32>
  %short = memref.alloca() : memref<2xi32>
  affine.store %x, %short[2] : memref<2xi32>
  %passed = memref.alloca() : memref<i32>
  call @outside(%passed) : (memref<i32>) -> ()
  %status = memref.alloca() : memref<i32>
  memref.store %x, %status[] : memref<i32>
  %shared = memref.alloca() : memref<i32>
  affine.parallel (%j) = (0) to (1) {
    affine.store %x, %shared[] : memref<i32>
  }
  return
}
