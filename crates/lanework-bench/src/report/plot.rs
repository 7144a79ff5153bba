//! Throughput and compile time against the size of the Compton amplitude.

use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::Row;

const OURS: RGBColor = RGBColor(0, 114, 178);
const NVCC: RGBColor = RGBColor(213, 94, 0);
const BY_HAND: RGBColor = RGBColor(0, 158, 115);

/// A name, a colour, and points whose x is a count of operations.
type Series = (&'static str, RGBColor, Vec<(f64, f64)>);

pub fn draw(file: &Path, rows: &[Row]) -> Result<()> {
    let points = |kind: &str, y: &dyn Fn(&Row, f64) -> Option<f64>| {
        let wanted = rows.iter().filter(|row| row.name.starts_with("compton") && row.name.ends_with(kind));
        let mut points: Vec<_> = wanted
            .filter_map(|row| row.operations.map(|count| count as f64).and_then(|x| Some((x, y(row, x)?))))
            .collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points
    };
    let theirs = |row: &Row| Some(row.baseline.as_ref()?.value);
    let throughput = [
        ("Lanework", OURS, points("/speed", &|row, size| Some(row.ours * size / 1e6))),
        ("nvcc, a thread a point", NVCC, points("/nvcc", &|row, size| Some(theirs(row)? * size / 1e6))),
        (
            "by hand, a block a point",
            BY_HAND,
            points("/by-hand", &|row, size| Some(theirs(row)? * size / 1e6)),
        ),
    ];
    let compile_time = [
        ("Lanework, trace to first result", OURS, points("/cold", &|row, _| Some(row.ours))),
        ("nvcc", NVCC, points("/cold", &|row, _| theirs(row))),
    ];

    let canvas = SVGBackend::new(file, (960, 400)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let (left, right) = canvas.split_horizontally(480);
    panel(&left, "Throughput", "10¹² operations a second", 0.1..100.0, &throughput)?;
    panel(&right, "Compile time, caches cold", "seconds", 0.01..1000.0, &compile_time)?;
    Ok(canvas.present()?)
}

fn panel(
    area: &DrawingArea<SVGBackend, Shift>,
    title: &str,
    unit: &str,
    range: std::ops::Range<f64>,
    all: &[Series],
) -> Result<()> {
    let mut chart = ChartBuilder::on(area)
        .caption(title, ("sans-serif", 20))
        .margin(14)
        .x_label_area_size(42)
        .y_label_area_size(56)
        .build_cartesian_2d((5e2..3e6).log_scale(), range.log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 15))
        .x_desc("operations in the Compton amplitude, n = 1 to 7")
        .y_desc(unit)
        .x_label_formatter(&|count| format!("{count:e}"))
        .y_label_formatter(&|value| format!("{}", *value as f32))
        .draw()?;
    for &(name, colour, ref points) in all {
        let line = LineSeries::new(points.iter().copied(), colour.filled().stroke_width(2)).point_size(4);
        let sample = move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(2));
        chart.draw_series(line)?.label(name).legend(sample);
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .draw()?;
    Ok(())
}
