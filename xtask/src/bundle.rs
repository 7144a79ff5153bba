//! `cargo xtask bundle`: one archive and one script, for a GPU machine that has no Rust.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::process::{Run, cargo, command, root, target};

pub fn run(arguments: &[String]) -> Result<()> {
    let (parts, packages) =
        arguments.split_at(arguments.iter().position(|a| a == "-p").unwrap_or(arguments.len()));
    let all = ["tests", "examples", "bench"].map(String::from);
    if let Some(part) = parts.iter().find(|part| !all.contains(part)) {
        bail!("a bundle has no part `{part}`; its parts are {}", all.join(", "));
    }
    let (contents, bundle) = (fresh_folder("bundle-contents")?, fresh_folder("bundle")?);
    for part in if parts.is_empty() { &all } else { parts } {
        match part.as_str() {
            "tests" => tests(&contents, packages)?,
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

/// The test programs that have tests for a GPU, in `tests`. The libraries of their crates go beside them, and the
/// commands one folder up, which is where Cargo puts them.
fn tests(folder: &Path, packages: &[String]) -> Result<()> {
    let mut test = cargo("test");
    test.args(["--all-features", "--no-run"])
        .args(packages)
        .args(packages.is_empty().then_some("--workspace"));
    let artifacts = build(crate::mpi::provide(&mut test))?;
    let mut tested = HashSet::new();
    for artifact in artifacts.iter().filter(|artifact| artifact.is_test) {
        // A procedural macro's tests need the compiler's libraries to start, and have none for a GPU.
        if artifact.kind != "proc-macro" && has_gpu_tests(&artifact.files[0])? {
            copy_into(&folder.join("tests"), &artifact.files[0])?;
            tested.insert(&artifact.package);
        }
    }
    for artifact in
        artifacts.iter().filter(|artifact| !artifact.is_test && tested.contains(&artifact.package))
    {
        let is_shared = |file: &&PathBuf| file.extension().is_some_and(|end| end == "so");
        match artifact.kind.as_str() {
            "bin" => copy_into(folder, &artifact.files[0])?,
            "cdylib" => artifact
                .files
                .iter()
                .filter(is_shared)
                .try_for_each(|file| copy_into(&folder.join("tests"), file))?,
            _ => {}
        }
    }
    Ok(())
}

/// Whether an ignored test has a GPU in its name or its reason. `run.sh` chooses its tests in the same way.
fn has_gpu_tests(program: &Path) -> Result<bool> {
    let listing = command(program).args(["--list", "--ignored"]).read()?;
    let names: Vec<_> = listing.lines().filter_map(|line| line.strip_suffix(": test")).collect();
    if names.is_empty() {
        return Ok(false);
    }
    let reasons = command(program).arg("--exact").args(names).read()?;
    Ok(["cuda", "CUDA device", "wgpu", "vulkan"].iter().any(|word| reasons.contains(word)))
}

/// Built as the tests are, which shares all their dependencies.
fn examples(folder: &Path) -> Result<()> {
    let programs =
        build(crate::mpi::provide(cargo("build").args(["--workspace", "--all-features", "--examples"])))?;
    programs
        .iter()
        .filter(|program| program.kind == "example")
        .try_for_each(|program| copy_into(folder, &program.files[0]))
}

/// The benchmark program, and the baselines that have been compiled so far.
fn bench(folder: &Path) -> Result<()> {
    let artifacts = build(cargo("build").args(["--release", "--all-features", "-p", "lanework-bench"]))?;
    for program in artifacts.iter().filter(|artifact| artifact.kind == "bin") {
        copy_into(folder, &program.files[0])?;
    }
    let baselines = target().join("baselines");
    if baselines.exists() {
        command("cp").arg("-Rp").arg(baselines).arg(folder).run()?;
    }
    Ok(())
}

/// What Cargo made of one target.
struct Artifact {
    package: String,
    kind: String,
    /// The program alone, if it is one.
    files: Vec<PathBuf>,
    is_test: bool,
}

fn build(cargo: &mut Command) -> Result<Vec<Artifact>> {
    let artifact = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let files = message["filenames"].as_array()?.iter().filter_map(Value::as_str).map(PathBuf::from);
        Some(Artifact {
            package: message["package_id"].as_str()?.into(),
            kind: message["target"]["kind"][0].as_str()?.into(),
            files: message["executable"].as_str().map_or_else(|| files.collect(), |path| vec![path.into()]),
            is_test: message["profile"]["test"] == true,
        })
    };
    Ok(cargo.arg("--message-format=json-render-diagnostics").read()?.lines().filter_map(artifact).collect())
}

/// Copies a program or a library, without the symbols that only a debugger reads.
fn copy_into(folder: &Path, file: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let copy = folder.join(file.file_name().context("a file has a name")?);
    command("strip").args(["--strip-unneeded", "-o"]).arg(copy).arg(file).run()
}
