//! `sluice compile`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use sluice_hls::Result;

use super::common::CircuitFlags;
use super::files;

const EXAMPLES: &str = "\
Examples:
  sluice compile fir.mlir -o fir.sv
  sluice compile fir.mlir --config fast.yaml -o fir.sv
  sluice compile fir.mlir -O0 --emit dot | dot -Tsvg > fir.svg";

/// Lower a kernel to SystemVerilog, or show a stage on the way
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Compile {
    #[command(flatten)]
    circuit: CircuitFlags,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "STAGE", default_value = "sv")]
    emit: Stage,
}

#[derive(Clone, Copy, ValueEnum)]
enum Stage {
    /// The circuit, in SystemVerilog
    Sv,
    /// The optimised CFG in maximal SSA, as MLIR
    Ssa,
    /// The dataflow graph, as text
    Handshake,
    /// The dataflow graph, for Graphviz
    Dot,
}

impl Compile {
    pub fn execute(self) -> Result<()> {
        let (kernel, timings) = (self.circuit.load()?, self.circuit.timings());
        let text = match self.emit {
            Stage::Ssa => kernel.lower()?.module.to_string(),
            Stage::Handshake => kernel.graph(&kernel.lower()?)?.to_string(),
            Stage::Dot => kernel.graph(&kernel.lower()?)?.dot(),
            Stage::Sv => {
                let compiled = self.circuit.compile(&kernel)?;
                timings.time("print", || compiled.systemverilog())
            }
        };
        files::write(self.output.as_deref(), text)
    }
}
