// A 3x3 max pool of stride 2 over 4 channels, followed by a ReLU.
func.func @max_pool(%input: memref<4x21x21xi8>, %output: memref<4x10x10xi8>) {
  %zero = arith.constant 0 : i8
  %least = arith.constant -128 : i8
  affine.parallel (%c, %y, %x) = (0, 0, 0) to (4, 10, 10) {
    %greatest = affine.for %dy = 0 to 3 iter_args(%rows = %least) -> i8 {
      %row = affine.for %dx = 0 to 3 iter_args(%best = %rows) -> i8 {
        %item = affine.load %input[%c, %y * 2 + %dy, %x * 2 + %dx] : memref<4x21x21xi8>
        %next = arith.maxsi %best, %item : i8
        affine.yield %next : i8
      }
      affine.yield %row : i8
    }
    %active = arith.maxsi %greatest, %zero : i8
    affine.store %active, %output[%c, %y, %x] : memref<4x10x10xi8>
  }
  return
}
