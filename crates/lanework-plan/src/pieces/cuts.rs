//! Chooses where to cut.

use lanework_ir::{Op, Value};
use rayon::prelude::*;

use super::body::Body;
use super::recompute::Piece;
use super::{cost, emit};

/// The most work that is new in one piece. A GPU's compiler takes a second or two for this much.
pub(super) const MAX_PIECE_WORK: u64 = 4500;
/// The places to choose among, in a function small enough that the choice is worth its time.
const PLACES: u64 = 48;
const MAX_PLACES_A_PIECE: u64 = 16;

/// A place between two steps, and the work before it.
#[derive(Clone, Copy)]
struct Place {
    position: Value,
    work: u64,
}

/// The cheapest pieces that cover the function.
pub(super) fn cut(body: &Body, max_work: u64) -> Vec<Piece> {
    let last_uses = last_uses(body);
    let places = places(body, &last_uses, max_work);
    let piece = |(first, last): (usize, usize)| {
        Piece::new(body, places[first].position..places[last].position, &last_uses)
    };
    let spans: Vec<_> = (1..places.len())
        .flat_map(|last| {
            let places = &places;
            let fits =
                move |&first: &usize| first + 1 == last || places[last].work - places[first].work <= max_work;
            (0..last).rev().take_while(fits).map(move |first| (first, last))
        })
        .collect();
    if spans.len() < places.len() {
        return spans.into_par_iter().map(piece).collect();
    }

    let cost = |&span| cost::of_kernel(emit::kernel(body, &piece(span), None).entry());
    let costs: Vec<_> = spans.par_iter().map(cost).collect();
    // For each place, the least cost of all before it, and where the last piece of that starts.
    let mut best = vec![(u64::MAX, 0); places.len()];
    best[0].0 = 0;
    for (&(first, last), cost) in spans.iter().zip(costs) {
        best[last] = best[last].min((best[first].0 + cost, first));
    }
    let ends =
        std::iter::successors(Some(places.len() - 1), |&last| Some(best[last].1).filter(|&first| first > 0));
    let chosen: Vec<_> = ends.map(|last| (best[last].1, last)).collect();
    chosen.into_par_iter().rev().map(piece).collect()
}

/// For each step, the last that needs it.
fn last_uses(body: &Body) -> Vec<Value> {
    let mut last_uses: Vec<_> = body.function.values().collect();
    for step in body.steps(Value::new(0)..body.end()) {
        body.for_each_operand(step, |operand| last_uses[operand.index()] = step);
    }
    for (step, source) in body.output_sources(Value::new(0)..body.end()) {
        last_uses[source.index()] = last_uses[source.index()].max(step);
    }
    last_uses
}

/// The start, the end, and at nearly even distances between them the places that the fewest values cross.
fn places(body: &Body, last_uses: &[Value], max_work: u64) -> Vec<Place> {
    let steps = || body.steps(Value::new(0)..body.end());
    let total: u64 = steps().map(|step| body.work(step)).sum();
    let spacing = (total / PLACES).clamp(max_work.div_ceil(MAX_PLACES_A_PIECE), max_work * 3 / 4);
    let mut places = vec![Place { position: Value::new(0), work: 0 }];
    let mut ending = vec![0u32; last_uses.len()];
    let (mut work, mut crossing, mut window) = (0, 0, 1);
    let mut narrowest: Option<(u32, Place)> = None;
    for step in steps() {
        // Windows touch where places are many. Where each place is a cut, pieces should be of one size.
        let reach = (spacing / 2).min(max_work / 8);
        if work > window * spacing + reach {
            places.extend(narrowest.take().map(|(_, place)| place));
            window = (work - reach).div_ceil(spacing);
        }
        let op = body.function.op(step);
        let is_in_window = work + reach >= window * spacing && work + reach < total;
        if is_in_window
            && !matches!(op, Op::Result { .. })
            && narrowest.is_none_or(|(least, _)| crossing < least)
        {
            narrowest = Some((crossing, Place { position: step, work }));
        }
        work += body.work(step);
        crossing += u32::from(!matches!(op, Op::Const(_)));
        ending[last_uses[step.index()].index()] += u32::from(!matches!(op, Op::Const(_)));
        crossing -= ending[step.index()];
    }
    places.extend(narrowest.map(|(_, place)| place));
    places.push(Place { position: body.end(), work: total });
    places
}
