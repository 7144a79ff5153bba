//! `cargo xtask package`: the crates that are published.

#[cfg(test)]
mod tests;

use std::process::Command;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::mpi;
use crate::process::{Run, cargo, target};

pub fn run() -> Result<()> {
    // Cargo unpacks each version once for each target folder, so in a folder that it has seen it would check old code.
    let folder = target().join("packages");
    std::fs::remove_dir_all(&folder).ok();
    let fresh = folder.join(UNIX_EPOCH.elapsed()?.as_secs().to_string());
    mpi::provide(packing(&published()?).arg("--target-dir").arg(&fresh)).run()?;
    println!("The packages are in {}", fresh.join("package").display());
    Ok(())
}

fn published() -> Result<Vec<String>> {
    let metadata = cargo("metadata").args(["--no-deps", "--format-version=1"]).read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"].as_array().context("Cargo lists no packages")?;
    let published = packages.iter().filter(|package| package["publish"].is_null());
    Ok(published.filter_map(|package| package["name"].as_str().map(String::from)).collect())
}

fn packing(crates: &[String]) -> Command {
    let mut package = cargo("package");
    package.arg("--allow-dirty").args(crates.iter().flat_map(|name| ["--package", name]));
    package
}
