//! Maximal SSA: every value a block uses is defined in it or is one of its arguments.
//!
//! Handshake lowering turns CFG edges into channels, so a value can only reach a block by travelling along an edge.
//!
//! Before: `cf.br ^exit`, and `^exit:` uses `%x`.
//! After: `cf.br ^exit(%x : i32)`, and `^exit(%x_0: i32):` uses `%x_0`.
//!
//! Needs: no use, inside a nested region, of a value from outside it.
//! Guarantees: only values that the filter excludes are used outside their block, and a block gains an argument
//! only for a value that is live on entry to it.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use sluice_ir::{Block, Cfg, Diagnostic, Function, Op, OpKind, Region, Result, Value, limits};

use super::ValueFilter;
use crate::analysis::Liveness;

/// Threads every value that `filter` does not exclude through the blocks in which it is live.
///
/// New arguments follow the old ones, in the order in which the text defines their values.
pub fn maximize_ssa(func: &mut Function, filter: &ValueFilter) -> Result<bool> {
    let mut regions = vec![func.body()];
    for op in func.walk(func.body()) {
        func.all_operands(op).try_for_each(|value| check_region(func, value, op))?;
        regions.extend(func.regions(op));
    }
    let mut added = 0;
    for region in regions {
        let values: Vec<Value> = defined_in(func, region)
            .filter(|&value| leaves_its_block(func, value) && !filter.excludes(func, value))
            .collect();
        if values.is_empty() {
            continue;
        }
        let cfg = Cfg::new(func, region);
        let mut threader = Threader::new(&cfg);
        for value in values {
            added += threader.thread(func, value)?;
            if added > limits::THREADED_ARGUMENTS {
                let limit = limits::THREADED_ARGUMENTS;
                let message =
                    format!("maximal SSA of `@{}` needs more than the limit of {limit} block arguments", func.name);
                return Err(Diagnostic::new(func.span, message)
                    .help("keep long-lived values out of it with `max_ssa.exclude` in the configuration"));
            }
        }
    }
    Ok(added > 0)
}

/// Threads one value, an op's result or a block argument, through the blocks in which it is live.
pub fn maximize_value(func: &mut Function, value: Value) -> Result<bool> {
    let mut users: Vec<Op> = func.uses(value).iter().map(|at| at.op).collect();
    users.sort_by_key(|&op| func[op].span);
    users.into_iter().try_for_each(|op| check_region(func, value, op))?;
    let region = func.region_of(func.defining_block(value)).expect("the value is in the function");
    Ok(Threader::new(&Cfg::new(func, region)).thread(func, value)? > 0)
}

fn defined_in(func: &Function, region: Region) -> impl Iterator<Item = Value> + '_ {
    let of_block = |&block| func.arguments(block).iter().chain(func.ops(block).flat_map(|op| func.results(op)));
    func.blocks(region).iter().flat_map(of_block).copied()
}

fn leaves_its_block(func: &Function, value: Value) -> bool {
    let home = func.defining_block(value);
    func.uses(value).iter().any(|at| func.block_of(at.op) != home)
}

fn check_region(func: &Function, value: Value, user: Op) -> Result<()> {
    if func.region_of(func.defining_block(value)) == func.region_of(func.block_of(user)) {
        return Ok(());
    }
    let message = format!("{} is used inside a nested region, but defined outside it", describe(func, value));
    Err(Diagnostic::new(func[user].span, message)
        .label(func[value].span, "defined here")
        .help("maximal SSA works on standard control flow; run `lower-to-cf` before `maximize-ssa`"))
}

fn describe(func: &Function, value: Value) -> String {
    func[value].name.as_ref().map_or("a value".into(), |name| format!("`%{name}`"))
}

struct Threader<'c> {
    cfg: &'c Cfg,
    liveness: Liveness<'c>,
    /// What the current value is called in each block where it is live or defined.
    copies: SecondaryMap<Block, PackedOption<Value>>,
}

impl<'c> Threader<'c> {
    fn new(cfg: &'c Cfg) -> Self {
        Self { cfg, liveness: Liveness::new(cfg), copies: SecondaryMap::new() }
    }

    /// Returns the number of new arguments.
    fn thread(&mut self, func: &mut Function, value: Value) -> Result<usize> {
        let live = self.liveness.live_in(func, value);
        let edges = || live.iter().flat_map(|&block| self.cfg.incoming(block));
        if let Some(edge) = edges().find(|edge| matches!(func.kind(edge.branch), OpKind::Unknown(_))) {
            let message = format!("{} cannot be passed along the edge of an unknown op", describe(func, value));
            return Err(
                Diagnostic::new(func[edge.branch].span, message).help("lower this op to the `cf` dialect first")
            );
        }

        self.copies[func.defining_block(value)] = value.into();
        for &block in &live {
            let copy = func.add_argument(block, func.ty(value).clone());
            func[copy].name = func[value].name.clone();
            func[copy].span = func[value].span;
            self.copies[block] = copy.into();
        }
        for at in func.uses(value).to_vec() {
            func.set_use(at, self.copies[func.block_of(at.op)].unwrap());
        }
        for edge in edges() {
            func.push_successor_operand(edge.branch, edge.index, self.copies[edge.from].unwrap());
        }
        Ok(live.len())
    }
}
