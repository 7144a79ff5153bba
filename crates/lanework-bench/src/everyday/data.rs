//! The arguments of a kernel, on the host and on a device.

use anyhow::{Result, bail, ensure};
use lanework::__private::{Argument, read, write};
use lanework::prelude::*;
use lanework::{CompiledKernel, cuda};
use rayon::prelude::*;

pub enum Numbers {
    U32(Vec<u32>),
    F32(Vec<f32>),
    F64(Vec<f64>),
}

enum NumbersOnDevice {
    U32(Buffer<u32>),
    F32(Buffer<f32>),
    F64(Buffer<f64>),
}

/// `$body` with whatever `$subject` holds. With `=> $to`, it is wrapped in the like variant of that enum.
macro_rules! with_any {
    ($from:ident($held:ident) = $subject:expr $(=> $to:ident)?, $body:expr) => {
        match $subject {
            $from::U32($held) => $($to::U32)?($body),
            $from::F32($held) => $($to::F32)?($body),
            $from::F64($held) => $($to::F64)?($body),
        }
    };
}

impl Numbers {
    fn len(&self) -> usize {
        with_any!(Numbers(numbers) = self, numbers.len())
    }

    fn get(&self, index: usize) -> f64 {
        match self {
            Self::U32(numbers) => numbers[index].into(),
            Self::F32(numbers) => numbers[index].into(),
            Self::F64(numbers) => numbers[index],
        }
    }

    fn upload(&self, device: &Device) -> Result<NumbersOnDevice> {
        Ok(with_any!(Numbers(numbers) = self => NumbersOnDevice, device.upload(numbers)?))
    }
}

pub enum Input {
    /// An `i32` or a `u32`.
    Whole(i32),
    F32(f32),
    F64(f64),
    Buffer(Numbers),
}

/// How close two sets of results must be.
#[derive(Clone, Copy)]
pub enum Agreement {
    /// Each number, within this part of its buffer's largest.
    Within(f64),
    /// Nearly all numbers, and their mean: another rounding sends a few rays elsewhere.
    Mostly,
}

/// One launch. The kernel takes the inputs and then the outputs; its twin in C++ takes the counts after those.
pub struct Problem {
    pub threads: [usize; 3],
    /// The block that its author chose for the C++ kernel.
    pub block: [usize; 3],
    pub inputs: Vec<Input>,
    /// All zeros.
    pub outputs: Vec<Numbers>,
    pub counts: Vec<usize>,
    pub agreement: Agreement,
}

impl Problem {
    pub fn upload(&self, device: &Device) -> Result<Uploaded<'_>> {
        let buffers = self.inputs.iter().map(|input| match input {
            Input::Buffer(numbers) => numbers.upload(device).map(Some),
            _ => Ok(None),
        });
        let (buffers, device) = (buffers.collect::<Result<_>>()?, device.clone());
        let mut uploaded = Uploaded { problem: self, device, buffers, outputs: Vec::new() };
        uploaded.clear_outputs()?;
        Ok(uploaded)
    }

    /// Fails unless the outputs of one launch agree with those of another. A NaN never passes.
    pub fn check(&self, found: &[Numbers], expected: &[Numbers]) -> Result<()> {
        ensure!(found.iter().map(Numbers::len).eq(expected.iter().map(Numbers::len)), "the lengths differ");
        for (found, expected) in found.iter().zip(expected) {
            let indices = || (0..found.len()).into_par_iter();
            let largest = indices().map(|at| expected.get(at).abs()).reduce(|| 0.0, f64::max);
            ensure!(largest > 0.0, "the expected results are all zero");
            let is_close = |at: usize, allowed: f64| (found.get(at) - expected.get(at)).abs() <= allowed;
            match self.agreement {
                Agreement::Within(part) => {
                    if let Some(at) = indices().find_first(|&at| !is_close(at, part * largest)) {
                        bail!("result {at} is {}, not {}", found.get(at), expected.get(at));
                    }
                }
                Agreement::Mostly => {
                    let strays = indices().filter(|&at| !is_close(at, 1e-3)).count();
                    let sum = |numbers: &Numbers| indices().map(|at| numbers.get(at)).sum::<f64>();
                    let ratio = sum(found) / sum(expected);
                    ensure!(
                        strays * 50 < found.len() && (ratio - 1.0).abs() < 5e-3,
                        "{strays} of {} results differ, and their mean is {ratio} of the expected one",
                        found.len()
                    );
                }
            }
        }
        Ok(())
    }
}

