//! Names for the words of memory that a function accesses, and for what it stores there.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use sluice_ir::{Definition, Function, Layout, Op, OpKind, Value};
use smallvec::SmallVec;

use super::state::Place;
use crate::analysis::{Aliases, Storage};
use crate::dataflow::Site;
use crate::dependence::{Congruence, Integers, Linear};
use crate::passes::canonicalize::source_of_cast;

/// A word of memory. Equal addresses have one id.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Location(u32);
entity_impl!(Location, "loc");

#[derive(Clone, PartialEq, Eq, Hash)]
struct Address {
    memref: Value,
    subscripts: SmallVec<[Congruence; 1]>,
}

/// What [`Locations::may_overlap`] looks at, made cheap to compare.
struct Summary {
    memref: Value,
    /// Its root, if it has only one, which nothing else can overlap but a foreign memref or a shared argument.
    sole_root: Option<Value>,
    /// For each dimension, an id of the subscript's terms and modulus, and its constant.
    offsets: SmallVec<[(u32, i128); 1]>,
}

/// The locations of one function.
pub(super) struct Locations {
    pub aliases: Aliases,
    integers: Integers,
    ids: FxHashMap<Address, Location>,
    entries: PrimaryMap<Location, (Address, Summary)>,
    shapes: FxHashMap<Congruence, u32>,
    by_access: FxHashMap<Op, Location>,
    /// The values that some address mentions.
    mentioned: FxHashSet<Value>,
    /// The locations that a caller can name too.
    exported: Vec<Location>,
}

/// At most this many locations are matched up between a call and its callee.
const MOST_EXPORTED: usize = 64;
/// A longer chain of casts is not followed to its end.
const MOST_CASTS: usize = 8;

impl Locations {
    pub fn new(func: &Function) -> Self {
        let mut locations = Self {
            aliases: Aliases::new(func),
            integers: Integers::default(),
            ids: FxHashMap::default(),
            entries: PrimaryMap::new(),
            shapes: FxHashMap::default(),
            by_access: FxHashMap::default(),
            mentioned: FxHashSet::default(),
            exported: Vec::new(),
        };
        for op in func.known_ops() {
            let Some(access) = func.access(op).filter(|access| !locations.aliases.is_volatile(access.memref)) else {
                continue;
            };
            if let Some(subscripts) = locations.subscripts(func, op, access.indices) {
                let location = locations.intern(func, access.memref, subscripts);
                locations.by_access.insert(op, location);
            }
        }
        locations
    }

    /// The word that a load or a store names; `None` if it is volatile, or its address has no form.
    pub fn of(&self, access: Op) -> Option<Location> {
        self.by_access.get(&access).copied()
    }

    pub fn memref(&self, location: Location) -> Value {
        self.entries[location].1.memref
    }

    pub fn may_overlap(&self, a: Location, b: Location) -> bool {
        let (a, b) = (&self.entries[a].1, &self.entries[b].1);
        if a.memref == b.memref {
            return !a.offsets.iter().zip(&b.offsets).any(|(a, b)| a.0 == b.0 && a.1 != b.1);
        }
        a.sole_root.zip(b.sole_root).map_or_else(|| self.aliases.may_alias(a.memref, b.memref), |(a, b)| a == b)
    }

    /// Whether the location can be in the place.
    pub fn is_in(&self, location: Location, place: Place) -> bool {
        let memref = self.memref(location);
        let mut roots = self.aliases.roots(memref).iter().copied();
        match place {
            Place::Root(root) => roots.any(|own| self.aliases.roots_overlap(own, root)),
            Place::Globals => roots
                .any(|own| matches!(self.aliases.storage(own), Storage::Global | Storage::Shared | Storage::Foreign)),
            Place::Visible => roots.any(|own| !self.aliases.is_private(own)),
            Place::Everything => true,
        }
    }

