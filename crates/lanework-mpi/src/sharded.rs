//! Arrays whose parts are on different ranks.

use std::any::type_name;
use std::fmt;
use std::ops::Range;

use lanework::prelude::*;
use lanework::{Error, Result};

use crate::Cluster;
use crate::collective::{Form, elements, order_matters};
use crate::link::MessageRoute;
use crate::meeting::{fingerprint, function_name};

/// An array that is cut along one axis, with a *shard* on each rank. Shards may differ in length, or be empty.
///
/// ```
/// # use lanework::prelude::*;
/// # fn main() -> std::process::ExitCode {
/// lanework_mpi::run(|cluster| {
///     let whole = (cluster.rank() == 0).then(|| Array::upload(cluster.device(), [4], &[1.0, 2.0, 3.0, 4.0]));
///     let numbers = cluster.scatter(whole.transpose()?.as_ref(), 0)?;
///     let squares = numbers.map(|shard| (shard * shard).eval())?;
///     assert_eq!(squares.all_reduce(|shard| shard.sum(), |a: f64, b| a + b)?, Some(30.0));
///     Ok(())
/// })
/// # }
/// ```
pub struct Sharded<'c, T: DeviceValue, const N: usize> {
    cluster: &'c Cluster,
    local: Array<T, N>,
    cuts: Cuts<N>,
}

/// Where an array is cut.
struct Cuts<const N: usize> {
    whole: Form<N>,
    axis: usize,
    /// Where each rank's shard starts along the axis, and then the axis' length.
    bounds: Vec<usize>,
}

/// A shard within its whole array: runs of `length` elements, one every `stride` from `start`.
#[derive(Clone, Copy, DeviceValue)]
struct Runs {
    start: usize,
    length: usize,
    stride: usize,
}

#[kernel]
fn cut_out<T: DeviceValue>(runs: Runs, whole: &[T], shard: &mut [T]) {
    let i = grid::index();
    shard[i] = whole[runs.start + i / runs.length * runs.stride + i % runs.length];
}

#[kernel]
fn put_back<T: DeviceValue>(runs: Runs, shard: &[T], whole: &mut [T]) {
    let i = grid::index();
    whole[runs.start + i / runs.length * runs.stride + i % runs.length] = shard[i];
}

impl<const N: usize> Cuts<N> {
    fn range(&self, rank: usize) -> Range<usize> {
        self.bounds[rank]..self.bounds[rank + 1]
    }

    fn form(&self, rank: usize) -> Form<N> {
        let (mut shape, by_column) = self.whole;
        shape[self.axis] = self.range(rank).len();
        (shape, by_column)
    }

    fn elements(&self, rank: usize) -> usize {
        elements(&self.form(rank).0)
    }

    fn runs(&self, rank: usize) -> Runs {
        let ((shape, by_column), range) = (self.whole, self.range(rank));
        let faster = if by_column { &shape[..self.axis] } else { &shape[self.axis + 1..] };
        let step = if shape.contains(&0) { 0 } else { elements(faster) };
        Runs { start: range.start * step, length: range.len() * step, stride: shape[self.axis] * step }
    }

    /// The shard's place in the whole array, if it is all in one piece.
    fn piece(&self, rank: usize) -> Option<Range<usize>> {
        let runs = self.runs(rank);
        (runs.length == self.elements(rank)).then(|| runs.start..runs.start + runs.length)
    }
}

fn has_axis<const N: usize>(axis: usize) -> Result<()> {
    if axis < N {
        Ok(())
    } else {
        Err(Error::invalid(format!("an array with {N} axes has no axis {axis} to be sharded along")))
    }
}

