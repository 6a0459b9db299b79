// seed: 0
// config: {memories: {A3: {banks: 2}}}
// input: {"A1": [-3, -4, 297850112, 131072, 2147483647], "A2": [-3, -4, 297850112, 131072, 2147483647], "A3": [-3, -4, 297850112, 131072, 2147483647]}
func.func @kernel(%A1: memref<5xi32>, %A2: memref<5xi32>, %A3: memref<5xi32>) {
  %c3_index = arith.constant 3 : index
  %c0_index = arith.constant 0 : index
  %c1_index = arith.constant 1 : index
  %c1_i32 = arith.constant 1 : i32
  scf.for %i4 = %c0_index to %c3_index step %c1_index {
    %t5 = memref.load %A3[%i4] : memref<5xi32>
    %t6 = arith.andi %t5, %c1_i32 : i32
    %t7 = arith.index_cast %t6 : i32 to index
    scf.for %i8 = %c0_index to %t7 step %c1_index {
      %t9 = memref.load %A3[%t7] : memref<5xi32>
      %v11 = scf.for %i10 = %c0_index to %c3_index step %c1_index iter_args(%v12 = %t9) -> (i32) {
        %t13 = memref.load %A3[%i10] : memref<5xi32>
        %t14 = memref.load %A3[%i8] : memref<5xi32>
        %t15 = arith.muli %t13, %t14 : i32
        %t16 = arith.addi %v12, %t15 : i32
        scf.yield %t16 : i32
      }
      memref.store %v11, %A1[%i8] : memref<5xi32>
      scf.yield
    }
    scf.yield
  }
  return
}
