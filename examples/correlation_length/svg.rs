//! The curves of all fields, as an SVG.

use anyhow::Result;
use plotters::prelude::*;

use crate::radial::{Analysis, ONE_OVER_E};

const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];
const FONT: (&str, u32) = ("sans-serif", 15);

/// Draws each field's correlation by FFT as a line, and by the direct sum as dots.
pub fn draw(fields: &[(String, Analysis)]) -> Result<String> {
    let points = || fields.iter().flat_map(|(_, analysis)| analysis.by_fft.iter().chain(&analysis.direct));
    let reach = points().fold(1.0, |most, point| point.0.max(most));
    let lowest = points().fold(0.0, |least, point| point.1.min(least));
    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, (720, 480)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .caption("Radial correlation, by FFT (lines) and directly (dots)", (FONT.0, 22))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(0.0..reach, lowest - 0.05..1.05)?;
    let mut axes = chart.configure_mesh();
    axes.disable_mesh().label_style(FONT).x_desc("distance, in cells").y_desc("correlation").draw()?;

    let grey = BLACK.mix(0.4);
    chart.draw_series(LineSeries::new([(0.0, ONE_OVER_E), (reach, ONE_OVER_E)], grey))?;
    chart.draw_series([Text::new("1/e", (0.02 * reach, ONE_OVER_E + 0.05), FONT)])?;
    for ((name, analysis), colour) in fields.iter().zip(COLOURS.into_iter().cycle()) {
        chart
            .draw_series(LineSeries::new(analysis.by_fft.iter().copied(), colour.stroke_width(2)))?
            .label(format!("{name}: {:.2}", analysis.length))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2)));
        chart.draw_series(analysis.direct.iter().map(|&point| Circle::new(point, 3, colour.filled())))?;
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperRight).label_font(FONT).draw()?;
    canvas.present()?;
    drop((chart, canvas));
    Ok(svg)
}
