//! Errors as data. The driver renders them against the source.

/// A range of bytes in the source text. The default, empty span is no place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// Why an input is refused, or a run stops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The cause, in the user's names: lower case, no full stop.
    pub message: String,
    pub span: Span,
    /// Other places that explain it.
    pub labels: Vec<(Span, String)>,
    /// What to do.
    pub help: Option<String>,
}

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, labels: Vec::new(), help: None }
    }

    /// A fault of sluice and not of its input.
    pub fn bug(span: Span, message: impl std::fmt::Display) -> Self {
        Self::new(span, format!("internal error: {message}")).help("this is a bug in sluice; please report it")
    }

    /// A name, with its sigil, that was given at `first` and is given `again`.
    pub fn defined_twice(name: impl std::fmt::Display, first: Span, again: Span) -> Self {
        Self::new(again, format!("`{name}` is defined twice"))
            .label(first, "first defined here")
            .help("rename one of them")
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}
