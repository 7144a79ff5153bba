//! Running other programs.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The root of the workspace.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Where build products go.
pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// A program that will run in the root of the workspace.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    // `cargo run` describes xtask in these. Build scripts that watch them would run again and again.
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            command.env_remove(name);
        }
    }
    command
}

pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = command(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.arg(subcommand);
    cargo
}

pub trait Run {
    /// Runs to a successful end.
    fn run(&mut self) -> Result<()>;

    /// Runs to a successful end, and gives what was printed.
    fn read(&mut self) -> Result<String>;

    /// Whether it starts and succeeds. Nothing is printed.
    fn works(&mut self) -> bool;
}

fn name(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args().take(4));
    format!("`{}`", words.collect::<Vec<_>>().join(OsStr::new(" ")).display())
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start {}", name(self)))?;
        ensure!(status.success(), "{} failed ({status})", name(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output =
            self.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {}", name(self)))?;
        ensure!(output.status.success(), "{} failed ({})", name(self), output.status);
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn works(&mut self) -> bool {
        self.output().is_ok_and(|output| output.status.success())
    }
}

/// Passes each line that a program prints to `visit` as it comes, and tells whether the program succeeded.
pub fn watch(command: &mut Command, mut visit: impl FnMut(&str)) -> Result<bool> {
    let mut child =
        command.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot start {}", name(command)))?;
    for line in BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n') {
        visit(String::from_utf8_lossy(&line?).trim_end());
    }
    Ok(child.wait()?.success())
}
