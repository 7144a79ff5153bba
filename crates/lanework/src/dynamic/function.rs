//! A compiled recording, and its launch over untyped memory.

use std::sync::Arc;

use lanework_plan::{Port, Total};
use lanework_record::{Ports, Recording};
use smallvec::SmallVec;

use super::InputGroup;
use super::direct::DirectPlaces;
use super::strided::{GridForm, PointGrid};
use crate::function::{self, CallParts, Executable};
use crate::runtime::{Argument, Span};
use crate::strided::KernelCache;
use crate::{Buffer, CompiledKernel, Compiler, Device, Error, Queue, Report, Result};

/// What a call passes for one [`InputGroup`] or result.
#[derive(Clone, Copy, Debug)]
pub enum CallArgument<'a> {
    /// For [`InputGroup::Points`], [`InputGroup::Table`], or a result.
    Array(&'a Buffer<u8>),
    /// For [`InputGroup::Parameter`]: the bytes of its struct.
    Parameter(&'a [u8]),
}

/// A compiled [`Recording`].
pub struct Function {
    pub(super) executable: Executable,
    pub(super) slots: Option<DirectPlaces>,
    pub(super) parts: CallParts,
    pub(super) arguments: Vec<(InputGroup, Port)>,
    pub(super) results: Vec<Port>,
    /// For each argument, whether it is a table that the points write.
    written: Vec<bool>,
    /// The kernels for each pattern of strides so far.
    strided: KernelCache<GridForm, Arc<[CompiledKernel]>>,
    /// Likewise, those that take totals.
    pub(super) strided_totals: KernelCache<(Total, GridForm), CompiledKernel>,
}

impl Function {
    /// `inputs` group the recording's parameters, and `outputs` count the results in each array's struct.
    pub fn compile(
        compiler: &Compiler,
        recording: &Recording,
        inputs: &[InputGroup],
        outputs: &[usize],
    ) -> Result<Self> {
        let ports = recording.ports(inputs, outputs)?;
        let (traced, stages) = compiler.trace_with(|name| Ok(recording.bind(name, &ports)?))?;
        let (executable, Ports { arguments, results, .. }) = (compiler.build(&traced, stages)?, ports);
        let (slots, parts) =
            (DirectPlaces::new(&executable, &arguments, &results), CallParts::of(&executable));
        let mut tables = recording.written_tables();
        let written =
            inputs.iter().map(|&it| it == InputGroup::Table && tables.next() == Some(true)).collect();
        let (strided, strided_totals) = (KernelCache::new(), KernelCache::new());
        Ok(Self { executable, slots, parts, arguments, results, written, strided, strided_totals })
    }

    /// How it was compiled, and what it needs.
    pub fn report(&self) -> &Report {
        &self.executable.report
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.executable.device
    }

    /// Queues it for `points` points. Each buffer holds exactly that many structs, and no result overlaps another
    /// buffer. A fault goes to whoever reads the results.
    #[track_caller]
    pub fn launch(
        &self,
        queue: &impl Queue,
        points: usize,
        inputs: &[CallArgument<'_>],
        results: &[&Buffer<u8>],
    ) -> Result<()> {
        self.launch_strided(queue, &PointGrid { shape: &[points], strides: &[] }, inputs, results)
    }

    /// As [`launch`](Self::launch), for points that form a grid and arrays that may have gaps. Kernels are compiled
    /// once for each pattern of strides.
    #[track_caller]
    pub fn launch_strided(
        &self,
        queue: &impl Queue,
        layout: &PointGrid<'_>,
        inputs: &[CallArgument<'_>],
        results: &[&Buffer<u8>],
    ) -> Result<()> {
        let points = layout.points()?;
        let operands = self.operands(points, inputs, results.len())?;
        let results: SmallVec<[_; 8]> = results.iter().map(|result| result.span().with_len(points)).collect();
        self.launch_spans(queue, layout, &operands, &results)
    }

    /// Each span counts the grid's points as its elements.
    #[track_caller]
    pub(super) fn launch_spans(
        &self,
        queue: &impl Queue,
        layout: &PointGrid<'_>,
        operands: &[function::CallInput<'_>],
        results: &[Span<'_>],
    ) -> Result<()> {
        let (executable, points) = (&self.executable, layout.points()?);
        executable.validate(queue.device(), operands, results, points)?;

        let arrays = self.arrays_among(operands).chain(self.results.iter().zip(results.iter().copied()));
        let strided;
        let (kernels, words) = if layout.check(arrays.clone()).map_err(|problem| self.refusal(problem))? {
            let (form, words) = layout.describe(arrays.clone(), executable.alignments()?);
            strided = self.strided.get_or_build(form, |form| {
                let follow = |module: &mut _, memories: &[_]| {
                    form.apply(module, memories.iter().copied().zip(arrays.clone().map(|(port, _)| port)))
                };
                executable.variant(true, |array| form.is_aligned(array), follow).map(Arc::from)
            })?;
            (&strided[..], Some(words))
        } else {
            (executable.kernels_for(operands, results)?, None)
        };
        let (arrays, last) = ((operands, results), words.as_deref().map(Argument::bytes));
        if self.parts.are_needed_for(points) {
            return self
                .parts
                .run(points, results, |part| executable.run(queue, kernels, part, arrays, last));
        }
        executable.run(queue, kernels, 0..points, arrays, last)
    }

    /// The inputs that have a struct for each point.
    pub(super) fn arrays_among<'a>(
        &'a self,
        operands: &'a [function::CallInput<'a>],
    ) -> impl Iterator<Item = (&'a Port, Span<'a>)> + Clone {
        self.arguments.iter().zip(operands).filter_map(|((_, port), operand)| match operand {
            function::CallInput::Points(span) => Some((port, *span)),
            _ => None,
        })
    }

    pub(super) fn refusal(&self, problem: String) -> Error {
        Error::invalid(format!("cannot call `{}`: {problem}", self.report().name))
    }

    pub(super) fn operands<'a>(
        &self,
        points: usize,
        inputs: &[CallArgument<'a>],
        results: usize,
    ) -> Result<SmallVec<[function::CallInput<'a>; 8]>> {
        let (expected, given) = ((self.arguments.len(), self.results.len()), inputs.len());
        if (given, results) != expected {
            return Err(self.refusal(format!(
                "it has {} arguments and {} results, but was given {given} and {results}",
                expected.0, expected.1
            )));
        }
        let convert =
            |(((input, port), operand), &is_written): ((&(InputGroup, Port), &CallArgument<'a>), &bool)| {
                match (input, *operand) {
                    (InputGroup::Points(_), CallArgument::Array(buffer)) => {
                        Ok(function::CallInput::Points(buffer.span().with_len(points)))
                    }
                    (InputGroup::Parameter(_), CallArgument::Parameter(bytes))
                        if bytes.len() == port.size as usize =>
                    {
                        Ok(function::CallInput::Parameter(bytes.into()))
                    }
                    (InputGroup::Table, CallArgument::Array(buffer)) if is_written => {
                        Ok(function::CallInput::Written(buffer.span()))
                    }
                    (InputGroup::Table, CallArgument::Array(buffer)) => {
                        Ok(function::CallInput::Table(buffer.span()))
                    }
                    (InputGroup::Points(_) | InputGroup::Table, _) => {
                        Err(self.refusal(format!("{} is a buffer, not a value", port.name)))
                    }
                    _ => Err(self.refusal(format!("{} is a value of {} bytes", port.name, port.size))),
                }
            };
        self.arguments.iter().zip(inputs).zip(&self.written).map(convert).collect()
    }
}
