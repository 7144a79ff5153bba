//! `cargo xtask bundle`: one archive and one script, for a GPU machine that has no Rust.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::process::{Run, cargo, command, root, target};

pub fn run(parts: &[String]) -> Result<()> {
    let all = ["tests", "examples", "bench"].map(String::from);
    if let Some(part) = parts.iter().find(|part| !all.contains(part)) {
        bail!("a bundle has no part `{part}`; its parts are {}", all.join(", "));
    }
    let (contents, bundle) = (fresh_folder("bundle-contents")?, fresh_folder("bundle")?);
    for part in if parts.is_empty() { &all } else { parts } {
        match part.as_str() {
            "tests" => tests(&contents.join("tests"))?,
            "examples" => examples(&contents.join("examples"))?,
            _ => bench(&contents)?,
        }
    }
    let archive = bundle.join("programs.tar.xz");
    // The programs share most of their code, so a window that spans several of them pays.
    let mut tar = command("tar");
    tar.env("XZ_OPT", "-T1 --lzma2=preset=2,dict=128MiB").arg("-cJf").arg(&archive);
    tar.arg("-C").arg(&contents).arg(".").run()?;
    fs::copy(root().join("xtask/src/run.sh"), bundle.join("run.sh"))?;
    let mebibytes = fs::metadata(&archive)?.len() as f64 / f64::from(1 << 20);
    println!("Copy {} ({mebibytes:.1} MiB) to the GPU machine, and start its run.sh.", bundle.display());
    Ok(())
}

fn fresh_folder(name: &str) -> Result<PathBuf> {
    let folder = target().join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// The test programs that have tests for a GPU.
fn tests(folder: &Path) -> Result<()> {
    for program in
        build(crate::mpi::provide(cargo("test").args(["--workspace", "--all-features", "--no-run"])))?
    {
        // A procedural macro's tests need the compiler's libraries to start, and have none for a GPU.
        let listing =
            || command(&program.path).args(["--list", "--ignored", "cuda", "wgpu", "vulkan"]).read();
        if program.is_test && !program.is_macro && listing()?.lines().any(|line| line.ends_with(": test")) {
            strip(&program.path, &folder.join(program.path.file_name().context("a program has a name")?))?;
        }
    }
    Ok(())
}

/// Built as the tests are, which shares all their dependencies.
fn examples(folder: &Path) -> Result<()> {
    let programs = build(cargo("build").args(["--workspace", "--all-features", "--examples"]))?;
    programs.iter().try_for_each(|program| strip(&program.path, &folder.join(&program.name)))
}

/// The benchmark program, and the baselines that have been compiled so far.
fn bench(folder: &Path) -> Result<()> {
    for program in build(cargo("build").args(["--release", "--all-features", "-p", "lanework-bench"]))? {
        strip(&program.path, &folder.join(&program.name))?;
    }
    let baselines = target().join("baselines");
    if baselines.exists() {
        command("cp").arg("-Rp").arg(baselines).arg(folder).run()?;
    }
    Ok(())
}

struct Program {
    name: String,
    path: PathBuf,
    is_test: bool,
    is_macro: bool,
}

fn build(cargo: &mut Command) -> Result<Vec<Program>> {
    let program = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        Some(Program {
            name: message["target"]["name"].as_str()?.into(),
            path: message["executable"].as_str()?.into(),
            is_test: message["profile"]["test"] == true,
            is_macro: message["target"]["kind"][0] == "proc-macro",
        })
    };
    Ok(cargo.arg("--message-format=json-render-diagnostics").read()?.lines().filter_map(program).collect())
}

fn strip(program: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().context("a program has a folder")?)?;
    command("strip").arg("-o").arg(to).arg(program).run()
}
