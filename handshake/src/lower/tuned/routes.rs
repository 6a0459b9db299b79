//! Finds the block arguments that only relay a value, so that it can go straight to its users.

use cranelift_entity::SecondaryMap;
use sluice_ir::{Definition, Value};

use super::Kernel;

/// For each value, the one that it is a copy of.
pub(super) struct Routes(SecondaryMap<Value, Option<Value>>);

impl Routes {
    pub fn find(kernel: &Kernel) -> Self {
        let Kernel { func, cfg, .. } = *kernel;
        let mut routes = Self(SecondaryMap::new());
        // The arguments to look at again once this value turns out to be a copy.
        let mut waiting = SecondaryMap::<Value, Vec<Value>>::new();
        let blocks = cfg.reverse_postorder()[1..].iter().rev();
        let mut pending: Vec<Value> =
            blocks.flat_map(|&block| kernel.scalar_arguments(block)).map(|(_, value)| value).collect();
        while let Some(argument) = pending.pop() {
            let (Definition::Argument(block, position), None) = (func.definition(argument), routes.0[argument]) else {
                continue;
            };
            let passed = cfg
                .incoming(block)
                .iter()
                .map(|edge| func.successor_operands(edge.branch, edge.index)[position as usize]);
            let mut others = passed.map(|value| routes.source(value)).filter(|&value| value != argument);
            let Some(first) = others.next() else { continue };
            match others.find(|&other| other != first) {
                Some(second) => [first, second].into_iter().for_each(|value| waiting[value].push(argument)),
                None => {
                    routes.0[argument] = Some(first);
                    pending.append(&mut waiting[argument]);
                }
            }
        }
        routes
    }

    /// The op result or true block argument that `value` is.
    pub fn source(&mut self, value: Value) -> Value {
        let source = std::iter::successors(Some(value), |&copy| self.0[copy]).last().unwrap_or(value);
        let mut copy = value;
        while let Some(next) = self.0[copy] {
            self.0[copy] = Some(source);
            copy = next;
        }
        source
    }
}
