// Prints one word on a line, through MLIR's runtime library.
func.func private @printU64(i64)
func.func private @printNewline()
func.func private @print_word(%word: i64) {
  func.call @printU64(%word) : (i64) -> ()
  func.call @printNewline() : () -> ()
  return
}
