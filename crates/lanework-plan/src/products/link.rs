//! Joins products into chains, through the code between them.
//!
//! A chain runs where its first sum stood. So it may load any earlier value, and must compute each later one that it needs.

use lanework_ir::{EntitySet, Function, Module, SecondaryMap, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::TILE;
use super::sums::Product;
use super::template::{Template, TemplateBounds, map_of};
use super::{Chain, ChainCell, ChainVector, Layer, VectorSource};
use crate::cost::CostModel;
use crate::frame::PIECE_INSTRUCTIONS;
use crate::lists::partition;

/// Values that need more maps than this are not alike.
const MOST_MAPS: usize = 3;
/// A chain with more instructions takes no more products, so that it stays in the instruction cache.
const LONGEST_JOINED: f64 = 0.8 * PIECE_INSTRUCTIONS as f64;

/// A chain in its function.
pub(super) struct LinkedChain {
    pub chain: Chain,
    pub start: Value,
    pub inputs: Vec<Value>,
    pub outputs: Vec<Value>,
    /// The numbers of its products.
    products: Vec<usize>,
    cells: FxHashMap<Value, ChainCell>,
    /// The values that it computes, in order.
    computed: Vec<Value>,
}

/// How far a product is kept apart, to make room in shared memory.
#[derive(Clone, Copy, PartialEq)]
enum Apartness {
    MayJoin,
    StartsAChain,
    /// It is a chain by itself, with no maps.
    Alone,
}

/// The chains, in the order of their starts.
pub(super) fn chains(module: &Module, mut products: Vec<Product>, model: &CostModel) -> Vec<LinkedChain> {
    products.sort_by_key(|product| product.inputs.iter().max().copied());
    let (function, mut sums, mut latest) = (module.entry(), EntitySet::new(), SecondaryMap::new());
    for (number, product) in products.iter().enumerate() {
        sums.extend(product.sums.iter().copied());
        product.sums.iter().for_each(|&sum| latest[sum] = Some(number));
    }
    let mut last_uses = SecondaryMap::new();
    for value in function.values() {
        function.for_each_operand(value, |operand| {
            last_uses[operand] = Some(value);
            latest[value] = latest[value].max(latest[operand]);
        });
    }
    let linker = ChainLinker { module, products: &products, sums, latest, last_uses };
    let mut apartness = vec![Apartness::MayJoin; products.len()];
    loop {
        let (mut chains, mut all_fit) = (linker.link(&apartness), true);
        for LinkedChain { products, .. } in chains.iter().filter(|it| !it.chain.has_room(model)) {
            let further = if products.len() > 1 { Apartness::StartsAChain } else { Apartness::Alone };
            all_fit &= std::mem::replace(&mut apartness[products[products.len() / 2]], further) == further;
        }
        if all_fit {
            chains.sort_by_key(|it| it.start);
            find_outputs(function, &mut chains);
            chains.retain(|it| !it.outputs.is_empty());
            return chains;
        }
    }
}

struct ChainLinker<'a> {
    module: &'a Module,
    products: &'a [Product],
    sums: EntitySet<Value>,
    /// The last product that each value depends on.
    latest: SecondaryMap<Value, Option<usize>>,
    last_uses: SecondaryMap<Value, Option<Value>>,
}

