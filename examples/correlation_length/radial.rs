//! From sums at each lag to the correlation as a function of distance.

use anyhow::{Context, Result, ensure};
use lanework::{Array, DeviceKind, Stream};

use crate::correlation;
use crate::field::Field;

pub const ONE_OVER_E: f64 = 1.0 / std::f64::consts::E;
const TOLERANCE: f64 = 1e-3;

/// Points `(distance, correlation)`, one for each shell of one cell's thickness.
pub type Curve = Vec<(f64, f64)>;
type Lag = [isize; 3];

pub struct Analysis {
    pub length: f64,
    pub by_fft: Curve,
    pub direct: Curve,
    /// The lags that were summed directly, and the greatest difference between the two methods at any of them.
    pub agreement: (usize, f64),
}

pub fn analyse(stream: &Stream, field: &Field) -> Result<Analysis> {
    let frame = Frame::around(field);
    let values = Array::from_buffer(stream.upload(&frame.embed())?, frame.shape, lanework::Order::RowMajor)?;
    let sums = correlation::by_fft(stream, &values)?;
    let by_fft_at = |lag| f64::from(sums[frame.position(lag)]) / frame.pairs(lag);
    let farthest = field.shape.into_iter().max().unwrap_or(0) as f64 / 2.0;
    let mut by_fft = shells(frame.lags(farthest).map(|lag| (lag, by_fft_at(lag))));
    let length = crossing(&by_fft)
        .context("the correlation stays above 1/e over half the field, which is too small")?;

    // Each lag costs a pass over the field, so a large field gets an even sample of them.
    let reach = (3.0 * length).max(3.0).min(farthest);
    let products: usize = if stream.device().kind() == DeviceKind::Cpu { 1 << 28 } else { 1 << 34 };
    let step = frame.lags(reach).count().div_ceil((products / sums.len()).clamp(16, 60_000));
    let lags: Vec<_> = frame.lags(reach).step_by(step).collect();
    let wrapped: Vec<_> = lags.iter().map(|&lag| frame.wrapped(lag).map(|index| index as u32)).collect();
    let direct = lags.iter().zip(correlation::directly(stream, &values, &wrapped)?);
    let direct: Vec<_> = direct.map(|(&lag, sum)| (lag, f64::from(sum) / frame.pairs(lag))).collect();

    let difference = direct.iter().map(|&(lag, value)| (value - by_fft_at(lag)).abs()).fold(0.0, f64::max);
    ensure!(difference < TOLERANCE, "the direct sum and the FFT differ by {difference:.1e}");
    by_fft.retain(|&(distance, _)| distance <= reach);
    Ok(Analysis { length, by_fft, direct: shells(direct.into_iter()), agreement: (lags.len(), difference) })
}

/// The periodic box in which the sums are taken. A field with edges gets a margin of zeros, so that no lag wraps
/// round to its other side.
struct Frame<'a> {
    field: &'a Field,
    shape: [usize; 3],
}

impl<'a> Frame<'a> {
    fn around(field: &'a Field) -> Self {
        Self {
            field,
            shape: field.shape.map(|length| if field.periodic { length } else { length + length / 2 }),
        }
    }

    fn embed(&self) -> Vec<f32> {
        let [_, rows, columns] = self.field.shape;
        let mut values = vec![0.0; self.shape.iter().product()];
        for (index, row) in self.field.values.chunks(columns).enumerate() {
            let start = (index / rows * self.shape[1] + index % rows) * self.shape[2];
            values[start..start + columns].copy_from_slice(row);
        }
        values
    }

    /// The lags up to a distance, and up to half of each axis. Of two opposite lags, which have equal sums, only one.
    fn lags(&self, reach: f64) -> impl Iterator<Item = Lag> + use<> {
        let [z, y, x] = self.field.shape.map(|length| (length / 2).min(reach as usize) as isize);
        let all =
            (0..=z).flat_map(move |dz| (-y..=y).flat_map(move |dy| (-x..=x).map(move |dx| [dz, dy, dx])));
        all.filter(move |&lag| lag >= [0; 3] && distance(lag) <= reach)
    }

    fn wrapped(&self, lag: Lag) -> [usize; 3] {
        std::array::from_fn(|axis| lag[axis].rem_euclid(self.shape[axis] as isize) as usize)
    }

    fn position(&self, lag: Lag) -> usize {
        let [z, y, x] = self.wrapped(lag);
        (z * self.shape[1] + y) * self.shape[2] + x
    }

    /// The pairs of the field's cells that lie a lag apart.
    fn pairs(&self, lag: Lag) -> f64 {
        let lost = |axis: usize| if self.field.periodic { 0 } else { lag[axis].unsigned_abs() };
        (0..3).map(|axis| (self.field.shape[axis] - lost(axis)) as f64).product()
    }
}

fn distance(lag: Lag) -> f64 {
    lag.iter().map(|&step| (step as f64).powi(2)).sum::<f64>().sqrt()
}

fn shells(correlations: impl Iterator<Item = (Lag, f64)>) -> Curve {
    let mut totals: Vec<[f64; 3]> = Vec::new();
    for (lag, correlation) in correlations {
        let shell = distance(lag).round() as usize;
        totals.resize(totals.len().max(shell + 1), [0.0; 3]);
        let [count, distances, sum] = totals[shell];
        totals[shell] = [count + 1.0, distances + distance(lag), sum + correlation];
    }
    let filled = totals.into_iter().filter(|&[count, ..]| count > 0.0);
    filled.map(|[count, distances, sum]| (distances / count, sum / count)).collect()
}

/// Where the curve first falls to 1/e, between its points.
fn crossing(curve: &Curve) -> Option<f64> {
    let [(near, high), (far, low)] = curve.array_windows().find(|[_, (_, low)]| *low <= ONE_OVER_E)?;
    Some(near + (far - near) * (high - ONE_OVER_E) / (high - low))
}
