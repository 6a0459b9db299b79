//! docs/ops.md agrees with the op table.

use std::collections::BTreeSet;

use sluice_frontend::{OLD_SPELLINGS, op_names};

/// The two cells of each row in the table under `heading`, each as the names that it has in backquotes.
fn table(heading: &str) -> Vec<[Vec<String>; 2]> {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/ops.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let names = |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect();
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| [1, 2].map(|cell| names(row.split('|').nth(cell).unwrap()))).collect()
}

#[test]
fn the_manual_lists_every_op() {
    let rows = table("Ops");
    let listed = rows.iter().flat_map(|[dialect, ops]| ops.iter().map(|op| format!("{}.{op}", dialect[0])));
    assert_eq!(listed.collect::<BTreeSet<_>>(), op_names().map(String::from).collect());
}

#[test]
fn the_manual_lists_every_old_spelling() {
    let rows = table("Old spellings");
    let listed = rows.iter().flat_map(|[old, new]| {
        old.iter().enumerate().map(|(position, old)| match new[0].strip_suffix('*') {
            Some(dialect) => (old.clone(), format!("{dialect}{}", old.trim_start_matches("loop."))),
            None => (old.clone(), new[position.min(new.len() - 1)].clone()),
        })
    });
    let known = OLD_SPELLINGS.iter().map(|&(old, new)| (old.into(), new.into()));
    assert_eq!(listed.collect::<BTreeSet<_>>(), known.collect());
}