    /// The places that a memref can name.
    pub fn places(&self, memref: Value) -> impl Iterator<Item = Place> + '_ {
        self.aliases.roots(memref).iter().map(|&root| Place::Root(root))
    }

    pub fn is_mentioned(&self, value: Value) -> bool {
        self.mentioned.contains(&value)
    }

    pub fn mentions(&self, location: Location, value: Value) -> bool {
        self.entries[location].0.values().any(|own| own == value)
    }

    /// A form with a small modulus does not tell all valid indices apart, so the index itself takes its place.
    fn subscripts(&mut self, func: &Function, op: Op, indices: &[Value]) -> Option<SmallVec<[Congruence; 1]>> {
        let is_affine = matches!(func.kind(op), OpKind::AffineLoad(_) | OpKind::AffineStore(_));
        let forms = self.integers.subscripts(func, op).into_iter().enumerate();
        let decisive = |form: &Congruence| form.bits >= 32;
        forms
            .map(|(at, form)| {
                form.filter(decisive).or_else(|| (!is_affine).then(|| Congruence::exact(Linear::atom(indices[at]))))
            })
            .collect()
    }

    fn intern(&mut self, func: &Function, memref: Value, subscripts: SmallVec<[Congruence; 1]>) -> Location {
        // A cast is the same memref as its source, and so is every `get_global` of one symbol.
        let memref = std::iter::successors(Some(memref), |&memref| source_of_cast(func, memref))
            .take(MOST_CASTS)
            .last()
            .unwrap_or(memref);
        let memref = if global_symbol(func, memref).is_some() { self.aliases.roots(memref)[0] } else { memref };
        let address = Address { memref, subscripts };
        if let Some(&known) = self.ids.get(&address) {
            return known;
        }
        // Under another layout, two indices can name one word.
        let is_injective = func.ty(memref).as_memref().is_some_and(|ty| ty.layout == Layout::RowMajor);
        let offsets = address.subscripts.iter().filter(|_| is_injective).map(|form| {
            let shape = Congruence { linear: Linear { constant: 0, ..form.linear.clone() }, bits: form.bits };
            let count = self.shapes.len() as u32;
            let constant =
                if form.is_exact() { form.linear.constant } else { form.linear.constant.rem_euclid(1 << form.bits) };
            (*self.shapes.entry(shape).or_insert(count), constant)
        });
        let offsets = offsets.collect();
        let is_alone = |root| !matches!(self.aliases.storage(root), Storage::Shared | Storage::Foreign);
        let sole_root =
            if let [root] = *self.aliases.roots(memref) { Some(root).filter(|&root| is_alone(root)) } else { None };

        let is_global = global_symbol(func, memref).is_some();
        self.mentioned.extend(address.values().skip(is_global.into()));
        let is_exported = address.values().skip(is_global.into()).all(|value| parameter(func, value).is_some());
        let location = self.entries.push((address.clone(), Summary { memref, sole_root, offsets }));
        self.ids.insert(address, location);
        if is_exported && self.exported.len() < MOST_EXPORTED {
            self.exported.push(location);
        }
        location
    }

    /// The callee's `address` in the terms of this function, which makes the call.
    fn import(&mut self, call: Site, callee: &Function, address: &Address) -> Option<Location> {
        let operand = |value| Some(call.func.operands(call.op)[parameter(callee, value)?]);
        let memref = match global_symbol(callee, address.memref) {
            Some(symbol) => self.aliases.global(symbol)?,
            None => operand(address.memref)?,
        };
        let mut subscripts = address.subscripts.clone();
        for form in &mut subscripts {
            let constant = Linear::constant(form.linear.constant);
            form.linear = form.linear.terms.iter().try_fold(constant, |sum, &(atom, factor)| {
                sum.plus_scaled(&self.integers.linear(call.func, operand(atom)?), factor)
            })?;
        }
        (!self.aliases.is_volatile(memref)).then(|| self.intern(call.func, memref, subscripts))
    }
}

impl Address {
    /// The memref first.
    fn values(&self) -> impl Iterator<Item = Value> + '_ {
        std::iter::once(self.memref).chain(self.subscripts.iter().flat_map(|form| form.linear.atoms()))
    }
}

/// The locations that both a callee and its caller can name, as pairs of the callee's and the caller's id.
pub(super) fn shared_locations(
    all: &mut [Locations],
    call: Site,
    callee: usize,
    func: &Function,
) -> Vec<(Location, Location)> {
    let exported = all[callee].exported.iter().map(|&inner| (inner, all[callee].entries[inner].0.clone()));
    let exported: Vec<(Location, Address)> = exported.collect();
    let own = &mut all[call.function];
    exported.into_iter().filter_map(|(inner, address)| Some((inner, own.import(call, func, &address)?))).collect()
}

/// A place of a callee, in the terms of its caller.
pub(super) fn import_place(
    all: &[Locations],
    call: Site,
    callee: usize,
    func: &Function,
    place: Place,
) -> SmallVec<[Place; 2]> {
    let Place::Root(root) = place else { return SmallVec::from_elem(place.min(Place::Visible), 1) };
    match (all[callee].aliases.storage(root), parameter(func, root)) {
        (Storage::Allocation, _) => SmallVec::new(),
        (Storage::Global, _) => SmallVec::from_elem(Place::Globals, 1),
        (_, Some(position)) => all[call.function].places(call.func.operands(call.op)[position]).collect(),
        (_, None) => SmallVec::from_elem(Place::Visible, 1),
    }
}

/// The position of an argument of the function.
pub(super) fn parameter(func: &Function, value: Value) -> Option<usize> {
    match func.definition(value) {
        Definition::Argument(block, position) if block == func.entry() => Some(position as usize),
        _ => None,
    }
}

fn global_symbol(func: &Function, memref: Value) -> Option<&str> {
    match func.kind(func.defining_op(memref)?) {
        OpKind::GetGlobal(symbol) => Some(symbol),
        _ => None,
    }
}
