//! The map of VEGAS: each axis has bins of different widths, and each bin gets equally many points.

pub(super) const BINS: usize = 64;

/// The share of an axis's importance that is spread evenly, so that no region is left almost unseen.
const EVEN_SHARE: f64 = 0.05;

/// `BINS + 1` edges for each axis.
pub(super) fn uniform(bounds: &[(f64, f64)]) -> Vec<f64> {
    let edges = |&(low, high): &(f64, f64)| {
        (0..BINS).map(move |bin| low + (high - low) * (bin as f64 / BINS as f64)).chain([high])
    };
    bounds.iter().flat_map(edges).collect()
}

/// Moves the edges, given each bin's sum of squared weights, so that those sums become more alike.
pub(super) fn refine(edges: &mut [f64], squares: &[f64]) {
    for (edges, squares) in edges.as_chunks_mut().0.iter_mut().zip(squares.as_chunks().0) {
        if let Some(importance) = importance(edges, squares) {
            *edges = equal_shares(edges, &importance);
        }
    }
}

/// Lepage's smoothing and damping. `libm` gives every rank the same bits.
fn importance(edges: &[f64; BINS + 1], squares: &[f64; BINS]) -> Option<[f64; BINS]> {
    let total: f64 = squares.iter().sum();
    let damped: [f64; BINS] = std::array::from_fn(|bin| {
        let near = squares[bin.saturating_sub(1)] + squares[(bin + 1).min(BINS - 1)];
        let share = (0.75 * squares[bin] + 0.125 * near) / total;
        if share > 0.0 { (share - 1.0) / libm::log(share) } else { 0.0 }
    });
    let even = EVEN_SHARE * damped.iter().sum::<f64>() / (edges[BINS] - edges[0]);
    (total.is_normal() && even.is_normal())
        .then(|| std::array::from_fn(|bin| damped[bin] + even * (edges[bin + 1] - edges[bin])))
}

fn equal_shares(edges: &[f64; BINS + 1], importance: &[f64; BINS]) -> [f64; BINS + 1] {
    let share = importance.iter().sum::<f64>() / BINS as f64;
    let (mut moved, mut bin, mut before) = (*edges, 0, 0.0);
    for (index, edge) in moved.iter_mut().enumerate().take(BINS).skip(1) {
        let wanted = share * index as f64;
        while bin + 1 < BINS && before + importance[bin] <= wanted {
            before += importance[bin];
            bin += 1;
        }
        let along = (edges[bin + 1] - edges[bin]) * ((wanted - before) / importance[bin]);
        *edge = (edges[bin] + along).min(edges[bin + 1]);
    }
    moved
}
