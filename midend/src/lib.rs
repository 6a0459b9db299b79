//! Analyses and passes on the IR, from MLIR as users write it to a CFG in maximal SSA.

pub mod dependence;
mod options;
mod registry;
pub mod ssa;

pub use options::*;
pub use registry::*;
pub use ssa::ValueFilter;
