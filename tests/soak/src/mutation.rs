//! Damages the examples' MLIR, YAML and JSON. sluice may refuse the result, but must not panic, overflow or hang.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use fastrand::Rng;
use sluice_hls::data::Inputs;
use sluice_hls::{Config, Kernel, Source};
use sluice_ir::interpret::Interpreter;

use crate::campaign::Report;
use crate::case::Case;
use crate::checks::Leg;
use crate::coverage::Coverage;
use crate::failure::{Failure, OrFail, guarded};

/// Generated kernels join the examples, for the syntax and the configurations that those lack.
const GENERATED_CASES: u64 = 60;
const STEP_LIMIT: u64 = 2_000;
const BATCH: u64 = 100;

/// Pieces of all three languages, and numbers at the limits of the types that hold them.
const PIECES: &str = r#"0 1 -1 2 63 64 65 4096 4097 65536 2147483648 4294967295 4294967296 9223372036854775807
    -9223372036854775808 18446744073709551616 1e400 -0.0 0x7FC00000 .nan "inf" null true ~ ? * & ! # @ % ^ - + : , = -> " '
    \ \u0000 é ( ) [ ] { } < > [] {} // i0 i1 i4096 index f16 bf16 f64 x? memref<0xi32> memref<?x?xi8> dense<1> loc(unknown)
    floordiv mod symbol( %0#1 ^bb0 &a *a !!binary <<: ports banks extents stream top"#;

/// Cases to damage.
pub struct Corpus(Arc<[Case]>);

impl Corpus {
    /// The examples and test cases of the repository at `root`.
    pub fn load(root: &Path) -> io::Result<Self> {
        let mut folders = Vec::new();
        for parent in ["examples", "tests/cases"] {
            folders.extend(
                fs::read_dir(root.join(parent))?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?,
            );
        }
        folders.retain(|folder| folder.join("kernel.mlir").exists() && folder.join("input.json").exists());
        folders.sort();
        let mut cases: Vec<Case> = (0..GENERATED_CASES).map(|seed| Leg::Builtin.case(seed)).collect();
        for folder in folders {
            let (source, input) =
                (fs::read_to_string(folder.join("kernel.mlir"))?, fs::read_to_string(folder.join("input.json"))?);
            let config = "clock: 7.0\ngoal: speed\nmax_ssa:\n  exclude:\n    - {type: memref, static: true}\n".into();
            cases.push(Case { source, optimize: true, config, inputs: vec![input], seed: 0 });
        }
        Ok(Self(cases.into()))
    }

    /// The case that a seed stands for: one of the corpus, with one of its three texts damaged.
    pub fn mutant(&self, seed: u64) -> Case {
        let mut rng = Rng::with_seed(seed);
        let [mut case, mut donor] = [(); 2].map(|()| self.0[rng.usize(..self.0.len())].clone());
        let part = rng.u8(..10);
        let [text, donor] = [&mut case, &mut donor].map(|case| match part {
            0 => &mut case.config,
            1 => &mut case.inputs[0],
            _ => &mut case.source,
        });
        for _ in 0..[1, 1, 2, 4][rng.usize(..4)] {
            mutate(text, donor, &mut rng);
        }
        case
    }

    pub fn run(&self, seeds: Range<u64>, threads: usize) -> Report {
        Report::gather(seeds, BATCH, threads, |seeds| {
            let (name, corpus) = (format!("mutants {seeds:?}"), Self(self.0.clone()));
            guarded(name, move || {
                let mut coverage = Coverage::default();
                seeds.into_iter().try_for_each(|seed| survive(&corpus.mutant(seed), seed, &mut coverage))?;
                Ok(coverage)
            })
        })
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || "_.%^".contains(c)
}

/// A word or a single other character, at or after a random place, that starts as `wanted` says.
fn some_token(text: &str, rng: &mut Rng, wanted: impl Fn(char) -> bool) -> Range<usize> {
    let from = text.floor_char_boundary(rng.usize(..=text.len()));
    let from = text[..from].trim_end_matches(is_word).len();
    let start = text[from..].find(wanted).map_or(from, |offset| from + offset);
    let word = text[start..].len() - text[start..].trim_start_matches(is_word).len();
    start..text.ceil_char_boundary((start + word.max(1)).min(text.len()))
}

fn some_line(text: &str, rng: &mut Rng) -> Range<usize> {
    let at = text.floor_char_boundary(rng.usize(..=text.len()));
    text[..at].rfind('\n').map_or(0, |end| end + 1)..text[at..].find('\n').map_or(text.len(), |end| at + end + 1)
}

fn mutate(text: &mut String, donor: &str, rng: &mut Rng) {
    let pieces: Vec<&str> = PIECES.split_whitespace().collect();
    let piece = pieces[rng.usize(..pieces.len())];
    let (token, line) = (some_token(text, rng, |c| !c.is_whitespace()), some_line(text, rng));
    let (place, replacement) = match rng.u8(..20) {
        0 | 1 => (token, String::new()),
        2 | 3 => (token, piece.into()),
        4 | 5 => (token.start..token.start, piece.into()),
        6 => (token, donor[some_token(donor, rng, is_word)].into()),
        // These keep the syntax, and so reach the verifier and the compiler.
        7..=10 => (some_token(text, rng, |c| c.is_ascii_digit()), pieces[rng.usize(..16)].into()),
        11..=13 => {
            let sigil = text[token.clone()].chars().next().filter(|&c| c == '^').unwrap_or('%');
            (some_token(text, rng, |c| c == sigil), text[some_token(text, rng, |c| c == sigil)].into())
        }
        14 => (line, String::new()),
        15 => (line.start..line.start, text[some_line(text, rng)].into()),
        16 => (line, donor[some_line(donor, rng)].into()),
        17 => (token.start..text.len(), String::new()),
        18 => (token, rng.char(..='\u{7ff}').into()),
        _ => (
            token.start..token.start,
            ["(", "[", "{", "<", "-", "{a: ", "memref<", "loc(", "1 + "][rng.usize(..9)].repeat(rng.usize(..3000)),
        ),
    };
    text.replace_range(place, &replacement);
}

/// Takes a case as far as it goes. A refusal must render, and must not be an internal error.
fn survive(case: &Case, seed: u64, coverage: &mut Coverage) -> Result<(), Failure> {
    let attempt = (|| {
        let config = Config::from_yaml(Source::new("config.yaml", &*case.config))?;
        let kernel = Kernel::parse(&*case.source, &config)?;
        coverage.record("mutant: parses", true);
        // Compiling costs as much as fifty parses.
        if seed.is_multiple_of(16) {
            kernel.compile()?;
            coverage.record("mutant: compiles", true);
        }
        let mut inputs = Inputs::new(&kernel);
        inputs.read_json(&Source::new("input.json", &*case.inputs[0]))?;
        let outcome = Interpreter::new(&kernel.module).with_step_limit(STEP_LIMIT).call(&kernel.top, &inputs.finish()?);
        outcome.map_err(|stop| kernel.stop_error(stop))
    })();
    coverage.record("mutant: runs to its end", attempt.is_ok());
    match attempt.map_err(|error| error.to_string()) {
        Err(message) if message.starts_with("error: internal error") => Err(message).or_fail("internal error"),
        _ => Ok(()),
    }
}
