//! Writes results into the documentation.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Results, Row, VERSION, plot, table};

const END: &str = "<!-- end -->";

/// Fills the tables of `benchmarks.md` in `docs`, and draws `scaling.svg` beside it. A row of a later file
/// takes the place of an earlier one with its name.
pub fn write(docs: &Path, files: &[PathBuf]) -> Result<()> {
    let (mut rows, mut machines) = (Vec::<Row>::new(), Vec::new());
    for file in files {
        let results = read(file).with_context(|| format!("cannot read results from {}", file.display()))?;
        machines.push(results.machine());
        for row in results.rows {
            match rows.iter_mut().find(|earlier| earlier.name == row.name) {
                Some(earlier) => *earlier = row,
                None => rows.push(row),
            }
        }
    }
    machines.dedup();
    ensure!(machines.len() == 1, "the results come from different machines:\n{}", machines.concat());

    let page = docs.join("benchmarks.md");
    let text = fs::read_to_string(&page).with_context(|| format!("cannot read {}", page.display()))?;
    fs::write(page, fill(&text, &rows, &machines[0])?)?;
    plot::draw(&docs.join("scaling.svg"), &rows)
}

fn read(file: &Path) -> Result<Results> {
    let results: Results = serde_json::from_slice(&fs::read(file)?)?;
    ensure!(results.version == VERSION, "its version is {}, not {VERSION}", results.version);
    Ok(results)
}

/// Replaces what stands between `<!-- machine -->` or `<!-- rows PATTERNS -->` and the next [`END`].
fn fill(page: &str, rows: &[Row], machine: &str) -> Result<String> {
    let mut filled = String::new();
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        filled += &format!("{line}\n");
        let content = match line.strip_prefix("<!-- rows ").and_then(|rest| rest.strip_suffix(" -->")) {
            Some(patterns) => {
                let wanted = |row: &&Row| patterns.split(' ').any(|pattern| matches(pattern, &row.name));
                match rows.iter().filter(wanted).collect::<Vec<_>>() {
                    none if none.is_empty() => "Not measured.\n".into(),
                    some => table(some),
                }
            }
            None if line == "<!-- machine -->" => machine.into(),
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

    #[test]
    fn only_the_marked_parts_change() {
        let rows = [Row::new("arm/cold", "arm", 1.0, "s"), Row::new("arm/speed", "other", 2.0, "s")];
        let page = "# Title\n<!-- rows */cold -->\nold\n<!-- end -->\ntext\n";
        let filled = fill(page, &rows, "").unwrap();
        assert_eq!(
            filled,
            format!("# Title\n<!-- rows */cold -->\n\n{}\n<!-- end -->\ntext\n", table(&rows[..1]))
        );
        assert_eq!(fill(&filled, &rows, "").unwrap(), filled);
        assert!(fill("<!-- machine -->\ntext", &rows, "").is_err());
    }
}
