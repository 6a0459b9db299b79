//! The state of one call, and the ops that do not move control.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::control::Range;
use super::memory::{Cell, Root, Storage, Taint};
use super::view::{MemRef, extent};
use super::{Array, Interpreter, Stop, StopKind};
use crate::{AffineMap, Bits, Function, Initializer, Op, OpKind, ScalarOp, Span, Type, Undefined, Value};

/// What an SSA value holds.
#[derive(Clone)]
pub(super) enum Slot {
    Scalar(Bits),
    MemRef(MemRef),
    Unwritten(Taint),
}

pub(super) type Indices = SmallVec<[i64; 4]>;

pub(super) struct Frame<'m> {
    pub func: &'m Function,
    pub slots: SecondaryMap<Value, Slot>,
    /// For each counted loop that is running, the innermost last, the range of each of its indices.
    pub ranges: Vec<Range>,
}

impl<'m> Frame<'m> {
    pub fn new(func: &'m Function) -> Self {
        Self { func, slots: SecondaryMap::with_default(Slot::Scalar(Bits::from_bool(false))), ranges: Vec::new() }
    }
}

pub(super) struct Machine<'i, 'm> {
    pub interpreter: &'i mut Interpreter<'m>,
    pub frame: Frame<'m>,
    /// The frames that wait for a callee, each with its call.
    pub callers: Vec<(Frame<'m>, Op)>,
    /// Values on their way to block arguments or results, which all change at the same instant.
    pub in_flight: Vec<Slot>,
}

pub(super) fn index_slot(value: i64) -> Slot {
    Slot::Scalar(Bits::new(64, value as u128))
}

impl<'i, 'm> Machine<'i, 'm> {
    pub fn new(interpreter: &'i mut Interpreter<'m>, func: &'m Function) -> Self {
        Self { interpreter, frame: Frame::new(func), callers: Vec::new(), in_flight: Vec::new() }
    }

    pub fn span(&self, op: Op) -> Span {
        self.frame.func[op].span
    }

    /// The scalar `value`, which decides `what` at `op`.
    #[inline]
    pub fn decisive(&self, op: Op, value: Value, what: &str) -> Result<&Bits, Stop> {
        match &self.frame.slots[value] {
            Slot::Scalar(bits) => Ok(bits),
            other => Err(self.unusable(op, other, what)),
        }
    }

    #[cold]
    fn unusable(&self, op: Op, slot: &Slot, what: &str) -> Stop {
        match slot {
            Slot::Unwritten(taint) => self.interpreter.taints.stop(*taint, self.span(op), &format!("decides {what}")),
            _ => self.unsupported(op, "an operand of this type"),
        }
    }

    fn unsupported(&self, op: Op, what: &str) -> Stop {
        Stop::new(StopKind::Unsupported, self.span(op), format!("cannot run {what}"))
    }

    #[inline]
    pub fn holds(&self, op: Op, condition: Value) -> Result<bool, Stop> {
        Ok(!self.decisive(op, condition, "a condition")?.is_zero())
    }

    #[inline]
    pub fn indices(&self, op: Op, values: &[Value]) -> Result<Indices, Stop> {
        let mut indices = Indices::new();
        for &value in values {
            indices.push(self.decisive(op, value, "an index")?.to_u64().unwrap_or(u64::MAX) as i64);
        }
        Ok(indices)
    }

    /// The results of `map` on the first of `operands`.
    pub fn apply(&self, op: Op, map: &AffineMap, operands: &[Value]) -> Result<Indices, Stop> {
        let operands = self.indices(op, &operands[..map.operand_count()])?;
        let (dims, symbols) = operands.split_at(map.dims as usize);
        let undefined = || {
            Stop::new(StopKind::Arithmetic, self.span(op), "an affine expression has a divisor that is not positive")
        };
        let mut values = Indices::new();
        for result in &map.results {
            values.push(result.evaluate(dims, symbols).ok_or_else(undefined)?);
        }
        Ok(values)
    }

