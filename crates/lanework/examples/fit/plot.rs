//! The spectrum and the fit, as an SVG.

use anyhow::Result;
use plotters::prelude::*;

use crate::model::{Parameters, WINDOW, densities};

const EVENTS: RGBColor = RGBColor(0, 114, 178);
const MODEL: RGBColor = RGBColor(213, 94, 0);
const BACKGROUND: RGBColor = RGBColor(120, 120, 120);

/// `counts` has the events in equal bins of the window.
pub fn spectrum(counts: &[u64], parameters: Parameters) -> Result<String> {
    let (bin, events) =
        ((WINDOW.end - WINDOW.start) / counts.len() as f64, counts.iter().sum::<u64>() as f64);
    let top = 1.1 * counts.iter().copied().max().unwrap_or(1) as f64 / bin;
    let mut svg = String::new();
    {
        let canvas = SVGBackend::with_string(&mut svg, (720, 480)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let mut frame = ChartBuilder::on(&canvas);
        frame.caption(
            format!("A peak at {:.2} GeV, among {events} events", parameters[1]),
            ("sans-serif", 22),
        );
        frame.margin(20).x_label_area_size(44).y_label_area_size(84);
        let mut chart = frame.build_cartesian_2d(WINDOW, 0.0..top)?;
        let whole = |number: &f64| format!("{number:.0}");
        let mut axes = chart.configure_mesh();
        axes.x_label_formatter(&whole).y_label_formatter(&whole).label_style(("sans-serif", 15));
        axes.disable_mesh().x_desc("mass, in GeV").y_desc("events for each GeV").draw()?;

        for (name, colour, peak) in [("background", BACKGROUND, 0.0), ("fit", MODEL, 1.0)] {
            let masses =
                (0..=150).map(|step| WINDOW.start + (WINDOW.end - WINDOW.start) * f64::from(step) / 150.0);
            let height = |[own, background]: [f64; 2]| events * (peak * own + background);
            let curve = masses.map(|mass| (mass, height(densities(parameters, mass))));
            let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2));
            chart.draw_series(LineSeries::new(curve, colour.stroke_width(2)))?.label(name).legend(key);
        }
        let bars = counts.iter().zip(0..).map(|(&count, index)| {
            let [low, middle, high] =
                [-1.0, 0.0, 1.0].map(|side| (count as f64 + side * (count as f64).sqrt()) / bin);
            ErrorBar::new_vertical(
                WINDOW.start + (f64::from(index) + 0.5) * bin,
                low,
                middle,
                high,
                EVENTS.filled(),
                5,
            )
        });
        chart
            .draw_series(bars)?
            .label("events")
            .legend(|(x, y)| Circle::new((x + 10, y), 3, EVENTS.filled()));
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperRight)
            .label_font(("sans-serif", 15))
            .draw()?;
        canvas.present()?;
    }
    Ok(svg)
}
