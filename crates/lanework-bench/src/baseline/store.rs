//! Compiles baselines, and keeps them: nvcc takes minutes over the large ones.

use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::host;

/// A baseline that takes longer than this to compile does not count.
pub const LIMIT_SECONDS: f64 = 300.0;

/// The exit status of `timeout`.
const TIMED_OUT: i32 = 124;

/// A source, and how to compile it.
pub struct Recipe {
    name: String,
    source: String,
    extension: &'static str,
    command: Vec<String>,
    /// What else the product depends on.
    machine: String,
    /// Seconds on the clock, for a compile that others wait for.
    patience: Option<u64>,
}

impl Recipe {
    fn new(name: &str, source: String, extension: &'static str, command: &str, machine: String) -> Self {
        Self {
            name: name.into(),
            source,
            extension,
            command: command.split(' ').map(String::from).collect(),
            machine,
            patience: None,
        }
    }

    /// Gives up after so many seconds, and does not try again until it is given more.
    pub fn within(self, seconds: u64) -> Self {
        Self { patience: Some(seconds), ..self }
    }

    pub fn cubin(name: &str, source: String, architecture: &str) -> Self {
        let command = format!("nvcc -O3 -cubin -arch={architecture}");
        Self::new(&format!("{name}-{architecture}"), source, "cu", &command, String::new())
    }

    pub fn cuda_program(name: &str, source: String, architecture: &str) -> Self {
        let command = format!("nvcc -O2 -arch={architecture} -lcuda");
        Self::new(&format!("{name}-{architecture}"), source, "cu", &command, String::new())
    }

    /// With no wider vectors than the CPU device uses.
    pub fn host_library(name: &str, source: String) -> Self {
        let is_narrow = std::env::var_os("LANEWORK_CPU").is_some_and(|set| set == "avx2");
        let (processor, limit) = (host::processor(), if is_narrow { " -mno-avx512f" } else { "" });
        let name = format!("{name}-{:08x}", rustc_hash::FxBuildHasher.hash_one((&processor, limit)) as u32);
        Self::new(
            &name,
            source,
            "cpp",
            &format!("g++ -O2 -march=native{limit} -fopenmp -shared -fPIC"),
            processor,
        )
    }
}

/// The outcome of compiling a recipe.
#[derive(Serialize, Deserialize)]
pub struct Built {
    /// The product, unless the time ran out.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// Processor time, which other work on the machine changes little.
    pub seconds: f64,
    /// The processor that compiled it.
    pub processor: String,
    /// Whether it comes from an earlier version of the source.
    #[serde(skip)]
    pub is_stale: bool,
}

pub struct Store {
    pub folder: PathBuf,
    /// Whether to take the product of an earlier source, rather than compile.
    pub accepts_stale: bool,
}

impl Store {
    pub fn get(&self, recipe: &Recipe) -> Result<Built> {
        let folder = self.folder.join(&recipe.name);
        let key = rustc_hash::FxBuildHasher.hash_one((&recipe.source, &recipe.command, &recipe.machine));
        let entry = folder.join(format!("{key:016x}"));
        let gave_up_sooner = |built: Built| {
            built.path.is_none() && recipe.patience.is_some_and(|it| built.seconds < it as f64)
        };
        if !entry.exists() || gave_up_sooner(read(&entry)?) {
            if let Some(earlier) = only_entry(&folder).filter(|_| self.accepts_stale) {
                return Ok(Built { is_stale: true, ..read(&earlier)? });
            }
            // Only the newest is kept: a bundle carries the whole store.
            let compiled =
                compile(recipe, &self.folder).with_context(|| format!("baseline {}", recipe.name))?;
            _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder)?;
            fs::rename(compiled.keep(), &entry)?;
        }
        read(&entry)
    }
}

fn only_entry(folder: &Path) -> Option<PathBuf> {
    Some(fs::read_dir(folder).ok()?.next()?.ok()?.path())
}

fn read(entry: &Path) -> Result<Built> {
    let built = serde_json::from_slice(&fs::read(entry.join("built.json"))?)?;
    Ok(Built { path: Some(entry.join("product")).filter(|path| path.exists()), ..built })
}

fn compile(recipe: &Recipe, store: &Path) -> Result<tempfile::TempDir> {
    eprintln!("compiling the baseline {}", recipe.name);
    fs::create_dir_all(store)?;
    let entry = tempfile::tempdir_in(store)?;
    let (source, product) =
        (entry.path().join("source").with_extension(recipe.extension), entry.path().join("product"));
    fs::write(&source, &recipe.source)?;

    let limited = format!("ulimit -c 0; ulimit -t {LIMIT_SECONDS}; \"$@\"; status=$?; times; exit $status");
    let mut shell = Command::new("sh");
    shell.args(["-c", &limited, "sh"]);
    if let Some(seconds) = recipe.patience {
        shell.args(["timeout", &seconds.to_string()]);
    }
    shell.arg(&recipe.command[0]).arg(&source).args(&recipe.command[1..]);
    let output = shell.arg("-o").arg(&product).output()?;
    let waited = recipe.patience.filter(|_| output.status.code() == Some(TIMED_OUT));
    let seconds = match waited {
        Some(seconds) => seconds as f64,
        None => child_seconds(&String::from_utf8_lossy(&output.stdout)).context("the shell gave no times")?,
    };
    if waited.is_some() || seconds >= LIMIT_SECONDS {
        _ = fs::remove_file(&product);
    } else {
        let log: String = String::from_utf8_lossy(&output.stderr).chars().take(2000).collect();
        ensure!(output.status.success(), "`{}` failed: {log}", recipe.command.join(" "));
    }
    fs::remove_file(source)?;
    let built = Built { path: None, seconds, processor: host::processor(), is_stale: false };
    fs::write(entry.path().join("built.json"), serde_json::to_vec(&built)?)?;
    Ok(entry)
}

/// The last line of the shell's `times`: user and system time of its children, as in `1m2.5s 0m0.1s`.
fn child_seconds(times: &str) -> Option<f64> {
    let seconds = |time: &str| {
        let (minutes, seconds) = time.strip_suffix('s')?.split_once('m')?;
        Some(60.0 * minutes.parse::<f64>().ok()? + seconds.replace(',', ".").parse::<f64>().ok()?)
    };
    times.lines().last()?.split_whitespace().map(seconds).sum()
}
