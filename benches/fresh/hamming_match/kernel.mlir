// For each of 24 binary descriptors of 128 bits, the nearest of 35 others by Hamming distance.
func.func private @distance(%x: i32, %y: i32) -> i32 {
  %differ = arith.xori %x, %y : i32
  %count = math.ctpop %differ : i32
  return %count : i32
}

func.func @hamming_match(%queries: memref<24x4xi32>, %known: memref<35x4xi32>, %matches: memref<24xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %words = arith.constant 4 : i32
  %query_count = arith.constant 24 : i32
  %known_count = arith.constant 35 : i32
  %far = arith.constant 129 : i32
  scf.for %q = %zero to %query_count step %one : i32 {
    %qi = arith.index_cast %q : i32 to index
    %best:2 = scf.for %k = %zero to %known_count step %one iter_args(%least = %far, %at = %zero) -> (i32, i32) : i32 {
      %ki = arith.index_cast %k : i32 to index
      %total = scf.for %w = %zero to %words step %one iter_args(%sum = %zero) -> (i32) : i32 {
        %wi = arith.index_cast %w : i32 to index
        %x = memref.load %queries[%qi, %wi] : memref<24x4xi32>
        %y = memref.load %known[%ki, %wi] : memref<35x4xi32>
        %bits = func.call @distance(%x, %y) : (i32, i32) -> i32
        %next = arith.addi %sum, %bits : i32
        scf.yield %next : i32
      }
      %closer = arith.cmpi ult, %total, %least : i32
      %new_least = arith.select %closer, %total, %least : i32
      %new_at = arith.select %closer, %k, %at : i32
      scf.yield %new_least, %new_at : i32, i32
    }
    memref.store %best#1, %matches[%qi] : memref<24xi32>
  }
  return
}
