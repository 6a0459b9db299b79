//! Tests of the library and of the `sluice` command, as a user meets them.

mod data_files;
mod diagnostics;
mod examples;
mod interpreter;
mod support;
