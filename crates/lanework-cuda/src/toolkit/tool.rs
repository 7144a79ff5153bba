//! Finding and running the toolkit's programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lanework_backend::{Error, Result};
use tempfile::TempDir;

/// Names `ptxas`. The other programs, and NVRTC, are looked for beside it first.
const VARIABLE: &str = "LANEWORK_PTXAS";

/// Where the toolkit's programs may be, best first.
pub(super) fn program_directories() -> Vec<PathBuf> {
    let named = env::var_os(VARIABLE).and_then(|path| Some(Path::new(&path).parent()?.to_owned()));
    let homes = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os)
        .map(|home| Path::new(&home).join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let all =
        named.into_iter().chain(homes).chain(env::split_paths(&path)).chain(["/usr/local/cuda/bin".into()]);
    all.filter_map(|directory| std::path::absolute(directory).ok()).collect()
}

fn find(program: &str) -> Result<PathBuf> {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    let mut candidates = program_directories().into_iter().map(|directory| directory.join(&file));
    candidates.find(|candidate| candidate.is_file()).ok_or_else(|| {
        let wheel = if program == "ptxas" { "nvcc" } else { program };
        Error::Unavailable(format!(
            "`{program}` is not installed; it comes with the CUDA toolkit, and with the Python wheel \
             `nvidia-cuda-{wheel}`, and is looked for beside {VARIABLE}, under CUDA_HOME and on the PATH"
        ))
    })
}

/// A private directory in which programs run, removed with all their files.
pub(super) struct Workspace(TempDir);

/// What a program printed.
pub(super) struct Printed {
    pub output: String,
    pub messages: String,
}

fn failed(what: &str, error: std::io::Error) -> Error {
    Error::Driver(format!("cannot {what}: {error}"))
}

impl Workspace {
    pub fn holding(file: &str, contents: &[u8]) -> Result<Self> {
        let directory = tempfile::tempdir().map_err(|error| failed("make a temporary directory", error))?;
        std::fs::write(directory.path().join(file), contents)
            .map_err(|error| failed("write a temporary file", error))?;
        Ok(Self(directory))
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> Result<Printed> {
        let mut command = Command::new(find(program)?);
        command.args(arguments).current_dir(self.0.path()).stdin(Stdio::null());
        let output = command.output().map_err(|error| failed(&format!("run `{program}`"), error))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let printed = Printed { output: text(&output.stdout), messages: text(&output.stderr) };
        if !output.status.success() {
            let log: Vec<_> = printed.messages.lines().take(50).collect();
            return Err(Error::Compile(format!(
                "`{program}` failed ({})\n{}",
                output.status,
                log.join("\n")
            )));
        }
        Ok(printed)
    }

    pub fn read(&self, file: &str) -> Result<Vec<u8>> {
        std::fs::read(self.0.path().join(file)).map_err(|error| failed("read a temporary file", error))
    }

    /// The names of its files, in order.
    pub fn files(&self) -> Result<Vec<String>> {
        let entries =
            std::fs::read_dir(self.0.path()).map_err(|error| failed("list a temporary directory", error))?;
        let mut names: Vec<_> =
            entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        names.sort();
        Ok(names)
    }
}