    #[inline]
    fn memref(&self, op: Op, value: Value) -> Result<&MemRef, Stop> {
        match &self.frame.slots[value] {
            Slot::MemRef(memref) => Ok(memref),
            other => Err(self.unusable(op, other, "which memory is used")),
        }
    }

    /// Executes an op after which control goes on to the next one.
    #[inline]
    pub fn execute(&mut self, op: Op) -> Result<(), Stop> {
        let func = self.frame.func;
        let operands = func.operands(op);
        let result = match func.kind(op) {
            OpKind::Constant(bits) => Slot::Scalar(bits.clone()),
            OpKind::Poison => match func.ty(func.result(op)).width() {
                Some(width) => Slot::Scalar(Bits::zero(width)),
                None => Slot::Unwritten(self.interpreter.taints.read_at(func[op].span)),
            },
            OpKind::Scalar(scalar) => return self.scalar(op, *scalar, operands, func.results(op)),
            OpKind::AffineApply(map) | OpKind::AffineMin(map) | OpKind::AffineMax(map) => {
                self.affine_value(op, map, operands)?
            }
            OpKind::Load => self.load(op, None, operands)?,
            OpKind::AffineLoad(map) => self.load(op, Some(map), operands)?,
            // A read changes nothing, so it does no harm not to know whether it happens.
            OpKind::LoadIf if let Some(taint) = self.first_taint(&operands[..1]) => Slot::Unwritten(taint),
            OpKind::LoadIf if self.holds(op, operands[0])? => self.load(op, None, &operands[1..])?,
            OpKind::LoadIf => Slot::Unwritten(self.interpreter.taints.read_at(func[op].span)),
            OpKind::Store => return self.store(op, None, operands),
            OpKind::AffineStore(map) => return self.store(op, Some(map), operands),
            OpKind::StoreIf if self.holds(op, operands[0])? => return self.store(op, None, &operands[1..]),
            OpKind::Assert(message) if !self.holds(op, operands[0])? => {
                return Err(Stop::new(StopKind::Assertion, self.span(op), format!("assertion failed: {message}")));
            }
            OpKind::StoreIf | OpKind::Assert(_) | OpKind::Dealloc => return Ok(()),
            OpKind::Alloc | OpKind::Alloca => Slot::MemRef(self.allocate(op, operands)?),
            OpKind::GetGlobal(name) => Slot::MemRef(self.global(op, name)?),
            OpKind::Copy => return self.copy(op, operands),
            OpKind::Dim => self.dim(op, operands)?,
            OpKind::View(view) => {
                let ty = func.ty(func.result(op)).as_memref().ok_or_else(|| self.unsupported(op, "this view"))?;
                let parameters = self.indices(op, &operands[1..])?;
                Slot::MemRef(self.memref(op, operands[0])?.view(view, &parameters, ty, func[op].span)?)
            }
            OpKind::Unknown(unknown) => {
                return Err(Stop::unsupported(crate::Diagnostic::unsupported_op(self.span(op), &unknown.name)));
            }
            control => unreachable!("{control:?} moves control"),
        };
        self.frame.slots[func.result(op)] = result;
        Ok(())
    }

    fn first_taint(&self, operands: &[Value]) -> Option<Taint> {
        operands.iter().find_map(|&operand| match self.frame.slots[operand] {
            Slot::Unwritten(taint) => Some(taint),
            _ => None,
        })
    }

