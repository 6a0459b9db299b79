//! What is known of a function beyond its ops: the configuration of its memories, and what the midend proved.

use rustc_hash::FxHashMap;

use super::{Block, Function, Op, Value};
use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryTraits {
    /// One or two.
    pub ports: u8,
    /// Every access is kept, in order, and none is added.
    pub volatile: bool,
    /// The RAMs over which its words are dealt in turn, each with that many ports.
    pub banks: u32,
}

impl Default for MemoryTraits {
    fn default() -> Self {
        Self { ports: 2, volatile: false, banks: 1 }
    }
}

impl Function {
    /// The traits of the memory that `root`, an argument, allocation or `get_global`, introduces.
    pub fn traits(&self, root: Value) -> MemoryTraits {
        self.memory_traits.get(&root).copied().unwrap_or_default()
    }
}

/// How soon an access can touch a word that another access of its block touched.
///
/// Distances count consecutive runs of the block, that is, iterations of a loop of one block. Zero is the same run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    Never,
    /// Not sooner; at that distance or later it may or may not happen.
    AtLeast(u32),
    /// Not sooner, and at that distance it is the rule, so that a check at run time would gain nothing.
    Exactly(u32),
}

/// What the midend hands to the scheduler along with a CFG.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// By `(earlier, later)` in time. A pair that is absent may meet at any distance.
    pub distances: FxHashMap<(Op, Op), Distance>,
    /// By the loop's header.
    pub loops: FxHashMap<Block, LoopFacts>,
}

/// Where a loop of the CFG came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoopFacts {
    /// The source loops that were flattened into it, outermost first.
    pub spans: Vec<Span>,
    /// The iterations of the innermost source loop that one iteration does.
    pub unroll: u32,
    /// Iterations for each entry, where that is a constant.
    pub trips: Option<u64>,
}
