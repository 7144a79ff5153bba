//! `cargo xtask test`. A test that needs something is `#[ignore = "needs THING"]`; it runs if THING is here.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use crate::process::{Run, cargo, command, target, watch};
use crate::tally::Tally;
use crate::{lavapipe, python, tools};

/// Its last line counts the tests, whether they pass or not.
pub fn run(arguments: &[String]) -> Result<ExitCode> {
    let ptxas = tools::ptxas()?;
    let ptxas = ptxas.as_deref();
    let path = tools::search_path(ptxas)?;
    // SAFETY: this program has one thread.
    unsafe { std::env::set_var("PATH", path) };
    let (selection, harness) =
        arguments.split_at(arguments.iter().position(|a| a == "--").unwrap_or(arguments.len()));
    let is_python_alone = matches!(selection, [_, package] if package == python::PACKAGE);
    let mut tally = if is_python_alone { Tally::default() } else { cargo_test(selection, harness, ptxas)? };

    let mut skipped = BTreeMap::<String, Vec<String>>::new();
    for (name, reason) in tally.ignored.drain(..) {
        skipped.entry(reason).or_default().push(name);
    }
    let with_julia: fn() -> _ = tools::search_path_with_julia;
    for (program, search_path) in [("julia", with_julia), ("qemu-aarch64", tools::search_path_with_qemu)] {
        match skipped.keys().any(|reason| reason.contains(program)).then(search_path) {
            // SAFETY: this program has one thread.
            Some(Ok(path)) => unsafe { std::env::set_var("PATH", path) },
            Some(Err(error)) => println!("no {program}: {error:#}. It needs micromamba"),
            None => {}
        }
    }
    let runnable: Vec<_> =
        skipped.extract_if(.., |reason, _| is_met(reason, ptxas)).flat_map(|(_, names)| names).collect();
    if !runnable.is_empty() {
        // No example in the docs says what it needs, so those are not compiled again.
        let targets = selection.is_empty().then_some("--tests").into_iter();
        let mut harness = Vec::from_iter(targets.chain(["--", "--ignored", "--exact"]).map(String::from));
        harness.extend(runnable.iter().cloned());
        let more = cargo_test(selection, &harness, ptxas)?;
        tally.passed += more.passed;
        tally.failed += more.failed.max(runnable.len().saturating_sub(more.passed));
    }

    // Its tests take no filter.
    if arguments.is_empty() || selection.iter().any(|argument| argument.ends_with(python::PACKAGE)) {
        let more = python::test(arguments.is_empty()).unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            Tally { failed: 1, ..Tally::default() }
        });
        tally.passed += more.passed;
        tally.failed += more.failed;
        more.ignored.into_iter().for_each(|(name, reason)| skipped.entry(reason).or_default().push(name));
    }

    for (reason, names) in skipped {
        println!("skipped {}: {}", names.len(), if reason.is_empty() { "marked `ignore`" } else { &reason });
        tally.ignored.extend(names.into_iter().map(|name| (name, reason.clone())));
    }
    println!("{tally}");
    Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn cargo_test(selection: &[String], harness: &[String], ptxas: Option<&Path>) -> Result<Tally> {
    let mut test = cargo("test");
    if !selection.iter().any(|argument| argument.starts_with("-p") || argument.starts_with("--package")) {
        test.arg("--workspace");
    }
    crate::mpi::provide(test.args(["--all-features", "--no-fail-fast"]).args(selection))
        .args(harness)
        .env("LANEWORK_CACHE_DIR", target().join("test-cache"))
        .env_remove("LANEWORK_CACHE_MB")
        .envs(ptxas.map(|path| ("LANEWORK_PTXAS", path)));
    lavapipe::provide(&mut test);
    let mut tally = Tally::default();
    let succeeded = watch(&mut test, |line| {
        println!("{line}");
        tally.read(line);
    })?;
    // A build that fails, or a test program that crashes, prints no count.
    tally.failed = tally.failed.max((!succeeded).into());
    Ok(tally)
}

fn is_met(reason: &str, ptxas: Option<&Path>) -> bool {
    let Some(needs) = reason.strip_prefix("needs ") else { return false };
    let gpus = || {
        let list = command("nvidia-smi").arg("-L").read().unwrap_or_default();
        list.lines().filter(|line| line.starts_with("GPU ")).count()
    };
    needs.split(" and ").all(|need| match need {
        "a Vulkan GPU" => lavapipe::is_overruled(),
        "Vulkan" => lavapipe::is_available(),
        "Metal or Vulkan" => cfg!(target_os = "macos") || lavapipe::is_available(),
        "a CUDA device" => gpus() >= 1,
        "two CUDA devices" => gpus() >= 2,
        "ptxas" => ptxas.is_some(),
        program => !program.contains(' ') && command(program).arg("--version").works(),
    })
}
