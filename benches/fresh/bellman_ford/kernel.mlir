// Relaxes the 300 edges of a graph until no distance changes; returns the number of rounds.
func.func @bellman_ford(%from: memref<300xi16>, %to: memref<300xi16>, %weight: memref<300xi32>,
                        %distance: memref<70xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %true = arith.constant true
  %false = arith.constant false
  %rounds = scf.while (%round = %zero) : (i32) -> i32 {
    %changed = scf.for %e = %c0 to %c300 step %c1 iter_args(%any = %false) -> i1 {
      %tail = memref.load %from[%e] : memref<300xi16>
      %head = memref.load %to[%e] : memref<300xi16>
      %u = arith.index_castui %tail : i16 to index
      %v = arith.index_castui %head : i16 to index
      %length = memref.load %weight[%e] : memref<300xi32>
      %start = memref.load %distance[%u] : memref<70xi32>
      %known = memref.load %distance[%v] : memref<70xi32>
      %offer = arith.addi %start, %length : i32
      %better = arith.cmpi slt, %offer, %known : i32
      %now = scf.if %better -> i1 {
        memref.store %offer, %distance[%v] : memref<70xi32>
        scf.yield %true : i1
      } else {
        scf.yield %any : i1
      }
      scf.yield %now : i1
    }
    %next = arith.addi %round, %one : i32
    scf.condition(%changed) %next : i32
  } do {
  ^again(%count: i32):
    scf.yield %count : i32
  }
  return %rounds : i32
}
