// seed: 0
// config: {clock: 3}
// input: {"A1": [-3.0, -4.0, 1.7188375, 5.0]}
func.func private @kernel_callee0(%p1: memref<4xf32>, %p2: memref<4xf32>, %p3: memref<4xf32>) {
  %c1_i8 = arith.constant 1 : i8
  %c0x3F800000_f32 = arith.constant 0x3F800000 : f32
  %c0_index = arith.constant 0 : index
  %c0_i8 = arith.constant 0 : i8
  %t8 = memref.load %p3[%c0_index] : memref<4xf32>
  %t9 = arith.cmpf ord, %c0x3F800000_f32, %t8 : f32
  cf.cond_br %t9, ^knot4(%c1_i8 : i8), ^knot5(%c1_i8 : i8)
^knot4(%v10: i8):
  %t11 = arith.subi %v10, %c1_i8 : i8
  %t12 = arith.sitofp %v10 : i8 to f32
  %t13 = arith.cmpf olt, %t12, %c0x3F800000_f32 : f32
  cf.cond_br %t13, ^knot7(%t11 : i8), ^knot5(%t11 : i8)
^knot5(%v14: i8):
  %t15 = arith.subi %v14, %c1_i8 : i8
  %t16 = arith.cmpf olt, %c0x3F800000_f32, %c0x3F800000_f32 : f32
  %t17 = arith.cmpi sgt, %t15, %c0_i8 : i8
  cf.cond_br %t17, ^knot4(%t15 : i8), ^knot6(%t15 : i8)
^knot6(%v18: i8):
  memref.store %c0x3F800000_f32, %p3[%c0_index] : memref<4xf32>
  %t19 = arith.subi %v18, %c1_i8 : i8
  %t20 = arith.cmpf olt, %c0x3F800000_f32, %c0x3F800000_f32 : f32
  %t21 = arith.cmpi sgt, %t19, %c0_i8 : i8
  cf.cond_br %t21, ^knot4(%t19 : i8), ^knot7(%t19 : i8)
^knot7(%v22: i8):
  return
}
func.func @kernel(%A1: memref<4xf32>) {
  func.call @kernel_callee0(%A1, %A1, %A1) : (memref<4xf32>, memref<4xf32>, memref<4xf32>) -> ()
  func.call @kernel_callee0(%A1, %A1, %A1) : (memref<4xf32>, memref<4xf32>, memref<4xf32>) -> ()
  return
}
