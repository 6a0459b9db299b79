//! Shrinks a failing case by editing its tree of decisions.

use crate::choices::{Label, Size, Tree};

/// Offers edited trees to `improves` until it takes no more.
///
/// That replays a tree, and returns the decisions that were really taken if they are under the given size and the
/// case fails as before.
pub fn shrink(mut best: Tree, mut improves: impl FnMut(Tree, Size) -> Option<Tree>) {
    loop {
        let before = best.size();
        // Cuts go first: they are few, and they leave fewer decisions to lower.
        for edits in [cuts, lowered_draws] {
            let mut position = 0;
            while let Some(node) = nth(&mut best, &mut { position }) {
                let smaller = edits(node).into_iter().find_map(|edited| {
                    let mut candidate = best.clone();
                    *nth(&mut candidate, &mut { position })? = edited;
                    improves(candidate, best.size())
                });
                match smaller {
                    Some(smaller) => best = smaller,
                    None => position += 1,
                }
            }
        }
        if best.size() == before {
            return;
        }
    }
}

/// The node at `position` in pre-order.
fn nth<'a>(tree: &'a mut Tree, position: &mut usize) -> Option<&'a mut Tree> {
    if *position == 0 {
        return Some(tree);
    }
    *position -= 1;
    tree.children.iter_mut().find_map(|child| nth(child, position))
}

/// The node without an item, or a part of it in the place of the whole.
fn cuts(node: &Tree) -> Vec<Tree> {
    let mut edits = Vec::new();
    if node.label == Label::List {
        for item in (0..node.children.len()).rev() {
            edits.push(node.clone());
            edits.last_mut().expect("just pushed").children.remove(item);
        }
    } else if node.size().1 > 0 {
        edits.push(Tree::default());
    }
    if node.label != Label::Other {
        let mut below: Vec<&Tree> = node.children.iter().collect();
        while let Some(part) = below.pop() {
            if part.label == node.label { edits.push(part.clone()) } else { below.extend(&part.children) }
        }
    }
    edits
}

fn lowered_draws(node: &Tree) -> Vec<Tree> {
    let mut edits = Vec::new();
    for (position, &draw) in node.draws.iter().enumerate().filter(|(_, draw)| **draw > 0) {
        let mut values = vec![0, draw.min(8) / 2, draw.min(8) - 1];
        values.dedup();
        for value in values {
            let mut edited = node.clone();
            edited.draws[position] = value;
            edits.push(edited);
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use crate::choices::Choices;
    use crate::generate::{Semantics, generate};

    #[test]
    fn a_long_kernel_shrinks_to_little_more_than_the_op_that_matters() {
        let fails = |text: &str| text.contains("arith.remui");
        let (mut text, tree) = (0..)
            .map(Choices::from_seed)
            .map(|mut choices| (generate(&mut choices, Semantics::Sluice).text, choices.finish()))
            .find(|(text, _)| fails(text) && text.lines().count() > 100)
            .unwrap();
        super::shrink(tree, |tree, to_beat| {
            let mut choices = Choices::replay(tree);
            let smaller = generate(&mut choices, Semantics::Sluice).text;
            let taken = Some(choices.finish()).filter(|taken| taken.size() < to_beat && fails(&smaller))?;
            text = smaller;
            Some(taken)
        });
        assert!(text.lines().count() < 30, "{text}");
    }
}