impl Cluster {
    /// Cuts the array of the one rank that passes `Some` along `axis`, as evenly as it can. Collective.
    #[track_caller]
    pub fn scatter<T: DeviceValue, const N: usize>(
        &self,
        array: Option<&Array<T, N>>,
        axis: usize,
    ) -> Result<Sharded<'_, T, N>> {
        let purpose = format!("a scatter of `{}` along axis {axis}", type_name::<Array<T, N>>());
        let (source, whole) = self.source(&purpose, array)?;
        has_axis::<N>(axis)?;
        let (each, extra) = (whole.0[axis] / self.size(), whole.0[axis] % self.size());
        let cuts = Cuts {
            whole,
            axis,
            bounds: (0..=self.size()).map(|rank| rank * each + rank.min(extra)).collect(),
        };
        let mut transport = self.transport();
        let local = match array.map(Array::buffer) {
            None => self.receive(&mut transport, source, cuts.form(self.rank())),
            Some(whole) => {
                let cut = |rank| {
                    let mut shard = self.allocate::<T, N>(cuts.form(rank))?;
                    match cuts.piece(rank) {
                        Some(piece) => self.device().copy(&whole.slice(piece)?, &mut shard.buffer_mut()),
                        None => cut_out::launch(
                            self.device(),
                            cuts.elements(rank),
                            cuts.runs(rank),
                            whole,
                            &mut shard.buffer_mut(),
                        ),
                    }
                    .map(|()| shard)
                };
                for rank in (0..self.size()).filter(|&rank| rank != source) {
                    let shard = cuts.piece(rank).is_none().then(|| transport.keep(cut(rank))).flatten();
                    let view = cuts
                        .piece(rank)
                        .map(|piece| whole.slice(piece))
                        .or(shard.as_ref().map(|shard| shard.buffer().slice(..)));
                    let view = view.and_then(|view| transport.keep(view));
                    transport.send(MessageRoute::To(rank), cuts.elements(rank), view.as_ref());
                }
                transport.keep(cut(source))
            }
        };
        let local = transport.outcome.map(|()| local.expect("with no error, there is a shard"));
        Ok(Sharded { cluster: self, local: self.meet(format_args!("{purpose}"), local)?, cuts })
    }

    /// Makes one array of the ranks' own, end to end along `axis`. Their other axes and their order agree, and no
    /// data moves. Collective.
    #[track_caller]
    pub fn join<T: DeviceValue, const N: usize>(
        &self,
        local: Array<T, N>,
        axis: usize,
    ) -> Result<Sharded<'_, T, N>> {
        self.join_outcomes(Ok(local), axis)
    }

    #[track_caller]
    fn join_outcomes<T: DeviceValue, const N: usize>(
        &self,
        local: Result<Array<T, N>>,
        axis: usize,
    ) -> Result<Sharded<'_, T, N>> {
        let purpose = format!("a join of `{}` along axis {axis}", type_name::<Array<T, N>>());
        let forms = self
            .exchange(&purpose, local.as_ref().map_err(Clone::clone).and_then(|local| self.check(local)))?;
        has_axis::<N>(axis)?;
        let model = forms.iter().position(|(shape, _)| order_matters(shape)).unwrap_or(0);
        let (mut shape, by_column) = forms[model];
        let mut bounds = vec![0usize];
        for (rank, &(theirs, order)) in forms.iter().enumerate() {
            if (0..N).any(|other| other != axis && theirs[other] != shape[other]) {
                return Err(Error::invalid(format!(
                    "in {purpose}, rank {model} has the shape {shape:?} and rank {rank} has {theirs:?}"
                )));
            }
            if order != by_column && order_matters(&theirs) {
                return Err(Error::invalid(format!(
                    "in {purpose}, only one of the ranks {model} and {rank} has a column-major array"
                )));
            }
            bounds.push(bounds[rank].saturating_add(theirs[axis]));
        }
        shape[axis] = bounds[self.size()];
        Ok(Sharded { cluster: self, local: local?, cuts: Cuts { whole: (shape, by_column), axis, bounds } })
    }
}

impl<'c, T: DeviceValue, const N: usize> Sharded<'c, T, N> {
    /// The shape of the whole array.
    pub fn shape(&self) -> [usize; N] {
        self.cuts.whole.0
    }

    /// The axis along which it is cut.
    pub fn axis(&self) -> usize {
        self.cuts.axis
    }

    /// The part of that axis that this rank has.
    pub fn range(&self) -> Range<usize> {
        self.cuts.range(self.cluster.rank())
    }

    /// This rank's shard.
    pub fn local(&self) -> &Array<T, N> {
        &self.local
    }

