//! sluice compiles a kernel in MLIR to a pipelined SystemVerilog module.
