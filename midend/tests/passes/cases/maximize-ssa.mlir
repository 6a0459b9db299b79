// fires: values and constants travel where they are live, static memrefs do not
func.func @f(%a: memref<4xi32>, %x: i32, %unused: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  cf.br ^loop(%c0 : index)
^loop(%i: index):
  memref.store %x, %a[%i] : memref<4xi32>
  %next = arith.addi %i, %c1 : index
  %more = arith.cmpi ult, %next, %c4 : index
  cf.cond_br %more, ^loop(%next : index), ^exit
^exit:
  return %x : i32
}
// -----
// fires: a branch that names one successor twice
func.func @f(%c: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^exit(%x : i32), ^exit(%y : i32)
^exit(%v: i32):
  %r = arith.subi %v, %x : i32
  return %r : i32
}
// -----
// fires: with no rule, memrefs travel too
// config: {max_ssa: {exclude: []}}
func.func @f(%a: memref<i32>) -> i32 {
  cf.br ^exit
^exit:
  %r = memref.load %a[] : memref<i32>
  return %r : i32
}
// -----
// fires: all keys of a rule must match, and any rule may
// config: {max_ssa: {exclude: [{origin: alloc, name: "scratch*"}, {origin: constant}]}}
func.func @f() {
  %scratch0 = memref.alloc() : memref<i32>
  %scratch1 = memref.alloca() : memref<i32>
  %other = memref.alloc() : memref<i32>
  %c7 = arith.constant 7 : i32
  cf.br ^exit
^exit:
  memref.store %c7, %scratch0[] : memref<i32>
  memref.store %c7, %scratch1[] : memref<i32>
  memref.store %c7, %other[] : memref<i32>
  return
}
// -----
// fires: a memref that differs by path, or has no fixed shape, is not static
func.func @f(%a: memref<i32>, %b: memref<i32>, %c: i1) -> i32 {
  %c2 = arith.constant 2 : index
  %either = arith.select %c, %a, %b : memref<i32>
  %open = memref.alloc(%c2) : memref<?xi32>
  cf.br ^exit
^exit:
  %r = memref.load %either[] : memref<i32>
  affine.store %r, %open[0] : memref<?xi32>
  return %r : i32
}
// -----
// stays: every block has what it uses
func.func @f(%a: memref<i32>, %x: i32) {
  cf.br ^exit(%x : i32)
^exit(%v: i32):
  memref.store %v, %a[] : memref<i32>
  return
}
