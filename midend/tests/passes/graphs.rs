//! Random control-flow graphs: irreducible ones, and ones with unreachable blocks and doubled edges.

use std::collections::BTreeSet;
use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// For each block its successors, which never include block 0, the entry.
#[derive(Clone, Debug)]
pub struct Graph(pub Vec<Vec<usize>>);

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn graphs() -> impl Strategy<Value = Graph> {
    let successors = |size| prop_oneof![1 => Just(vec![]), 9 => prop::collection::vec(1..size, 1..=2)];
    (2..12usize).prop_flat_map(move |size| prop::collection::vec(successors(size), size)).prop_map(Graph)
}

impl Graph {
    pub fn blocks(&self) -> std::ops::Range<usize> {
        0..self.0.len()
    }

    /// The blocks on the paths from `starts` that only visit `allowed` blocks.
    pub fn reach(&self, starts: &[usize], allowed: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), starts.to_vec());
        while let Some(block) = pending.pop() {
            if allowed(block) && found.insert(block) {
                pending.extend(&self.0[block]);
            }
        }
        found
    }

    pub fn reachable(&self) -> BTreeSet<usize> {
        self.reach(&[0], |_| true)
    }

    /// By the definition: without `a`, no path leads to `b`.
    pub fn dominates(&self, a: usize, b: usize) -> bool {
        !self.reach(&[0], |block| block != a).contains(&b)
    }

    /// A function `@f(%x: i32)` of this shape. `body` gives the ops of a block, which must define `%r{block}`; that
    /// steers its branch, or is returned.
    pub fn text(&self, mut body: impl FnMut(usize) -> String) -> String {
        let mut text = "func.func @f(%x: i32) -> i32 {\n".to_owned();
        for (block, successors) in self.0.iter().enumerate() {
            let label = if block == 0 { String::new() } else { format!("^b{block}:\n") };
            let end = match successors[..] {
                [] => format!("return %r{block} : i32"),
                [only] => format!("cf.br ^b{only}"),
                [a, b, ..] => {
                    format!("%c{block} = arith.trunci %r{block} : i32 to i1\ncf.cond_br %c{block}, ^b{a}, ^b{b}")
                }
            };
            writeln!(text, "{label}{}\n{end}", body(block)).unwrap();
        }
        text + "}"
    }

    /// As [`text`](Self::text), where each block adds up the results of the dominators that `picks` chooses.
    pub fn text_with_uses(&self, picks: u128) -> (String, Vec<Vec<usize>>) {
        let is_used = |block, from| {
            let visible = if self.reachable().contains(&block) { self.dominates(from, block) } else { from == 0 };
            from != block && visible && picks >> (block * 11 + from) & 1 == 1
        };
        let uses: Vec<Vec<usize>> =
            self.blocks().map(|block| self.blocks().filter(|&from| is_used(block, from)).collect()).collect();
        let text = self.text(|block| {
            let mut ops = format!("%s{block}_0 = arith.constant {block} : i32\n");
            for (step, from) in uses[block].iter().enumerate() {
                writeln!(ops, "%s{block}_{} = arith.addi %s{block}_{step}, %r{from} : i32", step + 1).unwrap();
            }
            let last = if block == 0 { "%x".to_owned() } else { format!("%s{block}_0") };
            ops + &format!("%r{block} = arith.muli %s{block}_{}, {last} : i32", uses[block].len())
        });
        (text, uses)
    }

    /// By the definition: the blocks from which a path that avoids `home` leads to a use of its result.
    pub fn live_in(&self, home: usize, uses: &[Vec<usize>]) -> BTreeSet<usize> {
        let reaches_use = |&start: &usize| {
            self.reach(&[start], |block| block != home).iter().any(|&block| uses[block].contains(&home))
        };
        self.blocks().filter(reaches_use).collect()
    }
}
