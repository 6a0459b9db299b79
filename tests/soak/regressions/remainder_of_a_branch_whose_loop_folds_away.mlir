// seed: 0
// config: {}
// input: {"A1": [-2147483647, -2147483647, -1048575, 2147483647, 262145, -2147483648, -2147483648], "n2": 3}
func.func @kernel(%A1: memref<7xi32>, %n2: index) {
  %cm1_index = arith.constant -1 : index
  %c0_index = arith.constant 0 : index
  %c1_index = arith.constant 1 : index
  %c1_i32 = arith.constant 1 : i32
  %c5_index = arith.constant 5 : index
  %t3 = arith.addi %n2, %cm1_index : index
  scf.for %i4 = %c0_index to %t3 step %c1_index {
    scf.for %i5 = %c0_index to %i4 step %c1_index {
      %t6 = memref.load %A1[%i5] : memref<7xi32>
      %t7 = arith.cmpi slt, %t6, %c1_i32 : i32
      scf.if %t7 {
        %t8 = arith.addi %i4, %c1_index : index
        %t9 = arith.cmpi sgt, %i4, %t8 : index
        scf.if %t9 {
          scf.for %i10 = %c0_index to %c5_index step %c1_index {
            memref.store %c1_i32, %A1[%i10] : memref<7xi32>
            scf.yield
          }
          scf.yield
        }
        memref.store %c1_i32, %A1[%i5] : memref<7xi32>
        scf.yield
      }
      scf.yield
    }
    scf.yield
  }
  return
}
