//! Counts of busy cycles over time, in buckets that grow as a call goes on.

use std::fmt::Write;

/// About one for each pixel.
const MOST_BUCKETS: u64 = 1024;

pub(super) struct Timeline {
    /// The buckets of each row that are not empty, each with its two counts.
    rows: Vec<Vec<(u64, [u64; 2])>>,
    cycles_per_bucket: u64,
    cycles: u64,
}

impl Timeline {
    pub fn new(rows: usize) -> Self {
        Self { rows: vec![Vec::new(); rows], cycles_per_bucket: 1, cycles: 0 }
    }

    /// Counts the present cycle in a row.
    pub fn count(&mut self, row: usize, way: usize) {
        let mut counts = [0; 2];
        counts[way] = 1;
        add(&mut self.rows[row], self.cycles / self.cycles_per_bucket, counts);
    }

    pub fn end_cycle(&mut self) {
        self.cycles += 1;
        if self.cycles == MOST_BUCKETS * self.cycles_per_bucket {
            self.cycles_per_bucket *= 2;
            for row in &mut self.rows {
                std::mem::take(row).into_iter().for_each(|(bucket, counts)| add(row, bucket / 2, counts));
            }
        }
    }

    /// The row's two counts as stacked bars: SVG path data, with cycles from left to right and a height of 100.
    pub fn paths(&self, row: usize) -> [String; 2] {
        [0, 1].map(|way| {
            let bars = self.rows[row].iter().filter(|(_, counts)| counts[way] > 0).map(|&(bucket, counts)| {
                let start = bucket * self.cycles_per_bucket;
                let width = self.cycles_per_bucket.min(self.cycles - start);
                let [base, height] =
                    [counts[..way].iter().sum(), counts[way]].map(|count: u64| (100 * count).div_ceil(width));
                (start, width, base, height)
            });
            let bars: Vec<_> = bars.collect();
            let mut path = String::new();
            for run in bars.chunk_by(|a, b| a.0 + a.1 == b.0 && (a.2, a.3) == (b.2, b.3)) {
                let ((start, _, base, height), width) = (run[0], run.iter().map(|bar| bar.1).sum::<u64>());
                write!(path, "M{start} {}h{width}v-{height}h-{width}z", 100 - base).expect("a string takes any text");
            }
            path
        })
    }
}

fn add(row: &mut Vec<(u64, [u64; 2])>, bucket: u64, counts: [u64; 2]) {
    match row.last_mut().filter(|(last, _)| *last == bucket) {
        Some((_, sums)) => *sums = [sums[0] + counts[0], sums[1] + counts[1]],
        None => row.push((bucket, counts)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_call_keeps_its_shape_in_few_buckets() {
        let mut timeline = Timeline::new(1);
        for cycle in 0..10_001 {
            if cycle >= 4096 {
                timeline.count(0, usize::from(cycle < 8192 && cycle % 4 == 0));
            }
            timeline.end_cycle();
        }
        assert!(timeline.rows[0].len() <= MOST_BUCKETS as usize);
        assert_eq!(
            timeline.paths(0),
            ["M4096 100h4096v-75h-4096zM8192 100h1809v-100h-1809z", "M4096 25h4096v-25h-4096z"]
        );
    }
}
