//! The baselines of a function of one point on the GPU, each at its fastest setting.

use anyhow::Result;
use lanework::cuda::{self, Argument};
use lanework::prelude::*;
use lanework_ir::Module;
use rayon::prelude::*;

use crate::baseline::by_hand::{self, ByHand};
use crate::baseline::c_source::{self, SPILLING_BLOCK, Spills};
use crate::baseline::compton_graph;
use crate::baseline::store::{Built, Recipe, Store};
use crate::measure::{self, Side};
use crate::workloads::{Sample, Workload};

/// With more photons, nvcc is not given the Compton amplitude: the kernel by hand is the one to beat.
const MOST_PHOTONS_FOR_NVCC: usize = 4;

/// One way to write the workload in CUDA C++.
struct Variant {
    name: String,
    recipe: Recipe,
    blocks: &'static [usize],
    by_hand: Option<ByHand>,
}

/// Our own graph of the workload, after every pass that works on arithmetic.
pub fn optimised(workload: &Workload) -> Result<Module> {
    let mut module = (workload.trace)()?;
    lanework_opt::optimise_arithmetic(&mut module);
    Ok(module)
}

/// The workload as one function.
fn flat(workload: &Workload) -> Result<Module> {
    workload
        .photons
        .map_or_else(|| optimised(workload), |photons| Ok(compton_graph::squared_amplitude(photons)))
}

fn variants(workload: &Workload, flat: &Module, architecture: &str) -> Result<Vec<Variant>> {
    let recipe =
        |kind: &str, source| Recipe::cubin(&format!("{}-{kind}", workload.name), source, architecture);
    let mut variants = Vec::new();
    let mut add = |name: &str, kind, source, blocks| {
        variants.push(Variant {
            name: format!("nvcc, {name}"),
            recipe: recipe(kind, source),
            blocks,
            by_hand: None,
        })
    };
    if workload.photons.is_none_or(|photons| photons <= MOST_PHOTONS_FOR_NVCC) {
        add("inlined", "inlined", c_source::cuda(flat, Spills::ToLocalMemory)?, &[64, 128, 256]);
        add("spills shared", "shared", c_source::cuda(flat, Spills::ToSharedMemory)?, &[SPILLING_BLOCK]);
        let mut with_calls = (workload.trace)()?;
        lanework_opt::simplify(&mut with_calls);
        lanework_opt::remove_dead_code(&mut with_calls);
        if with_calls.functions.len() > 1 {
            add("calls", "calls", c_source::cuda(&with_calls, Spills::ToLocalMemory)?, &[64, 128, 256]);
        }
    }
    variants.extend(workload.photons.into_iter().flat_map(by_hand::settings).map(|setting| Variant {
        name: "by hand".into(),
        recipe: recipe(&format!("by-hand-{}", setting.points_per_block), setting.source.clone()),
        blocks: &[64, 128, 256, 512],
        by_hand: Some(setting),
    }));
    Ok(variants)
}

pub fn recipes(workload: &Workload, architecture: &str) -> Result<Vec<Recipe>> {
    Ok(variants(workload, &flat(workload)?, architecture)?
        .into_iter()
        .map(|variant| variant.recipe)
        .collect())
}

/// A cubin, unless nvcc ran out of time.
pub fn load(built: &Built) -> Result<Option<cuda::Module>> {
    Ok(built.path.as_ref().map(cuda::Module::from_file).transpose()?)
}

/// A variant that has compiled, with a block size.
#[derive(Clone)]
pub struct Rival {
    pub name: String,
    pub compile_seconds: f64,
    module: cuda::Module,
    shape: Shape,
    table: Option<Vec<i32>>,
}

pub struct Rivals {
    /// The size of the flat graph.
    pub operations: usize,
    pub nvcc: Option<Rival>,
    pub by_hand: Option<Rival>,
    arena: Arena,
}

/// What the rivals run on.
struct Arena {
    device: Device,
    points: usize,
    outputs: usize,
    inputs: Buffer<f64>,
}

