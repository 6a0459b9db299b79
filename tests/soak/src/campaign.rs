//! Runs a range of seeds on several threads, and shrinks what fails.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use crate::Failure;
use crate::case::Case;
use crate::checks::Leg;
use crate::choices::Choices;
use crate::coverage::Coverage;
use crate::shrink::shrink;

/// After this long, a case is small enough.
const SHRINKING_TIME: Duration = Duration::from_secs(60);

/// What a run over many seeds found.
#[derive(Default)]
pub struct Report {
    pub coverage: Coverage,
    /// By seed.
    pub failures: BTreeMap<u64, Failure>,
}

impl Report {
    /// Calls `check` on all batches of `seeds`. A batch that fails is checked again seed by seed.
    pub(crate) fn gather(
        seeds: Range<u64>,
        batch: u64,
        threads: usize,
        check: impl Fn(Range<u64>) -> Result<Coverage, Failure> + Sync,
    ) -> Self {
        let batches = seeds.clone().step_by(batch as usize).map(|start| start..seeds.end.min(start + batch));
        let (batches, report) = (Mutex::new(batches), Mutex::new(Self::default()));
        let next_batch = || batches.lock().expect("checks run outside the lock").next();
        let add = |seed, outcome| {
            let mut report = report.lock().expect("checks run outside the lock");
            match outcome {
                Ok(coverage) => report.coverage.merge(coverage),
                Err(failure) => drop(report.failures.insert(seed, failure)),
            }
        };
        let work = || {
            while let Some(seeds) = next_batch() {
                match check(seeds.clone()) {
                    // Should no seed fail alone, the failure of the batch stands.
                    Err(failure) if batch > 1 => {
                        let alone: Vec<_> = seeds.clone().map(|seed| (seed, check(seed..seed + 1))).collect();
                        if alone.iter().all(|(_, outcome)| outcome.is_ok()) {
                            add(seeds.start, Err(failure));
                        }
                        alone.into_iter().for_each(|(seed, outcome)| add(seed, outcome));
                    }
                    outcome => add(seeds.start, outcome),
                }
            }
        };
        thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
        report.into_inner().expect("checks run outside the lock")
    }

    /// The seeds that fail, for each kind of failure.
    pub fn seeds_by_kind(&self) -> BTreeMap<&str, Vec<u64>> {
        let mut kinds = BTreeMap::<&str, Vec<u64>>::new();
        self.failures.iter().for_each(|(&seed, failure)| kinds.entry(&failure.kind).or_default().push(seed));
        kinds
    }
}

impl Leg {
    /// The case that a seed stands for.
    pub fn case(self, seed: u64) -> Case {
        Case::generate(&mut Choices::from_seed(seed), self.semantics())
    }

    pub fn run(self, seeds: Range<u64>, threads: usize) -> Report {
        let check =
            |seeds: Range<u64>| self.check(format!("seeds {seeds:?}"), seeds.map(|seed| self.case(seed)).collect());
        Report::gather(seeds, self.batch(), threads, check)
    }

    /// A small case that fails as the one of `seed` does, with its own failure.
    pub fn shrunk(self, seed: u64, failure: &Failure) -> (Case, Failure) {
        let mut choices = Choices::from_seed(seed);
        let mut best = (Case::generate(&mut choices, self.semantics()), failure.clone());
        let start = Instant::now();
        shrink(choices.finish(), |tree, to_beat| {
            let mut choices = Choices::replay(tree);
            let case = Case::generate(&mut choices, self.semantics());
            let taken =
                Some(choices.finish()).filter(|taken| taken.size() < to_beat && start.elapsed() < SHRINKING_TIME)?;
            if case != best.0 {
                let found = self.check(format!("shrinking seed {seed}"), vec![case.clone()]).err();
                best = (case, found.filter(|found| found.kind == failure.kind)?);
            }
            Some(taken)
        });
        best
    }
}
