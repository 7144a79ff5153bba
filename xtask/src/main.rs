//! `cargo xtask`: the commands that a developer runs on this workspace.

mod apple;
mod bundle;
mod circles;
mod lavapipe;
mod lint;
mod mpi;
mod package;
mod process;
mod python;
mod snapshot;
mod surface;
mod tally;
mod test;
mod tools;

use std::process::ExitCode;

use anyhow::{Result, bail};

use process::{Run, cargo, command, target};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  test [ARGS]     run every test that this machine can; ARGS go to `cargo test`, as in `-p lanework-ir`
  lint            rustfmt, clippy and rustdoc with warnings denied; ruff and mypy; licences; the public surface;
                  circles between modules; a type-check for Apple's processors
  package         pack each published crate, and build it from its package
  surface         compare the public interfaces with their snapshots in api/; `--write` replaces those
  bench [ARGS]    run the benchmarks; `bench --help` has more
  bundle [PARTS]  pack `tests`, `examples` and `bench` (by default all) for a GPU machine with no Rust;
                  `-p CRATE` at the end takes only that crate's tests";

fn run(arguments: &[String]) -> Result<ExitCode> {
    match arguments.split_first().map(|(command, rest)| (command.as_str(), rest)) {
        Some(("test", rest)) => return test::run(rest),
        Some(("lint", [])) => lint::run(),
        Some(("package", [])) => package::run(),
        Some(("surface", [])) => surface::run(false),
        Some(("surface", [flag])) if flag == "--write" => surface::run(true),
        Some(("bench", rest)) => bench(rest),
        Some(("bundle", rest)) => bundle::run(rest),
        Some(("help" | "--help" | "-h", _)) => {
            println!("{USAGE}");
            Ok(())
        }
        _ => bail!("expected a command\n\n{USAGE}"),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// The baselines that are written in Rust get all of this processor's instructions.
fn bench(arguments: &[String]) -> Result<()> {
    let mut build = cargo("rustc");
    build.args(["--release", "--all-features", "-p", "lanework-bench", "--", "-Ctarget-cpu=native"]).run()?;
    command(target().join("release/lanework-bench")).args(arguments).run()
}

fn main() -> ExitCode {
    if let Some(code) = surface::as_rustdoc() {
        return code;
    }
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    run(&arguments).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
