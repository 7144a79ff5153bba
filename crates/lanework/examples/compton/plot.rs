//! The angular distribution, as an SVG.

use anyhow::Result;
use lanework::integrate::Histogram;
use plotters::prelude::*;

use crate::cross_section::klein_nishina_at;

const MONTE_CARLO: RGBColor = RGBColor(0, 114, 178);
const FORMULA: RGBColor = RGBColor(213, 94, 0);

/// Draws a histogram of cos θ beside the formula.
pub fn angular_distribution(histogram: &Histogram, energy: f64) -> Result<String> {
    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, (720, 480)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .caption(format!("Compton scattering at ω = {energy} m"), ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(-1.0..1.0, 0.0..0.8)?;
    let (x_title, y_title) = ("cos θ", "dσ / d(cos θ), in Thomson cross-sections");
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style(("sans-serif", 15))
        .x_desc(x_title)
        .y_desc(y_title)
        .draw()?;

    // Points are rounded to pixels, so many would draw stairs. Equal angles put them where the peak is.
    let angles = (0..=90).map(|step| f64::from(2 * step).to_radians());
    let curve = angles.map(f64::cos).map(|x| (x, klein_nishina_at(energy, x)));
    chart
        .draw_series(LineSeries::new(curve, FORMULA.stroke_width(2)))?
        .label("Klein-Nishina")
        .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], FORMULA.stroke_width(2)));
    let bins =
        histogram.centres().zip(&histogram.values).zip(&histogram.errors).map(|((x, value), error)| {
            let [low, middle, high] = [value - error, *value, value + error].map(|y| y / histogram.width());
            ErrorBar::new_vertical(x, low, middle, high, MONTE_CARLO.filled(), 7)
        });
    chart
        .draw_series(bins)?
        .label("Monte Carlo, the mean of each bin")
        .legend(|(x, y)| Circle::new((x + 10, y), 4, MONTE_CARLO.filled()));
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperMiddle)
        .label_font(("sans-serif", 15))
        .draw()?;
    canvas.present()?;
    drop((chart, canvas));
    Ok(svg)
}
