//! The one error type, and how it is shown.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use sluice_ir::{Diagnostic, Span};

use crate::Source;

/// A [`Diagnostic`] together with the text that it points into. It displays as the message that a user sees.
#[derive(Clone)]
pub struct Error {
    pub diagnostic: Box<Diagnostic>,
    pub source: Option<Source>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with no place.
    pub fn new(message: impl Into<String>) -> Self {
        Self { diagnostic: Box::new(Diagnostic::new(Span::default(), message)), source: None }
    }

    /// Says what to do.
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.diagnostic.help = Some(text.into());
        self
    }

    /// The message with the colours of a terminal.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let Diagnostic { message, span, labels, help } = &*self.diagnostic;
        let mut group = Group::with_title(Level::ERROR.primary_title(message));
        if let Some(source) = &self.source {
            let place = |span: Span| (span != Span::default()).then(|| first_line(source.text(), span));
            let primary = place(*span).map(|range| {
                let label = labels.iter().find(|(other, _)| other == span).map(|(_, text)| text.as_str());
                AnnotationKind::Primary.span(range).label(label)
            });
            let others = labels.iter().filter(|(other, _)| other != span);
            let context =
                others.filter_map(|(span, text)| Some(AnnotationKind::Context.span(place(*span)?).label(text)));
            let annotations: Vec<_> = primary.into_iter().chain(context).collect();
            group = if annotations.is_empty() {
                group.element(Origin::path(source.name()))
            } else {
                group.element(Snippet::source(source.text()).path(source.name()).annotations(annotations))
            };
        }
        renderer.render(&[group.elements(help.iter().map(|help| Level::HELP.message(help)))])
    }
}

/// The part of `span` on its first line: the span of a loop covers its whole body.
fn first_line(text: &str, span: Span) -> Range<usize> {
    let start = text.floor_char_boundary(span.start as usize);
    let part = &text[start..text.ceil_char_boundary((span.end as usize).min(text.len())).max(start)];
    start..start + part.find(['\r', '\n']).unwrap_or(part.len())
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

/// The same as `Display`, so that `unwrap` and `?` in `main` show the source line.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
