//! Random kernels, and checks that sluice compiles them right. `docs/testing.md` says how to run them.

pub mod choices;
pub mod generate;
pub mod shrink;
