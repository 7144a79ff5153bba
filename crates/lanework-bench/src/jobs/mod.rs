//! The jobs. Each runs in a process of its own, and gives one or more rows.

mod cpu;
pub mod functions;
mod kernels;
mod launches;
mod rivals;
mod row_norms;

use anyhow::{Context, Result, bail};

use crate::baseline::store::{Recipe, Store};
use crate::report::Row;
use crate::workloads::{WORKLOADS, Workload};

#[derive(Clone, Copy)]
pub enum Job {
    Function(&'static Workload),
    Warm,
    Saxpy,
    Matmul,
    FirstLaunch,
    Launches,
    Transfers,
    RowNorms,
    CpuCompton,
    CpuSaxpy,
    Choice,
}

/// Every job, in the order in which they run.
pub fn all() -> impl Iterator<Item = Job> {
    use Job::*;
    let others =
        [Warm, Saxpy, Matmul, FirstLaunch, Launches, Transfers, RowNorms, CpuCompton, CpuSaxpy, Choice];
    WORKLOADS.iter().map(Function).chain(others)
}

/// The jobs that the names stand for; all, if there is no name.
pub fn select(names: &[String]) -> Result<Vec<Job>> {
    let is_named =
        |job: Job, name: &String| name == job.name() || name == job.name().trim_end_matches(char::is_numeric);
    if let Some(name) = names.iter().find(|name| !all().any(|job| is_named(job, name))) {
        bail!("there is no job `{name}`; there are {}", all().map(Job::name).collect::<Vec<_>>().join(", "));
    }
    Ok(all().filter(|&job| names.is_empty() || names.iter().any(|name| is_named(job, name))).collect())
}

impl Job {
    pub fn name(self) -> &'static str {
        match self {
            Self::Function(workload) => workload.name,
            Self::Warm => "warm",
            Self::Saxpy => "saxpy",
            Self::Matmul => "matmul",
            Self::FirstLaunch => "first-launch",
            Self::Launches => "launches",
            Self::Transfers => "transfers",
            Self::RowNorms => "row-norms",
            Self::CpuCompton => "cpu-compton",
            Self::CpuSaxpy => "cpu-saxpy",
            Self::Choice => "choice",
        }
    }

    pub fn needs_gpu(self) -> bool {
        !matches!(self, Self::CpuCompton | Self::CpuSaxpy)
    }

    /// The baselines that can be compiled on another machine.
    pub fn recipes(self, architecture: &str) -> Result<Vec<Recipe>> {
        Ok(match self {
            Self::Function(workload) => rivals::recipes(workload, architecture)?,
            Self::Saxpy | Self::Matmul => vec![kernels::recipe(architecture)],
            _ => Vec::new(),
        })
    }
}

/// The arguments are a job, and for some a variant of it.
pub fn run_as_child(arguments: &[String], store: &Store) -> Result<()> {
    let (name, variant) = arguments.split_first().context("a child needs a job")?;
    let job = all().find(|job| job.name() == name).context("a child needs a job")?;
    let outcome = match (job, variant) {
        (Job::Function(workload), []) => functions::automatic(workload, store),
        (Job::Function(workload), [plan]) => functions::forced(workload, plan),
        (Job::Warm, []) => functions::warm_start(),
        (Job::Saxpy, []) => kernels::saxpy_on_gpu(store),
        (Job::Matmul, []) => kernels::matmul_on_gpu(store),
        (Job::FirstLaunch, []) => kernels::first_launch(),
        (Job::Launches, []) => launches::launches(store),
        (Job::Transfers, []) => launches::transfers(store),
        (Job::RowNorms, []) => row_norms::compare(),
        (Job::RowNorms, [_]) => row_norms::under_sanitizer(),
        (Job::CpuCompton, []) => cpu::compton(store),
        (Job::CpuSaxpy, []) => cpu::saxpy(),
        _ => bail!("there is no such variant"),
    };
    outcome.with_context(|| arguments.join(" "))
}

/// Hands a row to the parent process.
fn emit(row: Row) -> Result<()> {
    crate::print(serde_json::to_string(&row)?)
}
