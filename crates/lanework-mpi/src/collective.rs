//! Collective calls on values, and on arrays that each rank has whole.

use std::any::type_name;

use lanework::__private::Combine;
use lanework::array::{Array, Order};
use lanework::{DeviceValue, Error, Result};

use crate::Cluster;
use crate::job::caught;
use crate::link::{MessageRoute, WaitReason};
use crate::meeting::function_name;
use crate::transport::Transport;

/// The shape of an array, and whether it is column-major.
pub(crate) type Form<const N: usize> = ([usize; N], bool);

pub(crate) fn form<T: DeviceValue, const N: usize>(array: &Array<T, N>) -> Form<N> {
    (array.shape(), array.order() == Order::ColumnMajor && order_matters(&array.shape()))
}

/// With one long axis, or no element, both orders are the same.
pub(crate) fn order_matters(shape: &[usize]) -> bool {
    !shape.contains(&0) && shape.iter().filter(|&&length| length > 1).count() > 1
}

pub(crate) fn elements(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &length| count.saturating_mul(length))
}

impl Cluster {
    /// Gives every rank the values of all, in the order of their ranks. Collective.
    ///
    /// Only a [`DeviceValue`] can be sent, so no pointer or handle ever reaches another process:
    ///
    /// ```compile_fail,E0277
    /// lanework_mpi::run(|cluster| Ok(cluster.all_gather(cluster.device().zeros::<f32>(1)?).map(drop)?));
    /// ```
    #[track_caller]
    pub fn all_gather<T: DeviceValue>(&self, value: T) -> Result<Vec<T>> {
        self.exchange(&format!("an all-gather of `{}`", type_name::<T>()), Ok(value))
    }

    /// An all-gather for `purpose`, of a value that this rank may have failed to make.
    #[track_caller]
    pub(crate) fn exchange<T: DeviceValue>(&self, purpose: &str, value: Result<T>) -> Result<Vec<T>> {
        let symbolic = || {
            Error::invalid(format!(
                "`{}` is symbolic, and means nothing in another process",
                type_name::<T>()
            ))
        };
        let value =
            self.meet(format_args!("{purpose}"), if T::SYMBOLIC { Err(symbolic()) } else { value })?;
        let stride = T::SIZE.next_multiple_of(8).max(8);
        let mut bytes = vec![0; stride * self.size()];
        value.write_bytes(&mut bytes[stride * self.rank()..][..T::SIZE]);
        // Every other rank has zeros there.
        let mut words: Vec<_> = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect();
        self.meetings.link.all_reduce(&mut words, Combine::Sum, WaitReason::Data);
        let bytes: Vec<_> = words.into_iter().flat_map(i64::to_ne_bytes).collect();
        Ok(lanework::__private::decode(bytes.chunks(stride)).collect())
    }

    /// The one rank that has given an array, and that array's form.
    #[track_caller]
    pub(crate) fn source<T: DeviceValue, const N: usize>(
        &self,
        purpose: &str,
        array: Option<&Array<T, N>>,
    ) -> Result<(usize, Form<N>)> {
        let own =
            array.map_or(Ok((false, ([0; N], false))), |array| self.check(array).map(|form| (true, form)));
        let offers = self.exchange(purpose, own)?;
        let sources: Vec<_> = (0..self.size()).filter(|&rank| offers[rank].0).collect();
        match sources[..] {
            [source] => Ok((source, offers[source].1)),
            _ => Err(Error::invalid(format!(
                "in {purpose}, exactly one rank must give an array, but the ranks {sources:?} did"
            ))),
        }
    }

    /// The form of an array that can be sent.
    pub(crate) fn check<T: DeviceValue, const N: usize>(&self, array: &Array<T, N>) -> Result<Form<N>> {
        if array.device() == self.device() {
            return Ok(form(array));
        }
        Err(Error::invalid(format!(
            "the array is on {}, but this rank's device is {}",
            array.device(),
            self.device()
        )))
    }

    #[track_caller]
    pub(crate) fn allocate<T: DeviceValue, const N: usize>(
        &self,
        (shape, by_column): Form<N>,
    ) -> Result<Array<T, N>> {
        // The caller fills it before a kernel or the user sees it.
        let buffer = self.device().default_stream().unfilled(elements(&shape))?;
        Array::from_buffer(buffer, shape, if by_column { Order::ColumnMajor } else { Order::RowMajor })
    }

    /// How far apart the two ranks of a message are, at each level of a tree.
    fn distances(&self) -> impl Iterator<Item = usize> {
        (0..usize::BITS).map(|level| 1 << level).take_while(|&distance| distance < self.size())
    }

