//! The names that the parser accepts, and the syntax that each has.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use sluice_ir::ScalarOp;

/// Which op a name means. Its inherent attributes come from the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Module, Function, Global,
    Constant, Poison, Scalar(ScalarOp), Call, Return,
    Br, CondBr, Switch, Assert,
    For, If, While, Condition, Parallel, Reduce, IndexSwitch, ExecuteRegion, Yield,
    AffineApply, AffineMin, AffineMax, AffineFor, AffineIf, AffineParallel, AffineLoad, AffineStore,
    Load, Store, LoadIf, StoreIf, Alloc, Alloca, Dealloc, GetGlobal, Copy, Dim,
    Cast, Subview, ReinterpretCast, CollapseShape, ExpandShape,
}

/// All but the [`ScalarOp`]s.
const OPS: &[(&str, Syntax)] = &[
    ("builtin.module", Syntax::Module),
    ("func.func", Syntax::Function),
    ("func.call", Syntax::Call),
    ("func.return", Syntax::Return),
    ("arith.constant", Syntax::Constant),
    ("ub.poison", Syntax::Poison),
    ("llvm.mlir.undef", Syntax::Poison),
    ("llvm.mlir.poison", Syntax::Poison),
    ("cf.br", Syntax::Br),
    ("cf.cond_br", Syntax::CondBr),
    ("cf.switch", Syntax::Switch),
    ("cf.assert", Syntax::Assert),
    ("scf.for", Syntax::For),
    ("scf.if", Syntax::If),
    ("scf.while", Syntax::While),
    ("scf.condition", Syntax::Condition),
    ("scf.parallel", Syntax::Parallel),
    ("scf.reduce", Syntax::Reduce),
    ("scf.reduce.return", Syntax::Yield),
    ("scf.index_switch", Syntax::IndexSwitch),
    ("scf.execute_region", Syntax::ExecuteRegion),
    ("scf.yield", Syntax::Yield),
    ("affine.apply", Syntax::AffineApply),
    ("affine.min", Syntax::AffineMin),
    ("affine.max", Syntax::AffineMax),
    ("affine.for", Syntax::AffineFor),
    ("affine.if", Syntax::AffineIf),
    ("affine.parallel", Syntax::AffineParallel),
    ("affine.load", Syntax::AffineLoad),
    ("affine.store", Syntax::AffineStore),
    ("affine.yield", Syntax::Yield),
    ("memref.global", Syntax::Global),
    ("memref.get_global", Syntax::GetGlobal),
    ("memref.alloc", Syntax::Alloc),
    ("memref.alloca", Syntax::Alloca),
    ("memref.dealloc", Syntax::Dealloc),
    ("memref.load", Syntax::Load),
    ("memref.store", Syntax::Store),
    ("memref.copy", Syntax::Copy),
    ("memref.dim", Syntax::Dim),
    ("memref.cast", Syntax::Cast),
    ("memref.subview", Syntax::Subview),
    ("memref.reinterpret_cast", Syntax::ReinterpretCast),
    ("memref.collapse_shape", Syntax::CollapseShape),
    ("memref.expand_shape", Syntax::ExpandShape),
    ("sluice.load_if", Syntax::LoadIf),
    ("sluice.store_if", Syntax::StoreIf),
];