/// A problem on a device.
pub struct Uploaded<'a> {
    problem: &'a Problem,
    device: Device,
    /// For each input that is a buffer.
    buffers: Vec<Option<NumbersOnDevice>>,
    outputs: Vec<NumbersOnDevice>,
}

impl Uploaded<'_> {
    /// Some kernels add to their outputs.
    pub fn clear_outputs(&mut self) -> Result<()> {
        self.outputs.clear();
        for numbers in &self.problem.outputs {
            let zeros =
                with_any!(Numbers(zeros) = numbers => NumbersOnDevice, self.device.zeros(zeros.len())?);
            self.outputs.push(zeros);
        }
        Ok(())
    }

    /// Queues a launch, with all its checks.
    pub fn launch(&mut self, kernel: &CompiledKernel, shape: Shape) -> Result<()> {
        let bytes = |input: &Input| match input {
            Input::Whole(value) => value.to_le_bytes().to_vec(),
            Input::F32(value) => value.to_le_bytes().to_vec(),
            Input::F64(value) => value.to_le_bytes().to_vec(),
            Input::Buffer(_) => Vec::new(),
        };
        let values: Vec<_> = self.problem.inputs.iter().map(bytes).collect();
        let inputs = self.buffers.iter().zip(&values).map(|(buffer, value)| match buffer {
            Some(buffer) => with_any!(NumbersOnDevice(buffer) = buffer, read(buffer)),
            None => Argument::bytes(value),
        });
        let outputs =
            self.outputs.iter_mut().map(|it| with_any!(NumbersOnDevice(buffer) = it, write(buffer)));
        Ok(kernel.launch_with(&self.device, shape, &Vec::from_iter(inputs.chain(outputs)))?)
    }

    /// Queues a launch of a kernel in C++.
    ///
    /// # Safety
    /// It is the twin of the problem's kernel.
    pub unsafe fn launch_twin(&mut self, module: &cuda::Module, name: &str) -> Result<()> {
        let Problem { threads, block, inputs, counts, .. } = self.problem;
        let mut arguments = Vec::new();
        for pair in inputs.iter().zip(&self.buffers) {
            arguments.push(match pair {
                (_, Some(buffer)) => {
                    with_any!(NumbersOnDevice(buffer) = buffer, cuda::Argument::read(buffer))
                }
                (&Input::Whole(value), _) => cuda::Argument::value(value),
                (&Input::F32(value), _) => cuda::Argument::value(value),
                (&Input::F64(value), _) => cuda::Argument::value(value),
                (Input::Buffer(_), None) => unreachable!("every buffer was uploaded"),
            });
        }
        for output in &mut self.outputs {
            arguments.push(with_any!(NumbersOnDevice(buffer) = output, cuda::Argument::write(buffer)));
        }
        arguments.extend(counts.iter().map(|&count| cuda::Argument::value(count as i32)));
        // SAFETY: a twin stays within the buffers of its problem.
        Ok(unsafe { module.launch(&self.device, name, Shape::new(*threads).block(*block), &arguments) }?)
    }

    pub fn results(&self) -> Result<Vec<Numbers>> {
        self.outputs
            .iter()
            .map(|it| Ok(with_any!(NumbersOnDevice(buffer) = it => Numbers, buffer.to_vec()?)))
            .collect()
    }
}