    /// Sets `results`, which may be among `operands`, to what `scalar` computes.
    #[inline]
    pub fn scalar(&mut self, op: Op, scalar: ScalarOp, operands: &[Value], results: &[Value]) -> Result<(), Stop> {
        let (func, slots) = (self.frame.func, &self.frame.slots);
        if scalar == ScalarOp::Select {
            self.frame.slots[results[0]] = match &slots[operands[0]] {
                Slot::Scalar(condition) => slots[operands[if condition.is_zero() { 2 } else { 1 }]].clone(),
                unwritten => unwritten.clone(),
            };
            return Ok(());
        }
        let (from, to) = (func.ty(operands[0]), func.ty(results[0]));
        let input = |position: usize| operands.get(position).map(|&operand| &slots[operand]);
        let outputs = match (input(0), input(1), input(2)) {
            (Some(Slot::Scalar(a)), None, _) => scalar.evaluate(std::slice::from_ref(a), from, to),
            (Some(Slot::Scalar(a)), Some(Slot::Scalar(b)), None) => scalar.evaluate(&[a.clone(), b.clone()], from, to),
            (Some(Slot::Scalar(a)), Some(Slot::Scalar(b)), Some(Slot::Scalar(c))) => {
                scalar.evaluate(&[a.clone(), b.clone(), c.clone()], from, to)
            }
            _ => return self.tainted_scalar(op, scalar, operands, results),
        };
        let outputs = outputs.as_ref().map_err(|&cause| self.undefined(op, cause))?;
        for (position, &result) in results.iter().enumerate() {
            self.frame.slots[result] = Slot::Scalar(outputs[position].clone());
        }
        Ok(())
    }

    #[cold]
    fn undefined(&self, op: Op, cause: Undefined) -> Stop {
        Stop::new(StopKind::Arithmetic, self.span(op), cause.to_string())
    }

    /// The taint spreads, unless the other operand of an `and` or an `or` settles the result.
    #[cold]
    fn tainted_scalar(&mut self, op: Op, scalar: ScalarOp, operands: &[Value], results: &[Value]) -> Result<(), Stop> {
        if scalar.is_integer_division() && self.decisive(op, operands[1], "a divisor")?.is_zero() {
            return Err(self.undefined(op, Undefined::DivisionByZero));
        }
        let settling = operands.iter().map(|&operand| &self.frame.slots[operand]).find(|slot| match (scalar, slot) {
            (ScalarOp::AndI, Slot::Scalar(bits)) => bits.is_zero(),
            (ScalarOp::OrI, Slot::Scalar(bits)) => bits.is_all_ones(),
            _ => false,
        });
        let slot = settling.cloned().or_else(|| self.first_taint(operands).map(Slot::Unwritten));
        let slot = slot.ok_or_else(|| self.unsupported(op, "an operand of this type"))?;
        for &result in results {
            self.frame.slots[result] = slot.clone();
        }
        Ok(())
    }

    fn affine_value(&self, op: Op, map: &AffineMap, operands: &[Value]) -> Result<Slot, Stop> {
        if let Some(taint) = self.first_taint(operands) {
            return Ok(Slot::Unwritten(taint));
        }
        let values = self.apply(op, map, operands)?.into_iter();
        let value = if matches!(self.frame.func.kind(op), OpKind::AffineMax(_)) { values.max() } else { values.min() };
        value.map(index_slot).ok_or_else(|| self.unsupported(op, "a map with no results"))
    }

    /// The memref and the place that `[memref, indices...]` name.
    #[inline]
    fn locate(&self, op: Op, map: Option<&AffineMap>, operands: &[Value]) -> Result<(&MemRef, usize), Stop> {
        let memref = self.memref(op, operands[0])?;
        let indices = match map {
            Some(map) => self.apply(op, map, &operands[1..])?,
            None => self.indices(op, &operands[1..])?,
        };
        Ok((memref, memref.place(&indices, self.span(op))?))
    }

    #[inline]
    fn load(&mut self, op: Op, map: Option<&AffineMap>, operands: &[Value]) -> Result<Slot, Stop> {
        let (memref, place) = self.locate(op, map, operands)?;
        Ok(match memref.read(place) {
            Cell::Defined(bits) => Slot::Scalar(bits),
            Cell::Tainted(taint) => Slot::Unwritten(taint),
            Cell::NeverWritten => Slot::Unwritten(self.interpreter.taints.read_at(self.frame.func[op].span)),
        })
    }

    #[inline]
    fn store(&mut self, op: Op, map: Option<&AffineMap>, operands: &[Value]) -> Result<(), Stop> {
        let span = self.span(op);
        let cell = match &self.frame.slots[operands[0]] {
            Slot::Scalar(bits) => Cell::Defined(bits.clone()),
            Slot::Unwritten(taint) => Cell::Tainted(self.interpreter.taints.stored_at(*taint, span)),
            Slot::MemRef(_) => return Err(self.unsupported(op, "a store of a memref")),
        };
        let (memref, place) = self.locate(op, map, &operands[1..])?;
        memref.write(place, &cell, span)
    }