impl ChainLinker<'_> {
    fn link(&self, apartness: &[Apartness]) -> Vec<LinkedChain> {
        // For each product, the chain that may go on from it.
        let (function, mut chains, mut fed) = (self.module.entry(), Vec::<LinkedChain>::new(), Vec::new());
        for (number, product) in self.products.iter().enumerate() {
            let (ty, start) = (function.ty(product.sums[0]), product.sums[0]);
            let earlier =
                product.inputs.iter().filter_map(|&input| self.latest[input]).max().and_then(|it| fed[it]);
            // A chain that cannot take the product still computes its inputs.
            let joined = earlier.filter(|&earlier: &usize| {
                let earlier = &mut chains[earlier];
                let may_join = apartness[number] == Apartness::MayJoin
                    && earlier.start < start
                    && earlier.chain.code() < LONGEST_JOINED;
                earlier.chain.ty == ty && self.compute(earlier, &product.inputs) && may_join
            });
            let own = joined.unwrap_or(chains.len());
            chains
                .extend(joined.is_none().then(|| LinkedChain::new(Chain { ty, vectors: Vec::new() }, start)));
            chains[own].add_product(number, product, self.module.fuse);
            // A few sums are not worth loading their inputs for, whatever follows them.
            let is_worth_it = joined.is_some() || product.sums.len() >= TILE as usize;
            fed.push((is_worth_it && apartness[number] != Apartness::Alone).then_some(own));
        }
        let mut results = Vec::new();
        function.for_each_operand(Value::new(function.len() - 1), |result| {
            let chain = self.latest[result].and_then(|it| fed[it]);
            results.extend(
                chain.filter(|&it| chains[it].chain.ty == function.ty(result)).map(|it| (it, result)),
            );
        });
        for of_one in partition(results, |(chain, _)| chain) {
            self.compute(&mut chains[of_one[0].0], &Vec::from_iter(of_one.iter().map(|&(_, result)| result)));
        }
        chains
    }

    /// Adds the maps that put `wanted` at hand in a chain, if there are such. Values on the way that are used later get
    /// maps of their own, so that what they are made from need not be kept.
    fn compute(&self, linked: &mut LinkedChain, wanted: &[Value]) -> bool {
        let horizon = wanted.iter().max().copied();
        loop {
            let Some(found) = self.templates(linked, wanted, horizon) else { return false };
            let lasting: Vec<_> = found.iter().filter_map(|(_, template)| template.lasting).collect();
            let earlier = self.templates(linked, &lasting, horizon).filter(|earlier| !earlier.is_empty());
            if !earlier.is_some_and(|earlier| linked.add_maps(&earlier)) {
                return linked.add_maps(&found);
            }
        }
    }

    /// Of those values that are not at hand. Uses past `horizon` are later ones.
    fn templates(
        &self,
        linked: &LinkedChain,
        values: &[Value],
        horizon: Option<Value>,
    ) -> Option<Vec<(Value, Template)>> {
        let is_at_hand = &|value: Value| value < linked.start || linked.cells.contains_key(&value);
        let is_used_later = &|value: Value| self.last_uses[value] > horizon;
        let (module, ty, sums, mut seen) = (self.module, linked.chain.ty, &self.sums, FxHashSet::default());
        let bounds = TemplateBounds { module, ty, is_at_hand, is_used_later, sums };
        let missing = values.iter().copied().filter(|&value| !is_at_hand(value) && seen.insert(value));
        missing.map(|value| Some((value, Template::of(&bounds, value)?))).collect()
    }
}

impl LinkedChain {
    /// Unless the values are too unlike.
    fn add_maps(&mut self, found: &[(Value, Template)]) -> bool {
        let groups = partition(found, |(_, template)| &template.code);
        if groups.len() > MOST_MAPS {
            return false;
        }
        for group in groups {
            let (values, alike): (Vec<_>, Vec<_>) = group.into_iter().map(|(value, it)| (*value, it)).unzip();
            let operand = |index| alike.iter().map(move |it: &&Template| it.operands[index]);
            self.load((0..alike[0].operands.len()).flat_map(operand));
            let map = map_of(&alike, self.chain.ty, |value| self.cells[&value]);
            self.add(VectorSource::Map(map), &values);
        }
        true
    }

    fn new(chain: Chain, start: Value) -> Self {
        let (inputs, outputs, products, cells, computed) = Default::default();
        Self { chain, start, inputs, outputs, products, cells, computed }
    }

    fn add(&mut self, source: VectorSource, values: &[Value]) {
        let vector = self.chain.vectors.len();
        self.cells.extend((0..).zip(values).map(|(column, &value)| (value, ChainCell { vector, column })));
        if let VectorSource::Loaded = source { &mut self.inputs } else { &mut self.computed }.extend(values);
        self.chain.vectors.push(ChainVector { width: values.len() as u32, source, stored: Vec::new() });
    }

    /// Those that have no cell yet.
    fn load(&mut self, values: impl Iterator<Item = Value>) {
        let mut seen = FxHashSet::default();
        let new: Vec<_> =
            values.filter(|&value| !self.cells.contains_key(&value) && seen.insert(value)).collect();
        if !new.is_empty() {
            self.add(VectorSource::Loaded, &new);
        }
    }

    fn add_product(&mut self, number: usize, product: &Product, is_fused: bool) {
        self.load(product.inputs.iter().copied());
        let inputs = product.inputs.iter().map(|input| self.cells[input]).collect();
        let layer = Layer { inputs, columns: product.columns.clone(), is_open: product.is_open, is_fused };
        self.add(VectorSource::Layer(layer), &product.sums);
        self.products.push(number);
    }
}

/// Makes outputs of the values that the rest of the function uses. Of two chains that compute one, the first gives it.
fn find_outputs(function: &Function, chains: &mut [LinkedChain]) {
    let (mut computed, mut needed) = (EntitySet::new(), EntitySet::new());
    for linked in &*chains {
        computed.extend(linked.computed.iter().copied());
        needed.extend(linked.inputs.iter().copied());
    }
    for value in function.values().rev().filter(|&value| !computed.contains(value)) {
        if needed.contains(value) || !function.op(value).is_pure() {
            function.for_each_operand(value, |operand| _ = needed.insert(operand));
        }
    }
    let mut given = EntitySet::new();
    for LinkedChain { chain, outputs, cells, computed, .. } in chains {
        outputs.extend(computed.iter().filter(|&&value| needed.contains(value) && given.insert(value)));
        outputs.iter().for_each(|value| chain.vectors[cells[value].vector].stored.push(cells[value].column));
    }
}
