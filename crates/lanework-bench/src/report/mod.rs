//! The results: rows, and the table, page and plot that are made of them.

pub mod corpus;
pub mod page;
mod plot;

use std::fmt;

use serde::{Deserialize, Serialize};

/// The version of the JSON form.
pub const VERSION: u32 = 1;

/// The terminal gets every column of a table. The documentation gets the figures, and no target or verdict.
const ALL_COLUMNS: usize = 6;
const FIGURE_COLUMNS: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Results {
    pub version: u32,
    pub gpu: Option<String>,
    pub host: String,
    pub rows: Vec<Row>,
    /// The jobs that gave no rows, or not all, each with the reason.
    pub failures: Vec<(String, String)>,
}

impl Results {
    fn machine(&self) -> String {
        format!("{}; host {}", self.gpu.as_deref().unwrap_or("no GPU"), self.host)
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Measured on {}.\n\n{}", self.machine(), table(&self.rows, ALL_COLUMNS).trim_end())
    }
}

/// One figure, beside its baseline and its target.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    /// The job, and after a slash which of its rows this is.
    pub name: String,
    pub work: String,
    pub unit: String,
    pub ours: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// Such as why a baseline is absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// For a function of one point, its size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operations: Option<usize>,
    /// For a function of one point, the plan that was chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub name: String,
    pub value: f64,
}

/// A ratio is our figure over the baseline's.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    RatioAtLeast(f64),
    RatioAtMost(f64),
    AtLeast(f64),
    AtMost(f64),
    /// The least figure on a card other than the one that ran, so it gives no verdict.
    OnAnH200(f64),
}

impl Row {
    pub fn new(name: impl Into<String>, work: impl Into<String>, ours: f64, unit: &str) -> Self {
        Self { name: name.into(), work: work.into(), unit: unit.into(), ours, ..Self::default() }
    }

    pub fn beside(self, name: impl Into<String>, value: f64) -> Self {
        Self { baseline: Some(Baseline { name: name.into(), value }), ..self }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn target(self, target: impl Into<Option<Target>>) -> Self {
        Self { target: target.into(), ..self }
    }

    pub fn job(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    fn ratio(&self) -> Option<f64> {
        Some(self.ours / self.baseline.as_ref()?.value)
    }

    fn is_met(&self) -> Option<bool> {
        Some(match self.target? {
            Target::RatioAtLeast(least) => self.ratio()? >= least,
            Target::RatioAtMost(most) => self.ratio()? <= most,
            Target::AtLeast(least) => self.ours >= least,
            Target::AtMost(most) => self.ours <= most,
            Target::OnAnH200(_) => return None,
        })
    }

    fn cells(&self) -> [String; ALL_COLUMNS] {
        let target = match self.target {
            Some(Target::RatioAtLeast(least)) => format!("≥ {least} ×"),
            Some(Target::RatioAtMost(most)) => format!("≤ {most} ×"),
            Some(Target::AtMost(most)) => format!("≤ {most} {}", self.unit),
            Some(Target::AtLeast(least)) => format!("≥ {least} {}", self.unit),
            Some(Target::OnAnH200(least)) => format!("≥ {least} on an H200, which this card is not"),
            None => String::new(),
        };
        let baseline = self.baseline.iter().map(|other| format!("{}: {}", other.name, figure(other.value)));
        [
            self.plan.as_ref().map_or(self.work.clone(), |plan| format!("{} ({plan})", self.work)),
            format!("{} {}", figure(self.ours), self.unit),
            baseline.chain(self.notes.iter().cloned()).collect::<Vec<_>>().join("; "),
            self.ratio().map_or(String::new(), figure),
            target,
            self.is_met().map_or("", |met| if met { "met" } else { "MISSED" }).into(),
        ]
    }
}

/// Three significant digits.
fn figure(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells: Vec<_> = self.cells().into_iter().filter(|cell| !cell.is_empty()).collect();
        write!(f, "{:<27} {}", self.name, cells.join(" | "))
    }
}

fn table<'a>(rows: impl IntoIterator<Item = &'a Row>, columns: usize) -> String {
    let header = ["work", "Lanework", "baseline", "ratio", "target", ""];
    markdown(&header[..columns], rows.into_iter().map(|row| row.cells().to_vec()))
}

/// A table with the header's columns, padded so that it reads in a terminal too.
fn markdown(header: &[&str], body: impl Iterator<Item = Vec<String>>) -> String {
    let mut lines = vec![header.iter().map(ToString::to_string).collect::<Vec<_>>()];
    lines.extend(body);
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).fold(3, usize::max);
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let line = |cells: &Vec<String>| {
        cells.iter().zip(&widths).map(|(cell, &width)| format!("| {cell:width$} ")).collect::<String>()
            + "|\n"
    };
    lines.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_tells_a_miss_from_a_hit() {
        let rows = [
            Row::new("a", "fast", 1234.5, "GB/s").beside("C", 1000.0).target(Target::RatioAtLeast(1.0)),
            Row::new("b", "slow", 4.5, "µs").beside("C", 4.0).target(Target::RatioAtMost(1.1)),
            Row::new("c", "cold", 0.012, "s").target(Target::AtMost(1.0)),
        ];
        let expected = "\
            | work | Lanework  | baseline | ratio | target  |        |\n\
            | ---- | --------- | -------- | ----- | ------- | ------ |\n\
            | fast | 1234 GB/s | C: 1000  | 1.23  | ≥ 1 ×   | met    |\n\
            | slow | 4.50 µs   | C: 4.00  | 1.12  | ≤ 1.1 × | MISSED |\n\
            | cold | 0.0120 s  |          |       | ≤ 1 s   | met    |\n";
        assert_eq!(table(&rows, ALL_COLUMNS), expected);
    }
}
