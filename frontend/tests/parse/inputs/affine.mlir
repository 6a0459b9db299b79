// The ops of `affine`.
#tile = affine_map<(i)[size] -> (i + 4, size)>
#again = #tile
#inside = affine_set<(i, j)[n] : (i - j >= 0, n - 1 >= i, j == 2)>

func.func @affine(%A: memref<8x?xf32>, %scalar: memref<f32>, %n: index, %a: i32, %x: f32) {
  affine.for %i = -3 to %n step 4 {
    %sum = affine.for %j = max affine_map<(d0) -> (d0, 0)>(%i) to min #again(%i)[%n] iter_args(%s = %x) -> f32 {
      %v = affine.if #inside(%i, %j)[%n] -> f32 {
        %loaded = affine.load %A[(%i + %j) floordiv 2, symbol(%n) - %j * 3 - 1] {test.note} : memref<8x?xf32>
        affine.yield %loaded : f32
      } else {
        affine.yield %s : f32
      } {test.note}
      affine.yield %v : f32
    } {test.note}
    affine.store %sum, %scalar[] {test.note} : memref<f32>
    %k = affine.apply affine_map<(d0)[s0] -> ((d0 mod 8) * 2 + d0 ceildiv s0)>(%i)[%n] {test.note}
    %least = affine.min #tile(%k)[%n]
    %most = affine.max affine_map<() -> (1, 2)>()
  }
  %r:3 = affine.parallel (%i, %j) = (0, max(%n, 2)) to (min(symbol(%n), 4), 5) step (1, 2)
      reduce ("muli", "minimumf", "assign") -> (i32, f32, i32) {
    affine.yield %a, %x, %a : i32, f32, i32
  } {test.note}
  return
}
