// The Adler-32 checksum of a message whose length is an argument, as a C compiler leaves it.
func.func @adler32(%message: memref<1500xi8>, %length: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sixteen = arith.constant 16 : i32
  %modulus = arith.constant 65521 : i32
  %any = arith.cmpi sgt, %length, %zero : i32
  cf.cond_br %any, ^byte(%zero, %one, %zero : i32, i32, i32), ^exit(%one, %zero : i32, i32)
^byte(%i: i32, %a: i32, %b: i32):
  %at = arith.index_cast %i : i32 to index
  %byte = memref.load %message[%at] : memref<1500xi8>
  %wide = arith.extui %byte : i8 to i32
  %a_sum = arith.addi %a, %wide : i32
  %a_next = arith.remui %a_sum, %modulus : i32
  %b_sum = arith.addi %b, %a_next : i32
  %b_next = arith.remui %b_sum, %modulus : i32
  %i_next = arith.addi %i, %one : i32
  %done = arith.cmpi eq, %i_next, %length : i32
  cf.cond_br %done, ^exit(%a_next, %b_next : i32, i32), ^byte(%i_next, %a_next, %b_next : i32, i32, i32)
^exit(%low: i32, %high: i32):
  %shifted = arith.shli %high, %sixteen : i32
  %checksum = arith.ori %shifted, %low : i32
  return %checksum : i32
}
