//! Nested modules as one list of symbols.
//!
//! A symbol keeps its name unless one of an outer or earlier module has it. Then it gets its module's name in front.

use rustc_hash::{FxHashMap, FxHashSet};
use sluice_ir::{Module, OpKind};

struct Nested {
    name: Option<String>,
    parent: Option<usize>,
    depth: usize,
}

/// Which module each symbol stands in. `None` is the file itself.
#[derive(Default)]
pub struct Nesting {
    modules: Vec<Nested>,
    current: Option<usize>,
    of_functions: Vec<Option<usize>>,
    of_globals: Vec<Option<usize>>,
}

impl Nesting {
    pub fn enter(&mut self) {
        self.modules.push(Nested { name: None, parent: self.current, depth: self.depth(self.current) + 1 });
        self.current = Some(self.modules.len() - 1);
    }

    /// Whether the module that ends here is the file's first.
    pub fn leave(&mut self, name: Option<String>) -> bool {
        let left = self.current.expect("a module was entered");
        self.modules[left].name = name;
        self.current = self.modules[left].parent;
        left == 0
    }

    pub fn add_function(&mut self) {
        self.of_functions.push(self.current);
    }

    pub fn add_global(&mut self) {
        self.of_globals.push(self.current);
    }

    fn depth(&self, module: Option<usize>) -> usize {
        module.map_or(0, |module| self.modules[module].depth)
    }

    /// Renames symbols, and their uses. Two of one name in one module stay so, for the verifier to refuse.
    pub fn flatten(&self, module: &mut Module) {
        let functions = module.functions.iter_mut().map(|func| &mut func.name).zip(&self.of_functions);
        let globals = module.globals.iter_mut().map(|global| &mut global.name).zip(&self.of_globals);
        let mut symbols: Vec<_> = functions.chain(globals).collect();
        symbols.sort_by_key(|&(_, &home)| (self.depth(home), home));
        let written: FxHashSet<String> = symbols.iter().map(|(name, _)| name.to_string()).collect();
        let mut taken = FxHashSet::default();
        let mut renamed = FxHashMap::default();
        for (name, &home) in symbols {
            let unique = renamed.entry((home, name.clone())).or_insert_with(|| {
                let number = home.unwrap_or(0);
                let mut unique = name.clone();
                while taken.contains(&unique) || (unique != *name && written.contains(&unique)) {
                    unique = match &self.modules[number].name {
                        Some(module) if unique == *name => format!("{module}.{unique}"),
                        _ => format!("module{number}.{unique}"),
                    };
                }
                taken.insert(unique.clone());
                unique
            });
            name.clone_from(unique);
        }
        if taken.len() == written.len() {
            return;
        }
        for (func, &home) in module.functions.iter_mut().zip(&self.of_functions) {
            for op in func.walk(func.body()) {
                if let OpKind::Call(name) | OpKind::GetGlobal(name) = &mut func[op].kind {
                    let mut outward = std::iter::successors(Some(home), |&home| Some(self.modules[home?].parent));
                    if let Some(unique) = outward.find_map(|home| renamed.get(&(home, name.to_string()))) {
                        *name = unique.as_str().into();
                    }
                }
            }
        }
    }
}
