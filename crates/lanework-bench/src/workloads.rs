//! The functions of one point that the examples define, behind one interface: so many numbers in, so many out.

#[path = "../../lanework/examples/arm"]
pub mod arm {
    pub mod dual;
    pub mod dynamics;
    pub mod robot;
}

#[path = "../../lanework/examples/compton"]
pub mod compton {
    pub mod amplitude;
    pub mod dirac;
    pub mod kinematics;
}

#[path = "../../lanework/examples/gluons"]
mod gluons {
    pub mod amplitude;
    pub mod feynman;
    pub mod kinematics;
}

use std::array::from_fn;

use anyhow::Result;
use fastrand::Rng;
use lanework::prelude::*;
use lanework::{Compiler, Function, Report};
use lanework_ir::Module;
use rayon::prelude::*;

use compton::dirac::{Momentum, Vector};
use compton::kinematics::{electron, random_photon, scatter};

/// How many different points there are; a run repeats them. A prime, so that each falls in every lane.
const DISTINCT_POINTS: u64 = 509;

/// How far a result may be from plain Rust's, relative to the point's largest.
const TOLERANCE: f64 = 1e-8;

pub struct Workload {
    pub name: &'static str,
    pub title: &'static str,
    /// For Compton scattering, the photons absorbed.
    pub photons: Option<usize>,
    pub inputs: usize,
    pub outputs: usize,
    /// Enough that a launch on a large GPU lasts a millisecond, and fills its 132 processors evenly.
    pub points: usize,
    pub compile: fn(&Device, Compiler) -> Result<Box<dyn Compiled>>,
    pub trace: fn() -> Result<Module>,
    /// A random point, and what plain Rust makes of it.
    example: fn(&mut Rng) -> (Vec<f64>, Vec<f64>),
}

macro_rules! workload {
    ($name:expr, $title:expr, $photons:expr, $random:expr, $apply:expr, $inputs:expr => $outputs:expr, $size:expr) => {
        Workload {
            name: $name,
            title: $title,
            photons: $photons,
            inputs: $inputs,
            outputs: $outputs,
            points: $size * 132 * 1024,
            compile: |device, compiler| {
                loadable(device, compiler.compile(|x: &[Val<f64>; $inputs]| $apply(x))?)
            },
            trace: || Ok(lanework::function::trace(|x: &[Val<f64>; $inputs]| $apply(x))?.module),
            example: |random| {
                let point = $random(random);
                let values = $apply(&point[..]).to_vec();
                (point, values)
            },
        }
    };
}

macro_rules! compton {
    ($n:literal, $size:literal) => {
        workload!(
            concat!("compton", $n), concat!("Compton n=", $n), Some($n),
            compton_point::<$n>, compton_value::<_, $n>, 4 * ($n + 3) => 1, $size
        )
    };
}

pub static WORKLOADS: [Workload; 9] = [
    compton!(1, 48),
    compton!(2, 24),
    compton!(3, 6),
    compton!(4, 2),
    compton!(5, 1),
    compton!(6, 1),
    compton!(7, 1),
    workload!("gluons", "6 gluons", None, gluon_point, gluon_value, 24 => 1, 2),
    workload!("arm", "arm of 8 joints", None, arm_point, arm_value, 24 => 128, 2),
];

/// The Compton workload with so many photons absorbed, from 1 to 7.
pub fn compton_with(photons: usize) -> &'static Workload {
    &WORKLOADS[photons - 1]
}

fn compton_point<const N: usize>(random: &mut Rng) -> Vec<f64> {
    let absorbed = [(); N].map(|()| random_photon(0.5 + 1.5 * random.f64(), random));
    let point = scatter(electron(random_photon(0.4, random).space), absorbed, random_photon(1.0, random));
    let particles =
        [&[point.electron_in][..], &point.absorbed, &[point.electron_out, point.emitted]].concat();
    particles.iter().flat_map(|p| [p.energy, p.space.x, p.space.y, p.space.z]).collect()
}

