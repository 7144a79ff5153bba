//! `cargo xtask surface`: the public interfaces, a line for each item, beside their snapshots in `api/`.

mod c;
mod rust;

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};

pub use self::rust::as_rustdoc;
use crate::process::{Run, command, root};

const C_HEADER: &str = "crates/lanework-capi/include/lanework.h";
const PYTHON_PACKAGE: &str = "crates/lanework-python/python/lanework";

/// Compares each interface with its snapshot, or with `write` replaces the snapshot.
pub fn run(write: bool) -> Result<()> {
    let mut changed = Vec::new();
    for (name, lines) in interfaces()? {
        let path = root().join("api").join(format!("{name}.txt"));
        if write {
            fs::write(&path, lines.join("\n") + "\n")?;
            continue;
        }
        let snapshot =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let differences = differences(&snapshot, &lines);
        differences.iter().for_each(|line| println!("api/{name}.txt: {line}"));
        changed.extend((!differences.is_empty()).then_some(name));
    }
    ensure!(
        changed.is_empty(),
        "the public surface has changed ({}). What the manual shows must keep working. If the change is \
         meant, run `cargo xtask surface --write`",
        changed.join(", ")
    );
    Ok(())
}

fn differences(snapshot: &str, lines: &[String]) -> Vec<String> {
    let (old, new): (BTreeSet<_>, BTreeSet<_>) =
        (snapshot.lines().collect(), lines.iter().map(String::as_str).collect());
    let removed = old.difference(&new).map(|line| format!("removed {line}"));
    removed.chain(new.difference(&old).map(|line| format!("added {line}"))).collect()
}

fn interfaces() -> Result<Vec<(&'static str, Vec<String>)>> {
    let header = fs::read_to_string(root().join(C_HEADER))?;
    let mut all = rust::crates()?;
    all.push(("c", c::declarations(&header)));
    let python = command("python3").args(["xtask/src/surface/python.py", PYTHON_PACKAGE]).read()?;
    all.push(("python", python.lines().map(String::from).collect()));
    Ok(all)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_changed_item_is_a_removal_and_an_addition() {
        let lines = ["fn a()", "fn b(u64)"].map(String::from);
        let found = super::differences("fn a()\r\nfn b(u32)\r\n", &lines);
        assert_eq!(found, ["removed fn b(u32)", "added fn b(u64)"]);
    }
}
