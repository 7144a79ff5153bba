//! The jobs. Each runs in a process of its own, and gives one or more rows.

mod arrays;
pub mod corpus;
mod cpu;
mod derivatives;
mod equations;
mod everyday;
mod float_modes;
pub mod functions;
mod integrate;
mod kernels;
mod launches;
mod python;
mod rivals;
mod row_norms;
mod sparse;
mod special;
#[cfg(feature = "vulkan")]
mod vulkan;

use anyhow::{Context, Result, bail};

use crate::Settings;
use crate::baseline::store::{Recipe, Store};
use crate::report::Row;
use crate::workloads::{WORKLOADS, Workload};

#[derive(Clone, Copy)]
pub enum Job {
    /// A function of one point, on the GPU.
    Function(&'static Workload),
    Other(&'static str, fn(&Store) -> Result<()>),
    /// The large functions that are written in Python.
    Corpus,
    /// The same on the CPU device.
    CpuCorpus,
    /// Their derivatives, and a fit's.
    Gradients,
    /// The forced plans of the functions that ran before it.
    Choice,
}

/// The job that is run twice, with one cache.
pub const WARM: &str = "warm";

const OTHERS: &[Job] = &[
    Job::Other("float-modes", |_| float_modes::compare()),
    Job::Other(WARM, |_| functions::warm_start()),
    Job::Other("saxpy", kernels::saxpy_on_gpu),
    Job::Other("matmul", kernels::matmul_on_gpu),
    Job::Other("everyday", everyday::compare),
    Job::Other("first-launch", |_| kernels::first_launch()),
    Job::Other("launches", launches::launches),
    Job::Other("transfers", launches::transfers),
    Job::Other("row-norms", |_| row_norms::compare()),
    Job::Other("arrays", |_| arrays::compare()),
    Job::Other("array-norms", |_| arrays::compare_norms()),
    Job::Other("sparse", |_| sparse::compare()),
    Job::Other("integrate", |_| integrate::compare()),
    Job::Other("derivatives", |_| derivatives::compare()),
    Job::Other("python", |_| python::compare()),
    Job::Other("equations", equations::compare),
    Job::Other("special", |_| special::compare()),
    Job::Other("solves", |_| python::solves()),
    Job::Other("gradient-jax", |_| python::compton_gradient()),
    Job::Corpus,
    Job::Gradients,
    #[cfg(feature = "vulkan")]
    Job::Other("vulkan", |_| vulkan::compare()),
    Job::Other("cpu-compton", cpu::compton),
    Job::Other("cpu-saxpy", |_| cpu::saxpy()),
    Job::Other("cpu-arrays", |_| cpu::arrays()),
    Job::Other("cpu-compile", |_| cpu::compile_times()),
    Job::Other("cpu-everyday", |_| cpu::everyday::compare()),
    Job::CpuCorpus,
    Job::Choice,
];

/// Every job, in the order in which they run.
pub fn all() -> impl Iterator<Item = Job> {
    WORKLOADS.iter().map(Job::Function).chain(OTHERS.iter().copied())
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
            Self::Other(name, _) => name,
            Self::Corpus => "corpus",
            Self::CpuCorpus => "cpu-corpus",
            Self::Gradients => "gradients",
            Self::Choice => "choice",
        }
    }

    pub fn needs_gpu(self) -> bool {
        !self.name().starts_with("cpu-")
    }

    /// The baselines that can be compiled on another machine.
    pub fn recipes(self, architecture: &str) -> Result<Vec<Recipe>> {
        Ok(match self {
            Self::Function(workload) => rivals::recipes(workload, architecture)?,
            Self::Other("saxpy" | "matmul", _) => vec![kernels::recipe(architecture)],
            Self::Other("everyday", _) => everyday::recipes(architecture),
            _ => Vec::new(),
        })
    }
}

/// The arguments are a job, and for some a variant of it.
pub fn run_as_child(arguments: &[String], settings: &Settings) -> Result<()> {
    let store = &settings.store;
    let (name, variant) = arguments.split_first().context("a child needs a job")?;
    let job = all().find(|job| job.name() == name).context("a child needs a job")?;
    let outcome = match (job, variant) {
        (Job::Function(workload), []) => functions::automatic(workload, store),
        (Job::Function(workload), [plan]) => functions::forced(workload, plan),
        (Job::Other(_, run), []) => run(store),
        (Job::Corpus, []) => corpus::compare(settings),
        (Job::CpuCorpus, []) => corpus::on_cpu::compare(settings),
        (Job::Gradients, []) => corpus::gradients::compare(settings),
        (Job::Other("row-norms", _), [_]) => row_norms::under_sanitizer(),
        _ => bail!("there is no such variant"),
    };
    outcome.with_context(|| arguments.join(" "))
}

/// Hands a row to the parent process.
fn emit(row: Row) -> Result<()> {
    crate::print(serde_json::to_string(&row)?)
}
