//! MLIR text to IR.
