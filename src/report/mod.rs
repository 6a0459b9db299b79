//! One HTML page that shows a circuit beside its source, where the cycles of a call went, and what would save some.
//!
//! ```
//! use sluice_hls::report::{Recorder, Report};
//! use sluice_hls::{Config, Kernel, Session};
//!
//! let kernel = Kernel::parse(include_str!("../../examples/fir/kernel.mlir"), &Config::default())?;
//! let compiled = kernel.compile()?;
//! let call = kernel.draw(1, 1_000_000)?;
//! let mut recorder = Recorder::new(&compiled);
//! Session::new(&kernel, &compiled, 1).call(&call.arguments, 0, &mut recorder)?;
//! let report = Report::of_call(&kernel, &compiled, &call, recorder);
//! assert!(report.html().contains(&report.summary.loops[0].title()));
//! # Ok::<(), sluice_hls::Error>(())
//! ```

mod advice;
mod bottleneck;
mod drawing;
mod layout;
mod page;
mod recorder;
mod stages;
mod timeline;

use std::fmt::{self, Display, Formatter};

pub use advice::Advice;
pub use bottleneck::Bottleneck;
pub use recorder::Recorder;
use sluice_ir::interpret::Draw;

use crate::summary::nest::Nest;
use crate::summary::{Summary, counted};
use crate::{Compiled, Kernel};

/// What is known of a circuit, and perhaps of one call of it. It displays as its verdict; [`html`](Self::html) has all.
pub struct Report<'c> {
    pub summary: Summary,
    /// `None` if no loop runs.
    pub bottleneck: Option<Bottleneck>,
    /// Changes that were seen to shorten the call.
    pub advice: Vec<Advice>,
    kernel: &'c Kernel,
    compiled: &'c Compiled,
    nest: Nest<'c>,
    recorder: Option<Recorder<'c>>,
}

impl<'c> Report<'c> {
    /// Of the circuit alone.
    pub fn new(kernel: &'c Kernel, compiled: &'c Compiled) -> Self {
        let (summary, nest) = (Summary::new(kernel, compiled), Nest::new(compiled));
        let bottleneck = bottleneck::find(&compiled.graph, &nest, &summary.loops, None);
        Self { summary, bottleneck, advice: Vec::new(), kernel, compiled, nest, recorder: None }
    }

    /// Of the call that `recorder` saw. It compiles and simulates the changes that might shorten it.
    pub fn of_call(kernel: &'c Kernel, compiled: &'c Compiled, call: &Draw, recorder: Recorder<'c>) -> Self {
        let (report, cycles) = (Self::new(kernel, compiled), recorder.cycles);
        let bottleneck = bottleneck::find(
            &compiled.graph,
            &report.nest,
            &report.summary.loops,
            Some((cycles, &recorder.loop_times())),
        );
        let slowest = bottleneck
            .as_ref()
            .filter(|_| cycles <= advice::MOST_CYCLES)
            .map(|found| &report.nest.loops[found.loop_number]);
        let advice =
            slowest.map_or_else(Vec::new, |slowest| advice::try_changes(kernel, compiled, slowest, call, cycles));
        Self { bottleneck, advice, recorder: Some(recorder), ..report }
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let cycles =
            self.recorder.as_ref().map_or("not simulated".into(), |recorder| counted(recorder.cycles, "cycle"));
        write!(f, "{}: {cycles}", self.summary.top.escape_debug())?;
        let Some(bottleneck) = &self.bottleneck else { return Ok(()) };
        write!(f, "\n  {}", bottleneck.headline)?;
        if self.advice.is_empty() {
            write!(f, "\n  {}", bottleneck.hint)?;
            if self.recorder.as_ref().is_some_and(|recorder| recorder.cycles <= advice::MOST_CYCLES) {
                write!(f, "\n  No other setting that sluice tried makes this call faster.")?;
            }
        }
        for advice in &self.advice {
            let settings = advice.config.iter().flat_map(|yaml| yaml.lines()).map(|line| format!("`{line}`"));
            let settings = format!("Set {}", Vec::from_iter(settings).join(" and "));
            write!(f, "\n  {}: {}.", advice.action.unwrap_or(&settings), advice.effect())?;
        }
        Ok(())
    }
}
