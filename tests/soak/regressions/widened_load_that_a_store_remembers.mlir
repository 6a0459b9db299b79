// seed: 0
// config: {}
func.func @kernel(%A1: memref<4xi32>, %A2: memref<4xi32>, %n3: index) {
  %c2_index = arith.constant 2 : index
  %c0_index = arith.constant 0 : index
  %c1_index = arith.constant 1 : index
  %c1_i32 = arith.constant 1 : i32
  scf.for %i4 = %c0_index to %c2_index step %c1_index {
    %t5 = arith.cmpi slt, %i4, %c1_index : index
    scf.if %t5 {
      %t6 = memref.load %A2[%i4] : memref<4xi32>
      memref.store %t6, %A1[%i4] : memref<4xi32>
      scf.yield
    } else {
      %t7 = memref.load %A2[%i4] : memref<4xi32>
      memref.store %t7, %A1[%i4] : memref<4xi32>
      %t8 = arith.addi %i4, %c1_index : index
      %t9 = memref.load %A1[%t8] : memref<4xi32>
      %t10 = arith.addi %t9, %c1_i32 : i32
      %t11 = arith.addi %i4, %c1_index : index
      memref.store %t10, %A1[%t11] : memref<4xi32>
      scf.yield
    }
    scf.yield
  }
  return
}
