//! The source text, for the comments of a circuit.

use std::cell::OnceCell;
use std::sync::Arc;

use sluice_ir::Span;

/// A longer line is cut off in its comment.
const QUOTED_CHARS: usize = 100;

/// The file that a graph came from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    /// Without its folder, so that the output does not depend on where the file lies.
    pub name: &'a str,
    pub text: &'a str,
}

pub(super) struct Lines<'a> {
    source: Source<'a>,
    /// The offset of each line, and its comment once that is asked for.
    lines: Vec<(usize, OnceCell<Arc<str>>)>,
}

impl<'a> Lines<'a> {
    pub fn new(source: &Source<'a>) -> Self {
        let starts = std::iter::once(0).chain(source.text.match_indices('\n').map(|(offset, _)| offset + 1));
        Self { source: *source, lines: starts.map(|start| (start, OnceCell::new())).collect() }
    }

    /// From one.
    fn number(&self, span: Span) -> Option<usize> {
        (span.end > 0).then(|| self.lines.partition_point(|&(start, _)| start <= span.start as usize))
    }

    /// As in ` (dot.mlir:9)`.
    pub fn place(&self, span: Span) -> String {
        self.number(span).map_or_else(String::new, |number| format!(" ({}:{number})", self.source.name))
    }

    /// As in `dot.mlir:9: %sum = arith.addi %acc, %product : i32`.
    pub fn quote(&self, span: Span) -> Option<Arc<str>> {
        let number = self.number(span)?;
        let (start, comment) = &self.lines[number - 1];
        let text = || {
            self.source.text[*start..].trim_start_matches([' ', '\t', '\u{feff}']).chars().take_while(|&c| c != '\n')
        };
        let quote = || {
            format!("{}:{number}: {}", self.source.name, text().take(QUOTED_CHARS).collect::<String>().trim_end())
                .into()
        };
        Some(comment.get_or_init(quote).clone())
    }
}
