//! Partial totals on a device. Each number goes to a lane that its position alone decides, so every run adds in the
//! same order.

use std::ops::Range;

use lanework_ir::{Builder, Constant, Module, Type, Value};
use lanework_plan::{LaneWork, PointFunction, Port, Target, Total, summing_kernel};

use crate::runtime::{Argument, Mode, Span};
use crate::strided::KernelCache;
use crate::{Buffer, CompiledKernel, Kernel, Result, Shape, Stream};

pub(super) const BLOCK_THREADS: usize = 128;
/// Rows that a thread combines at the end,
const FAN_IN: usize = 32;
/// and those of floats that the host adds, which spares a launch.
const HOST_ROWS: usize = 128;
/// Blocks count in up to so many copies of a histogram, so that few meet at one bin,
const MOST_COPIES: usize = 256;
/// if all copies have no more bins than this.
const MOST_COPIED_BINS: usize = 1 << 18;

/// The memory of a [`summing_kernel`].
pub(super) struct SumLanes<'a> {
    stream: &'a Stream,
    total: Total,
    count: usize,
    /// Rows of numbers of 8 bytes, of any type.
    rows: Buffer<f64>,
    row_count: usize,
    edges: Option<Buffer<f64>>,
}

impl<'a> SumLanes<'a> {
    /// So many lanes, each with `width` totals. Only counts read `edges`.
    pub fn new(stream: &'a Stream, total: Total, edges: &[f64], [count, width]: [usize; 2]) -> Result<Self> {
        if total != Total::Counts {
            let rows = stream.allocate(count * width)?;
            return Ok(Self { stream, total, count, rows, row_count: count, edges: None });
        }
        let bins = edges.len() - 1;
        let copies = (MOST_COPIED_BINS / bins).min(count / BLOCK_THREADS).clamp(1, MOST_COPIES);
        let (row_count, edges) = (1 << copies.ilog2(), Some(stream.upload(edges)?));
        Ok(Self { stream, total, count, rows: stream.zeros(row_count * bins)?, row_count, edges })
    }

    pub fn span(&self) -> Span<'_> {
        self.rows.span()
    }

    /// Queues a kernel over some points. Its arguments before the lanes' are `inputs`, and `last` follows them.
    pub fn take<'b>(
        &self,
        kernel: &CompiledKernel,
        (inputs, last): (&[Argument<'b>], Option<Argument<'b>>),
        points: Range<usize>,
        continues: bool,
    ) -> Result<()> {
        let continues = continues || self.edges.is_some();
        let points = [points.start, points.end];
        let work = LaneWork { points, lanes: self.count, rows: self.row_count, continues }.bytes();
        let rows = Argument::span(self.rows.span(), if continues { Mode::Update } else { Mode::Overwrite });
        let mut arguments = [inputs, &[Argument::bytes(&work), rows]].concat();
        arguments.extend(self.edges.iter().map(|edges| Argument::span(edges.span(), Mode::Read)).chain(last));
        let shape = Shape::blocks(self.count.div_ceil(BLOCK_THREADS), BLOCK_THREADS);
        kernel.launch_with(self.stream, shape, &arguments)
    }

    /// Takes number `i` of those that are stored in `values` into lane `i` modulo their count. A lane has one total.
    pub fn take_stored(&self, values: Span<'_>, ty: Type, continues: bool) -> Result<()> {
        static KERNELS: KernelCache<(Total, Type), Kernel> = KernelCache::new();
        let device = self.stream.device();
        let kernel = KERNELS.get_or_build((self.total, ty), |_| {
            Ok(Kernel::from_module(
                summing_kernel(&identity(ty), self.total, &Target::of(device.info())),
                true,
            ))
        })?;
        let (inputs, numbers) = ([Argument::span(values, Mode::Read)], values.bytes / ty.size() as usize);
        self.take(&kernel.compile(device)?, (&inputs, None), 0..numbers, continues)
    }

    /// The counts; or the totals of all points, where each had numbers of these types. It waits for them.
    pub fn finish(&self, types: &[Type]) -> Result<Vec<Constant>> {
        if let Some(edges) = &self.edges {
            return self.columns(Total::Sum, Type::U64, edges.len() - 1);
        }
        let mut totals = vec![Constant::from(0u64); types.len()];
        for wide in [Type::F64, Type::I64, Type::U64] {
            let mut own =
                (0..types.len()).filter(|&column| self.total.wide(types[column]) == wide).peekable();
            if own.peek().is_some() {
                let found = self.columns(self.total, wide, types.len())?;
                own.for_each(|column| totals[column] = found[column]);
            }
        }
        Ok(totals)
    }

    /// The total of each of `width` columns, all taken to have the type `wide`.
    fn columns(&self, total: Total, wide: Type, width: usize) -> Result<Vec<Constant>> {
        let adds_floats = wide == Type::F64 && matches!(total, Total::Sum | Total::FloatSum);
        let most = width * if adds_floats { HOST_ROWS } else { 1 };
        let mut folded: Option<Self> = None;
        while let Some(latest) = Some(folded.as_ref().unwrap_or(self)).filter(|it| it.rows.len() > most) {
            let count = (latest.rows.len() / width).div_ceil(FAN_IN) * width;
            let fewer = Self::new(self.stream, total, &[], [count, 1])?;
            fewer.take_stored(latest.span(), wide, false)?;
            folded = Some(fewer);
        }
        let rows = folded.as_ref().unwrap_or(self).rows.to_vec()?;
        let of_column = |column: usize| {
            let later = rows.iter().skip(column + width).step_by(width);
            Constant::from_bits(wide, later.fold(rows[column], |sum, term| sum + term).to_bits())
        };
        Ok((0..width).map(of_column).collect())
    }
}

fn identity(ty: Type) -> PointFunction {
    let code = Builder::new("reduce_points", &[ty]).finish(&[Value::new(0)]);
    let port = Port { name: "values".into(), size: ty.size(), align: ty.size(), fields: vec![(0, ty)] };
    let module = Module { functions: vec![code], ..Module::default() };
    PointFunction { module, inputs: vec![port.clone()], outputs: vec![port] }
}
