//! Control flow other than loops: branches, switches, early exits and arbitrary graphs of blocks.

use super::indices::Subscript;
use super::text::{arrow, commas, definitions, operands};
use super::types::{Scalar, Value};
use super::{Dialect, Generator};
use crate::choices::Label;

/// Writes the statements of one arm or body.
pub(super) type Body<'a, 'b> = &'b mut dyn FnMut(&mut Generator<'a>);

impl<'a> Generator<'a> {
    pub(super) fn if_statement(&mut self) {
        let carried = self.some_carried();
        let (mut then, mut otherwise) =
            (|this: &mut Self| this.statements(1, 2), |this: &mut Self| this.statements(1, 2));
        let otherwise: Option<Body> = if self.choices.chance(40) { Some(&mut otherwise) } else { None };
        match self.affine_condition() {
            Some(set) => self.structured_if("affine", &set, &carried, &mut then, otherwise),
            None => {
                let condition = self.condition(1);
                self.branch(&condition, &carried, &mut then, otherwise);
            }
        }
    }

    fn affine_condition(&mut self) -> Option<String> {
        self.subtree(Label::Other, |this| {
            if this.some_dialect() != Dialect::Affine || this.choices.chance(50) {
                return None;
            }
            let sides: Vec<_> = (0..this.choices.between(1, 2))
                .map(|_| this.some_linear(2 * this.size).plus(-this.choices.between(0, this.size)))
                .collect();
            let (dimensions, constraints, operands) = this.affine_parts(&sides);
            let constraints =
                commas(constraints.iter().map(|side| format!("{side} {} 0", this.choices.pick(&[">=", ">=", "=="]))));
            sides
                .iter()
                .all(|side| this.is_affine(side))
                .then(|| format!("affine_set<({dimensions}) : ({constraints})>({operands})"))
        })
    }

    pub(super) fn branch(
        &mut self,
        condition: &Value,
        carried: &[usize],
        then: Body<'a, '_>,
        otherwise: Option<Body<'a, '_>>,
    ) {
        if self.some_dialect() != Dialect::Cf {
            return self.structured_if("scf", &condition.name, carried, then, otherwise);
        }
        let [then_label, else_label, join] = ["then", "else", "join"].map(|stem| self.fresh_label(stem));
        let else_edge = if otherwise.is_some() { else_label.clone() } else { self.edge(&join, carried) };
        self.line(format_args!("cf.cond_br {condition}, {then_label}, {else_edge}"));
        self.arm(&then_label, &join, carried, then);
        if let Some(otherwise) = otherwise {
            self.arm(&else_label, &join, carried, otherwise);
        }
        self.block(&join, carried);
    }

    fn arm(&mut self, label: &str, join: &str, carried: &[usize], body: Body<'a, '_>) {
        self.scoped(carried, |this| {
            this.block(label, &[]);
            body(this);
            this.jump(join, carried);
        });
    }

    fn structured_if(
        &mut self,
        dialect: &str,
        test: &str,
        carried: &[usize],
        then: Body<'a, '_>,
        otherwise: Option<Body<'a, '_>>,
    ) {
        let results = self.results_for(carried);
        self.line(format_args!("{}{dialect}.if {test}{} {{", definitions(&results), arrow(&results)));
        self.yielding_region(dialect, carried, then);
        if otherwise.is_some() || !carried.is_empty() {
            self.line("} else {");
            self.yielding_region(dialect, carried, |this| otherwise.into_iter().for_each(|body| body(this)));
        }
        self.line("}");
        self.assign(carried, &results);
    }

