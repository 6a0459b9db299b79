// A 12-tap Q15 filter over a block of 16-bit audio, with saturation.
func.func @audio_filter(%input: memref<491xi16>, %taps: memref<12xi16>, %output: memref<480xi16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c12 = arith.constant 12 : index
  %c480 = arith.constant 480 : index
  %half = arith.constant 16384 : i32
  %fraction = arith.constant 15 : i32
  %least = arith.constant -32768 : i32
  %greatest = arith.constant 32767 : i32
  scf.for %n = %c0 to %c480 step %c1 {
    %sum = scf.for %k = %c0 to %c12 step %c1 iter_args(%acc = %half) -> i32 {
      %at = arith.addi %n, %k : index
      %sample = memref.load %input[%at] : memref<491xi16>
      %tap = memref.load %taps[%k] : memref<12xi16>
      %sample_wide = arith.extsi %sample : i16 to i32
      %tap_wide = arith.extsi %tap : i16 to i32
      %product = arith.muli %sample_wide, %tap_wide : i32
      %next = arith.addi %acc, %product : i32
      scf.yield %next : i32
    }
    %scaled = arith.shrsi %sum, %fraction : i32
    %floored = arith.maxsi %scaled, %least : i32
    %clamped = arith.minsi %floored, %greatest : i32
    %narrow = arith.trunci %clamped : i32 to i16
    memref.store %narrow, %output[%n] : memref<480xi16>
  }
  return
}
