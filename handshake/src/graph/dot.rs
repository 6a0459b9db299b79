//! A graph in Graphviz's DOT language.

use std::collections::BTreeSet;

use petgraph::dot::Dot;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Graph, Operation, Unit, UnitId};

/// A node or an edge: its label, which petgraph escapes, and its other attributes.
struct Labelled(String, &'static str);

impl std::fmt::Display for Labelled {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Graph {
    /// Units and memories as nodes; channels as solid edges, held signals as dashed ones and accesses as dotted ones.
    pub fn dot(&self) -> String {
        let mut drawing = DiGraph::<Labelled, Labelled>::new();
        let node = |unit: UnitId| NodeIndex::new(unit.as_u32() as usize);
        for unit in self.units.values() {
            drawing.add_node(Labelled(unit_label(unit), if unit.kind.datapath().is_some() { "shape=box" } else { "" }));
        }
        for (channel, &[producer, consumer]) in &self.ends() {
            drawing.add_edge(node(producer), node(consumer), Labelled(self.channel_label(channel), ""));
        }
        for (signal, writer, reader) in self.held_signals() {
            drawing.add_edge(node(writer), node(reader), Labelled(self.signal_label(signal), "style=dashed"));
        }
        let memories: Vec<_> = self
            .memories
            .keys()
            .map(|memory| drawing.add_node(Labelled(self.memory_label(memory), "shape=cylinder")))
            .collect();
        let mut accesses = BTreeSet::new();
        for (id, unit) in &self.units {
            for step in unit.kind.datapath().iter().flat_map(|datapath| datapath.steps.values()) {
                match step.operation {
                    Operation::Load(memory) => accesses.insert((memories[memory.as_u32() as usize], node(id))),
                    Operation::Store(memory) => accesses.insert((node(id), memories[memory.as_u32() as usize])),
                    _ => false,
                };
            }
        }
        for (from, to) in accesses {
            drawing.add_edge(from, to, Labelled(String::new(), "style=dotted"));
        }
        Dot::with_attr_getters(&drawing, &[], &|_, edge| edge.weight().1.into(), &|_, (_, node)| node.1.into())
            .to_string()
    }
}

fn unit_label(unit: &Unit) -> String {
    let mut label =
        format!("{} {}", unit.kind.name(), unit.origin.name.as_deref().unwrap_or("")).trim_end().to_string();
    if let Some(datapath) = unit.kind.datapath() {
        let computing = datapath.steps.values().map(|step| &step.operation).filter(|operation| match operation {
            Operation::Prim(prim) => !prim.is_wiring(),
            other => other.latency() > 0 || other.memory().is_some(),
        });
        let names: BTreeSet<&str> = computing.map(Operation::name).collect();
        label.extend(names.into_iter().flat_map(|name| ["\n", name]));
        label.extend(datapath.repeat.iter().map(|repeat| format!("\ninterval {}", repeat.interval)));
    }
    label
}
