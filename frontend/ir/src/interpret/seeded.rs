//! Arguments for a kernel that comes without data.
//!
//! Nothing says which scalars are sizes and which elements are indices, so the data are drawn from ever smaller ranges
//! until the kernel runs to its end.

use std::ops::RangeInclusive;

use super::{Array, DEFAULT_STEP_LIMIT, Data, Interpreter, Outcome, Stop, StopKind};
use crate::{Bits, Function, Module, ScalarOp, Span, Type, Value};

/// `None` is every value of the type.
type Bounds = Option<RangeInclusive<u64>>;

/// For scalars, and for elements. Scalars stay away from zero, so that a loop that they bound does some work.
const RANGES: [(Bounds, Bounds); 13] = [
    (Some(1 << 14..=u32::MAX as u64 >> 1), None),
    (Some(128..=255), None),
    (Some(16..=31), None),
    (Some(4..=7), None),
    (Some(128..=255), Some(0..=255)),
    (Some(16..=31), Some(0..=31)),
    (Some(8..=15), Some(1..=15)),
    (Some(4..=7), Some(0..=7)),
    (Some(2..=3), Some(1..=3)),
    (Some(1..=1), Some(0..=1)),
    (Some(1..=1), Some(1..=1)),
    (Some(0..=0), Some(0..=1)),
    (Some(0..=0), Some(0..=0)),
];

/// A draw that takes more steps than this is used only if no other runs to its end.
const SHORT_RUN: u64 = 2_000_000;

/// The extents of a `?` that nothing else settles: the first, and the next while the kernel goes out of range.
const OPEN_EXTENTS: [u64; 3] = [32, 256, 4096];

/// Draws arguments. The same seed gives the same data on every host.
#[derive(Clone, Debug)]
pub struct Seeder {
    pub seed: u64,
    pub step_limit: u64,
    /// By argument position, the extents to use for `?`; may be shorter than the arguments.
    pub extents: Vec<Option<Vec<u64>>>,
}

/// Arguments on which the kernel does not stop, and what it makes of them.
#[derive(Clone, Debug)]
pub struct Draw {
    pub arguments: Vec<Data>,
    pub outcome: Outcome,
}

impl Seeder {
    pub fn new(seed: u64) -> Self {
        Self { seed, step_limit: DEFAULT_STEP_LIMIT, extents: Vec::new() }
    }

    /// The first draw on which `function` runs to its end; else the stop that most draws ran into.
    pub fn draw(&self, module: &Module, function: &str) -> Result<Draw, Stop> {
        let func = Interpreter::new(module).definition(function, Span::default())?;
        let is_open = |ty: &Type| ty.as_memref().is_some_and(|memref| memref.element_count().is_none());
        let can_grow = func.argument_types.iter().any(is_open);
        let first = self.draw_with(module, func, OPEN_EXTENTS[0]);
        OPEN_EXTENTS[1..].iter().fold(first, |drawn, &extent| match drawn {
            Err(stop) if can_grow && stop.kind == StopKind::OutOfRange => {
                self.draw_with(module, func, extent).or(Err(stop))
            }
            drawn => drawn,
        })
    }

    fn draw_with(&self, module: &Module, func: &Function, open_extent: u64) -> Result<Draw, Stop> {
        let attempt = |ranges, step_limit| {
            let arguments = self.arguments(func, ranges, open_extent)?;
            let outcome = Interpreter::new(module).with_step_limit(step_limit).call(&func.name, &arguments)?;
            Ok::<_, Stop>(Draw { arguments, outcome })
        };
        let attempts = if func.argument_types.is_empty() { &RANGES[..1] } else { &RANGES[..] };
        let (mut stops, mut slow) = (Vec::new(), Vec::new());
        for ranges in attempts {
            match attempt(ranges, self.step_limit.min(SHORT_RUN)) {
                Ok(draw) => return Ok(draw),
                Err(stop) if stop.kind == StopKind::StepLimit => slow.push(ranges),
                Err(stop) if stop.kind == StopKind::Unsupported => return Err(stop),
                Err(stop) => stops.push(stop),
            }
        }
        // The widest scalars would make a long run endless.
        for ranges in slow.iter().skip(usize::from(slow.len() > 1)) {
            match attempt(ranges, self.step_limit) {
                Ok(draw) => return Ok(draw),
                Err(stop) if stop.kind == StopKind::StepLimit => return Err(stop),
                Err(stop) => stops.push(stop),
            }
        }
        let count = |stop: &&Stop| stops.iter().filter(|other| other.diagnostic.span == stop.diagnostic.span).count();
        Err(stops.iter().max_by_key(count).expect("every attempt stopped").clone())
    }

    fn arguments(
        &self,
        func: &Function,
        (scalars, elements): &(Bounds, Bounds),
        open_extent: u64,
    ) -> Result<Vec<Data>, Stop> {
        let mut random = SplitMix(self.seed);
        let draw = |(position, &value): (usize, &Value)| {
            let (ty, span) = (func.ty(value), func[value].span);
            let element = ty.as_memref().map_or(ty, |memref| &memref.element);
            let width = element.width().ok_or_else(|| {
                Stop::new(StopKind::Unsupported, span, "an argument must be a scalar or a memref of scalars")
            })?;
            let Some(memref) = ty.as_memref() else {
                let bounds = if ty.is_integer() && width > 1 { scalars } else { elements };
                return Ok(Data::Scalar(random.scalar(ty, width, bounds)));
            };
            let given = |dimension: usize| self.extents.get(position)?.as_ref()?.get(dimension).copied();
            let extents = memref.shape.iter().enumerate();
            let shape: Vec<u64> = extents.map(|(d, fixed)| fixed.or(given(d)).unwrap_or(open_extent)).collect();
            Array::check_size(&shape, width, span)?;
            let words = std::iter::repeat_with(|| random.scalar(element, width, elements));
            Ok(Data::Array(Array::new(shape, width, words)))
        };
        func.arguments(func.entry()).iter().enumerate().map(draw).collect()
    }
}

/// Steele, Lea and Flood's SplitMix64.
struct SplitMix(u64);

impl SplitMix {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn within(&mut self, range: &RangeInclusive<u64>) -> u64 {
        range.start() + self.next() % (range.end() - range.start() + 1)
    }

    fn scalar(&mut self, ty: &Type, width: u32, bounds: &Bounds) -> Bits {
        match (ty, bounds) {
            // Arbitrary bits would soon turn every float sum into an infinity or a NaN, which compare too easily.
            (Type::Float(_), None) => {
                let thousandths = to_float(self.within(&(0..=4000)) as i128 - 2000, ty);
                evaluate(ScalarOp::DivF, &[thousandths, to_float(1000, ty)], ty, ty)
            }
            (Type::Float(_), Some(range)) => to_float(self.within(range).into(), ty),
            (_, None) => (0..width.div_ceil(64))
                .fold(Bits::zero(width), |high, _| high.shl(64).or(&Bits::new(width, self.next().into()))),
            (_, Some(range)) => Bits::new(width, self.within(range).into()),
        }
    }
}

fn to_float(value: i128, ty: &Type) -> Bits {
    evaluate(ScalarOp::SIToFP, &[Bits::from_signed(16, value)], &Type::Int(16), ty)
}

fn evaluate(op: ScalarOp, operands: &[Bits], from: &Type, to: &Type) -> Bits {
    op.evaluate(operands, from, to).expect("only integer divisions stop").remove(0)
}
