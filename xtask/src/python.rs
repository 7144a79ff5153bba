//! The Python package's tests, each time in a fresh environment.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::{Run, cargo, command, root, target, watch};
use crate::tally::Tally;
use crate::{mpi, snapshot, tools};

/// Its crate, as `-p` names it.
pub const PACKAGE: &str = "lanework-python";

const TEST_PACKAGES: [&str; 8] = [
    "cloudpickle==3.1.3",
    "pytest==9.2.0",
    "scipy==1.17.1",
    "sympy==1.14.0",
    "hypothesis==6.179.0",
    "pandas==3.1.2",
    "xarray==2026.9.0",
    "cantera==3.2.0",
];

const WHOLE_PROGRAM: &str = "\
import importlib.metadata, lanework
assert lanework.__version__ == importlib.metadata.version('lanework')
print(lanework.compile(lambda x, y: x * y + 1).map([1, 2], [3, 4]))";

/// After the workspace's tests it takes their build, since a wheel's takes minutes. Only on Linux can Cargo link that.
pub fn test(follows_workspace: bool) -> Result<Tally> {
    let (interpreter, mut folders) = (environment()?, vec![tools::install(&TEST_PACKAGES, &[])?]);
    if follows_workspace && cfg!(target_os = "linux") {
        folders.push(from_workspace(&interpreter)?);
    } else {
        install_wheel(&interpreter)?;
    }
    let mut pytest = python(&interpreter);
    pytest.env("PYTHONPATH", std::env::join_paths(folders)?).env("COLUMNS", "250");
    pytest.args(["-m", "pytest", "--verbose", "-p", "no:cacheprovider", "crates/lanework-python/tests"]);
    let mut tally = Tally::default();
    let succeeded = watch(&mut pytest, |line| {
        println!("{line}");
        count(&mut tally, line);
    })?;
    tally.failed = tally.failed.max((!succeeded).into());
    Ok(tally)
}

/// A folder with the package. pip goes only as far as it can without a build.
fn from_workspace(interpreter: &Path) -> Result<PathBuf> {
    let url = format!("git+{}", snapshot::git_url()?);
    pip(interpreter, "install").args(["--dry-run", "--no-deps", &url]).run()?;
    // With `--tests`, the dependencies keep the features that they were built with.
    mpi::provide(cargo("build").args(["--workspace", "--all-features", "--lib", "--tests"])).run()?;
    let folder = target().join("python/package");
    command("cp").arg("-R").arg(root().join("crates").join(PACKAGE).join("python")).arg(&folder).run()?;
    fs::copy(target().join("debug/liblanework_python.so"), folder.join("lanework/_native.abi3.so"))?;
    Ok(folder)
}

/// Has pip build the wheel from a git URL, as an install does, and installs that.
fn install_wheel(interpreter: &Path) -> Result<()> {
    let wheels = target().join("wheels");
    fs::remove_dir_all(&wheels).ok();
    let mut build = pip(interpreter, "wheel");
    build.env("CARGO_TARGET_DIR", target()).env("MATURIN_PEP517_ARGS", "--profile dev --locked");
    build
        .args(["--no-deps", "--wheel-dir"])
        .arg(&wheels)
        .arg(format!("git+{}", snapshot::git_url()?))
        .run()?;
    let wheel =
        fs::read_dir(&wheels).ok().and_then(|mut found| found.next()).context("pip left no wheel")??;
    ensure!(wheel.file_name().to_string_lossy().contains("-abi3-"), "{:?} is not abi3", wheel.file_name());

    pip(interpreter, "install").arg("--no-compile").arg(wheel.path()).run()?;
    let printed = python(interpreter).args(["-c", WHOLE_PROGRAM]).read()?;
    ensure!(printed.trim() == "[4 9]", "the package from git printed {printed:?}");
    Ok(())
}

fn environment() -> Result<PathBuf> {
    let folder = target().join("python");
    command("python3").args(["-m", "venv", "--clear", "--without-pip"]).arg(&folder).run()?;
    Ok(folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" }))
}

fn python(interpreter: &Path) -> Command {
    let mut python = command(interpreter);
    python.env_remove("PYTHONPATH").env("LANEWORK_CACHE_DIR", target().join("test-cache"));
    python
}

fn pip(interpreter: &Path, subcommand: &str) -> Command {
    let mut pip = python(Path::new("python3"));
    pip.args(["-m", "pip", "--python"]).arg(interpreter).args([subcommand, "--quiet"]);
    pip.env("PIP_ROOT_USER_ACTION", "ignore").env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
    pip
}

/// Reads a line such as `tests/a.py::test_b[cuda] SKIPPED (needs a CUDA device)   [ 50%]`.
fn count(tally: &mut Tally, line: &str) {
    let Some((line, _)) = line.strip_suffix("%]").and_then(|line| line.rsplit_once('[')) else { return };
    let line = line.trim_end();
    if let Some((name, reason)) = line.strip_suffix(')').and_then(|line| line.rsplit_once(" SKIPPED (")) {
        tally.ignored.push((name.into(), reason.into()));
    }
    tally.passed += usize::from(line.ends_with(" PASSED"));
    tally.failed += usize::from(line.ends_with(" FAILED") || line.ends_with(" ERROR"));
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_outcome_is_counted_once() {
        let output = "\
            a.py::test_b[x PASSED y] PASSED   [ 25%]\n\
            a.py::test_c[cuda] SKIPPED (needs a CUDA device) [ 50%]\n\
            a.py::test_d FAILED [ 75%]\n\
            a.py::test_e ERROR [100%]\n\
            FAILED a.py::test_d - assert [1] == [2]";
        let mut tally = super::Tally::default();
        output.lines().for_each(|line| super::count(&mut tally, line));
        assert_eq!(tally.to_string(), "1 passed, 2 failed, 1 skipped");
        assert_eq!(tally.ignored[0], ("a.py::test_c[cuda]".into(), "needs a CUDA device".into()));
    }
}
