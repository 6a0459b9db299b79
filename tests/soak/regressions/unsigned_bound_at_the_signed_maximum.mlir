// seed: 4
// config: {}
// input: {"A1": [-3, -4, 297850112, 131072]}
func.func @kernel(%A1: memref<4xi32>) {
  %c9223372036854775801_index = arith.constant 9223372036854775801 : index
  %c9223372036854775807_index = arith.constant 9223372036854775807 : index
  %c0_index = arith.constant 0 : index
  %c2_index = arith.constant 2 : index
  %v2 = scf.while (%v3 = %c9223372036854775801_index) : (index) -> (index) {
    %t4 = arith.cmpi ule, %v3, %c9223372036854775807_index : index
    scf.condition(%t4) %v3 : index
  } do {
  ^bb0(%v5: index):
    %t6 = memref.load %A1[%c0_index] : memref<4xi32>
    %t7 = arith.index_cast %v5 : index to i32
    %t8 = arith.addi %t6, %t7 : i32
    memref.store %t8, %A1[%c0_index] : memref<4xi32>
    %t9 = arith.addi %v5, %c2_index : index
    scf.yield %t9 : index
  }
  return
}
