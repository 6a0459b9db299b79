// seed: 11097
// config: {}
// input: {"A1": [-3, -4, 297850112, 131072, 2147483647, 8, -1, 50669387, 8, -536870911, -4, 1436433303, 8, 524288, 1025, 129, -2147483647, -1048575, 131073, 2147483647, -2147483648, -3, 5, -2147483647, -2147483647, 65535, 1048576, 2147483647, -8192, -1204388484, 512, 8, -2147483647, 7, -2147483648, 2147483647], "A2": [-3, -4, 297850112, 131072, 2147483647, 8, -1, 50669387, 8, -536870911, -4, 1436433303, 8, 524288, 1025, 129, -2147483647, -1048575, 131073, 2147483647, -2147483648, -3, 5, -2147483647, -2147483647, 65535, 1048576, 2147483647, -8192, -1204388484, 512, 8, -2147483647, 7, -2147483648, 2147483647], "A3": [-3, -4, 297850112, 131072, 2147483647, 8, -1, 50669387, 8, -536870911, -4, 1436433303, 8, 524288, 1025]}
func.func @kernel(%A1: memref<6x6xi32>, %A2: memref<6x6xi32>, %A3: memref<15xi32>) {
  %c5_index = arith.constant 5 : index
  %c1_index = arith.constant 1 : index
  %c6_index = arith.constant 6 : index
  %c2_index = arith.constant 2 : index
  %c0_index = arith.constant 0 : index
  scf.for %i4 = %c1_index to %c5_index step %c1_index {
    scf.for %i5 = %c1_index to %c5_index step %c1_index {
      %t6 = memref.load %A1[%i4, %i5] : memref<6x6xi32>
      memref.store %t6, %A3[%i5] : memref<15xi32>
      scf.for %i7 = %c1_index to %c6_index step %c1_index {
        scf.for %i8 = %c0_index to %c2_index step %c1_index {
          %t9 = memref.load %A2[%i7, %i8] : memref<6x6xi32>
          %v11 = scf.for %i10 = %c0_index to %c6_index step %c1_index iter_args(%v12 = %t9) -> (i32) {
            %t13 = memref.load %A3[%i10] : memref<15xi32>
            %t14 = memref.load %A3[%i8] : memref<15xi32>
            %t15 = arith.muli %t13, %t14 : i32
            %t16 = arith.addi %v12, %t15 : i32
            scf.yield %t16 : i32
          }
          memref.store %v11, %A2[%i7, %i8] : memref<6x6xi32>
          scf.yield
        }
        scf.yield
      }
      scf.yield
    }
    scf.yield
  }
  return
}
