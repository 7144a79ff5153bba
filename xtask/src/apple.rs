//! Type-checks the workspace for Apple's processors, on any host.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{Run, cargo, command, target};
use crate::tools;

const TARGET: &str = "aarch64-apple-darwin";

/// A standard library suits only the compiler that built it, so the two come together.
const PACKAGES: [&str; 2] = ["rust=1.96.0", "rust-std-aarch64-apple-darwin=1.96.0"];

pub fn check() -> Result<()> {
    let mut check = cargo("check");
    // `lanework-mpi` is left out: its bindings are made from the headers of the target's own MPI.
    // The others left out are not shipped.
    let left_out =
        ["lanework-mpi", "lanework-bench", "lanework-random-programs", "correlation_length", "xtask"];
    check.args(["--workspace", "--target", TARGET]).args(left_out.map(|name| format!("--exclude={name}")));
    if !is_installed() {
        fetch_compiler(&mut check).with_context(|| {
            format!("cannot check for {TARGET}: run `rustup target add {TARGET}`, or install micromamba")
        })?;
    }
    check.run()
}

fn is_installed() -> bool {
    let folder = command("rustc").args(["--print", "target-libdir", "--target", TARGET]).read();
    folder.is_ok_and(|folder| Path::new(folder.trim_end()).exists())
}

fn fetch_compiler(check: &mut Command) -> Result<()> {
    let folder = tools::install_from_conda_forge(&PACKAGES)?;
    check.env("RUSTC", folder.join("bin/rustc")).arg("--target-dir").arg(target().join("apple"));
    Ok(())
}
