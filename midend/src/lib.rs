//! Analyses and passes on the IR, from MLIR as users write it to a CFG in maximal SSA.

pub mod analysis;
pub mod dependence;
mod options;
pub mod passes;
mod registry;
pub mod ssa;

pub use options::*;
pub use registry::*;
pub use ssa::ValueFilter;
