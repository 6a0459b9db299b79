//! Arrays: arguments, allocations, globals and views, and the accesses to them.

use fastrand::Rng;

use super::data::{self, Contents, Parameter};
use super::indices::{Linear, Subscript};
use super::loops::Range;
use super::text::commas;
use super::types::{Array, Role, Scalar, Type, Value};
use super::{Generator, TOP};
use crate::choices::Label;

impl Generator<'_> {
    /// Few shapes, so that arrays often have one type and can stand in for each other.
    fn some_shape(&mut self) -> Vec<i64> {
        let size = self.size;
        let small = u32::from(size < 10);
        self.choices.weighted(&[
            (8, vec![size + 2]),
            (6, vec![size]),
            (3, vec![2 * size + 3]),
            (6 * small, vec![size, size]),
            (4 * small, vec![size + 2, size + 1]),
            (2 * small, vec![size * size + 1]),
            (small, vec![2, size, size]),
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
        Array { shape: like.filter(|_| self.choices.chance(50)).unwrap_or(shape), element, layout: None, role }
    }

    pub(super) fn array_argument(&mut self, writable: bool) -> (Value, Parameter) {
        let array = self.some_array(if writable { Role::Output } else { Role::Input });
        self.declare_array_argument(array, Contents::Any)
    }

    pub(super) fn index_array_argument(&mut self) -> (Value, Parameter) {
        let element = self.choices.pick(&[Scalar::Int(32), Scalar::Int(8), Scalar::Index]);
        let array = Array { shape: vec![self.size + 2], element, layout: None, role: Role::Indices };
        self.declare_array_argument(array, Contents::UpTo(self.size - 1))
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
        let (name, ty) = (self.choices.pick(&["alloca", "alloc"]), Type::Array(array));
        let local = self.op(ty.clone(), format_args!("memref.{name}() : {ty}"));
        self.fill(&local, &[]);
        self.scope.variables.push(local);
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

    /// A second name for some or all of an array.
    pub(super) fn view(&mut self) {
        let source = if self.choices.chance(50) { self.some_source() } else { self.some_target() };
        let array = source.array();
        let dense = array.layout.is_none();
        let view = match array.shape[..] {
            [] => return,
            [rows, columns] if dense && self.choices.chance(40) => {
                let ty = Type::Array(Array { shape: vec![rows * columns], ..array.clone() });
                self.op(ty.clone(), format_args!("memref.collapse_shape {source} [[0, 1]] : {} into {ty}", source.ty))
            }
            [length] if dense && length % 2 == 0 && self.choices.chance(40) => {
                let shape = vec![2, length / 2];
                let text = format!("memref.expand_shape {source} [[0, 1]] output_shape {shape:?} : {}", source.ty);
                let ty = Type::Array(Array { shape, ..array.clone() });
                self.op(ty.clone(), format_args!("{text} into {ty}"))
            }
            _ => self.subview(&source),
        };
        self.scope.variables.push(view);
    }

    fn subview(&mut self, source: &Value) -> Value {
        let (mut strides, mut offset) = source.array().strides_and_offset();
        let (mut starts, mut shape, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        for (&extent, stride) in source.array().shape.iter().zip(&mut strides) {
            let step = self.choices.pick(&[1, 1, 2]);
            let length = ((extent + step - 1) / step - self.choices.between(0, 2)).max(1);
            let room = extent - (length - 1) * step;
            starts.push(if self.choices.chance(30) {
                offset = None;
                let start = self.some_subscript(room);
                self.subscript_value(&start).name
            } else {
                let start = self.choices.between(0, room - 1);
                offset = offset.map(|offset| offset + start * *stride);
                start.to_string()
            });
            *stride *= step;
            shape.push(length);
            steps.push(step);
        }
        let text = format!("memref.subview {source}[{}] {shape:?} {steps:?} : {}", commas(starts), source.ty);
        let ty = Type::Array(Array { shape, layout: Some((strides, offset)), ..source.array().clone() });
        self.op(ty.clone(), format_args!("{text} to {ty}"))
    }

    /// Copies an input to an output, as the two cannot overlap.
    pub(super) fn copy(&mut self) {
        let target = self.some_target();
        let Array { shape, element, .. } = target.array();
        let sources =
            self.arrays(|array| array.role == Role::Input && array.shape == *shape && array.element == *element);
        match sources.first() {
            Some(source) if self.can_repeat(shape.iter().product()) => {
                self.line(format_args!("memref.copy {source}, {target} : {} to {}", source.ty, target.ty));
            }
            _ => self.store_statement(),
        }
    }

    /// Two variables that hold arrays of one type, if there are any.
    pub(super) fn twin_arrays(&mut self) -> Option<[usize; 2]> {
        let variables = &self.scope.variables;
        let movable =
            |&variable: &usize| matches!(&variables[variable].ty, Type::Array(array) if array.role != Role::Scratch);
        let pairs =
            (0..variables.len()).filter(movable).flat_map(|second| (0..second).map(move |first| [first, second]));
        let twins: Vec<_> = pairs.filter(|&[first, second]| variables[first].ty == variables[second].ty).collect();
        (!twins.is_empty()).then(|| self.choices.pick(&twins))
    }

    /// An array that is one of two, by a condition.
    pub(super) fn choose_array(&mut self) {
        let Some(twins) = self.twin_arrays() else { return self.allocate() };
        let (condition, arrays) = (self.condition(1), self.values_of(&twins));
        if self.choices.chance(50) {
            self.branch(&condition, &twins, &mut |this| this.assign(&twins[..1], &arrays[1..]), None);
        } else {
            let chosen = self.select(&condition, &arrays[0], &arrays[1]);
            self.scope.variables.push(chosen);
        }
    }
}
