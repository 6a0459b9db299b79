//! The general passes. Each says whether it changed anything; it may remove a stop of the program, but adds none.

mod dce;
mod inline;
mod lower_to_cf;
mod simplify_cfg;
mod split_sums;

pub use dce::dce;
pub use inline::{inline, inline_calls};
pub use lower_to_cf::{lower_region_op, lower_to_cf, sort_blocks};
pub use simplify_cfg::{merge_returns, remove_unreachable_blocks, simplify_cfg};
pub use split_sums::split_sums;
