//! Chooses where to cut.

use lanework_ir::{Op, SecondaryMap, Value};
use rayon::prelude::*;

use super::body::FlatBody;
use super::emit;
use super::recompute::{Piece, WRITING};

/// The most instructions that are new in one piece. A GPU's compiler takes a second or two for so many.
pub(super) const MAX_PIECE_SIZE: u64 = 4500;
/// The places to choose among, in a function small enough that the choice is worth its time.
const PLACES: u64 = 48;
const MAX_PLACES_A_PIECE: u64 = 16;

/// A place between two steps, and the instructions before it.
#[derive(Clone, Copy)]
struct CutPlace {
    position: Value,
    size: u64,
}

/// The cheapest pieces that cover the function.
pub(super) fn cut(body: &FlatBody, max_size: u64) -> Vec<Piece> {
    let last_uses = last_uses(body);
    let places = places(body, &last_uses, max_size);
    let piece = |(first, last): (usize, usize)| {
        Piece::new(body, places[first].position..places[last].position, &last_uses)
    };
    let spans: Vec<_> = (1..places.len())
        .flat_map(|last| {
            let places = &places;
            let fits =
                move |&first: &usize| first + 1 == last || places[last].size - places[first].size <= max_size;
            (0..last).rev().take_while(fits).map(move |first| (first, last))
        })
        .collect();
    if spans.len() < places.len() {
        return spans.into_par_iter().map(piece).collect();
    }

    let cost = |&span| {
        // It is not known yet which values later pieces load, so each load pays its share of the store.
        let mut kernel = body.describe(&emit::kernel(body, &piece(span), None));
        kernel.traffic.written = WRITING * kernel.traffic.read;
        body.model.cycles(&kernel)
    };
    let costs: Vec<_> = spans.par_iter().map(cost).collect();
    // For each place, the least cost of all before it, and where the last piece of that starts.
    let mut best = vec![(f64::INFINITY, 0); places.len()];
    best[0].0 = 0.0;
    for (&(first, last), cost) in spans.iter().zip(costs) {
        if best[first].0 + cost <= best[last].0 {
            best[last] = (best[first].0 + cost, first);
        }
    }
    let ends =
        std::iter::successors(Some(places.len() - 1), |&last| Some(best[last].1).filter(|&first| first > 0));
    let chosen: Vec<_> = ends.map(|last| (best[last].1, last)).collect();
    chosen.into_par_iter().rev().map(piece).collect()
}

/// For each step, the last that needs it.
fn last_uses(body: &FlatBody) -> SecondaryMap<Value, Value> {
    let mut last_uses = body.function.table(Value::new(0));
    for step in body.steps(Value::new(0)..body.end()) {
        last_uses[step] = step;
        body.for_each_operand(step, |operand| last_uses[operand] = step);
    }
    for (step, source) in body.output_sources(Value::new(0)..body.end()) {
        last_uses[source] = last_uses[source].max(step);
    }
    last_uses
}

/// The start, the end, and at nearly even distances between them the places that the fewest values cross.
fn places(body: &FlatBody, last_uses: &SecondaryMap<Value, Value>, max_size: u64) -> Vec<CutPlace> {
    let steps = || body.steps(Value::new(0)..body.end());
    let total: u64 = steps().map(|step| body.size(step)).sum();
    let spacing = (total / PLACES).clamp(max_size.div_ceil(MAX_PLACES_A_PIECE), max_size * 3 / 4);
    let mut places = vec![CutPlace { position: Value::new(0), size: 0 }];
    let mut ending = body.function.table(0u32);
    let (mut size, mut crossing, mut window) = (0, 0, 1);
    let mut narrowest: Option<(u32, CutPlace)> = None;
    for step in steps() {
        // Windows touch where places are many. Where each place is a cut, pieces should be of one size.
        let reach = (spacing / 2).min(max_size / 8);
        if size > window * spacing + reach {
            places.extend(narrowest.take().map(|(_, place)| place));
            window = (size - reach).div_ceil(spacing);
        }
        let op = body.function.op(step);
        let is_in_window = size + reach >= window * spacing && size + reach < total;
        if is_in_window
            && !matches!(op, Op::Result { .. })
            && narrowest.is_none_or(|(least, _)| crossing < least)
        {
            narrowest = Some((crossing, CutPlace { position: step, size }));
        }
        size += body.size(step);
        crossing += u32::from(!matches!(op, Op::Const(_)));
        ending[last_uses[step]] += u32::from(!matches!(op, Op::Const(_)));
        crossing -= ending[step];
    }
    places.extend(narrowest.map(|(_, place)| place));
    places.push(CutPlace { position: body.end(), size: total });
    places
}
