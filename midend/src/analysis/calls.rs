//! Who calls whom.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use sluice_ir::{Function, Op, OpKind};

/// The calls between functions, which it names by their positions in a slice.
#[derive(Clone, Debug)]
pub struct CallGraph {
    positions: FxHashMap<String, usize>,
    nodes: Vec<Node>,
    bottom_up: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    calls: Vec<(Op, usize)>,
    callers: Vec<(usize, Op)>,
    /// Whether an unknown op names it, or holds a call of it.
    escapes: bool,
    /// Its strongly connected component.
    component: usize,
}

impl CallGraph {
    /// Calls of functions that are not in the slice are left out.
    pub fn new(functions: &[Function]) -> Self {
        let positions = functions.iter().enumerate().map(|(position, func)| (func.name.clone(), position)).collect();
        let mut graph = Self { positions, nodes: vec![Node::default(); functions.len()], bottom_up: Vec::new() };
        for (caller, func) in functions.iter().enumerate() {
            for name in func.unread.iter().flat_map(|unread| &unread.mentions) {
                graph.position(name).into_iter().for_each(|mentioned| graph.nodes[mentioned].escapes = true);
            }
            for op in func.known_ops() {
                if let Some(callee) = graph.callee(func, op) {
                    graph.nodes[caller].calls.push((op, callee));
                    graph.nodes[callee].callers.push((caller, op));
                } else if let OpKind::Unknown(_) = func.kind(op) {
                    std::iter::once(op).chain(func.nested_ops(op)).for_each(|op| graph.mark_escapes(func, op));
                }
            }
        }
        graph.find_components();
        graph
    }

    /// The function of this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// The function that `op` calls, if it is a call.
    pub fn callee(&self, func: &Function, op: Op) -> Option<usize> {
        match func.kind(op) {
            OpKind::Call(name) => self.position(name),
            _ => None,
        }
    }

    /// The calls in a function with their callees, in the order of the text.
    pub fn calls(&self, caller: usize) -> &[(Op, usize)] {
        &self.nodes[caller].calls
    }

    /// The calls of a function, each with the function that holds it.
    pub fn callers(&self, callee: usize) -> &[(usize, Op)] {
        &self.nodes[callee].callers
    }

    /// Whether an unknown op names the function, or holds a call of it.
    pub fn escapes(&self, callee: usize) -> bool {
        self.nodes[callee].escapes
    }

    /// Whether a call or an unknown op refers to the function.
    pub fn is_referenced(&self, callee: usize) -> bool {
        self.escapes(callee) || !self.callers(callee).is_empty()
    }

    /// Whether the [`callers`](Self::callers) are the only ways into the function. A public function has others,
    /// and so has the top function, or one that nothing calls, which can be made the top.
    pub fn knows_all_callers(&self, functions: &[Function], callee: usize) -> bool {
        let (func, node) = (&functions[callee], &self.nodes[callee]);
        func.private
            && !func.separate_arguments
            && !node.escapes
            && !node.callers.is_empty()
            && !self.is_recursive(callee)
    }

    /// Whether the function can reach a call of itself.
    pub fn is_recursive(&self, function: usize) -> bool {
        self.recursive_call(function).is_some()
    }

    /// The first call in the function that can lead back to it.
    pub fn recursive_call(&self, function: usize) -> Option<(Op, usize)> {
        let component = self.nodes[function].component;
        self.calls(function).iter().copied().find(|&(_, callee)| self.nodes[callee].component == component)
    }

    /// Every function, after those that it calls, recursion aside.
    pub fn bottom_up(&self) -> &[usize] {
        &self.bottom_up
    }

    /// Any `@symbol` in the text of an op's attributes may be a reference.
    fn mark_escapes(&mut self, func: &Function, op: Op) {
        let properties = match func.kind(op) {
            OpKind::Unknown(unknown) => unknown.properties.as_deref(),
            _ => None,
        };
        let texts = func[op].attributes.iter().filter_map(|attribute| attribute.value.as_deref()).chain(properties);
        let symbols = texts.flat_map(|text| text.split('@').skip(1)).filter_map(|rest| match rest.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => rest.split(|c: char| !c.is_ascii_alphanumeric() && !"_$.".contains(c)).next(),
        });
        let named: Vec<usize> = symbols.filter_map(|name| self.position(name)).chain(self.callee(func, op)).collect();
        named.into_iter().for_each(|function| self.nodes[function].escapes = true);
    }

    fn find_components(&mut self) {
        let mut graph = DiGraph::<(), ()>::with_capacity(self.nodes.len(), 0);
        self.nodes.iter().for_each(|_| _ = graph.add_node(()));
        for (caller, node) in self.nodes.iter().enumerate() {
            graph.extend_with_edges(
                node.calls.iter().map(|&(_, callee)| (NodeIndex::new(caller), NodeIndex::new(callee))),
            );
        }
        for (component, members) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
            for member in members {
                self.nodes[member.index()].component = component;
                self.bottom_up.push(member.index());
            }
        }
    }
}
