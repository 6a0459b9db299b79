//! The handshake dataflow graph, and the lowering of a CFG in maximal SSA into it.

pub use sluice_ir::{Span, interface};
