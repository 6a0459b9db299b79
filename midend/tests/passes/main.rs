//! Tests of the analyses, the frameworks and the general passes.

mod analyses;
mod corpus;
mod frameworks;
mod graphs;
mod snapshots;
mod ssa;
mod support;
