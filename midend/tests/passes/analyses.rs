//! The CFG analyses against their definitions, worked out by brute force.

use std::collections::BTreeSet;

use proptest::prelude::*;
use sluice_ir::{Block, Cfg, DominatorTree, Function};
use sluice_midend::analysis::{Aliases, DominanceFrontiers, Liveness, LoopId, LoopTree};

use crate::graphs::{Graph, graphs, seeded};
use crate::support::parse;

struct Built {
    func: Function,
    cfg: Cfg,
    blocks: Vec<Block>,
}

impl Built {
    fn new(text: &str) -> Self {
        let func = parse(text).functions.remove(0);
        Self { cfg: Cfg::new(&func, func.body()), blocks: func.blocks(func.body()).to_vec(), func }
    }

    fn bare(graph: &Graph) -> Self {
        Self::new(&graph.text_with_uses(0).0)
    }

    fn number(&self, block: Block) -> usize {
        self.blocks.iter().position(|&other| other == block).unwrap()
    }

    fn numbers(&self, blocks: &[Block]) -> BTreeSet<usize> {
        let numbers: BTreeSet<usize> = blocks.iter().map(|&block| self.number(block)).collect();
        assert_eq!(numbers.len(), blocks.len(), "a block is listed twice");
        numbers
    }
}

fn frontier(graph: &Graph, a: usize) -> BTreeSet<usize> {
    let dominated = graph.reachable().into_iter().filter(|&block| graph.dominates(a, block));
    dominated.flat_map(|from| graph.0[from].clone()).filter(|&to| to == a || !graph.dominates(a, to)).collect()
}