    /// The shape and the element width of a memory of type `ty`, whose `?` extents are `dynamic`.
    fn dimensions(&self, op: Op, ty: &Type, dynamic: &[i64]) -> Result<(Vec<u64>, u32), Stop> {
        let typed = ty.as_memref().and_then(|memref| Some((memref, memref.element.width()?)));
        let (memref, width) = typed.ok_or_else(|| self.unsupported(op, "a memory whose elements are not scalars"))?;
        let mut dynamic = dynamic.iter().map(|&value| extent(value, self.span(op)));
        let shape = memref.shape.iter().filter_map(|fixed| fixed.map(Ok).or_else(|| dynamic.next()));
        let shape = shape.collect::<Result<Vec<_>, _>>()?;
        Array::check_size(&shape, width, self.span(op))?;
        Ok((shape, width))
    }

    fn allocate(&mut self, op: Op, operands: &[Value]) -> Result<MemRef, Stop> {
        let func = self.frame.func;
        let (shape, width) = self.dimensions(op, func.ty(func.result(op)), &self.indices(op, operands)?)?;
        let memref = MemRef::new(Storage::never_written(shape, width), Root::of(func, func.result(op)));
        // Clearing is quick, but not free: the step limit must bound the time of an endless loop around it.
        self.interpreter.steps += memref.len() / 64;
        Ok(memref)
    }

    fn global(&mut self, op: Op, name: &str) -> Result<MemRef, Stop> {
        let global = match self.interpreter.globals.get(name) {
            Some((_, Some(memref))) => return Ok(memref.clone()),
            Some(&(global, None)) => global,
            None => return Err(self.unsupported(op, &format!("a use of the undefined global `@{name}`"))),
        };
        let (shape, width) = self.dimensions(op, &global.ty, &[])?;
        let storage = match &global.initializer {
            Initializer::Uninitialized => Storage::never_written(shape, width),
            Initializer::Splat(bits) => Storage::holding(Array::new(shape, width, std::iter::repeat(bits.clone()))),
            Initializer::Elements(elements) => Storage::holding(Array::new(shape, width, elements.iter().cloned())),
            Initializer::External => {
                let stop = self.unsupported(op, &format!("a use of `@{name}`, which is defined in another file"));
                return Err(stop.help("give the global an initial value, or pass the array as an argument"));
            }
        };
        let memref = MemRef::new(storage, Root::global(global));
        self.interpreter.globals.insert(&global.name, (global, Some(memref.clone())));
        Ok(memref)
    }

    fn copy(&mut self, op: Op, operands: &[Value]) -> Result<(), Stop> {
        let (source, target) = (self.memref(op, operands[0])?.clone(), self.memref(op, operands[1])?.clone());
        self.interpreter.steps = self.interpreter.steps.saturating_add(source.len());
        self.check_steps(op)?;
        source.copy_to(&target, &mut self.interpreter.taints, self.frame.func[op].span)
    }

    fn dim(&self, op: Op, operands: &[Value]) -> Result<Slot, Stop> {
        let (extents, dimension) = (self.memref(op, operands[0])?.extents(), self.indices(op, &operands[1..])?[0]);
        extents.get(dimension as usize).map(|&extent| index_slot(extent as i64)).ok_or_else(|| {
            let message = format!("dimension {dimension} is out of range of a memref of rank {}", extents.len());
            Stop::new(StopKind::OutOfRange, self.span(op), message)
        })
    }

    pub fn check_steps(&self, op: Op) -> Result<(), Stop> {
        let limit = self.interpreter.step_limit;
        if self.interpreter.steps <= limit {
            return Ok(());
        }
        Err(Stop::new(StopKind::StepLimit, self.span(op), format!("the kernel is still running after {limit} steps")))
    }
}
