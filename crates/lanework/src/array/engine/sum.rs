//! Sums whose integers must fit their types.
//!
//! Integers are added as usual, wrapping, which is right whenever the whole sum fits. The carries tell whether it does.

use std::rc::Rc;

use lanework_ir::{Binary, Compare, Constant, Type};
use lanework_stage::stage::format::Message;
use lanework_stage::trace::{Compute, Node};
use lanework_stage::value::{Compares, Layout};

use super::shared::change_if;
use super::{Combine, ErasedChain, WalkedArray};
use crate::array::Array;
use crate::array::lazy::at_caller;
use crate::{Buffer, DeviceValue, Result, Val};

/// The places of the integers among the scalars of a `T`.
fn integers<T: DeviceValue>() -> Vec<usize> {
    let fields = T::layout().fields;
    (0..fields.len()).filter(|&place| T::HALF.is_none() && fields[place].1.is_integer()).collect()
}

/// How often `sum` has wrapped upwards: -1, 0 or 1. A struct's own `Add` that does something else has no carry.
fn carry(a: Node, b: Node, sum: Node) -> Node {
    let (wrapped, zero) = (a.binary(Binary::Add, b), Node::of(Constant::from_bits(b.ty(), 0)));
    let [fell, should_fall] =
        [(wrapped, a), (b, zero)].map(|(x, y)| x.compare(Compare::Lt, y).cast(Type::I64));
    sum.compare(Compare::Eq, wrapped).select(fell.binary(Binary::Sub, should_fall), Node::of(0i64))
}

/// The sum of two elements, whose scalars are `pair`, and then the carry of each of its `integers`.
fn add_with_carries(add: Combine, pair: &[Node], integers: &[usize]) -> Vec<Node> {
    let (sum, (a, b)) = (add(pair), pair.split_at(pair.len() / 2));
    sum.iter().copied().chain(integers.iter().map(|&at| carry(a[at], b[at], sum[at]))).collect()
}

/// A function that faults unless the carry of `what`, which has an integer type, is 0.
#[track_caller]
pub(super) fn refusal_of_carry(what: &'static str) -> impl Fn(Node, Type) {
    at_caller(move |carry: Node, ty: Type| {
        let remedy = if ty.size() < 8 { "i64" } else { "f64" };
        let message =
            format!("{what} overflows `{ty}`; convert the elements first, as with `.cast::<{remedy}>()`");
        Message::default().text(&message).assert(Val::<i64>::new(carry).equals(0.into()));
    })
}

/// A way to add elements. A *total* is the scalars of a sum, and then the carry of each of its integers.
pub(in crate::array) struct Adder<'a> {
    add: Combine<'a>,
    integers: Vec<usize>,
    fit: Box<dyn Fn(Node, Type)>,
}

impl<'a> Adder<'a> {
    #[track_caller]
    pub fn exact<T: DeviceValue>(add: Combine<'a>) -> Self {
        Self { integers: integers::<T>(), ..Self::unchecked(add) }
    }

    /// One that keeps no carries, for any associative function.
    #[track_caller]
    pub fn unchecked(add: Combine<'a>) -> Self {
        Self { add, integers: Vec::new(), fit: Box::new(refusal_of_carry("the sum")) }
    }

    pub fn total_of(&self, element: Vec<Node>) -> Vec<Node> {
        [element, vec![Node::of(0i64); self.integers.len()]].concat()
    }

    /// That of a `T` with the carries after it.
    fn layout<T: DeviceValue>(&self) -> Rc<Layout> {
        let mut layout = T::layout();
        layout.fields.extend(self.integers.iter().map(|_| (0, Type::I64)));
        Rc::new(layout.packed())
    }

    pub fn add_totals(&self, a: &[Node], b: &[Node]) -> Vec<Node> {
        let leaves = a.len() - self.integers.len();
        let mut sum = add_with_carries(self.add, &[&a[..leaves], &b[..leaves]].concat(), &self.integers);
        for at in leaves..sum.len() {
            sum[at] = sum[at].binary(Binary::Add, a[at].binary(Binary::Add, b[at]));
        }
        sum
    }

    /// The sum in a total, with a fault unless its carries are 0.
    pub fn sum_in(&self, mut total: Vec<Node>) -> Vec<Node> {
        let carries = total.split_off(total.len() - self.integers.len());
        carries.into_iter().zip(&self.integers).for_each(|(carry, &at)| (self.fit)(carry, total[at].ty()));
        total
    }
}

impl<'a> ErasedChain<'a> {
    /// As [`reduce_into`](Self::reduce_into), with a fault for a result that does not fit.
    #[track_caller]
    pub fn sum_into<T: DeviceValue, const N: usize>(self, target: &Array<T, N>, add: Combine) -> Result<()> {
        let adder = Adder::exact::<T>(add);
        if adder.integers.is_empty() || target.is_empty() {
            return self.reduce_into(target, add);
        }
        let (layout, stream) = (adder.layout::<T>(), self.stream.clone());
        let totals = stream.unfilled::<u8>(target.len().saturating_mul(layout.size))?;
        let operand = WalkedArray::of_results(totals.span(), layout, target);
        let add = |pair: &[Node]| adder.add_totals(&pair[..pair.len() / 2], &pair[pair.len() / 2..]);
        self.map(|element| adder.total_of(element)).reduce_operand(operand.clone(), target.len(), &add)?;
        let totals = ErasedChain::of(stream, target.shape().into(), operand);
        totals.map(|total| adder.sum_in(total)).store_into(&target.view())
    }

    /// Of a vector of `(usize, T)`: each key, with the running total of its run of equal keys. They are kept in `room`.
    #[track_caller]
    pub fn totals_of_runs<T: DeviceValue>(
        self,
        adder: &Adder,
        room: &'a mut Option<Buffer<u8>>,
    ) -> Result<Self> {
        let (layout, stream, shape) = (adder.layout::<(usize, T)>(), self.stream.clone(), self.shape.clone());
        let totals: &Buffer<u8> = room.insert(stream.unfilled(shape[0].saturating_mul(layout.size))?);
        let operand = WalkedArray { memory: Some((totals.span(), layout)), offset: 0, steps: vec![1] };
        let add = |pair: &[Node]| {
            let (a, b) = pair.split_at(pair.len() / 2);
            let goes_on = Val::new(a[0].compare(Compare::Eq, b[0]));
            [vec![b[0]], change_if(goes_on, b[1..].to_vec(), |b| adder.add_totals(&a[1..], b))].concat()
        };
        self.map(|entry| adder.total_of(entry)).scan_sequence(&operand, &[0], &add, None)?;
        Ok(ErasedChain::of(stream, shape, operand))
    }

    /// As [`scan_into`](Self::scan_into), with a fault for a result that does not fit. If all before it do, that
    /// is one whose last term has a carry.
    #[track_caller]
    pub fn cumulative_sum_into<T: DeviceValue, const N: usize>(
        self,
        target: &Array<T, N>,
        axis: Option<usize>,
        add: Combine,
    ) -> Result<()> {
        let adder = Adder::exact::<T>(add);
        let check = |pair: &[Node]| adder.sum_in(add_with_carries(add, pair, &adder.integers));
        self.scan_into(target, axis, add, (!adder.integers.is_empty()).then_some(&check))
    }
}
