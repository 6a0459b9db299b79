// seed: 64559
// config: {}
// input: {"A1": [-3, -4, 297850112, 131072, 2147483647, 8]}
func.func private @kernel_callee0(%p1: memref<6xi32>, %p2: memref<6xi32>, %p3: memref<6xi32>, %p4: index) {
  %c1_i32 = arith.constant 1 : i32
  memref.store %c1_i32, %p3[%p4] : memref<6xi32>
  return
}
func.func private @kernel_callee1(%p1: memref<6xi32>, %p2: memref<6xi32>, %p3: memref<6xi32>, %p4: index) {
  %c1_i32 = arith.constant 1 : i32
  %t5 = memref.load %p3[%p4] : memref<6xi32>
  %t6 = arith.addi %t5, %c1_i32 : i32
  memref.store %t6, %p3[%p4] : memref<6xi32>
  return
}
func.func @kernel(%A1: memref<6xi32>) {
  %c4_index = arith.constant 4 : index
  %c0_index = arith.constant 0 : index
  %c2_index = arith.constant 2 : index
  %c1_i32 = arith.constant 1 : i32
  %c1_index = arith.constant 1 : index
  %t5 = arith.cmpi slt, %c0_index, %c4_index : index
  cf.cond_br %t5, ^head2(%c0_index : index), ^exit4(%c0_index : index)
^head2(%v6: index):
  %t7 = memref.load %A1[%c2_index] : memref<6xi32>
  %t8 = arith.trunci %t7 : i32 to i8
  %t9 = arith.extsi %t8 : i8 to i32
  %t10 = arith.cmpi slt, %t9, %c1_i32 : i32
  cf.cond_br %t10, ^then11, ^else12
^then11:
  cf.br ^join13
^else12:
  func.call @kernel_callee0(%A1, %A1, %A1, %v6) : (memref<6xi32>, memref<6xi32>, memref<6xi32>, index) -> ()
  cf.br ^join13
^join13:
  func.call @kernel_callee1(%A1, %A1, %A1, %v6) : (memref<6xi32>, memref<6xi32>, memref<6xi32>, index) -> ()
  %t14 = arith.addi %v6, %c1_index : index
  %t15 = arith.cmpi slt, %t14, %c4_index : index
  cf.cond_br %t15, ^head2(%t14 : index), ^exit4(%t14 : index)
^exit4(%v16: index):
  return
}
