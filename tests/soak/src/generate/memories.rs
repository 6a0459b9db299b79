//! Arrays: arguments, allocations, globals and views, and the accesses to them.

use fastrand::Rng;

use super::data::{self, Contents, Parameter};
use super::indices::{Linear, Subscript};
use super::loops::Range;
use super::types::{Array, Layout, Role, Scalar, Type, Value};
use super::{Generator, TOP};
use crate::choices::Label;

impl Generator<'_> {
    /// Few shapes, so that arrays often have one type and can stand in for each other.
    fn some_shape(&mut self) -> Vec<i64> {
        let size = self.size;
        let small = if self.large { 3 * u32::from(size <= 20) } else { u32::from(size < 10) };
        self.choices.weighted(&[
            (8, vec![size + 2]),
            (6, vec![size]),
            (3, vec![2 * size + 3]),
            (6 * small, vec![size, size]),
            (4 * small, vec![size + 2, size + 1]),
            (2 * small, vec![size * size + 1]),
            (small.min(1), vec![2, size, size]),
            (1, vec![3, size]),
            (1, vec![3]),
            (1, vec![]),
        ])
    }

    fn some_array(&mut self, role: Role) -> Array {
        let element = if self.choices.chance(12) { self.some_integer_type() } else { self.element };
        let like =
            self.scope.variables.iter().rev().find(|value| !value.is_scalar()).map(|value| value.array().shape.clone());
        let shape = self.some_shape();
        Array {
            shape: like.filter(|_| self.choices.chance(50)).unwrap_or(shape),
            element,
            layout: Layout::RowMajor,
            role,
        }
    }

    pub(super) fn array_argument(&mut self, writable: bool) -> (Value, Parameter) {
        let array = self.some_array(if writable { Role::Output } else { Role::Input });
        self.declare_array_argument(array, Contents::Any)
    }

    pub(super) fn index_array_argument(&mut self) -> (Value, Parameter) {
        let element = self.choices.pick(&[Scalar::Int(32), Scalar::Int(8), Scalar::Index]);
        let array = Array { shape: vec![self.size + 2], element, layout: Layout::RowMajor, role: Role::Indices };
        self.declare_array_argument(array, Contents::Between(0, self.size - 1))
    }

    fn declare_array_argument(&mut self, array: Array, contents: Contents) -> (Value, Parameter) {
        let value = self.fresh("A", Type::Array(array));
        self.scope.variables.push(value.clone());
        self.parameter(value, contents)
    }

    /// The arrays in scope, newest first.
    pub(super) fn arrays(&self, wanted: impl Fn(&Array) -> bool) -> Vec<Value> {
        self.scope.variables.iter().rev().filter(|value| !value.is_scalar() && wanted(value.array())).cloned().collect()
    }

    /// Every function has one.
    pub(super) fn some_target(&mut self) -> Value {
        self.choices.pick(&self.arrays(Array::is_writable))
    }

    pub(super) fn some_source(&mut self) -> Value {
        let inputs = self.arrays(|array| array.role == Role::Input || array.role == Role::Scratch);
        if self.choices.chance(self.feedback) || inputs.is_empty() {
            self.some_target()
        } else {
            self.choices.pick(&inputs)
        }
    }

    /// A place in an array. Most often the last dimensions follow the innermost loops in order.
    pub(super) fn some_place(&mut self, array: &Value) -> Vec<Subscript> {
        self.subtree(Label::Other, |this| {
            if this.choices.chance(55) {
                return array.array().shape.iter().map(|&extent| this.some_subscript(extent)).collect();
            }
            this.place_along(array, &this.counters())
        })
    }

    /// The place whose last dimensions follow these indices, give or take an offset.
    pub(super) fn place_along(&mut self, array: &Value, indices: &[usize]) -> Vec<Subscript> {
        let shape = &array.array().shape;
        let follow = |(dimension, &extent): (usize, &i64)| {
            let index = (indices.len() + dimension).checked_sub(shape.len());
            let linear = index.map_or_else(Linear::default, |index| Linear::index(indices[index]));
            Subscript::Linear(self.fit(linear, extent))
        };
        shape.iter().enumerate().map(follow).collect()
    }

    pub(super) fn load(&mut self, array: &Value, place: &[Subscript]) -> Value {
        let (dialect, place) = self.spell_subscripts(place);
        self.op(array.scalar(), format_args!("{dialect}.load {array}[{place}] : {}", array.ty))
    }

    pub(super) fn load_as(&mut self, array: &Value, place: &[Subscript], ty: Scalar) -> Value {
        let loaded = self.load(array, place);
        self.convert_somehow(&loaded, ty)
    }

    pub(super) fn store(&mut self, value: &Value, array: &Value, place: &[Subscript]) {
        let value = self.convert_somehow(value, array.scalar());
        let (dialect, place) = self.spell_subscripts(place);
        self.line(format_args!("{dialect}.store {value}, {array}[{place}] : {}", array.ty));
    }

    pub(super) fn store_somewhere(&mut self, value: &Value) {
        let array = self.some_target();
        let place = self.some_place(&array);
        self.store(value, &array, &place);
    }

    pub(super) fn some_load(&mut self, ty: Scalar) -> Value {
        let array = self.some_source();
        let place = self.some_place(&array);
        self.load_as(&array, &place, ty)
    }

    /// Allocates an array and writes all of it, as a read of the rest would stop the run.
    pub(super) fn allocate(&mut self) {
        let mut array = self.some_array(if self.scope.depth == 0 { Role::Output } else { Role::Scratch });
        if !self.can_repeat(array.shape.iter().product()) || self.choices.chance(25) {
            array.shape = self.choices.pick(&[vec![], vec![1], vec![2], vec![3]]);
        }
        let map = match array.shape.len() {
            1 => Some("(d0) -> (d0 floordiv 2, d0 mod 2)"),
            2 => Some("(d0, d1) -> (d1, d0)"),
            _ => None,
        };
        if let Some(map) = map.filter(|_| self.choices.chance(self.unless_portable(12))) {
            array.layout = Layout::Map(map);
        }
        let local = self.unwritten_array(array);
        self.fill(&local, &[]);
        self.scope.variables.push(local);
    }

    pub(super) fn unwritten_array(&mut self, array: Array) -> Value {
        let (name, ty) = (self.choices.pick(&["alloca", "alloc"]), Type::Array(array));
        self.op(ty.clone(), format_args!("memref.{name}() : {ty}"))
    }

    /// Adds a variable for an array that the kernel allocates and returns.
    pub(super) fn returned_array(&mut self) -> usize {
        let ty = Type::Array(self.some_array(Role::Output));
        let array = self.op(ty.clone(), format_args!("memref.alloc() : {ty}"));
        self.fill(&array, &[]);
        self.scope.variables.push(array);
        self.scope.variables.len() - 1
    }

    fn fill(&mut self, array: &Value, place: &[Subscript]) {
        let deeper = |linear| [place, &[Subscript::Linear(linear)]].concat();
        match array.array().shape.get(place.len()) {
            None => {
                let value = self.expression(array.scalar(), 1);
                self.store(&value, array, place);
            }
            Some(&extent) if array.array().shape.len() == 1 && extent <= 3 && !self.choices.chance(40) => {
                (0..extent).for_each(|element| self.fill(array, &deeper(Linear::constant(element))));
            }
            Some(&extent) => self.counted_loop(&Range::up_to(extent), &[], &mut |this, counter| {
                this.fill(array, &deeper(Linear::index(counter)));
            }),
        }
    }

    /// A table of constants, or state that lasts from call to call.
    pub(super) fn global(&mut self) {
        let mutable = self.choices.chance(40);
        let array = self.some_array(if mutable { Role::Output } else { Role::Input });
        let shape = if self.choices.chance(20) { Vec::new() } else { array.shape.clone() };
        let count = shape.iter().product::<i64>() as usize;
        let elements = data::elements(&mut Rng::with_seed(self.choices.bits()), array.element, count);
        let (initial, ty) = (array.element.dense(&shape, &elements), Type::Array(array));
        let (name, constant) = (format!("@{TOP}_global{}", self.symbols.len()), if mutable { "" } else { "constant " });
        self.symbols.push(format!("memref.global \"private\" {constant}{name} : {ty} = {initial}\n"));
        let global = self.op(ty.clone(), format_args!("memref.get_global {name} : {ty}"));
        self.scope.variables.push(global);
    }
}
