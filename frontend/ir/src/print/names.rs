//! Unique names for values and blocks. A source name is kept unless it is taken where it would be visible.

use std::borrow::Cow;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Block, Function, Name, Region, Value};

/// `%name`, or `%name#member` for one of several results that share a name.
#[derive(Clone, Default)]
pub(super) struct ValueName<'f> {
    pub name: Cow<'f, str>,
    pub member: Option<u32>,
}

#[derive(Default)]
pub(super) struct Names<'f> {
    pub values: SecondaryMap<Value, ValueName<'f>>,
    pub blocks: SecondaryMap<Block, Cow<'f, str>>,
}

impl<'f> Names<'f> {
    pub fn new(func: &'f Function) -> Self {
        let nested = func.walk(func.body()).into_iter().flat_map(|op| func.regions(op));
        let blocks = nested.chain([&func.body()]).flat_map(|&region| func.blocks(region)).copied().collect::<Vec<_>>();
        let values = blocks.iter().flat_map(|&block| value_groups(func, block).flatten());
        let mut namespace = Namespace::new("", values.map(|&value| &func[value].name));
        let mut names = Self::default();
        names.name_region(func, func.body(), &mut namespace);
        names
    }

    /// A region's own values come first: a nested region can use one that stands later in the text.
    fn name_region(&mut self, func: &'f Function, region: Region, namespace: &mut Namespace<'f>) {
        let blocks = func.blocks(region);
        let mut labels = Namespace::new("bb", blocks.iter().map(|&block| &func[block].name));
        let mut claimed = Vec::new();
        for &block in blocks {
            self.blocks[block] = labels.claim(&func[block].name);
            for group in value_groups(func, block) {
                let name = namespace.claim(&func[group[0]].name);
                for (member, &value) in (0..).zip(group) {
                    self.values[value] = ValueName { name: name.clone(), member: (group.len() > 1).then_some(member) };
                }
                claimed.push(name);
            }
        }
        for op in blocks.iter().flat_map(|&block| func.ops(block)) {
            func.regions(op).iter().for_each(|&nested| self.name_region(func, nested, namespace));
        }
        for name in claimed {
            namespace.taken.remove(&name);
        }
    }
}

/// The values of a block by the names they get: one for each argument, and one for neighbouring results named alike.
fn value_groups(func: &Function, block: Block) -> impl Iterator<Item = &[Value]> {
    let results = func.ops(block).flat_map(|op| func.results(op).chunk_by(|&a, &b| func[a].name == func[b].name));
    func.arguments(block).chunks(1).chain(results)
}

struct Namespace<'f> {
    /// What precedes the number of something that has no name.
    anonymous: &'static str,
    /// Every source name. No invented name is one of them.
    reserved: FxHashSet<&'f str>,
    taken: FxHashSet<Cow<'f, str>>,
    /// The next suffix to try, by stem.
    counters: FxHashMap<String, u32>,
}

impl<'f> Namespace<'f> {
    fn new(anonymous: &'static str, names: impl Iterator<Item = &'f Option<Name>>) -> Self {
        let reserved = names.filter_map(Option::as_deref).collect();
        Self { anonymous, reserved, taken: FxHashSet::default(), counters: FxHashMap::default() }
    }

    fn claim(&mut self, wanted: &'f Option<Name>) -> Cow<'f, str> {
        let wanted = legal(wanted.as_deref().unwrap_or_default());
        if !wanted.is_empty() && self.taken.insert(wanted.clone()) {
            return wanted;
        }
        let (stem, first) = if is_number(&wanted) { (self.anonymous.into(), 0) } else { (format!("{wanted}_"), 1) };
        let counter = self.counters.entry(stem.clone()).or_insert(first);
        loop {
            let name = format!("{stem}{counter}");
            *counter += 1;
            if !self.reserved.contains(&*name) && self.taken.insert(name.clone().into()) {
                return name.into();
            }
        }
    }
}

fn is_number(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_digit())
}

/// MLIR allows a number, or a word that does not start with a digit.
fn legal(name: &str) -> Cow<'_, str> {
    let illegal = |character: char| !character.is_ascii_alphanumeric() && !"$._-".contains(character);
    if !is_number(name) && name.starts_with(|first: char| first.is_ascii_digit()) {
        format!("_{}", name.replace(illegal, "_")).into()
    } else if name.contains(illegal) {
        name.replace(illegal, "_").into()
    } else {
        name.into()
    }
}
