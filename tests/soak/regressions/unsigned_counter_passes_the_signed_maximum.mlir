// seed: 0
// config: {}
// input: {"A1": [-3, -4, 297850112, 131072]}
func.func @kernel(%A1: memref<4xi32>) {
  %c9223372036854775800_i64 = arith.constant 9223372036854775800 : i64
  %c9223372036854775807_i64 = arith.constant 9223372036854775807 : i64
  %c0_index = arith.constant 0 : index
  %c3_i64 = arith.constant 3 : i64
  %v2 = scf.while (%v3 = %c9223372036854775800_i64) : (i64) -> (i64) {
    %t4 = arith.cmpi ult, %v3, %c9223372036854775807_i64 : i64
    scf.condition(%t4) %v3 : i64
  } do {
  ^bb0(%v5: i64):
    %t6 = memref.load %A1[%c0_index] : memref<4xi32>
    %t7 = arith.trunci %v5 : i64 to i32
    %t8 = arith.addi %t6, %t7 : i32
    memref.store %t8, %A1[%c0_index] : memref<4xi32>
    %t9 = arith.addi %v5, %c3_i64 : i64
    scf.yield %t9 : i64
  }
  return
}
