//! Writes results into the documentation.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{FIGURE_COLUMNS, Results, Row, VERSION, corpus, plot, table};

const END: &str = "<!-- end -->";
const UNMEASURED: &str = "Not measured.\n";

/// Every figure of the page, so that a run of some jobs changes only their rows.
#[derive(Default, Deserialize)]
struct Published {
    version: u32,
    /// For each row, its machine.
    rows: Vec<(String, Row)>,
}

impl Published {
    /// A row takes the place of the one with its name, or else follows the others of its job.
    fn update(&mut self, results: Results) {
        let machine = results.machine();
        for row in results.rows {
            let same = self.rows.iter().position(|(_, earlier)| earlier.name == row.name);
            let sibling = self.rows.iter().rposition(|(_, earlier)| earlier.job() == row.job());
            let entry = (machine.clone(), Row { target: None, ..row });
            match same {
                Some(index) => self.rows[index] = entry,
                None => self.rows.insert(sibling.map_or(self.rows.len(), |index| index + 1), entry),
            }
        }
    }

    /// The rows and the text that names their machines. All but the commonest machine's rows get a mark.
    fn marked(&self) -> (Vec<Row>, String) {
        let mut machines: Vec<_> = self.rows.iter().map(|(machine, _)| machine).collect();
        machines.sort_by_cached_key(|&machine| {
            (Reverse(self.rows.iter().filter(|(other, _)| other == machine).count()), machine)
        });
        machines.dedup();
        let mark = |machine| "†".repeat(machines.iter().take_while(|&&other| other != machine).count());
        let rows = self
            .rows
            .iter()
            .map(|(machine, row)| Row { work: row.work.clone() + &mark(machine), ..row.clone() });
        let lines = machines.iter().map(|&machine| match mark(machine).as_str() {
            "" => format!("Measured on {machine}.\n"),
            mark => format!("Rows marked {mark} were measured on {machine}.\n"),
        });
        (rows.collect(), lines.collect())
    }

    /// A line for each row, so that a change shows as one.
    fn to_json(&self) -> Result<String> {
        let rows = self.rows.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        Ok(format!("{{\"version\": {VERSION}, \"rows\": [\n{}\n]}}\n", rows.join(",\n")))
    }
}

/// Takes the results into `benchmarks.json` in `docs`. From that it fills the tables of `benchmarks.md`, and
/// draws `scaling.svg`.
pub fn write(docs: &Path, files: &[PathBuf]) -> Result<()> {
    let (figures, page) = (docs.join("benchmarks.json"), docs.join("benchmarks.md"));
    let mut published: Published = read(&figures, |it: &Published| it.version)?;
    for file in files {
        published.update(read(file, |it: &Results| it.version)?);
    }
    let (rows, machines) = published.marked();
    let text = fs::read_to_string(&page).with_context(|| format!("cannot read {}", page.display()))?;
    fs::write(page, fill(&text, &rows, &machines)?)?;
    fs::write(figures, published.to_json()?)?;
    plot::draw(&docs.join("scaling.svg"), &rows)
}

fn read<T: DeserializeOwned>(file: &Path, version: fn(&T) -> u32) -> Result<T> {
    let parse = || {
        let results = serde_json::from_slice(&fs::read(file)?)?;
        ensure!(version(&results) == VERSION, "its version is {}, not {VERSION}", version(&results));
        Ok(results)
    };
    parse().with_context(|| format!("cannot read results from {}", file.display()))
}

/// Replaces what stands between `<!-- machine -->`, `<!-- corpus -->` or `<!-- rows PATTERNS -->` and the next [`END`].
fn fill(page: &str, rows: &[Row], machine: &str) -> Result<String> {
    let mut filled = String::new();
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        filled += &format!("{line}\n");
        let content = match line.strip_prefix("<!-- rows ").and_then(|rest| rest.strip_suffix(" -->")) {
            Some(patterns) => {
                let wanted = |row: &&Row| patterns.split(' ').any(|pattern| matches(pattern, &row.name));
                match rows.iter().filter(wanted).collect::<Vec<_>>() {
                    none if none.is_empty() => UNMEASURED.into(),
                    some => table(some, FIGURE_COLUMNS),
                }
            }
            None if line == "<!-- machine -->" => machine.into(),
            None if line == "<!-- corpus -->" => corpus::table(rows).unwrap_or(UNMEASURED.into()),
            None => continue,
        };
        ensure!(lines.any(|line| line == END), "`{line}` has no `{END}`");
        filled += &format!("\n{content}\n{END}\n");
    }
    Ok(filled)
}

/// A `*` in the pattern stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Target;

    #[test]
    fn a_run_of_one_job_changes_only_its_rows_and_publishes_no_target() {
        let run = |gpu: &str, figures: &[(&str, f64)]| Results {
            version: VERSION,
            gpu: Some(gpu.into()),
            host: "H".into(),
            rows: figures
                .iter()
                .map(|&(name, ours)| Row::new(name, name, ours, "s").target(Target::AtMost(2.0)))
                .collect(),
            failures: Vec::new(),
        };
        let mut published = Published::default();
        published.update(run("A", &[("a/1", 1.0), ("b/1", 2.0), ("b/2", 3.0), ("b/3", 4.0)]));
        let mut published: Published = serde_json::from_str(&published.to_json().unwrap()).unwrap();
        published.update(run("B", &[("a/1", 5.0), ("a/2", 6.0)]));

        let (rows, machines) = published.marked();
        let figures: Vec<_> = rows.iter().map(|row| (row.work.as_str(), row.ours)).collect();
        assert_eq!(figures, [("a/1†", 5.0), ("a/2†", 6.0), ("b/1", 2.0), ("b/2", 3.0), ("b/3", 4.0)]);
        assert_eq!(machines, "Measured on A; host H.\nRows marked † were measured on B; host H.\n");
        let page = fill("<!-- rows * -->\n<!-- end -->", &rows, "").unwrap();
        assert!(!["target", "met", "MISSED"].iter().any(|word| page.contains(word)), "{page}");
    }

    #[test]
    fn only_the_marked_parts_change() {
        let rows = [Row::new("arm/cold", "arm", 1.0, "s"), Row::new("arm/speed", "other", 2.0, "s")];
        let page = "# Title\n<!-- rows */cold -->\nold\n<!-- end -->\ntext\n";
        let filled = fill(page, &rows, "").unwrap();
        assert_eq!(
            filled,
            format!(
                "# Title\n<!-- rows */cold -->\n\n{}\n<!-- end -->\ntext\n",
                table(&rows[..1], FIGURE_COLUMNS)
            )
        );
        assert_eq!(fill(&filled, &rows, "").unwrap(), filled);
        assert!(fill("<!-- machine -->\ntext", &rows, "").is_err());
    }
}
