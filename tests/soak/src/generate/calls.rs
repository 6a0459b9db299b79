//! Calls of new functions, whose memref arguments may be one array.

use super::indices::Index;
use super::text::{commas, definitions, types};
use super::types::Value;
use super::{Generator, Scope, TOP};

impl Generator<'_> {
    pub(super) fn call(&mut self) {
        let carried = self.some_carried();
        let mut arrays = vec![self.some_target(), self.some_target(), self.some_source()];
        let indices: Vec<Index> = self.scope.indices.iter().rev().take(2).rev().cloned().collect();
        let calls = self.choices.pick(&[1, 1, 2]);
        let name = self.callee(&carried, &arrays, &indices, calls);
        for _ in 0..calls {
            let mut operands = [self.values_of(&carried), arrays.clone()].concat();
            operands.extend(indices.iter().map(|index| index.value.clone()));
            let results = self.rename(&carried);
            let signature = format!("({}) -> ({})", types(&operands), types(&results));
            self.line(format_args!("{}func.call {name}({}) : {signature}", definitions(&results), commas(&operands)));
            // The next call may alias where this one did not.
            arrays[1] = self.choices.pick(&self.arrays(|array| array == arrays[1].array()));
        }
    }

    /// Writes a function that takes the variables, the arrays and the indices, and returns the variables.
    fn callee(&mut self, carried: &[usize], arrays: &[Value], indices: &[Index], calls: i64) -> String {
        let like = [self.values_of(carried), arrays.to_vec()].concat();
        let scope = Scope {
            carried: (0..carried.len()).collect(),
            repeats: self.scope.repeats * calls,
            depth: self.scope.depth + 1,
            ..Scope::default()
        };
        let (caller, caller_scope) = (std::mem::take(&mut self.function), std::mem::replace(&mut self.scope, scope));
        self.function.results = self.scope.carried.clone();
        self.scope.variables = like.into_iter().map(|value| self.fresh("p", value.ty)).collect();
        let mut arguments = self.scope.variables.clone();
        for index in indices {
            let argument = self.fresh("p", index.value.ty.clone());
            self.declare_index(argument.clone(), (index.least, index.greatest), index.is_counter);
            arguments.push(argument);
        }
        self.statements(1, 3);
        self.return_results();
        let name = format!("@{TOP}_callee{}", self.symbols.len());
        self.finish_function(&format!("private {name}"), &arguments);
        (self.function, self.scope) = (caller, caller_scope);
        name
    }
}