pub fn compton_value<R: Real, const N: usize>(numbers: &[R]) -> [R; 1] {
    let particle = |index: usize| {
        let [energy, x, y, z] = numbers.as_chunks().0[index];
        Momentum { energy, space: Vector { x, y, z } }
    };
    [compton::amplitude::squared_amplitude::<R, N>(&compton::amplitude::Point {
        electron_in: particle(0),
        absorbed: from_fn(|i| particle(i + 1)),
        electron_out: particle(N + 1),
        emitted: particle(N + 2),
    })]
}

fn gluon_point(random: &mut Rng) -> Vec<f64> {
    gluons::kinematics::random_point::<6>(random).iter().flat_map(|k| k.0).collect()
}

fn gluon_value<R: Real>(numbers: &[R]) -> [R; 1] {
    [gluons::amplitude::helicity_sum::<R, 6>(&from_fn(|i| {
        gluons::feynman::FourVector(numbers.as_chunks().0[i])
    }))]
}

fn arm_point(random: &mut Rng) -> Vec<f64> {
    let state = arm::robot::random_state::<8>(random);
    [state.angles, state.speeds, state.accelerations].concat()
}

fn arm_value<R: Real>(numbers: &[R]) -> [R; 128] {
    let [angles, speeds, accelerations] = from_fn(|i| numbers.as_chunks::<8>().0[i]);
    let jacobian =
        arm::dynamics::jacobian(&arm::robot::arm(), &arm::dynamics::State { angles, speeds, accelerations });
    let columns = [jacobian.by_angle, jacobian.by_speed];
    from_fn(|i| columns.as_flattened().as_flattened()[i])
}

/// Random points, and what plain Rust makes of them.
pub struct Sample {
    workload: &'static Workload,
    pub inputs: Vec<f64>,
    expected: Vec<f64>,
}

impl Sample {
    pub fn new(workload: &'static Workload) -> Self {
        let seeds = (0..DISTINCT_POINTS).into_par_iter();
        let (inputs, expected): (Vec<_>, Vec<_>) =
            seeds.map(|seed| (workload.example)(&mut Rng::with_seed(seed))).unzip();
        Self { workload, inputs: inputs.concat(), expected: expected.concat() }
    }

    /// The inputs of so many points.
    pub fn repeated(&self, points: usize) -> Vec<f64> {
        let mut inputs = self.inputs.repeat(points.div_ceil(DISTINCT_POINTS as usize));
        inputs.truncate(points * self.workload.inputs);
        inputs
    }

    pub fn check(&self, who: &str, values: &[f64]) -> Result<()> {
        let who = format!("{}: {who}", self.workload.title);
        crate::measure::check(&who, values, &self.expected, self.workload.outputs, TOLERANCE)
    }
}

/// A workload on a device, with points to run on.
pub trait Compiled: Send {
    fn report(&self) -> Report;
    fn load(&mut self, device: &Device, inputs: &[f64]) -> Result<()>;
    fn run(&mut self) -> Result<()>;
    fn values(&self) -> Result<Vec<f64>>;
}

pub fn loadable<const IN: usize, const OUT: usize>(
    device: &Device,
    function: Function<[f64; IN], [f64; OUT]>,
) -> Result<Box<dyn Compiled>> {
    Ok(Box::new(Loaded { function, points: device.zeros(0)?, values: device.zeros(0)? }))
}

struct Loaded<const IN: usize, const OUT: usize> {
    function: Function<[f64; IN], [f64; OUT]>,
    points: Buffer<[f64; IN]>,
    values: Buffer<[f64; OUT]>,
}

impl<const IN: usize, const OUT: usize> Compiled for Loaded<IN, OUT> {
    fn report(&self) -> Report {
        self.function.report().clone()
    }

    fn load(&mut self, device: &Device, inputs: &[f64]) -> Result<()> {
        self.points = device.upload(inputs.as_chunks().0)?;
        self.values = device.zeros(self.points.len())?;
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        Ok(self.function.map_into(&self.points, &mut self.values)?)
    }

    fn values(&self) -> Result<Vec<f64>> {
        Ok(self.values.to_vec()?.into_flattened())
    }
}
