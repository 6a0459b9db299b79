// seed: 0
// flags: -O0
// config: {max_ssa: {exclude: [{type: index}, {origin: alloc}, {origin: global}]}}
func.func @kernel(%A1: memref<4xi32>) {
  %c2_index = arith.constant 2 : index
  %c0_index = arith.constant 0 : index
  %c1_index = arith.constant 1 : index
  scf.for %i2 = %c0_index to %c2_index step %c1_index {
    scf.for %i3 = %c0_index to %c2_index step %c1_index {
      scf.yield
    }
    scf.yield
  }
  return
}
