// fires: at any depth; a private callee then goes, and a public one turns private
func.func private @double(%v: i32) -> i32 {
  %twice = arith.addi %v, %v : i32
  return %twice : i32
}
func.func @quadruple(%v: i32) -> i32 {
  %a = call @double(%v) : (i32) -> i32
  %b = call @double(%a) : (i32) -> i32
  return %b : i32
}
func.func @f(%x: i32) -> i32 {
  %r = call @quadruple(%x) : (i32) -> i32
  return %r : i32
}
// -----
// fires: a callee of several blocks joins the CFG, or becomes a region inside a loop
func.func private @least(%a: i32, %b: i32) -> i32 {
  %less = arith.cmpi slt, %a, %b : i32
  cf.cond_br %less, ^first, ^second
^first:
  return %a : i32
^second:
  return %b : i32
}
func.func @f(%m: memref<4xi32>, %x: i32, %y: i32) -> i32 {
  %start = call @least(%x, %y) : (i32, i32) -> i32
  %r = affine.for %i = 0 to 4 iter_args(%best = %start) -> (i32) {
    %v = affine.load %m[%i] : memref<4xi32>
    %next = func.call @least(%best, %v) : (i32, i32) -> i32
    affine.yield %next : i32
  }
  return %r : i32
}
// -----
// fires: an affine loop whose bound is no symbol any more is lowered
func.func private @fill(%m: memref<4xi32>, %n: index, %v: i32) {
  affine.for %j = 0 to %n {
    affine.store %v, %m[%j] : memref<4xi32>
  }
  return
}
func.func @f(%m: memref<4xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    func.call @fill(%m, %i, %x) : (memref<4xi32>, index, i32) -> ()
  }
  return
}
// -----
// stays: recursion, and a callee with no body
func.func private @outside()
func.func private @even() {
  call @odd() : () -> ()
  return
}
func.func private @odd() {
  call @even() : () -> ()
  return
}
func.func @f() {
  call @outside() : () -> ()
  call @even() : () -> ()
  return
}
