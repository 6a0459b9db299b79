// The Levenshtein distance of two DNA strings, in a local table.
func.func @edit_distance(%a: memref<40xi8>, %b: memref<47xi8>) -> i16 {
  %one = arith.constant 1 : i16
  %table = memref.alloca() : memref<41x48xi16>
  affine.for %j = 0 to 48 {
    %cost = arith.index_cast %j : index to i16
    affine.store %cost, %table[0, %j] : memref<41x48xi16>
  }
  affine.for %i = 1 to 41 {
    %first = arith.index_cast %i : index to i16
    affine.store %first, %table[%i, 0] : memref<41x48xi16>
    affine.for %j = 1 to 48 {
      %x = affine.load %a[%i - 1] : memref<40xi8>
      %y = affine.load %b[%j - 1] : memref<47xi8>
      %differ = arith.cmpi ne, %x, %y : i8
      %penalty = arith.extui %differ : i1 to i16
      %diagonal = affine.load %table[%i - 1, %j - 1] : memref<41x48xi16>
      %up = affine.load %table[%i - 1, %j] : memref<41x48xi16>
      %left = affine.load %table[%i, %j - 1] : memref<41x48xi16>
      %replace = arith.addi %diagonal, %penalty : i16
      %nearer = arith.minsi %up, %left : i16
      %gap = arith.addi %nearer, %one : i16
      %best = arith.minsi %replace, %gap : i16
      affine.store %best, %table[%i, %j] : memref<41x48xi16>
    }
  }
  %distance = affine.load %table[40, 47] : memref<41x48xi16>
  return %distance : i16
}
