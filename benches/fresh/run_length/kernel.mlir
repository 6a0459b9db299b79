// Run-length encoding of a scan line; returns the number of runs.
func.func @run_length(%line: memref<640xi8>, %values: memref<640xi8>, %counts: memref<640xi16>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c640 = arith.constant 640 : index
  %one = arith.constant 1 : i16
  %first = memref.load %line[%c0] : memref<640xi8>
  cf.br ^head(%c1, %c0, %first, %one : index, index, i8, i16)
^head(%i: index, %runs: index, %value: i8, %count: i16):
  %more = arith.cmpi ult, %i, %c640 : index
  cf.cond_br %more, ^pixel, ^exit
^pixel:
  %pixel = memref.load %line[%i] : memref<640xi8>
  %i_next = arith.addi %i, %c1 : index
  %same = arith.cmpi eq, %pixel, %value : i8
  cf.cond_br %same, ^extend, ^emit
^extend:
  %longer = arith.addi %count, %one : i16
  cf.br ^head(%i_next, %runs, %value, %longer : index, index, i8, i16)
^emit:
  memref.store %value, %values[%runs] : memref<640xi8>
  memref.store %count, %counts[%runs] : memref<640xi16>
  %runs_next = arith.addi %runs, %c1 : index
  cf.br ^head(%i_next, %runs_next, %pixel, %one : index, index, i8, i16)
^exit:
  memref.store %value, %values[%runs] : memref<640xi8>
  memref.store %count, %counts[%runs] : memref<640xi16>
  %total = arith.addi %runs, %c1 : index
  return %total : index
}
