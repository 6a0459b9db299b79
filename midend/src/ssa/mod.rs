//! Building and reshaping SSA form.

mod filter;
mod maximize;
mod simplify;
mod updater;

pub use filter::*;
pub use maximize::{maximize_ssa, maximize_value};
pub use simplify::simplify_phis;
pub(crate) use simplify::{redundant_slots, remove_slots};
pub use updater::{SsaUpdater, Variable};
