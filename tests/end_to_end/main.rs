//! Tests of the library and of the `sluice` command, as a user meets them.

mod cli;
mod axi;
mod data_files;
mod diagnostics;
mod examples;
mod faults;
mod interpreter;
mod limits;
mod streams;
mod support;
