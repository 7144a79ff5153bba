//! The corpus's rows, with their targets.

use super::rivals::{Finish, Race, Rival};
use super::{Card, Subject};
use crate::jobs::functions::RATE;
use crate::report::corpus::{Figure, Summary};
use crate::report::{Row, Target};

pub fn of(subject: &Subject, race: &Race, card: &Card) -> Vec<Row> {
    let (name, cold) = (&subject.case.name, &subject.cold);
    let speed = |figure: Figure| Row {
        operations: Some(cold.operations),
        plan: Some(cold.plan.clone()),
        ..Row::new(figure.row_name(name), name, race.ours, RATE)
    };
    if let [Finish { rival: copy @ Rival::Copy, rate: Ok(rate), .. }] = &race.rivals[..] {
        let gigabytes = |rate: f64| rate * cold.bytes as f64 / 1e3;
        let work = format!("normalising rows of {} f64", cold.bytes / (2 * size_of::<f64>()));
        let row = Row { work, ours: gigabytes(race.ours), unit: "GB/s".into(), ..speed(Figure::Copy) };
        return vec![row.beside(copy.to_string(), gigabytes(*rate)).target(Target::RatioAtLeast(0.85))];
    }

    let at_least = if card.name.contains("H200") { Target::AtLeast } else { Target::OnAnH200 };
    let mut rows = vec![speed(Figure::Speed).target(subject.case.target.map(at_least))];
    let mut forced = Vec::new();
    for finish in &race.rivals {
        match finish.rival {
            Rival::Nvcc => rows.push(beside_best(speed(Figure::Nvcc), &[finish])),
            Rival::Jax => rows.push(beside_best(speed(Figure::Jax), &[finish])),
            _ => forced.push(finish),
        }
    }
    if !forced.is_empty() {
        rows.push(beside_best(speed(Figure::Choice), &forced).target(Target::RatioAtLeast(0.9)));
    }
    let most = if cold.operations <= 35_000 { 3.0 } else { 10.0 };
    let start = Row::new(Figure::Cold.row_name(name), format!("{name}, cold start"), cold.seconds, "s");
    rows.push(start.target(Target::AtMost(most)));
    rows
}

/// Sets the row beside the fastest of them, and notes those that did not run.
fn beside_best(mut row: Row, rivals: &[&Finish]) -> Row {
    let ran = rivals.iter().filter_map(|finish| Some((finish, *finish.rate.as_ref().ok()?)));
    if let Some((best, rate)) = ran.max_by(|a, b| a.1.total_cmp(&b.1)) {
        row = row.beside(
            format!("{}{}", best.rival, if best.is_stale { ", from an earlier source" } else { "" }),
            rate,
        );
    }
    let absent = rivals.iter().filter_map(|it| Some(format!("{}: {}", it.rival, it.rate.as_ref().err()?)));
    absent.fold(row, Row::note)
}

pub fn summary(rows: &[Row]) -> Vec<Row> {
    let Some(Summary { functions, mean, worst: (name, least) }) = Summary::of(rows) else {
        return Vec::new();
    };
    let work = format!("over the faster peer, geometric mean of {functions}");
    vec![
        Row::new("corpus/mean", work, mean, "×").target(Target::AtLeast(3.0)),
        Row::new("corpus/worst", format!("over the faster peer, at worst: {name}"), least, "×")
            .target(Target::AtLeast(1.0)),
    ]
}