    pub(super) fn switch_statement(&mut self) {
        let carried = self.some_carried();
        let flag = self.computed_index(4);
        let cases = self.choices.pick(&[&[0][..], &[1, 0], &[0, 2, 3], &[3, 9], &[]]);
        let mut body = |this: &mut Self| this.statements(0, 2);
        if self.some_dialect() == Dialect::Cf {
            let flag = self.convert(&flag, Scalar::Int(8), true);
            let join = self.fresh_label("join");
            let labels: Vec<String> = (0..=cases.len()).map(|_| self.fresh_label("case")).collect();
            // A case may share the block of the default, which leaves its own unreachable.
            let mut edges = vec![format!("default: {}", labels[0])];
            edges.extend(
                cases
                    .iter()
                    .zip(&labels[1..])
                    .map(|(case, own)| format!("{case}: {}", self.choices.pick(&[own, own, own, &labels[0]]))),
            );
            self.line(format_args!("cf.switch {flag} : i8, [{}]", commas(edges)));
            labels.iter().for_each(|label| self.arm(label, &join, &carried, &mut body));
            return self.block(&join, &carried);
        }
        let results = self.results_for(&carried);
        let result_types = arrow(&results).replace(['(', ')'], "");
        self.line(format_args!("{}scf.index_switch {flag}{result_types}", definitions(&results)));
        for head in cases.iter().map(|case| format!("case {case} {{")).chain(["default {".to_owned()]) {
            self.line(head);
            self.yielding_region("scf", &carried, body);
            self.line("}");
        }
        self.assign(&carried, &results);
    }

    pub(super) fn execute_region(&mut self) {
        let carried = self.some_carried();
        let results = self.results_for(&carried);
        self.line(format_args!("{}scf.execute_region{} {{", definitions(&results), arrow(&results)));
        self.yielding_region("scf", &carried, |this| {
            this.scope.single_block = false;
            this.statements(1, 2);
        });
        self.line("}");
        self.assign(&carried, &results);
    }

    /// A division or an access that is defined only under its guard, and so must not be moved above it.
    pub(super) fn guarded_operation(&mut self) {
        let (array, ty) = (self.some_target(), Scalar::Int(self.element.width().max(8)));
        let subject = self.expression(ty, 1);
        let carried = Vec::from_iter(self.some_assignable());
        let extent = array.array().shape.first().copied().filter(|&extent| extent < 128 && self.choices.chance(60));
        let limit = self.constant(ty, extent.unwrap_or(0));
        let guard = self.compare(if extent.is_some() { "ult" } else { "sgt" }, &subject, &limit);
        let mut guarded = |this: &mut Self| {
            let mut place = this.some_place(&array);
            let value = if extent.is_some() {
                place[0] = Subscript::Computed(this.convert(&subject, Scalar::Index, true));
                let (old, change) = (this.load(&array, &place), this.expression(array.scalar(), 0));
                this.combine(&old, &change)
            } else {
                let (name, dividend) = (this.choices.pick(&["divsi", "remui"]), this.expression(ty, 0));
                this.binary(name, &dividend, &subject)
            };
            match carried[..] {
                [variable] if this.choices.chance(50) => {
                    this.scope.variables[variable] =
                        this.convert(&value, this.scope.variables[variable].scalar(), true);
                }
                _ => this.store(&value, &array, &place),
            }
        };
        self.branch(&guard, &carried, &mut guarded, None);
    }

    /// Statements on a neighbour of a counter, under the test that it is inside the arrays: the edge of a stencil.
    pub(super) fn bounds_check(&mut self) {
        let carried = self.some_carried();
        let neighbour = self.some_linear(2 * self.size).plus(self.choices.pick(&[-1, 1, -2, 2]));
        let ty = self.choices.pick(&[Scalar::Index, Scalar::Int(32)]);
        let (value, zero, end) =
            (self.linear_value(&neighbour, ty), self.constant(ty, 0), self.constant(ty, self.size));
        let inside = match self.range(&neighbour) {
            _ if self.choices.chance(25) => self.compare("ult", &value, &end),
            (0.., _) => self.compare("slt", &value, &end),
            (_, greatest) if greatest < self.size => self.compare("sge", &value, &zero),
            _ => {
                let (above, below) = (self.compare("sge", &value, &zero), self.compare("slt", &value, &end));
                self.binary("andi", &above, &below)
            }
        };
        let mut body = |this: &mut Self| {
            this.declare_index(value.clone(), (0, this.size - 1), true);
            this.statements(1, 2);
        };
        self.branch(&inside, &carried, &mut body, None);
    }

