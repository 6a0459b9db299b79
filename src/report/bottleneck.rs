//! The loop that takes the most cycles, and why.

use std::collections::BTreeMap;

use sluice_handshake::{Graph, Limit, Memory, MemoryId, Pipeline, Storage};

use super::recorder::LoopTime;
use crate::summary::nest::{Loop, Nest};
use crate::summary::{LoopSummary, counted, grouped};

/// What most holds a kernel back.
#[derive(Clone, Debug)]
pub struct Bottleneck {
    /// The position among the summary's loops.
    pub loop_number: usize,
    /// One sentence that names the loop and the cause.
    pub headline: String,
    /// Where that loop's cycles went.
    pub account: Option<String>,
    /// What in the source bears on the cause.
    pub hint: &'static str,
}

/// The share of a loop's cycles from which stalls, or filling the pipeline, count as its main trouble.
const NOTABLE_SHARE: f64 = 0.3;

/// The memories that one sentence names, where several are equally busy.
const MOST_NAMED: usize = 3;

pub(super) fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        share if part > 0 && share < 1.0 => "<1%".into(),
        share => format!("{share:.0}%"),
    }
}

/// `run` has the cycles of a call and the time of each loop. Without one, trip counts are all there is to go by.
pub(super) fn find(
    graph: &Graph,
    nest: &Nest,
    loops: &[LoopSummary],
    run: Option<(u64, &[LoopTime])>,
) -> Option<Bottleneck> {
    let guess = |number: usize| {
        let trips = nest.outward(Some(number)).map(|each| loops[each].trips.unwrap_or(100));
        trips.fold(loops[number].initiation_interval.unwrap_or(1).into(), u64::saturating_mul)
    };
    let weight = |number: usize| run.map_or_else(|| guess(number), |(_, times)| times[number].own_cycles);
    let loop_number =
        (0..loops.len()).rev().max_by_key(|&number| weight(number)).filter(|&number| weight(number) > 0)?;
    let (summary, time) = (&loops[loop_number], run.map(|(_, times)| times[loop_number]));
    let slowest = &nest.loops[loop_number];
    let (cause, hint) = cause(graph, slowest, summary, time.unwrap_or_default());
    let subject =
        format!("The {}{}", summary.title(), if slowest.has_inner_loops { ", without its inner loops," } else { "" });
    let headline = match run {
        Some((cycles, _)) => {
            format!("{subject} takes {} of the cycles. {cause}.", percent(weight(loop_number), cycles))
        }
        None => format!("{subject} is likely to take the most cycles. {cause}."),
    };
    Some(Bottleneck { loop_number, headline, account: time.map(|time| account(summary, time)), hint })
}

/// The cycles in which a pipeline neither starts iterations nor stalls.
fn overhead(interval: u32, time: LoopTime) -> u64 {
    time.own_cycles.saturating_sub(time.iterations * u64::from(interval) + time.stalls)
}

/// Those of one iteration.
pub(super) fn accesses_by_memory(pipeline: &Pipeline) -> BTreeMap<MemoryId, u32> {
    let mut accesses = BTreeMap::new();
    for memory in pipeline.datapath.steps.values().filter_map(|step| step.operation.memory()) {
        *accesses.entry(memory).or_default() += 1;
    }
    accesses
}

fn cause(graph: &Graph, slowest: &Loop, summary: &LoopSummary, time: LoopTime) -> (String, &'static str) {
    let limit = summary.limit.as_deref().unwrap_or_default();
    let Some((_, pipeline, repeat)) = slowest.pipeline else {
        let hint =
            "Its iterations do not overlap, so each pays the whole latency of its ops, and of a division most of all.";
        return (format!("It is not pipelined, because of {limit}"), hint);
    };
    let notable = |cycles: u64| cycles as f64 > NOTABLE_SHARE * time.own_cycles as f64;
    let overhead = overhead(repeat.interval, time);
    if notable(time.stalls) && time.stalls >= overhead {
        let hint = "How often it waits depends on the data. Shorten the way from the value that is read to the one that is written.";
        return (format!("It waits for {}", summary.waits_for.join(", or for ")), hint);
    }
    if notable(overhead) && time.entries > 1 {
        let hint =
            "Make the inner loop the long one, or give it constant bounds so that it can be flattened or unrolled.";
        return (format!("Its pipeline fills and drains {} times", grouped(time.entries)), hint);
    }
    // An access under a condition has its turn at a port in every iteration, but may seldom use it.
    let scheduled = match repeat.limit {
        Limit::Ports(memory)
            if repeat.interval == 1
                && 4 * time.limiting_accesses
                    < 3 * time.iterations * u64::from(graph.memories[memory].traits.ports) =>
        {
            &Limit::None
        }
        ref limit => limit,
    };
    let hint = match *scheduled {
        Limit::None => {
            "Only unrolling could go further. That needs independent iterations, free ports and room in the `budget`."
        }
        Limit::Ports(memory) if repeat.forwarded.contains(&memory) => {
            "Each iteration reads and writes it, perhaps the same word, so banks cannot help. Give alternate iterations separate arrays, and combine those afterwards."
        }
        Limit::Ports(_) => {
            "Banks add ports where the bank of each access is known when compiling. Wider elements need fewer accesses."
        }
        Limit::Recurrence(_) => {
            "Each iteration needs the last one's result. Take work off that path, or interleave independent sums."
        }
        Limit::Order(..) => {
            "A load may need an earlier iteration's store. Keep that value in an `iter_args`, or use separate arrays."
        }
        Limit::Unit(_) => "Use narrower operands or a constant divisor, or move the operation out of the loop.",
    };
    match scheduled {
        Limit::None => ("It starts an iteration every cycle, so its number of iterations is the limit".into(), hint),
        Limit::Ports(_) => {
            let is_full = |&(memory, count): &(MemoryId, u32)| {
                let Memory { storage, traits, .. } = &graph.memories[memory];
                matches!(storage, Storage::External(_)) && count >= repeat.interval * u32::from(traits.ports)
            };
            let others =
                accesses_by_memory(pipeline).into_iter().filter(is_full).map(|(memory, _)| Limit::Ports(memory));
            let others = others.filter(|other| other != scheduled).take(MOST_NAMED - 1);
            (
                others
                    .fold(format!("It is limited by {limit}"), |text, other| text + " and " + &graph.describe(&other)),
                hint,
            )
        }
        _ => (format!("It is limited by {limit}"), hint),
    }
}

fn account(summary: &LoopSummary, time: LoopTime) -> String {
    let iterations = counted(time.iterations, "iteration");
    let Some(interval) = summary.initiation_interval else {
        return format!("{} in {iterations}.", counted(time.own_cycles, "cycle"));
    };
    let unrolled =
        if summary.unroll > 1 { format!(", each doing {} of the source's", summary.unroll) } else { String::new() };
    let stalled = if summary.waits_for.is_empty() {
        String::new()
    } else {
        format!("; {} stalled", counted(time.stalls, "cycle"))
    };
    format!(
        "{iterations} at II {interval}{unrolled}{stalled}; {} to fill and drain.",
        counted(overhead(interval, time), "cycle")
    )
}