/// Checks the loops `found` against the strongly connected components of `within`.
fn check_loops(graph: &Graph, built: &Built, tree: &LoopTree, within: &BTreeSet<usize>, found: &[LoopId]) {
    let onward = |from: usize| graph.reach(&graph.0[from], |block| within.contains(&block));
    let component =
        |&block: &usize| onward(block).into_iter().filter(|&other| onward(other).contains(&block)).collect();
    let components: BTreeSet<BTreeSet<usize>> =
        within.iter().map(component).filter(|blocks: &BTreeSet<usize>| !blocks.is_empty()).collect();
    assert_eq!(found.len(), components.len());
    for &id in found {
        let mut blocks: BTreeSet<usize> =
            graph.blocks().filter(|&block| tree.contains(id, built.blocks[block])).collect();
        assert!(components.contains(&blocks));
        let header = built.number(tree[id].header);
        assert_eq!(blocks.iter().min_by_key(|&&block| built.cfg.rank(built.blocks[block])), Some(&header));
        assert_eq!(tree[id].irreducible, blocks.iter().any(|&block| !graph.dominates(header, block)));
        assert!(tree[id].blocks.iter().all(|&block| tree.innermost(block) == Some(id)));
        assert!(tree[id].children.iter().all(|&child| tree[child].parent == Some(id)));
        blocks.remove(&header);
        check_loops(graph, built, tree, &blocks, &tree[id].children);
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn reverse_postorder_goes_backward_only_to_close_a_cycle(graph in graphs()) {
        let built = Built::bare(&graph);
        prop_assert_eq!(built.numbers(built.cfg.reverse_postorder()), graph.reachable());
        let rank = |block: usize| built.cfg.rank(built.blocks[block]);
        prop_assert_eq!(rank(0), Some(0));
        for from in graph.reachable() {
            for &to in &graph.0[from] {
                prop_assert!(rank(from) < rank(to) || graph.reach(&[to], |_| true).contains(&from));
            }
        }
    }

    #[test]
    fn dominators_are_the_blocks_that_no_path_avoids(graph in graphs()) {
        let built = Built::bare(&graph);
        let tree = DominatorTree::new(&built.cfg);
        for (a, b) in graph.blocks().flat_map(|a| graph.blocks().map(move |b| (a, b))) {
            prop_assert_eq!(tree.dominates(built.blocks[a], built.blocks[b]), graph.dominates(a, b));
        }
        for b in graph.reachable() {
            let strict: Vec<usize> = graph.blocks().filter(|&a| a != b && graph.dominates(a, b)).collect();
            let closest = strict.iter().find(|&&a| strict.iter().all(|&other| graph.dominates(other, a)));
            prop_assert_eq!(tree.immediate_dominator(built.blocks[b]), closest.map(|&a| built.blocks[a]));
            prop_assert_eq!(tree.depth(built.blocks[b]), strict.len());
        }
        prop_assert_eq!(built.numbers(tree.preorder()), graph.reachable());
    }

    #[test]
    fn frontiers_are_where_dominance_ends(graph in graphs()) {
        let built = Built::bare(&graph);
        let frontiers = DominanceFrontiers::new(&built.cfg, &DominatorTree::new(&built.cfg));
        for a in graph.blocks() {
            let mut expected = frontier(&graph, a);
            prop_assert_eq!(&built.numbers(frontiers.of(built.blocks[a])), &expected);
            for _ in graph.blocks() {
                expected.extend(expected.clone().into_iter().flat_map(|block| frontier(&graph, block)));
            }
            prop_assert_eq!(built.numbers(&frontiers.iterated(&[built.blocks[a]])), expected);
        }
    }

    #[test]
    fn a_value_is_live_where_a_path_leads_to_a_use(graph in graphs(), picks: u128) {
        let (text, uses) = graph.text_with_uses(picks);
        let built = Built::new(&text);
        let (func, mut liveness) = (&built.func, Liveness::new(&built.cfg));
        for home in graph.blocks() {
            let mut values = func.ops(built.blocks[home]).flat_map(|op| func.results(op));
            let result = values.find(|&&value| func[value].name.as_deref() == Some(&format!("r{home}"))).unwrap();
            prop_assert_eq!(built.numbers(&liveness.live_in(func, *result)), graph.live_in(home, &uses));
        }
    }

    #[test]
    fn loops_are_nested_strongly_connected_components(graph in graphs()) {
        let built = Built::bare(&graph);
        let tree = LoopTree::new(&built.cfg);
        let outermost: Vec<LoopId> = tree.loops().filter(|&id| tree[id].parent.is_none()).collect();
        check_loops(&graph, &built, &tree, &graph.reachable(), &outermost);
    }
}

#[test]
fn a_long_chain_of_blocks_needs_no_deep_stack() {
    let length = 20_000;
    let graph = Graph((1..length).map(|next| vec![next, 1]).chain([vec![]]).collect());
    let built = Built::new(&graph.text(|block| format!("%r{block} = arith.addi %x, %x : i32")));
    assert_eq!(DominatorTree::new(&built.cfg).depth(built.blocks[length - 1]), length - 1);
    assert_eq!(LoopTree::new(&built.cfg).loops().count(), 1);
}

#[test]
fn roots_are_found_through_views_selects_and_block_arguments() {
    let Built { mut func, blocks, .. } = Built::new(
        "func.func @f(%a: memref<4xi32>, %b: memref<4xi32>, %c: i1) {
          %t = memref.alloca() : memref<4xi32>
          %s = arith.select %c, %a, %t : memref<4xi32>
          %v = memref.cast %s : memref<4xi32> to memref<?xi32>
          cf.br ^next(%v : memref<?xi32>)
        ^next(%m: memref<?xi32>):
          return
        }",
    );
    let (&[a, b, _], m) = (func.arguments(blocks[0]), func.arguments(blocks[1])[0]) else { panic!() };
    let t = func.result(func.ops(blocks[0]).next().unwrap());
    let aliases = Aliases::new(&func);
    assert_eq!(BTreeSet::from_iter(aliases.roots(m)), BTreeSet::from([&a, &t]));
    assert!(aliases.is_private(t) && aliases.may_alias(m, b) && !aliases.may_alias(t, b));
    func.separate_arguments = true;
    assert!(!Aliases::new(&func).may_alias(m, b));
}
