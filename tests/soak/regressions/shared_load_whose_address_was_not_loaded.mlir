// seed: 0
// config: {}
// input: {"A1": [6, 6, -1, -4], "A2": [1, 1, 0, 1], "n3": 2}
func.func @kernel(%A1: memref<4xi32>, %A2: memref<4xi32>, %n3: index) -> (i32) {
  %c1_i32 = arith.constant 1 : i32
  %c0_index = arith.constant 0 : index
  %c2_index = arith.constant 2 : index
  %c1_index = arith.constant 1 : index
  %t4 = memref.load %A2[%c0_index] : memref<4xi32>
  %t5 = arith.index_cast %t4 : i32 to index
  %v6 = scf.index_switch %t5 -> i32
  case 0 {
    %v8 = scf.for %i7 = %c0_index to %c2_index step %c1_index iter_args(%v9 = %c1_i32) -> (i32) {
      %t10 = memref.load %A1[%i7] : memref<4xi32>
      %t11 = arith.cmpi slt, %t10, %c1_i32 : i32
      %v12 = scf.if %t11 -> (i32) {
        %t13 = memref.load %A2[%n3] : memref<4xi32>
        %t14 = arith.index_cast %t13 : i32 to index
        %t15 = memref.load %A1[%t14] : memref<4xi32>
        %t16 = arith.muli %v9, %c1_i32 : i32
        %t17 = arith.addi %t16, %t15 : i32
        scf.yield %t17 : i32
      } else {
        scf.yield %v9 : i32
      }
      scf.yield %v12 : i32
    }
    scf.yield %v8 : i32
  }
  default {
    scf.yield %c1_i32 : i32
  }
  return %v6 : i32
}
