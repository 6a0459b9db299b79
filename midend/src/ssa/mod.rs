//! Building and reshaping SSA form.

mod filter;

pub use filter::*;
