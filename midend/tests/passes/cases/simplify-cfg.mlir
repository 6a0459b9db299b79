// fires: empty blocks are skipped, chains merge, and unreachable blocks go
func.func @f(%c: i1, %d: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^empty, ^middle
^empty:
  cf.br ^middle
^middle:
  %sum = arith.addi %x, %y : i32
  cf.cond_br %d, ^forward(%sum : i32), ^exit(%x : i32)
^forward(%v: i32):
  cf.br ^exit(%v : i32)
^unreachable:
  cf.br ^middle
^exit(%r: i32):
  return %r : i32
}
// -----
// fires: a ring of empty blocks still never ends
func.func @f(%c: i1) {
  cf.cond_br %c, ^a, ^exit
^a:
  cf.br ^b
^b:
  cf.br ^a
^exit:
  return
}
// -----
// stays: an empty block whose argument is used further on
func.func @f(%c: i1, %x: i8, %y: i8) -> i8 {
  cf.cond_br %c, ^choose(%x : i8), ^choose(%y : i8)
^choose(%v: i8):
  cf.br ^loop(%v : i8)
^loop(%n: i8):
  %next = arith.addi %n, %n : i8
  %more = arith.cmpi ugt, %next, %v : i8
  cf.cond_br %more, ^loop(%next : i8), ^exit
^exit:
  return %next : i8
}
