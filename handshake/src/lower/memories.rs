//! The RAMs of a kernel, and which of them each memref value names.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use sluice_ir::cfg::Cfg;
use sluice_ir::interface::Interface;
use sluice_ir::{Diagnostic, Function, Initializer, Module, OpKind, Result, Value};
use sluice_logic::index_width;

use super::{origin_of, origin_of_op};
use crate::{Memory, MemoryId, Origin, Storage};

pub(crate) struct Memories {
    pub all: PrimaryMap<MemoryId, Memory>,
    named: FxHashMap<Value, MemoryId>,
}

impl Memories {
    pub(super) fn find(module: &Module, func: &Function, cfg: &Cfg, interface: &Interface) -> Result<Self> {
        let mut memories = Self { all: PrimaryMap::new(), named: FxHashMap::default() };
        let mut add = |root: Value, origin, width, address_width, storage| {
            let memory = Memory { origin, width, address_width, traits: func.traits(root), storage };
            memories.named.insert(root, memories.all.push(memory));
        };
        for (position, (&value, argument)) in func.arguments(func.entry()).iter().zip(&interface.arguments).enumerate()
        {
            let Some(ram) = &argument.ram else { continue };
            let origin = Origin { name: Some(argument.name.as_str().into()), ..origin_of(func, value) };
            add(value, origin, argument.width, ram.address_width(), Storage::External(position));
        }
        for op in cfg.reverse_postorder().iter().flat_map(|&block| func.ops(block)) {
            let Some(ty) = func.results(op).first().and_then(|&result| func.ty(result).as_memref()) else { continue };
            let contents = match func.kind(op) {
                OpKind::GetGlobal(name) => module.global(name).map(|global| global.initializer.clone()),
                kind => kind.effects().allocates.then_some(Initializer::Uninitialized),
            };
            let (Some(contents), Some(words), Some(width)) = (contents, ty.element_count(), ty.element.width()) else {
                return Err(Diagnostic::bug(func[op].span, "this memory was not legalised"));
            };
            add(
                func.result(op),
                origin_of_op(func, op),
                width,
                index_width(words),
                Storage::Internal { words, contents },
            );
        }
        // A block argument relays one memory, and in this order some predecessor has always been seen.
        for &block in cfg.reverse_postorder() {
            for (position, &argument) in func.arguments(block).iter().enumerate() {
                let mut passed =
                    cfg.incoming(block).iter().map(|edge| func.successor_operands(edge.branch, edge.index)[position]);
                if func.ty(argument).as_memref().is_some()
                    && let Some(memory) = passed.find_map(|value| memories.named.get(&value).copied())
                {
                    memories.named.insert(argument, memory);
                }
            }
        }
        Ok(memories)
    }

    pub fn of(&self, memref: Value) -> (MemoryId, &Memory) {
        let id = self.named[&memref];
        (id, &self.all[id])
    }
}
