// Adds a step to each of ten elements that are wider than the bus, and returns the last.
func.func @wide(%big: memref<10xi70>, %step: i70) -> i70 {
  %last = affine.for %i = 0 to 10 iter_args(%unused = %step) -> i70 {
    %old = affine.load %big[%i] : memref<10xi70>
    %new = arith.addi %old, %step : i70
    affine.store %new, %big[%i] : memref<10xi70>
    affine.yield %new : i70
  }
  return %last : i70
}
