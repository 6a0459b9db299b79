//! Tests of the analyses, the frameworks and the general passes.

mod analyses;
mod corpus;
mod dependence;
mod frameworks;
mod graphs;
mod loops;
mod random_nests;
mod snapshots;
mod ssa;
mod support;
