// Passes on those of the first n elements that a table admits, and returns how many they were.
func.func @keep(%x: memref<?xi12>, %admit: memref<4xi1>, %y: memref<?xi12>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %kept = scf.for %i = %c0 to %n step %c1 iter_args(%k = %c0) -> index {
    %value = memref.load %x[%i] : memref<?xi12>
    %wide = arith.index_castui %value : i12 to index
    %class = arith.andi %wide, %c3 : index
    %wanted = memref.load %admit[%class] : memref<4xi1>
    %next = scf.if %wanted -> index {
      memref.store %value, %y[%k] : memref<?xi12>
      %more = arith.addi %k, %c1 : index
      scf.yield %more : index
    } else {
      scf.yield %k : index
    }
    scf.yield %next : index
  }
  return %kept : index
}
