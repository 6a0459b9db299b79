// A layer of a neural network as linalg lowers it: fill with the bias, multiply and accumulate, then a ReLU.
func.func @dense_layer(%input: memref<6x28xf32>, %weights: memref<28x22xf32>, %bias: memref<22xf32>,
                       %output: memref<6x22xf32>) {
  %zero = arith.constant 0.0 : f32
  %sums = memref.alloc() : memref<6x22xf32>
  affine.for %b = 0 to 6 {
    affine.for %o = 0 to 22 {
      %start = affine.load %bias[%o] : memref<22xf32>
      affine.store %start, %sums[%b, %o] : memref<6x22xf32>
    }
  }
  affine.for %b = 0 to 6 {
    affine.for %o = 0 to 22 {
      affine.for %i = 0 to 28 {
        %x = affine.load %input[%b, %i] : memref<6x28xf32>
        %w = affine.load %weights[%i, %o] : memref<28x22xf32>
        %old = affine.load %sums[%b, %o] : memref<6x22xf32>
        %product = arith.mulf %x, %w : f32
        %new = arith.addf %old, %product : f32
        affine.store %new, %sums[%b, %o] : memref<6x22xf32>
      }
    }
  }
  affine.for %b = 0 to 6 {
    affine.for %o = 0 to 22 {
      %sum = affine.load %sums[%b, %o] : memref<6x22xf32>
      %active = arith.maximumf %sum, %zero : f32
      affine.store %active, %output[%b, %o] : memref<6x22xf32>
    }
  }
  memref.dealloc %sums : memref<6x22xf32>
  return
}
