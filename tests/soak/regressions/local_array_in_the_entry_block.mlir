// seed: 0
// config: {}
func.func @kernel(%A1: memref<4xi32>) {
  %c1_i32 = arith.constant 1 : i32
  %t2 = memref.alloca() : memref<i32>
  memref.store %c1_i32, %t2[] : memref<i32>
  return
}