    /// This rank's shard, to change or keep. [`Cluster::join`] is the way back.
    pub fn into_local(self) -> Array<T, N> {
        self.local
    }

    /// Applies `function` to each shard on its own rank, and joins the results along the same axis. Collective.
    ///
    /// Ranks that pass different closures get an error before any is called. What a closure captures may differ, and
    /// so may the target of a function pointer; [`Cluster::agree`] compares values.
    #[track_caller]
    pub fn map<U: DeviceValue, const M: usize>(
        &self,
        function: impl FnOnce(&Array<T, N>) -> Result<Array<U, M>>,
    ) -> Result<Sharded<'c, U, M>> {
        self.cluster.meet(format_args!("a map by the function {}", function_name(&function)), Ok(()))?;
        self.cluster.join_outcomes(function(&self.local), self.cuts.axis)
    }

    /// Reduces each shard that is not empty to a value, and combines those in the order of the ranks. Every rank
    /// gets the result, which is `None` if the array is empty. Collective.
    #[track_caller]
    pub fn all_reduce<U: DeviceValue>(
        &self,
        of_shard: impl FnOnce(&Array<T, N>) -> Result<U>,
        combine: impl FnMut(U, U) -> U,
    ) -> Result<Option<U>> {
        let functions = [function_name(&of_shard), function_name(&combine)].join(" and ");
        let purpose = format!("a reduction of shards to `{}` by the functions {functions}", type_name::<U>());
        self.cluster.meet(format_args!("{purpose}"), Ok(()))?;
        let is_empty = |rank| self.cuts.elements(rank) == 0;
        let own = if is_empty(self.cluster.rank()) { Ok(U::blank()) } else { of_shard(&self.local) };
        let values = self.cluster.exchange(&purpose, own)?;
        Ok(values
            .into_iter()
            .enumerate()
            .filter(|&(rank, _)| !is_empty(rank))
            .map(|(_, value)| value)
            .reduce(combine))
    }

    /// Puts the whole array together on rank 0. Collective.
    #[track_caller]
    pub fn gather(&self) -> Result<Option<Array<T, N>>> {
        let Self { cluster, cuts, local } = self;
        let (name, layout) = (type_name::<T>(), fingerprint(&(cuts.whole, cuts.axis, &cuts.bounds)));
        let purpose =
            format_args!("a gather of `{name}` of shape {:?}, with the cuts {layout:016x}", cuts.whole.0);
        let room =
            if cluster.rank() == 0 { cluster.allocate::<T, N>(cuts.whole).map(Some) } else { Ok(None) };
        let (mut whole, mut transport) = (cluster.meet(purpose, room)?, cluster.transport());
        let Some(array) = &mut whole else {
            transport.send(MessageRoute::To(0), cuts.elements(cluster.rank()), Some(local.buffer()));
            return cluster.meet(purpose, transport.outcome).map(|()| None);
        };
        let (device, mut buffer) = (cluster.device(), array.buffer_mut());
        for rank in 0..cluster.size() {
            let (count, runs) = (cuts.elements(rank), cuts.runs(rank));
            let placed = match (rank, cuts.piece(rank)) {
                (0, Some(piece)) => {
                    buffer.slice_mut(piece).and_then(|mut place| device.copy(local.buffer(), &mut place))
                }
                (0, None) => put_back::launch(device, count, runs, local.buffer(), &mut buffer),
                (_, Some(piece)) => {
                    let mut place = transport.keep(buffer.slice_mut(piece));
                    transport.receive(MessageRoute::From(rank), count, place.as_mut());
                    Ok(())
                }
                (_, None) => {
                    cluster.receive::<T, N>(&mut transport, rank, cuts.form(rank)).map_or(Ok(()), |shard| {
                        put_back::launch(device, count, runs, shard.buffer(), &mut buffer)
                    })
                }
            };
            transport.keep(placed);
        }
        cluster.meet(purpose, transport.outcome).map(|()| whole)
    }
}

impl<T: DeviceValue, const N: usize> fmt::Debug for Sharded<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} along axis {} of {:?}, on {:?}",
            self.range(),
            self.axis(),
            self.shape(),
            self.cluster
        )
    }
}
