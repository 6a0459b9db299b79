// The ops of `memref`, and every way to give a global its value.
!row = memref<4xi32>
#banks = affine_map<(d0) -> (d0 mod 2, d0 floordiv 2)>

memref.global "private" constant @list : memref<2x3xi8> = dense<[[1, -2, 3], [255, 0, -128]]> {alignment = 64 : i64}
memref.global @splat : memref<1000xf32> = dense<0.5>
memref.global @scalar : memref<i1> = dense<true>
memref.global @empty : memref<0x4xf32> = dense<>
memref.global @hex : memref<2xi9> = dense<"0x05010700">
memref.global @hex_splat : memref<3xi16> = dense<"0x3412">
memref.global @packed : memref<10xi1> = dense<"0x0502">
memref.global @blob : memref<2xf32> = dense_resource<weights>
memref.global @blank : !row = uninitialized
memref.global "private" @elsewhere : !row

func.func @memory(%A: memref<4x4xi32>, %B: memref<8xi8, #banks, 2>, %n: index, %a: i32) {
  %blank = memref.get_global @blank : !row {test.note}
  %heap = memref.alloc(%n) {alignment = 8 : i64} : memref<?xi32>
  %stack = memref.alloca()[%n] : memref<4xi32, strided<[1], offset: ?>, "fast">
  %loaded = memref.load %A[%n, %n] {nontemporal = true} : memref<4x4xi32>
  memref.store %a, %heap[%n] {test.note} : memref<?xi32>
  %extent = memref.dim {test.note} %heap, %n : memref<?xi32>
  %cast = memref.cast %heap {test.note} : memref<?xi32> to !row
  memref.copy %blank, %cast {test.note} : !row to !row
  %column = memref.subview %A[0, %n] [4, 1] [1, 1] {test.note} : memref<4x4xi32> to memref<4xi32, strided<[4], offset: ?>>
  %flat = memref.reinterpret_cast %A to offset: [0], sizes: [%n], strides: [2] : memref<4x4xi32> to memref<?xi32, strided<[2]>>
  %joined = memref.collapse_shape %A [[0, 1]] {test.note} : memref<4x4xi32> into memref<16xi32>
  %split = memref.expand_shape %heap [[0, 1]] output_shape [%n, 2] : memref<?xi32> into memref<?x2xi32>
  %aligned = memref.assume_alignment %A, 64 : memref<4x4xi32>
  memref.dealloc %heap {test.note} : memref<?xi32>
  return
}

{-#
  dialect_resources: {
    builtin: {
      weights: "0x040000000000803F000020C0"
    }
  }
#-}
