//! The intermediate representation: MLIR's structure of functions, regions, blocks, ops and values, with typed ids
//! into flat tables and one closed table of the ops that sluice understands.

mod affine;
pub mod cfg;
mod diagnostic;
mod function;
pub mod interface;
pub mod interpret;
pub mod limits;
mod module;
mod ops;
mod types;

pub use affine::*;
pub use cfg::{Cfg, DominatorTree, Edge};
pub use diagnostic::*;
pub use function::*;
pub use module::*;
pub use ops::*;
pub use sluice_logic::Bits;
pub use types::*;
