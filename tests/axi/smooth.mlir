// A three-tap filter between two streams: y[i] = gain * (x[i] + 2 x[i-1] + x[i-2]), over an image of 6 rows.
func.func @smooth(%x: memref<6x8xi16>, %y: memref<6x8xi16>, %gain: i16) {
  %zero = arith.constant 0 : i16
  affine.for %row = 0 to 6 {
    affine.for %i = 0 to 8 iter_args(%last = %zero, %older = %zero) -> (i16, i16) {
      %new = affine.load %x[%row, %i] : memref<6x8xi16>
      %twice = arith.addi %last, %last : i16
      %ends = arith.addi %new, %older : i16
      %sum = arith.addi %twice, %ends : i16
      %scaled = arith.muli %sum, %gain : i16
      affine.store %scaled, %y[%row, %i] : memref<6x8xi16>
      affine.yield %new, %last : i16, i16
    }
  }
  return
}
