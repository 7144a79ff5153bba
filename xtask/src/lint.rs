//! `cargo xtask lint`.

use anyhow::{Result, ensure};

use crate::process::{Run, cargo, command, root};
use crate::{apple, circles, mpi, surface, tools};

/// Where `deny.toml` keeps the database of advisories.
const ADVISORIES: &str = "target/advisories";

/// Runs every check, so that one run shows all that is wrong.
pub fn run() -> Result<()> {
    let outcomes = [
        cargo("fmt").args(["--all", "--check"]).run(),
        mpi::provide(cargo("clippy").arg("--workspace"))
            .args(["--all-targets", "--all-features", "--keep-going", "--", "-D", "warnings"])
            .run(),
        // This runs rustdoc, with warnings denied.
        surface::run(false),
        circles::check(),
        apple::check(),
        python(),
        dependencies(),
    ];
    let failures: Vec<_> =
        outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}

/// Licences, sources and security advisories, by the rules in `deny.toml`.
fn dependencies() -> Result<()> {
    let program = if command("cargo-deny").arg("--version").works() {
        "cargo-deny".into()
    } else {
        match tools::install_from_conda_forge(&["cargo-deny=0.19"]) {
            Ok(folder) => folder.join("bin/cargo-deny"),
            Err(error) => {
                println!("skipped licences and advisories: {error:#}. They need cargo-deny or micromamba");
                return Ok(());
            }
        }
    };
    let check = |what: &[&str]| command(&program).arg("check").arg("--disable-fetch").args(what).run();
    check(&["licenses", "sources", "bans"])?;
    // A download that fails leaves the folder behind, with no repository in it.
    let mut databases = root().join(ADVISORIES).read_dir().into_iter().flatten().flatten();
    if databases.any(|database| database.path().join(".git").exists()) {
        return check(&["advisories"]);
    }
    println!(
        "skipped advisories: {ADVISORIES} has no database. `{} fetch db` downloads it",
        program.display()
    );
    Ok(())
}

fn python() -> Result<()> {
    let listed = command("git")
        .args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.py", "*.pyi"])
        .read()?;
    let files: Vec<_> = listed.split_terminator('\0').collect();
    let folder = tools::install(&["ruff==0.14.0", "mypy==1.18.2", "numpy==2.4.6"], &[])?;
    let ruff = || command(folder.join("bin/ruff"));
    ruff().args(["check", "--no-cache"]).args(&files).run()?;
    ruff().args(["format", "--check", "--no-cache"]).args(&files).run()?;
    let typed = files.iter().filter(|file| !file.contains("tests/"));
    let mut mypy = command("python3");
    mypy.env("PYTHONPATH", &folder)
        .args(["-m", "mypy", "--strict", "--ignore-missing-imports", "--cache-dir"])
        .arg(folder.join("cache"));
    mypy.args(typed).run()
}
