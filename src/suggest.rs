//! Help for a name that is not one of the known ones.

/// The most names that a message lists.
const LISTED: usize = 12;

/// The names in backquotes, with commas between them.
pub fn list(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<String> = names.iter().take(LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Names the nearest of `known` to `wrong`, and lists them all if even that is far. `kind` is a plural noun.
pub fn nearest(wrong: &str, known: &[impl AsRef<str>], kind: &str) -> String {
    let likeness = |name: &str| strsim::jaro_winkler(&wrong.to_lowercase(), &name.to_lowercase());
    match known.iter().map(AsRef::as_ref).rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => format!("there are no {kind}"),
        Some(name) if likeness(name) > 0.7 => format!("did you mean `{name}`?"),
        Some(_) => format!("the {kind} are {}", list(known)),
    }
}