/// Short and former names, each with the op's name today. A `std.` in front of one is ignored.
pub const OLD_SPELLINGS: &[(&str, &str)] = &[
    ("module", "builtin.module"),
    ("func", "func.func"),
    ("builtin.func", "func.func"),
    ("call", "func.call"),
    ("return", "func.return"),
    ("br", "cf.br"),
    ("cond_br", "cf.cond_br"),
    ("switch", "cf.switch"),
    ("assert", "cf.assert"),
    ("loop.for", "scf.for"),
    ("loop.if", "scf.if"),
    ("loop.parallel", "scf.parallel"),
    ("loop.reduce", "scf.reduce"),
    ("loop.reduce.return", "scf.reduce.return"),
    ("loop.yield", "scf.yield"),
    ("loop.terminator", "scf.yield"),
    ("affine.terminator", "affine.yield"),
    ("global_memref", "memref.global"),
    ("get_global_memref", "memref.get_global"),
    ("memref_cast", "memref.cast"),
    ("memref_reinterpret_cast", "memref.reinterpret_cast"),
    ("alloc", "memref.alloc"),
    ("alloca", "memref.alloca"),
    ("dealloc", "memref.dealloc"),
    ("load", "memref.load"),
    ("store", "memref.store"),
    ("dim", "memref.dim"),
    ("subview", "memref.subview"),
    ("constant", "arith.constant"),
    ("addi", "arith.addi"),
    ("subi", "arith.subi"),
    ("muli", "arith.muli"),
    ("cmpi", "arith.cmpi"),
    ("select", "arith.select"),
    ("trunci", "arith.trunci"),
    ("index_cast", "arith.index_cast"),
    ("bitcast", "arith.bitcast"),
    ("addf", "arith.addf"),
    ("subf", "arith.subf"),
    ("mulf", "arith.mulf"),
    ("divf", "arith.divf"),
    ("remf", "arith.remf"),
    ("negf", "arith.negf"),
    ("cmpf", "arith.cmpf"),
    ("sitofp", "arith.sitofp"),
    ("uitofp", "arith.uitofp"),
    ("fptosi", "arith.fptosi"),
    ("fptoui", "arith.fptoui"),
    ("minsi", "arith.minsi"),
    ("minui", "arith.minui"),
    ("maxsi", "arith.maxsi"),
    ("maxui", "arith.maxui"),
    ("divi_signed", "arith.divsi"),
    ("divis", "arith.divsi"),
    ("divi_unsigned", "arith.divui"),
    ("diviu", "arith.divui"),
    ("remi_signed", "arith.remsi"),
    ("remis", "arith.remsi"),
    ("remi_unsigned", "arith.remui"),
    ("remiu", "arith.remui"),
    ("floordivi_signed", "arith.floordivsi"),
    ("ceildivi_signed", "arith.ceildivsi"),
    ("and", "arith.andi"),
    ("or", "arith.ori"),
    ("xor", "arith.xori"),
    ("shift_left", "arith.shli"),
    ("shift_right_signed", "arith.shrsi"),
    ("shift_right_unsigned", "arith.shrui"),
    ("sexti", "arith.extsi"),
    ("zexti", "arith.extui"),
    ("fpext", "arith.extf"),
    ("fptrunc", "arith.truncf"),
    ("minf", "arith.minimumf"),
    ("maxf", "arith.maximumf"),
    ("arith.minf", "arith.minimumf"),
    ("arith.maxf", "arith.maximumf"),
    ("arith.addui_carry", "arith.addui_extended"),
    ("math.abs", "math.absf"),
    ("ceilf", "math.ceil"),
    ("floorf", "math.floor"),
    ("fmaf", "math.fma"),
    ("absf", "math.absf"),
    ("copysign", "math.copysign"),
    ("sqrt", "math.sqrt"),
    ("rsqrt", "math.rsqrt"),
    ("exp", "math.exp"),
    ("exp2", "math.exp2"),
    ("log", "math.log"),
    ("log2", "math.log2"),
    ("log10", "math.log10"),
    ("powf", "math.powf"),
    ("sin", "math.sin"),
    ("cos", "math.cos"),
    ("tanh", "math.tanh"),
];

fn current() -> impl Iterator<Item = (&'static str, Syntax)> + Clone {
    OPS.iter().copied().chain(ScalarOp::ALL.iter().map(|&op| (op.name(), Syntax::Scalar(op))))
}

/// Today's name of every op that sluice understands.
pub fn op_names() -> impl Iterator<Item = &'static str> + Clone {
    current().map(|(name, _)| name)
}

pub fn lookup(name: &str) -> Option<Syntax> {
    static TABLE: LazyLock<FxHashMap<&str, Syntax>> = LazyLock::new(|| {
        let mut table: FxHashMap<_, _> = current().collect();
        for (old, new) in OLD_SPELLINGS {
            table.insert(old, table[new]);
        }
        table
    });
    TABLE.get(name.strip_prefix("std.").unwrap_or(name)).copied()
}
