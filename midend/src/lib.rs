//! Analyses and passes on the IR, from MLIR as users write it to a CFG in maximal SSA.
