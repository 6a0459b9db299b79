// fires: a value stays constant round a loop because the way that would change it cannot run
func.func @f(%x: i8) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  cf.br ^head(%c1, %x : i8, i8)
^head(%k: i8, %n: i8):
  %half = arith.shrui %n, %c1 : i8
  %odd = arith.cmpi ne, %k, %c1 : i8
  cf.cond_br %odd, ^change, ^latch(%k : i8)
^change:
  cf.br ^latch(%x : i8)
^latch(%next: i8):
  %more = arith.cmpi ne, %half, %c0 : i8
  cf.cond_br %more, ^head(%next, %half : i8, i8), ^exit
^exit:
  return %next : i8
}
// -----
// fires: through regions, into a private callee and out of it
func.func private @square(%v: i32) -> i32 {
  %r = arith.muli %v, %v : i32
  return %r : i32
}
func.func @f(%c: i1) -> i32 {
  %c1 = arith.constant 1 : i32
  %r = affine.for %i = 0 to 4 iter_args(%v = %c1) -> (i32) {
    %next = scf.if %c -> i32 {
      %squared = func.call @square(%v) : (i32) -> i32
      scf.yield %squared : i32
    } else {
      scf.yield %v : i32
    }
    affine.yield %next : i32
  }
  return %r : i32
}
// -----
// stays: a public callee has other callers, a counter changes, and a division by zero has no value
func.func @square(%v: i32) -> i32 {
  %r = arith.muli %v, %v : i32
  return %r : i32
}
func.func @f() -> (i32, i32, i32) {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %nine = call @square(%c3) : (i32) -> i32
  %sum = affine.for %i = 0 to 4 iter_args(%v = %c0) -> (i32) {
    %next = arith.addi %v, %c3 : i32
    affine.yield %next : i32
  }
  %stop = arith.divui %c3, %c0 : i32
  return %nine, %sum, %stop : i32, i32, i32
}
// -----
// stays: an unknown op holds another call of the private callee
func.func private @same(%v: i32) -> i32 {
  return %v : i32
}
func.func @f(%x: i32) -> i32 {
  %c3 = arith.constant 3 : i32
  %r = call @same(%c3) : (i32) -> i32
  "other.op"(%x) {callee = @same} : (i32) -> ()
  return %r : i32
}
