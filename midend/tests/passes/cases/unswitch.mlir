// fires: an scf.if on an argument leaves two loops, and their results come out of the branch
func.func @f(%a: memref<4x4xi32>, %negate: i1, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %total = scf.for %i = %c0 to %c4 step %c1 iter_args(%outer = %x) -> (i32) {
    %row = scf.for %j = %c0 to %c4 step %c1 iter_args(%sum = %outer) -> (i32) {
      %v = memref.load %a[%i, %j] : memref<4x4xi32>
      %next = scf.if %negate -> (i32) {
        %less = arith.subi %sum, %v : i32
        scf.yield %less : i32
      } else {
        %more = arith.addi %sum, %v : i32
        scf.yield %more : i32
      }
      scf.yield %next : i32
    }
    scf.yield %row : i32
  }
  return %total : i32
}
// -----
// fires: an affine.if on the outer counter leaves the inner loop only
func.func @f(%a: memref<4x4xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      affine.if affine_set<(d0) : (d0 - 2 >= 0)>(%i) {
        affine.store %x, %a[%i, %j] : memref<4x4xi32>
      }
    }
  }
  return
}
// -----
// fires: a loop of blocks, whose condition is computed inside it
func.func @f(%a: memref<8xi32>, %x: i32, %y: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  cf.br ^head(%c0 : index)
^head(%i: index):
  %more = arith.cmpi slt, %i, %c8 : index
  cf.cond_br %more, ^body, ^exit
^body:
  %less = arith.cmpi slt, %x, %y : i32
  cf.cond_br %less, ^write, ^latch
^write:
  memref.store %x, %a[%i] : memref<8xi32>
  cf.br ^latch
^latch:
  %next = arith.addi %i, %c1 : index
  cf.br ^head(%next : index)
^exit:
  return
}
// -----
// stays: the condition depends on the counter
func.func @f(%a: memref<4xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    affine.if affine_set<(d0) : (d0 - 2 >= 0)>(%i) {
      affine.store %x, %a[%i] : memref<4xi32>
    }
  }
  return
}
// -----
// stays: the condition is loaded from a word that the loop changes
func.func @f(%flag: memref<i1>, %new: i1) {
  affine.for %i = 0 to 4 {
    %set = memref.load %flag[] : memref<i1>
    scf.if %set {
      memref.store %new, %flag[] : memref<i1>
    }
  }
  return
}
// -----
// stays: the condition divides, and the loop may not run
func.func @f(%a: memref<4xi32>, %n: index, %x: i32, %y: i32) {
  affine.for %i = 0 to %n {
    %ratio = arith.divsi %x, %y : i32
    %odd = arith.trunci %ratio : i32 to i1
    scf.if %odd {
      affine.store %x, %a[%i] : memref<4xi32>
    }
  }
  return
}
// -----
// stays: the condition may never have been written, and the loop may not run
func.func @f(%a: memref<4xi32>, %n: index, %x: i32) {
  %flag = memref.alloca() : memref<i1>
  %set = memref.load %flag[] : memref<i1>
  affine.for %i = 0 to %n {
    scf.if %set {
      affine.store %x, %a[%i] : memref<4xi32>
    }
  }
  return
}
