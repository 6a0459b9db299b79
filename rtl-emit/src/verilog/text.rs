//! The spelling of small things.

use std::fmt::{self, Display, Write};

use sluice_logic::Bits;

/// The packed range of a signal of this width, with a space after it; nothing for a single bit.
pub(crate) struct Range(pub u32);

impl Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 > 1 { write!(f, "[{}:0] ", self.0 - 1) } else { Ok(()) }
    }
}

/// A sized constant: decimal if it is small, else hexadecimal.
pub(crate) struct Literal<'a>(pub &'a Bits);

impl Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.width(), self.0.to_u64()) {
            (1, Some(bit)) => write!(f, "1'b{bit}"),
            (width, Some(value @ ..10_000)) => write!(f, "{width}'d{value}"),
            (width, _) => write!(f, "{width}'h{:x}", self.0),
        }
    }
}

/// Any text, made safe to follow `// `: one short line of ASCII that no tool takes for a directive.
pub(super) struct Comment<'a>(pub &'a str);

/// Tools obey a comment that starts with one of these.
const DIRECTIVES: [&str; 6] = ["verilator", "synopsys", "synthesis", "pragma", "cadence", "ambit"];
const LONGEST_COMMENT: usize = 160;

impl Display for Comment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.0.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
        if DIRECTIVES.iter().any(|word| text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))) {
            f.write_str("./")?;
        }
        let mut previous = ' ';
        for (position, c) in text.chars().enumerate() {
            if position == LONGEST_COMMENT {
                return f.write_str("...");
            }
            // Yosys turns a line comment into a block comment as it reads.
            if matches!((previous, c), ('*', '/') | ('/', '*')) {
                f.write_char(' ')?;
            }
            previous = match c {
                '\\' | '`' => '?',
                ' '..='~' => c,
                _ if c.is_whitespace() => ' ',
                _ => '?',
            };
            f.write_char(previous)?;
        }
        Ok(())
    }
}

/// The items with commas between them, on indented lines of their own.
pub(super) fn wrap(items: &[String]) -> String {
    let mut text = String::new();
    let mut room = 0;
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            text.push(',');
        }
        if item.len() + 2 > room {
            text += "\n   ";
            room = 110;
        }
        room = room.saturating_sub(item.len() + 2);
        text.push(' ');
        text += item;
    }
    text
}

/// A key that sorts `slot2` before `slot10`.
pub(super) fn natural_order(name: &str) -> (&str, usize, &str) {
    (name.trim_end_matches(|c: char| c.is_ascii_digit()), name.len(), name)
}
