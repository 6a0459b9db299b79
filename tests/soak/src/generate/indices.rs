//! Integers of known range, and the affine expressions and subscripts that are made of them.

use std::fmt::Write;

use super::data::{Contents, Parameter};
use super::text::commas;
use super::types::{Role, Scalar, Value};
use super::{Dialect, Generator};
use crate::choices::Label;

#[derive(Clone)]
pub(super) struct Index {
    /// Of type `index`.
    pub value: Value,
    /// The same number in the type that it was counted or passed in.
    pub native: Value,
    pub least: i64,
    pub greatest: i64,
    /// Whether `affine` ops take it as an operand.
    pub affine: bool,
    pub is_counter: bool,
}

/// A constant plus multiples of the indices of the scope, named by their positions.
#[derive(Clone, Default)]
pub(super) struct Linear {
    pub terms: Vec<(usize, i64)>,
    pub constant: i64,
}

#[derive(Clone)]
pub(super) enum Subscript {
    Linear(Linear),
    /// `(linear floordiv divisor) mod modulus`
    Wrapped {
        linear: Linear,
        divisor: i64,
        modulus: i64,
    },
    /// Known only at run time.
    Computed(Value),
}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    pub fn index(position: usize) -> Self {
        Self { terms: vec![(position, 1)], constant: 0 }
    }

    pub fn plus(&self, offset: i64) -> Self {
        Self { terms: self.terms.clone(), constant: self.constant + offset }
    }

    /// As an affine expression, with `name` naming the indices.
    pub fn spell(&self, mut name: impl FnMut(usize) -> String) -> String {
        let mut text = String::new();
        for &(position, factor) in &self.terms {
            let factor = if factor == 1 { String::new() } else { format!(" * {factor}") };
            write!(text, "{}{factor} + ", name(position)).expect("a string takes all");
        }
        match text.strip_suffix(" + ") {
            Some(terms) if self.constant == 0 => terms.to_owned(),
            _ => format!("{text}{}", self.constant),
        }
    }
}