    /// Gives every rank the array of the one rank that passes `Some`. Collective.
    #[track_caller]
    pub fn broadcast<T: DeviceValue, const N: usize>(
        &self,
        array: Option<Array<T, N>>,
    ) -> Result<Array<T, N>> {
        let purpose = format!("a broadcast of `{}`", type_name::<Array<T, N>>());
        let (source, form) = self.source(&purpose, array.as_ref())?;
        let count = elements(&form.0);
        let room = match array {
            Some(array) => Ok(array),
            None => self.allocate(form),
        };
        let (mut array, mut transport) = (self.meet(format_args!("{purpose}"), room)?, self.transport());
        // Counted from the source, the ranks that have the array double in each round.
        let (size, place) = (self.size(), (self.rank() + self.size() - source) % self.size());
        for distance in self.distances() {
            if place < distance && place + distance < size {
                transport.send(
                    MessageRoute::To((self.rank() + distance) % size),
                    count,
                    Some(array.buffer()),
                );
            } else if (distance..2 * distance).contains(&place) {
                let route = MessageRoute::From((self.rank() + size - distance) % size);
                transport.receive(route, count, Some(&mut array.buffer_mut()));
            }
        }
        self.meet(format_args!("{purpose}"), transport.outcome).map(|()| array)
    }

    /// Combines the ranks' arrays, which have one shape and order, and gives the result to rank 0. Collective.
    ///
    /// `combine`, such as `|a, b| (a + b).eval()`, is associative and keeps the shape. It runs on the devices, in a
    /// fixed tree with the lower ranks on the left, so a given number of ranks always gives the same bits.
    #[track_caller]
    pub fn reduce<T: DeviceValue, const N: usize>(
        &self,
        array: Array<T, N>,
        combine: impl Fn(&Array<T, N>, &Array<T, N>) -> Result<Array<T, N>>,
    ) -> Result<Option<Array<T, N>>> {
        let (shape, by_column) = form(&array);
        let order = if by_column { ", column-major" } else { "" };
        let (element, function) = (type_name::<T>(), function_name(&combine));
        let purpose =
            format_args!("a reduction of `{element}` of shape {shape:?}{order} by the function {function}");
        let expected = self.meet(purpose, self.check(&array))?;
        let (mut partial, mut transport) = (Some(array), self.transport());
        for distance in self.distances() {
            if self.rank() & distance != 0 {
                let partial = partial.take();
                transport.send(
                    MessageRoute::To(self.rank() - distance),
                    elements(&shape),
                    partial.as_ref().map(Array::buffer),
                );
                break;
            }
            if self.rank() + distance < self.size() {
                let right = self.receive(&mut transport, self.rank() + distance, expected);
                let both = partial.zip(right).map(|(left, right)| caught(|| Ok(combine(&left, &right)?)));
                partial = both.and_then(|result| {
                    transport.keep(result.and_then(|array| self.has_form(array, expected)))
                });
            }
        }
        self.meet(purpose, transport.outcome).map(|()| partial)
    }

    /// As [`Cluster::reduce`], with the result on every rank. Collective.
    #[track_caller]
    pub fn all_reduce<T: DeviceValue, const N: usize>(
        &self,
        array: Array<T, N>,
        combine: impl Fn(&Array<T, N>, &Array<T, N>) -> Result<Array<T, N>>,
    ) -> Result<Array<T, N>> {
        self.broadcast(self.reduce(array, combine)?)
    }

    /// An array from `peer`, or `None` if there was an error.
    #[track_caller]
    pub(crate) fn receive<T: DeviceValue, const N: usize>(
        &self,
        transport: &mut Transport<'_>,
        peer: usize,
        form: Form<N>,
    ) -> Option<Array<T, N>> {
        let mut array = transport.keep(self.allocate(form));
        transport.receive(
            MessageRoute::From(peer),
            elements(&form.0),
            array.as_mut().map(Array::buffer_mut).as_mut(),
        );
        array.filter(|_| transport.outcome.is_ok())
    }

    fn has_form<T: DeviceValue, const N: usize>(
        &self,
        array: Array<T, N>,
        expected: Form<N>,
    ) -> Result<Array<T, N>> {
        if self.check(&array)? == expected {
            return Ok(array);
        }
        let (shape, order) = (array.shape(), array.order());
        Err(Error::invalid(format!(
            "`combine` must keep the shape {:?} and its order, but gave {shape:?}, {order:?}",
            expected.0
        )))
    }
}