impl Arena {
    /// A closure that runs the rival so many times into `values`, and gives the seconds.
    fn side<'a>(
        &'a self,
        rival: &'a Rival,
        values: &'a mut Buffer<f64>,
    ) -> Result<impl FnMut(usize) -> Result<f64> + 'a> {
        let Self { device, inputs, points, .. } = self;
        let table = rival.table.as_deref().map(|table| device.upload(table)).transpose()?;
        Ok(move |count| {
            measure::repeated(device, count, || {
                let (entry, last) = match &table {
                    Some(table) => ("by_hand", Argument::read(table)),
                    None => ("point", Argument::value(*points)),
                };
                let arguments = [Argument::read(inputs), Argument::write(values), last];
                // SAFETY: the shape has a thread, or a place in a block, for each point of the buffers.
                Ok(unsafe { rival.module.launch(device, entry, rival.shape, &arguments) }?)
            })
        })
    }

    fn values(&self) -> Result<Buffer<f64>> {
        Ok(self.device.zeros(self.points * self.outputs)?)
    }

    /// The fastest of the candidates, whose results are right.
    fn champion(&self, candidates: Vec<Rival>, sample: &Sample) -> Result<Option<Rival>> {
        let mut values = self.values()?;
        let best = measure::fastest(candidates, |rival, count| self.side(rival, &mut values)?(count))?;
        if let Some(rival) = &best {
            self.device.default_stream().zero(&mut values)?;
            self.side(rival, &mut values)?(1)?;
            sample.check(&rival.name, &values.to_vec()?)?;
        }
        Ok(best)
    }
}

impl Rivals {
    pub fn new(
        workload: &Workload,
        device: &Device,
        store: &Store,
        sample: &Sample,
        inputs: &[f64],
    ) -> Result<Self> {
        let (flat, points) = (flat(workload)?, workload.points);
        let variants = variants(workload, &flat, device.architecture())?;
        let built =
            variants.par_iter().map(|variant| store.get(&variant.recipe)).collect::<Result<Vec<_>>>()?;

        let mut candidates = Vec::new();
        for (Variant { name, blocks, by_hand, .. }, built) in variants.into_iter().zip(built) {
            let Some(module) = load(&built)? else {
                eprintln!("{}: {name} did not compile in time", workload.title);
                continue;
            };
            candidates.extend(blocks.iter().map(|&block| Rival {
                name: format!("{name}{}", if built.is_stale { ", from an earlier source" } else { "" }),
                compile_seconds: built.seconds,
                module: module.clone(),
                shape: by_hand.as_ref().map_or(Shape::new(points).block(block), |setting| {
                    Shape::blocks(points / setting.points_per_block, block).shared_bytes(setting.shared_bytes)
                }),
                table: by_hand.as_ref().map(|setting| setting.table.clone()),
            }));
        }
        let (by_hand, nvcc) = candidates.into_iter().partition(|rival| rival.table.is_some());
        let arena = Arena {
            device: device.clone(),
            points,
            outputs: workload.outputs,
            inputs: device.upload(inputs)?,
        };
        Ok(Self {
            operations: flat.entry().len(),
            nvcc: arena.champion(nvcc, sample)?,
            by_hand: arena.champion(by_hand, sample)?,
            arena,
        })
    }

    /// The seconds of a launch: ours, nvcc's, and that of the kernel by hand.
    pub fn race(&self, ours: Side) -> Result<(f64, Option<f64>, Option<f64>)> {
        let mut values = [self.arena.values()?, self.arena.values()?];
        let rivals = self.nvcc.iter().chain(&self.by_hand).zip(&mut values);
        let mut theirs =
            rivals.map(|(rival, values)| self.arena.side(rival, values)).collect::<Result<Vec<_>>>()?;
        let mut ours = |count| ours(count);
        let mut sides: Vec<Side> = vec![&mut ours];
        sides.extend(theirs.iter_mut().map(|side| side as Side));
        let seconds = measure::compare(&mut sides)?;
        Ok((
            seconds[0],
            self.nvcc.as_ref().map(|_| seconds[1]),
            self.by_hand.as_ref().and(seconds.last().copied()),
        ))
    }
}
