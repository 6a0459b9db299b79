//! The syntax of the `scf` and `affine` ops that have regions.

use std::fmt::{self, Display, Formatter, from_fn};

use super::RegionStyle::{Body, Full, Terse};
use super::types::{commas, dictionary};
use super::{Printer, indent};
use crate::{AffineExpr, AffineMap, AffineParallel, Op, OpKind, REDUCTIONS, Type, Value};

impl<'a> Printer<'a> {
    /// All that follows the op's name.
    pub(super) fn region_op(self, f: &mut Formatter<'_>, op: Op) -> fmt::Result {
        let func = self.func;
        let (operands, regions) = (func.operands(op), func.regions(op));
        let arguments = func.region_entry(op, 0).map_or(&[][..], |block| func.arguments(block));
        let arrow = from_fn(|f| match func.results(op) {
            [] => Ok(()),
            results => write!(f, " -> ({})", self.types(results)),
        });
        let body = self.region(regions[0], Terse);
        match func.kind(op) {
            OpKind::For { unsigned } => {
                f.write_str(if *unsigned { " unsigned " } else { " " })?;
                let [index, lower, upper, step] =
                    [arguments[0], operands[0], operands[1], operands[2]].map(|value| self.value(value));
                write!(f, "{index} = {lower} to {upper} step {step}")?;
                write!(f, "{}{arrow}", self.bindings(" iter_args", &arguments[1..], &operands[3..]))?;
                match func.ty(arguments[0]) {
                    Type::Index => write!(f, " {body}")?,
                    ty => write!(f, " : {ty} {body}")?,
                }
            }
            OpKind::If => write!(f, " {}{arrow} {body}{}", self.value(operands[0]), self.else_region(op))?,
            OpKind::While => {
                write!(f, "{} : {}", self.bindings(" ", arguments, operands), self.function_type(op))?;
                write!(f, " {} do {}", self.region(regions[0], Body), self.region(regions[1], Full))?;
                return dictionary(" attributes ", &func[op].attributes).fmt(f);
            }
            OpKind::Parallel { rank } => {
                let rank = *rank as usize;
                let [lower, upper, step] = [0, 1, 2].map(|part| self.values(&operands[part * rank..][..rank]));
                write!(f, " ({}) = ({lower}) to ({upper}) step ({step})", self.values(arguments))?;
                if operands.len() > 3 * rank {
                    write!(f, " init ({})", self.values(&operands[3 * rank..]))?;
                }
                write!(f, "{arrow} {body}")?;
            }
            OpKind::Reduce => {
                let regions = commas(regions.iter().map(|&region| self.region(region, Full)));
                write!(f, "{} {regions}", self.typed_values("(", operands, ")"))?;
            }
            OpKind::IndexSwitch(cases) => {
                write!(f, " {}{}", self.value(operands[0]), dictionary(" ", &func[op].attributes))?;
                if !func.results(op).is_empty() {
                    write!(f, " -> {}", self.types(func.results(op)))?;
                }
                for (case, &region) in cases.iter().zip(&regions[1..]) {
                    write!(f, "\n{}case {case} {}", indent(self.depth), self.region(region, Body))?;
                }
                return write!(f, "\n{}default {}", indent(self.depth), self.region(regions[0], Body));
            }
            OpKind::AffineFor(bounds) => {
                let (lower, rest) = operands.split_at(bounds.lower.operand_count());
                let (upper, initial) = rest.split_at(bounds.upper.operand_count());
                write!(f, " {} = {}", self.value(arguments[0]), self.bound("max", &bounds.lower, lower))?;
                write!(f, " to {}", self.bound("min", &bounds.upper, upper))?;
                if bounds.step != 1 {
                    write!(f, " step {}", bounds.step)?;
                }
                write!(f, "{}{arrow} {body}", self.bindings(" iter_args", &arguments[1..], initial))?;
            }
            OpKind::AffineIf(set) => {
                let operands = self.map_operands(set.map.dims as usize, operands);
                write!(f, " {set}{operands}{arrow} {body}{}", self.else_region(op))?;
            }
            OpKind::AffineParallel(parallel) => {
                write!(f, " ({}) = ", self.values(arguments))?;
                self.parallel_header(f, parallel, operands)?;
                write!(f, "{arrow} {body}")?;
            }
            _ => write!(f, "{arrow} {}", self.region(regions[0], Body))?,
        }
        dictionary(" ", &func[op].attributes).fmt(f)
    }

    fn else_region(self, op: Op) -> impl Display {
        from_fn(move |f| match self.func.region_entry(op, 1) {
            Some(_) => write!(f, " else {}", self.region(self.func.regions(op)[1], Terse)),
            None => Ok(()),
        })
    }

    /// `keyword(%argument = %initial, ...)`, or nothing if there are none.
    fn bindings(self, keyword: &'static str, arguments: &'a [Value], initial: &'a [Value]) -> impl Display {
        let pairs = arguments.iter().zip(initial).map(move |(&argument, &initial)| {
            from_fn(move |f| write!(f, "{} = {}", self.value(argument), self.value(initial)))
        });
        from_fn(move |f| if arguments.is_empty() { Ok(()) } else { write!(f, "{keyword}({})", commas(pairs.clone())) })
    }

    fn bound(self, combiner: &'static str, map: &'a AffineMap, operands: &'a [Value]) -> impl Display {
        from_fn(move |f| match (&map.results[..], operands) {
            ([AffineExpr::Constant(number)], []) => number.fmt(f),
            ([AffineExpr::Symbol(_)], &[only]) => self.value(only).fmt(f),
            ([_], _) => write!(f, "{map}{}", self.map_operands(map.dims as usize, operands)),
            _ => write!(f, "{combiner} {map}{}", self.map_operands(map.dims as usize, operands)),
        })
    }

    fn parallel_header(self, f: &mut Formatter<'_>, op: &'a AffineParallel, mut operands: &'a [Value]) -> fmt::Result {
        let mut next_bound = |combiner: &str, map: &'a AffineMap| {
            let results = self.applied(map, operands.split_off(..map.operand_count()).unwrap_or_default());
            if map.results.len() == 1 { results.to_string() } else { format!("{combiner}({results})") }
        };
        let (lower, upper): (Vec<_>, Vec<_>) = op
            .dimensions
            .iter()
            .map(|bounds| (next_bound("max", &bounds.lower), next_bound("min", &bounds.upper)))
            .unzip();
        write!(f, "({}) to ({})", commas(&lower), commas(&upper))?;
        if op.dimensions.iter().any(|bounds| bounds.step != 1) {
            write!(f, " step ({})", commas(op.dimensions.iter().map(|bounds| bounds.step)))?;
        }
        if !op.reductions.is_empty() {
            let named = op.reductions.iter().flat_map(|kind| REDUCTIONS.iter().find(|(_, named)| named == kind));
            write!(f, " reduce ({})", commas(named.map(|(name, _)| format!("\"{name}\""))))?;
        }
        Ok(())
    }
}
