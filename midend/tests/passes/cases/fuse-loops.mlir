// fires: two nests become one, and the array between them goes
func.func @f(%a: memref<3x4xi32>, %b: memref<3x4xi32>) {
  %t = memref.alloc() : memref<3x4xi32>
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 4 {
      %v = affine.load %a[%i, %j] : memref<3x4xi32>
      %square = arith.muli %v, %v : i32
      affine.store %square, %t[%i, %j] : memref<3x4xi32>
    }
  }
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 4 {
      %v = affine.load %t[%i, %j] : memref<3x4xi32>
      affine.store %v, %b[%i, %j] : memref<3x4xi32>
    }
  }
  memref.dealloc %t : memref<3x4xi32>
  return
}
// -----
// fires: the consumer reads a row backwards, so only the rows fuse, and one row is left of the array
func.func @f(%a: memref<3x4xi32>, %b: memref<3x4xi32>) {
  %t = memref.alloca() : memref<3x4xi32>
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 4 {
      %v = affine.load %a[%i, %j] : memref<3x4xi32>
      affine.store %v, %t[%i, %j] : memref<3x4xi32>
    }
  }
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 4 {
      %v = affine.load %t[%i, 3 - %j] : memref<3x4xi32>
      affine.store %v, %b[%i, %j] : memref<3x4xi32>
    }
  }
  return
}
// -----
// fires: the consumer looks one element back, so two elements are left; both loops carry a value
func.func @f(%a: memref<8xi32>, %x: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %t = memref.alloca() : memref<8xi32>
  %sum = scf.for %i = %c0 to %c8 step %c1 iter_args(%s = %x) -> (i32) {
    %v = memref.load %a[%i] : memref<8xi32>
    %next = arith.addi %s, %v : i32
    memref.store %next, %t[%i] : memref<8xi32>
    scf.yield %next : i32
  }
  %hash = scf.for %i = %c0 to %c8 step %c1 iter_args(%h = %x) -> (i32) {
    %inside = arith.cmpi sgt, %i, %c0 : index
    %next = scf.if %inside -> (i32) {
      %back = arith.subi %i, %c1 : index
      %v = memref.load %t[%back] : memref<8xi32>
      %mixed = arith.xori %h, %v : i32
      scf.yield %mixed : i32
    } else {
      scf.yield %h : i32
    }
    scf.yield %next : i32
  }
  return %sum, %hash : i32, i32
}
// -----
// fires: two loops of blocks; the array between them is an argument and keeps its size
func.func @f(%t: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  cf.br ^fill(%c0 : index)
^fill(%i: index):
  memref.store %x, %t[%i] : memref<8xi32>
  %i_next = arith.addi %i, %c1 : index
  %i_more = arith.cmpi slt, %i_next, %c8 : index
  cf.cond_br %i_more, ^fill(%i_next : index), ^copy(%c0 : index)
^copy(%j: index):
  %v = memref.load %t[%j] : memref<8xi32>
  memref.store %v, %b[%j] : memref<8xi32>
  %j_next = arith.addi %j, %c1 : index
  %j_more = arith.cmpi slt, %j_next, %c8 : index
  cf.cond_br %j_more, ^copy(%j_next : index), ^exit
^exit:
  return
}
// -----
// stays: the consumer reads ahead
func.func @f(%t: memref<9xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %t[%i] : memref<9xi32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %t[%i + 1] : memref<9xi32>
    affine.store %v, %b[%i] : memref<8xi32>
  }
  return
}
// -----
// stays: the second loop overwrites what the first has yet to read
func.func @f(%a: memref<9xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    %v = affine.load %a[%i] : memref<9xi32>
    affine.store %v, %b[%i] : memref<8xi32>
  }
  affine.for %i = 0 to 8 {
    affine.store %x, %a[%i + 1] : memref<9xi32>
  }
  return
}
// -----
// stays: the second loop needs the first one's result
func.func @f(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> (i32) {
    %v = affine.load %a[%i] : memref<8xi32>
    %next = arith.addi %s, %v : i32
    affine.yield %next : i32
  }
  affine.for %i = 0 to 8 {
    affine.store %sum, %b[%i] : memref<8xi32>
  }
  return
}
// -----
// stays: the bounds differ
func.func @f(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %a[%i] : memref<8xi32>
  }
  affine.for %i = 0 to 7 {
    affine.store %x, %b[%i] : memref<8xi32>
  }
  return
}
// -----
// stays: a view overlaps the array at another offset
func.func @f(%a: memref<9xi32>, %x: i32, %y: i32) {
  %tail = memref.subview %a[1] [8] [1] : memref<9xi32> to memref<8xi32, strided<[1], offset: 1>>
  affine.for %i = 0 to 8 {
    affine.store %x, %a[%i] : memref<9xi32>
  }
  affine.for %i = 0 to 8 {
    affine.store %y, %tail[%i] : memref<8xi32, strided<[1], offset: 1>>
  }
  return
}
// -----
// stays: a memory is volatile
// config: {memories: {a: {volatile: true}}}
func.func @f(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %a[%i] : memref<8xi32>
  }
  affine.for %i = 0 to 8 {
    affine.store %x, %b[%i] : memref<8xi32>
  }
  return
}
