// fires: a trivial argument goes, and of two duplicates the first stays
func.func @f(%x: i8, %y: i8) -> (i8, i8) {
  %c1 = arith.constant 1 : i8
  cf.br ^loop(%x, %y, %y : i8, i8, i8)
^loop(%same: i8, %old: i8, %copy: i8):
  %half = arith.shrui %copy, %c1 : i8
  %more = arith.cmpi ugt, %old, %same : i8
  cf.cond_br %more, ^loop(%same, %half, %half : i8, i8, i8), ^exit(%copy : i8)
^exit(%last: i8):
  return %last, %same : i8, i8
}
// -----
// fires: two that each keep themselves on one edge, and one that an unreachable block also feeds
func.func @f(%x: i8, %y: i8, %c: i1) -> (i8, i8, i8) {
  cf.br ^loop(%x, %x, %y : i8, i8, i8)
^loop(%a: i8, %b: i8, %fixed: i8):
  %done = arith.cmpi eq, %a, %fixed : i8
  cf.cond_br %done, ^exit, ^step
^step:
  cf.cond_br %c, ^loop(%y, %y, %fixed : i8, i8, i8), ^loop(%a, %b, %y : i8, i8, i8)
^unreachable:
  cf.br ^loop(%x, %y, %x : i8, i8, i8)
^exit:
  return %a, %b, %fixed : i8, i8, i8
}
// -----
// stays: two that swap on the back edge
func.func @f(%x: i8, %y: i8) -> (i8, i8) {
  cf.br ^loop(%x, %y : i8, i8)
^loop(%a: i8, %b: i8):
  %less = arith.cmpi slt, %a, %b : i8
  cf.cond_br %less, ^loop(%b, %a : i8, i8), ^exit
^exit:
  return %a, %b : i8, i8
}
// -----
// stays: one successor twice, with different operands
func.func @f(%c: i1, %x: i8, %y: i8) -> (i8, i8) {
  cf.cond_br %c, ^exit(%x, %y : i8, i8), ^exit(%y, %x : i8, i8)
^exit(%a: i8, %b: i8):
  return %a, %b : i8, i8
}
