// fires: constants fold and join, and identities vanish
func.func @f(%x: i8) -> (i8, i8, i1) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c100 = arith.constant 100 : i8
  %wrapped = arith.addi %c100, %c100 : i8
  %a = arith.addi %wrapped, %x overflow<nsw> : i8
  %b = arith.subi %a, %c1 : i8
  %same = arith.muli %b, %c1 : i8
  %zero = arith.xori %x, %x : i8
  %d = arith.ori %zero, %same : i8
  %sum = arith.addi %d, %x : i8
  %e = arith.subi %sum, %d : i8
  %never = arith.cmpi ult, %x, %c0 : i8
  return %d, %e, %never : i8, i8, i1
}
// -----
// fires: chains of casts, and tests of a widened boolean
func.func @f(%x: i8, %y: i8) -> (i32, i8, i1) {
  %c0 = arith.constant 0 : i32
  %a = arith.extui %x : i8 to i16
  %b = arith.extsi %a : i16 to i32
  %index = arith.index_cast %y : i8 to index
  %back = arith.index_cast %index : index to i8
  %less = arith.cmpi slt, %x, %y : i8
  %wide = arith.extui %less : i1 to i32
  %not = arith.cmpi eq, %wide, %c0 : i32
  return %b, %back, %not : i32, i8, i1
}
// -----
// stays: casts that lose bits or mix signs, a division by zero, and float identities
func.func @f(%x: i32, %y: i8, %z: f32) -> (i32, i32, i32, f32) {
  %c0 = arith.constant 0 : i32
  %c7 = arith.constant 7 : i32
  %zero = arith.constant 0.0 : f32
  %narrow = arith.trunci %x : i32 to i8
  %a = arith.extui %narrow : i8 to i32
  %signed = arith.extsi %y : i8 to i16
  %b = arith.extui %signed : i16 to i32
  %stop = arith.divsi %c7, %c0 : i32
  %sum = arith.addf %z, %zero : f32
  return %a, %b, %stop, %sum : i32, i32, i32, f32
}
// -----
// fires: affine.apply goes into maps, bounds, loads and stores, and symbols stay symbols
func.func @f(%a: memref<64xi32>) {
  %c3 = arith.constant 3 : index
  affine.for %i = 0 to 4 {
    %twice = affine.apply affine_map<(d0) -> (d0 * 2)>(%i)
    affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%twice) {
      %sum = affine.apply affine_map<(d0, d1)[s0] -> (d0 + d1 * s0)>(%j, %twice)[%c3]
      %half = affine.apply affine_map<(d0) -> (d0 floordiv 2)>(%sum)
      %x = affine.load %a[%sum + 1] : memref<64xi32>
      affine.store %x, %a[%half + %sum - %j] : memref<64xi32>
    }
  }
  return
}
// -----
// fires: memref.cast goes into its users
func.func @f(%a: memref<4xi32>, %b: memref<4xi32>) -> index {
  %c0 = arith.constant 0 : index
  %any = memref.cast %a : memref<4xi32> to memref<?xi32>
  %x = memref.load %any[%c0] : memref<?xi32>
  affine.store %x, %any[1] : memref<?xi32>
  memref.copy %any, %b : memref<?xi32> to memref<4xi32>
  %size = memref.dim %any, %c0 : memref<?xi32>
  return %size : index
}
// -----
// fires: constant branches, one deciding the next
func.func @f(%x: i32, %y: i32) -> i32 {
  %true = arith.constant true
  %c2 = arith.constant 2 : i32
  %c5 = arith.constant 5 : index
  %r = scf.index_switch %c5 -> i32
  case 5 {
    scf.yield %c2 : i32
  }
  default {
    scf.yield %x : i32
  }
  cf.cond_br %true, ^test(%r : i32), ^test(%y : i32)
^test(%flag: i32):
  cf.switch %flag : i32, [default: ^exit(%x : i32), 2: ^exit(%y : i32)]
^exit(%result: i32):
  return %result : i32
}
// -----
// fires: empty loops and empty else regions go
func.func @f(%a: memref<i32>, %x: i32, %c: i1, %n: i8) -> (i32, i32) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c7 = arith.constant 7 : i32
  %same = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> (i32) : i8 {
    scf.yield %v : i32
  }
  %last = affine.for %i = 0 to 4 iter_args(%v = %x) -> (i32) {
    affine.yield %c7 : i32
  }
  scf.if %c {
    memref.store %x, %a[] : memref<i32>
  } else {
    %unused = arith.addi %x, %x : i32
  }
  return %same, %last : i32, i32
}
// -----
// fires: loops of no trip and of one
func.func @f(%a: memref<8xi32>, %x: i32) -> i32 {
  %none = affine.for %i = 4 to 4 iter_args(%v = %x) -> (i32) {
    affine.store %v, %a[%i] : memref<8xi32>
    affine.yield %v : i32
  }
  %one = affine.for %i = 5 to 8 step 3 iter_args(%v = %none) -> (i32) {
    %y = affine.load %a[%i] : memref<8xi32>
    %sum = arith.addi %v, %y : i32
    affine.yield %sum : i32
  }
  return %one : i32
}
// -----
// fires: a value that a while only hands round is its first value
func.func @f(%x: i8, %mask: i8) -> (i8, i8) {
  %c1 = arith.constant 1 : i8
  %r:2 = scf.while (%v = %x, %m = %mask) : (i8, i8) -> (i8, i8) {
    %more = arith.cmpi ugt, %v, %m : i8
    scf.condition(%more) %m, %v : i8, i8
  } do {
  ^body(%n: i8, %w: i8):
    %half = arith.shrui %w, %c1 : i8
    scf.yield %half, %n : i8, i8
  }
  return %r#0, %r#1 : i8, i8
}
// -----
// stays: empty loops that swap their values, or may not run
func.func @f(%x: i32, %y: i32, %n: index) -> (i32, i32, i32) {
  %r:2 = affine.for %i = 0 to 3 iter_args(%a = %x, %b = %y) -> (i32, i32) {
    affine.yield %b, %a : i32, i32
  }
  %s = affine.for %i = 0 to %n iter_args(%a = %x) -> (i32) {
    affine.yield %y : i32
  }
  return %r#0, %r#1, %s : i32, i32, i32
}
// -----
// stays: the inside of an unknown op
func.func @f(%x: i32) {
  "other.op"() ({
    %zero = arith.subi %x, %x : i32
    "other.end"(%zero) : (i32) -> ()
  }) : () -> ()
  return
}
// -----
// fires: parallel loops get composed bounds, and go when they are empty
func.func @f(%a: memref<8xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %unused = memref.alloc() : memref<4xi32>
  affine.for %i = 0 to 3 {
    %end = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%i)[%c3]
    affine.parallel (%j) = (0) to (%end) {
      affine.store %x, %a[%j] : memref<8xi32>
    }
  }
  scf.parallel (%i) = (%c0) to (%c3) step (%c1) {
  }
  affine.parallel (%i) = (0) to (4) {
  }
  return
}
