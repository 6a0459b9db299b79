// seed: 0
// config: {}
// input: {"A1": [0.8358825, 2.0, -0.0, 0.850499, -0.8451173, -1.0000001, -0.74879766], "A2": [0.8358825, 2.0, -0.0, 0.850499, -0.8451173, -1.0000001, -0.74879766, 1e-45, 4.0, "nan", 4.0, -2.0, -1.0000001, "inf", 0.0]}
func.func @kernel(%A1: memref<7xf32>, %A2: memref<3x5xf32>) {
  %c5_index = arith.constant 5 : index
  %c0_index = arith.constant 0 : index
  %c1_index = arith.constant 1 : index
  %c0x3F800000_f32 = arith.constant 0x3F800000 : f32
  %c3_i16 = arith.constant 3 : i16
  %c2_index = arith.constant 2 : index
  scf.for %i3 = %c0_index to %c5_index step %c1_index {
    scf.for %i4 = %c0_index to %c1_index step %c1_index {
      %t5 = memref.load %A2[%c0_index, %i4] : memref<3x5xf32>
      %t6 = arith.addf %t5, %c0x3F800000_f32 : f32
      memref.store %t6, %A1[%i4] : memref<7xf32>
      %t7 = memref.load %A2[%c0_index, %i4] : memref<3x5xf32>
      %t8 = arith.fptosi %t7 : f32 to i16
      %t9 = arith.andi %t8, %c3_i16 : i16
      %t10 = arith.index_cast %t9 : i16 to index
      scf.index_switch %t10
      case 0 {
        scf.for %i11 = %c0_index to %c5_index step %c1_index {
          scf.for %i12 = %c0_index to %c5_index step %c1_index {
            %t13 = memref.load %A2[%c0_index, %i11] : memref<3x5xf32>
            %v15 = scf.for %i14 = %c0_index to %c2_index step %c1_index iter_args(%v16 = %t13) -> (f32) {
              %t17 = memref.load %A2[%c0_index, %i14] : memref<3x5xf32>
              %t18 = memref.load %A2[%c0_index, %i14] : memref<3x5xf32>
              %t19 = arith.mulf %t18, %t17 : f32
              %t20 = arith.addf %v16, %t19 : f32
              scf.yield %t20 : f32
            }
            scf.for %i21 = %c0_index to %c2_index step %c1_index {
              %t22 = memref.load %A2[%c0_index, %i21] : memref<3x5xf32>
              %t23 = arith.mulf %t22, %v15 : f32
              %t24 = memref.load %A1[%i21] : memref<7xf32>
              %t25 = arith.addf %t24, %t23 : f32
              memref.store %t25, %A1[%i21] : memref<7xf32>
              scf.yield
            }
            scf.yield
          }
          scf.yield
        }
        scf.yield
      }
      default {
        scf.for %i26 = %c0_index to %c5_index step %c1_index {
          memref.store %c0x3F800000_f32, %A1[%i26] : memref<7xf32>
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
