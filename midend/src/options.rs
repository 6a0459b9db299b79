//! The settings of a compilation, in the shape of the YAML configuration.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::ValueFilter;

/// Everything that steers the compiler. Every key is optional.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// False for `-O0`, the plain block-by-block lowering.
    #[serde(skip)]
    pub optimize: bool,
    /// For testing: with a seed, the loop optimiser chooses among legal transforms by chance, not by cost.
    #[serde(skip)]
    pub gamble: Option<u64>,
    /// The function to compile.
    pub top: Option<String>,
    /// The target period in nanoseconds on the reference device.
    pub clock: f64,
    /// What to optimise for.
    pub goal: Goal,
    /// Unrolling stops at these resources.
    pub budget: Budget,
    /// The values that are kept out of maximal SSA.
    pub max_ssa: ValueFilter,
    /// Settings of single memories, by their source names.
    pub memories: BTreeMap<String, MemoryOptions>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            optimize: true,
            gamble: None,
            top: None,
            clock: 7.0,
            goal: Goal::default(),
            budget: Budget::default(),
            max_ssa: ValueFilter::default(),
            memories: BTreeMap::new(),
        }
    }
}

/// What to optimise for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// The fewest cycles.
    #[default]
    Speed,
    /// No unrolling, and shared operators.
    Area,
}

/// The resources at which unrolling stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// Hard multipliers.
    pub dsps: u32,
    /// Look-up tables.
    pub luts: u32,
}

impl Default for Budget {
    fn default() -> Self {
        Self { dsps: 32, luts: 20_000 }
    }
}

/// The settings of one memory.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryOptions {
    /// RAM ports: one or two.
    #[schemars(range(min = 1, max = 2))]
    pub ports: u8,
    /// The number of cyclic banks.
    #[schemars(range(min = 1))]
    pub banks: u32,
    /// Every access is kept, in order.
    pub volatile: bool,
    /// An AXI4-Stream port in place of a RAM.
    pub stream: bool,
    /// The shape, for a memref with `?` extents.
    pub extents: Option<Vec<u64>>,
}

impl Default for MemoryOptions {
    fn default() -> Self {
        Self { ports: 2, banks: 1, volatile: false, stream: false, extents: None }
    }
}