impl Generator<'_> {
    /// Makes an integer of known range usable in subscripts and bounds, and gives its position.
    pub(super) fn declare_index(&mut self, native: Value, (least, greatest): (i64, i64), is_counter: bool) -> usize {
        let signed = least < 0 || !self.choices.chance(15);
        let value = self.convert(&native, Scalar::Index, signed);
        let (affine, greatest) = (!self.scope.in_region, greatest.max(least));
        self.scope.indices.push(Index { value, native, least, greatest, affine, is_counter });
        self.scope.indices.len() - 1
    }

    /// An argument that can bound a loop.
    pub(super) fn bound_argument(&mut self) -> (Value, Parameter) {
        let ty = self.choices.pick(&[Scalar::Index, Scalar::Int(32), Scalar::Int(32), Scalar::Int(8)]);
        let value = self.fresh("n", ty.into());
        let least = self.choices.pick(&[0, 0, 1, -2]);
        self.declare_index(value.clone(), (least, self.size), false);
        self.parameter(value, Contents::Between(least, self.size))
    }

    pub(super) fn range(&self, linear: &Linear) -> (i64, i64) {
        linear.terms.iter().fold((linear.constant, linear.constant), |(least, greatest), &(position, factor)| {
            let index = &self.scope.indices[position];
            let (first, last) = (index.least * factor, index.greatest * factor);
            (least + first.min(last), greatest + first.max(last))
        })
    }

    pub(super) fn is_affine(&self, linear: &Linear) -> bool {
        linear.terms.iter().all(|&(position, _)| self.scope.indices[position].affine)
    }

    pub(super) fn counters(&self) -> Vec<usize> {
        (0..self.scope.indices.len()).filter(|&position| self.scope.indices[position].is_counter).collect()
    }

    /// Prefers the newest, which belong to the inner loops.
    pub(super) fn some_index(&mut self) -> Option<usize> {
        let newest = self.scope.indices.len().checked_sub(1)?;
        Some(newest - self.choices.pick(&[0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4]) % (newest + 1))
    }

    pub(super) fn some_index_as(&mut self, ty: Scalar) -> Value {
        match self.some_index() {
            Some(position) => self.convert_somehow(&self.scope.indices[position].native.clone(), ty),
            None => self.some_variable(ty),
        }
    }

    /// An expression that stays within `0..extent`.
    pub(super) fn some_linear(&mut self, extent: i64) -> Linear {
        self.subtree(Label::Other, |this| {
            let (row, flattened) = (this.size, [1, this.size]);
            let factors: &[i64] = this.choices.weighted(&[
                (20, &[1][..]),
                (3, &[]),
                (2, &[-1]),
                (2, &[2]),
                (3, &[1, 1]),
                (1, &[1, -1]),
                (1, &[1, 2]),
                (1, &[3, -2]),
                (if extent >= row * row { 20 } else { 0 }, &flattened),
            ]);
            let terms = factors.iter().filter_map(|&factor| Some((this.some_index()?, factor))).collect();
            this.fit(Linear { terms, constant: 0 }, extent)
        })
    }

    /// Moves an expression into `0..extent`, dropping terms until it has room.
    pub(super) fn fit(&mut self, mut linear: Linear, extent: i64) -> Linear {
        loop {
            let (least, greatest) = self.range(&linear);
            let (lowest, highest) = (-least, extent - 1 - greatest);
            if lowest <= highest {
                let wish = match linear.terms[..] {
                    [] => self.choices.between(0, extent - 1),
                    _ => self.choices.pick(&[0, 0, 0, 0, 0, 0, 1, 1, -1, -1, 2, -2, 3, 5, extent]),
                };
                return linear.plus(wish.clamp(lowest, highest));
            }
            linear.terms.pop();
        }
    }

    pub(super) fn some_subscript(&mut self, extent: i64) -> Subscript {
        self.subtree(Label::Other, |this| match this.choices.weighted(&[(20, 0), (1, 1), (1, 2), (3, 3)]) {
            0 => Subscript::Linear(this.some_linear(extent)),
            1 => {
                let (linear, divisor) = (this.some_linear(4 * extent), this.choices.between(1, 3));
                Subscript::Wrapped { linear, divisor, modulus: (extent - this.choices.between(0, 2)).max(1) }
            }
            2 if extent > 1 => Subscript::Computed(this.ring_index(extent)),
            _ => Subscript::Computed(this.computed_index(extent)),
        })
    }

    /// An `index` in `0..extent` whose arithmetic wraps, and so only looks affine.
    fn ring_index(&mut self, extent: i64) -> Value {
        let (bits, linear) = (self.choices.between(1, extent.ilog2().into()), self.some_linear(4 * extent));
        let narrow = Scalar::Int(bits as u32);
        let ty = self.choices.pick(&[narrow, Scalar::Int(8), Scalar::Index]);
        let (name, constant) =
            self.choices.pick(&[("addi", 1), ("subi", 1), ("muli", 3), ("xori", 1), ("addi", 126), ("ori", 1)]);
        let value = self.linear_value(&linear, ty);
        let moved = self.with_constant(name, &value, constant);
        let wrapped = if self.choices.chance(50) {
            self.convert(&moved, narrow, false)
        } else {
            self.with_constant("andi", &moved, (1 << bits) - 1)
        };
        self.convert(&wrapped, Scalar::Index, false)
    }

    /// An `index` in `0..extent` that depends on data.
    pub(super) fn computed_index(&mut self, extent: i64) -> Value {
        let tables = self.arrays(|array| array.role == Role::Indices);
        if let Some(table) = tables.first().filter(|_| extent >= self.size && !self.choices.chance(25)) {
            let at = Subscript::Linear(self.some_linear(table.array().shape[0]));
            let loaded = self.load(table, &[at]);
            return self.convert_somehow(&loaded, Scalar::Index);
        }
        let ty = if matches!(self.element, Scalar::Int(16..)) { self.element } else { Scalar::Int(16) };
        // Deep in a chain of subscripts, this must not start another.
        self.scope.depth += 1;
        let raw = if self.scope.depth > 7 { self.some_index_as(ty) } else { self.expression(ty, 1) };
        self.scope.depth -= 1;
        let bounded = match self.choices.weighted(&[(5, 0), (1, 1), (1, 2)]) {
            0 => self.with_constant("andi", &raw, (1 << extent.ilog2().min(3)) - 1),
            1 => self.with_constant("remui", &raw, extent),
            _ => self.with_constant("minui", &raw, extent - 1),
        };
        self.convert_somehow(&bounded, Scalar::Index)
    }

    /// Computes an expression in `ty`, which must be wide enough for its value.
    pub(super) fn linear_value(&mut self, linear: &Linear, ty: Scalar) -> Value {
        let mut sum: Option<Value> = None;
        for &(position, factor) in &linear.terms {
            let Index { value, native, .. } = self.scope.indices[position].clone();
            let mut term = if ty == Scalar::Index { value } else { self.convert(&native, ty, true) };
            if factor.abs() != 1 {
                term = self.with_constant("muli", &term, factor.abs());
            }
            sum = Some(match sum {
                None if factor > 0 => term,
                _ => {
                    let sum = sum.unwrap_or_else(|| self.constant(ty, 0));
                    self.binary(if factor > 0 { "addi" } else { "subi" }, &sum, &term)
                }
            });
        }
        match sum {
            None => self.constant(ty, linear.constant),
            Some(sum) if linear.constant == 0 => sum,
            Some(sum) => self.with_constant("addi", &sum, linear.constant),
        }
    }

    /// The dimensions, the expressions in them, and the operands for them, of an affine map or set.
    pub(super) fn affine_parts(&self, linears: &[Linear]) -> (String, Vec<String>, String) {
        let mut used: Vec<usize> = linears.iter().flat_map(|linear| &linear.terms).map(|term| term.0).collect();
        used.sort_unstable();
        used.dedup();
        let name = |position: usize| format!("d{position}");
        let operands = commas(used.iter().map(|&position| &self.scope.indices[position].value));
        (commas(used.into_iter().map(name)), linears.iter().map(|linear| linear.spell(name)).collect(), operands)
    }

    pub(super) fn affine_map(&self, results: &[Linear]) -> String {
        let (dimensions, results, operands) = self.affine_parts(results);
        format!("affine_map<({dimensions}) -> ({})>({operands})", commas(results))
    }

    /// The dialect of an access and the text between its brackets.
    pub(super) fn spell_subscripts(&mut self, subscripts: &[Subscript]) -> (&'static str, String) {
        let name = |position: usize| self.scope.indices[position].value.name.clone();
        let affine = subscripts.iter().map(|subscript| match subscript {
            Subscript::Linear(linear) if self.is_affine(linear) => Some(linear.spell(name)),
            Subscript::Wrapped { linear, divisor, modulus } if self.is_affine(linear) => {
                Some(format!("(({}) floordiv {divisor}) mod {modulus}", linear.spell(name)))
            }
            _ => None,
        });
        match (affine.collect::<Option<Vec<_>>>(), self.some_dialect()) {
            (Some(affine), Dialect::Affine) => ("affine", commas(affine)),
            _ => ("memref", commas(subscripts.iter().map(|subscript| self.subscript_value(subscript)))),
        }
    }

    pub(super) fn subscript_value(&mut self, subscript: &Subscript) -> Value {
        match subscript {
            Subscript::Linear(linear) if self.dialect == Some(Dialect::Affine) && self.is_affine(linear) => {
                self.op(Scalar::Index, format!("affine.apply {}", self.affine_map(std::slice::from_ref(linear))))
            }
            Subscript::Linear(linear) => {
                // C front ends compute an address in `int` and cast it last.
                let is_int = |term: &(usize, i64)| self.scope.indices[term.0].native.scalar() == Scalar::Int(32);
                let ty = if linear.terms.iter().any(is_int) { Scalar::Int(32) } else { Scalar::Index };
                let value = self.linear_value(linear, ty);
                self.convert(&value, Scalar::Index, true)
            }
            Subscript::Wrapped { linear, divisor, modulus } => {
                let value = self.linear_value(linear, Scalar::Index);
                let [divide, remainder] = self.choices.pick(&[["divui", "remui"], ["divsi", "remsi"]]);
                let quotient = self.with_constant(divide, &value, *divisor);
                self.with_constant(remainder, &quotient, *modulus)
            }
            Subscript::Computed(value) => value.clone(),
        }
    }
}