    /// Lets `body` jump to its own end: a `break` around a loop, a `continue` inside one.
    pub(super) fn escapable(&mut self, carried: &[usize], body: Body<'a, '_>) {
        let end = self.fresh_label("end");
        self.scoped(carried, |this| {
            this.scope.depth -= 1;
            this.scope.escapes.push((end.clone(), carried.to_vec()));
            body(this);
            this.jump(&end, carried);
        });
        self.block(&end, carried);
    }

    pub(super) fn escape(&mut self) {
        let (label, carried) = self.choices.pick(&self.scope.escapes);
        let (condition, stay) = (self.condition(1), self.fresh_label("stay"));
        let leave = self.edge(&label, &carried);
        let edges = if self.choices.chance(50) { [stay.clone(), leave] } else { [leave, stay.clone()] };
        self.line(format_args!("cf.cond_br {condition}, {}", commas(edges)));
        self.block(&stay, &[]);
    }

    pub(super) fn early_return(&mut self) {
        if self.scope.in_region {
            return self.if_statement();
        }
        let condition = self.condition(1);
        let [leave, stay] = ["leave", "stay"].map(|stem| self.fresh_label(stem));
        self.line(format_args!("cf.cond_br {condition}, {leave}, {stay}"));
        self.scoped(&self.scope.carried.clone(), |this| {
            this.block(&leave, &[]);
            this.statements(0, 1);
            this.return_results();
        });
        self.block(&stay, &[]);
    }

    /// Blocks that branch to each other at random, and so often irreducibly. Each uses up fuel, and a branch backwards
    /// needs some left.
    pub(super) fn tangle(&mut self) {
        let carried = self.some_carried();
        let rounds = self.choices.between(1, 6);
        let fuel = self.constant(Scalar::Int(8), rounds);
        let (fuel_variable, passed) = self.with_hidden_variable(fuel, &carried);
        let count = self.choices.between(2, 4) as usize;
        let labels: Vec<String> = (0..=count).map(|_| self.fresh_label("knot")).collect();
        let (condition, second_entry) = (self.condition(0), self.choices.pick(&labels));
        self.line(format!(
            "cf.cond_br {condition}, {}, {}",
            self.edge(&labels[0], &passed),
            self.edge(&second_entry, &passed)
        ));
        for (position, label) in labels[..count].iter().enumerate() {
            self.scoped(&carried, |this| {
                this.scope.repeats *= rounds;
                this.block(label, &passed);
                this.statements(0, 2);
                let fuel = this.with_constant("subi", &this.scope.variables[fuel_variable].clone(), 1);
                let (mut condition, target) = (this.condition(0), this.choices.below(count + 1));
                if target <= position {
                    let zero = this.constant(fuel.scalar(), 0);
                    let fuelled = this.compare("sgt", &fuel, &zero);
                    condition =
                        if this.choices.chance(60) { this.binary("andi", &condition, &fuelled) } else { fuelled };
                }
                this.scope.variables[fuel_variable] = fuel;
                let taken = operands(&this.values_of(&passed));
                // The two edges differ in their operands, also where they lead to one block.
                if let Some(variable) = this.some_assignable() {
                    this.scope.variables[variable] = this.expression(this.scope.variables[variable].scalar(), 0);
                }
                let onward = this.edge(&labels[position + 1], &passed);
                this.line(format_args!("cf.cond_br {condition}, {}({}), {onward}", labels[target], taken.trim_start()));
            });
        }
        self.block(&labels[count], &passed);
    }

    /// Adds a variable that statements read but never assign. Gives it, and it followed by `carried`.
    pub(super) fn with_hidden_variable(&mut self, initial: Value, carried: &[usize]) -> (usize, Vec<usize>) {
        let variable = self.scope.variables.len();
        self.scope.variables.push(initial);
        (variable, [&[variable], carried].concat())
    }
}
