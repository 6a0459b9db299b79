// Labels each of 96 points with the nearest of 5 centres.
func.func @kmeans_assign(%points: memref<96x3xf32>, %centres: memref<5x3xf32>, %labels: memref<96xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c96 = arith.constant 96 : index
  %zero = arith.constant 0.0 : f32
  %far = arith.constant 0x7F800000 : f32
  scf.for %p = %c0 to %c96 step %c1 {
    %found:2 = scf.for %c = %c0 to %c5 step %c1 iter_args(%least = %far, %nearest = %c0) -> (f32, index) {
      %distance = scf.for %d = %c0 to %c3 step %c1 iter_args(%sum = %zero) -> f32 {
        %x = memref.load %points[%p, %d] : memref<96x3xf32>
        %y = memref.load %centres[%c, %d] : memref<5x3xf32>
        %delta = arith.subf %x, %y : f32
        %square = arith.mulf %delta, %delta : f32
        %next = arith.addf %sum, %square : f32
        scf.yield %next : f32
      }
      %closer = arith.cmpf olt, %distance, %least : f32
      %best:2 = scf.if %closer -> (f32, index) {
        scf.yield %distance, %c : f32, index
      } else {
        scf.yield %least, %nearest : f32, index
      }
      scf.yield %best#0, %best#1 : f32, index
    }
    %label = arith.index_cast %found#1 : index to i32
    memref.store %label, %labels[%p] : memref<96xi32>
  }
  return
}
