//! `cargo xtask package`: the crates that are published.

#[cfg(test)]
mod tests;

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::mpi;
use crate::process::{Run, cargo};

pub fn run() -> Result<()> {
    mpi::provide(&mut packing(&published()?)).run()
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
