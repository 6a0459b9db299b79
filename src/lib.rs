//! A high-level synthesis compiler: MLIR kernels in, pipelined SystemVerilog out.
//!
//! [`compile`] does it all at once. [`Kernel`] has the stages one by one, and the interpreter; a [`Session`] simulates
//! the circuit and compares it with its source. [`data`] reads and writes the files that hold arguments and results.

mod config;
pub mod data;
mod error;
mod kernel;
mod signature;
mod source;
mod suggest;

pub use config::Config;
pub use error::{Error, Result};
pub use kernel::{Kernel, select_top};
pub use signature::{Parameter, Signature};
pub use source::Source;
pub use {sluice_handshake as handshake, sluice_ir as ir, sluice_midend as midend, sluice_rtl_emit as rtl};
