//! `lanework inspect`.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use lanework::cuda::{Inspection, Module, Target};
use lanework::{Device, Kernel};
use serde_json::{Value, json};

use crate::Answer;

/// How a file from `Kernel::save` starts.
const SAVED_HEADING: &str = "lanework kernel";
const MOST_BYTES: u64 = 256 << 20;
const MOST_LINES_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct InspectRequest {
    /// A kernel saved by Lanework, PTX, a cubin, a fatbin, or CUDA C++ (.cu)
    file: PathBuf,
    /// An architecture such as sm_90, which needs ptxas and no GPU, or a device such as cuda:1
    #[arg(long, default_value = "cuda")]
    target: String,
    /// Only this entry
    #[arg(long)]
    entry: Option<String>,
    /// Print this code in place of the report
    #[arg(long, value_enum)]
    show: Option<ShownCode>,
    /// Threads in a block, for the occupancy
    #[arg(long, value_name = "THREADS")]
    block: Option<u32>,
    /// Dynamic shared memory of a block, for the occupancy
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ShownCode {
    Ir,
    Ptx,
    Sass,
}

enum InspectedFile {
    Saved(Kernel),
    Foreign(Module),
}

impl InspectRequest {
    pub fn answer(&self) -> Result<Answer> {
        let input = self.read()?;
        let (key, text) = match (self.show, &input) {
            (None, _) => return self.report(&self.inspect(&input)?),
            (Some(ShownCode::Ir), InspectedFile::Saved(kernel)) => ("ir", kernel.ir()?),
            (Some(ShownCode::Ir), InspectedFile::Foreign(_)) => {
                bail!("only a kernel saved by Lanework has IR")
            }
            (Some(ShownCode::Ptx), InspectedFile::Saved(kernel)) => ("ptx", kernel.ptx()?),
            (Some(ShownCode::Ptx), InspectedFile::Foreign(module)) => {
                ("ptx", module.ptx().context("machine code has no PTX to show")?.into())
            }
            (Some(ShownCode::Sass), _) => {
                ("sass", self.inspect(&input)?.iter().map(Inspection::sass).collect::<Result<_, _>>()?)
            }
        };
        Ok(Answer { json: json!({ key: text }), text })
    }

    fn read(&self) -> Result<InspectedFile> {
        if self.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cu")) {
            return Ok(InspectedFile::Foreign(Module::from_file(&self.file)?));
        }
        let (name, mut bytes) = (self.file.display().to_string(), Vec::new());
        std::fs::File::open(&self.file)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {name}"))?;
        if bytes.len() as u64 > MOST_BYTES {
            bail!("{name} is too large: the limit is {} MiB", MOST_BYTES >> 20);
        }
        if !encoding_rs::UTF_8.decode(&bytes).0.trim_start().starts_with(SAVED_HEADING) {
            return Ok(InspectedFile::Foreign(Module::from_bytes(&name, bytes)?));
        }
        // SAFETY: the kernel is compiled and never launched.
        Ok(InspectedFile::Saved(unsafe { Kernel::load(&bytes) }.context(name)?))
    }

    fn inspect(&self, input: &InspectedFile) -> Result<Vec<Inspection>> {
        let device;
        let target = if self.target.starts_with("sm") {
            Target::Named(&self.target)
        } else {
            device = Device::named(&self.target)
                .context("with no GPU, name an architecture, as in `--target sm_90`")?;
            Target::Device(&device)
        };
        match (input, &self.entry) {
            (InspectedFile::Saved(kernel), Some(entry)) if entry != kernel.name()? => {
                bail!("{} has no entry `{entry}`; it has `{}`", self.file.display(), kernel.name()?)
            }
            (InspectedFile::Saved(kernel), _) => Ok(vec![kernel.inspect(target)?]),
            (InspectedFile::Foreign(module), Some(entry)) => Ok(vec![module.inspect(entry, target)?]),
            (InspectedFile::Foreign(module), None) => match module.inspect_all(target)? {
                all if all.is_empty() => {
                    bail!("{} has no entry; name a template's instance with `--entry`", self.file.display())
                }
                all => Ok(all),
            },
        }
    }

    fn report(&self, inspections: &[Inspection]) -> Result<Answer> {
        let answers =
            inspections.iter().map(|inspection| self.describe(inspection)).collect::<Result<Vec<_>>>()?;
        let (texts, kernels): (Vec<_>, Vec<_>) =
            answers.into_iter().map(|answer| (answer.text, answer.json)).unzip();
        Ok(Answer { text: texts.join("\n"), json: json!({ "kernels": kernels }) })
    }

    fn describe(&self, kernel: &Inspection) -> Result<Answer> {
        let (mut text, threads) = (format!("{kernel}\n"), self.block.unwrap_or(kernel.block_threads));
        let occupancy = kernel.occupancy(threads, self.shared);
        if self.block.is_some() || self.shared > 0 {
            text += &format!(
                "  with {threads} threads and {} dynamic shared bytes: {}\n",
                self.shared,
                occupancy.clone()?
            );
        }
        let lines = kernel.local_accesses();
        match &lines {
            Ok(lines) => text.extend(
                lines.iter().take(MOST_LINES_SHOWN).map(|line| format!("  local memory at {line}\n")),
            ),
            Err(error) => text += &format!("  the lines behind local memory are unknown: {error}\n"),
        }
        let occupancy = occupancy.ok().map(|found| {
            json!({ "blocks": found.blocks, "warps": found.warps, "most_warps": found.most_warps, "limit": found.limit.to_string() })
        });
        let lines: Option<Vec<Value>> = lines.ok().map(|lines| {
            lines
                .iter()
                .map(|at| json!({ "file": at.file, "line": at.line, "stores": at.stores, "loads": at.loads }))
                .collect()
        });
        let json = json!({
            "entry": kernel.entry,
            "target": kernel.target,
            "registers": kernel.registers,
            "local_bytes": kernel.local_bytes,
            "shared_bytes": kernel.shared_bytes,
            "constant_bytes": kernel.constant_bytes,
            "block_threads": threads,
            "occupancy": occupancy,
            "local_accesses": lines,
        });
        Ok(Answer { text, json })
    }
}
