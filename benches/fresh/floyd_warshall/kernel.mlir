// Shortest paths between all pairs of 18 nodes, in place.
func.func @floyd_warshall(%path: memref<18x18xi32>) {
  affine.for %k = 0 to 18 {
    affine.for %i = 0 to 18 {
      affine.for %j = 0 to 18 {
        %direct = affine.load %path[%i, %j] : memref<18x18xi32>
        %to = affine.load %path[%i, %k] : memref<18x18xi32>
        %from = affine.load %path[%k, %j] : memref<18x18xi32>
        %detour = arith.addi %to, %from : i32
        %shorter = arith.cmpi slt, %direct, %detour : i32
        %best = arith.select %shorter, %direct, %detour : i32
        affine.store %best, %path[%i, %j] : memref<18x18xi32>
      }
    }
  }
  return
}
