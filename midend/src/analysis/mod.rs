//! Questions about the IR. Each analysis is a snapshot: it does not follow later edits.

mod alias;
mod calls;
mod frontier;
mod junction;
mod liveness;
mod loop_tree;

pub use alias::Aliases;
pub use calls::CallGraph;
pub use frontier::DominanceFrontiers;
pub use junction::{Junction, forwarded_to};
pub use liveness::Liveness;
pub use loop_tree::{Loop, LoopId, LoopTree};
