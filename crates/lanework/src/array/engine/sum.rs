//! Sums whose integers must fit their types.
//!
//! Integers are added as usual, wrapping, which is right whenever the whole sum fits. The carries tell whether it does.

use std::rc::Rc;

use lanework_ir::{Binary, Compare, Constant, Type};
use lanework_stage::stage::format::Message;
use lanework_stage::trace::{Compute, Node};
use lanework_stage::value::{Compares, Layout};

use super::{Combine, ErasedChain, WalkedArray};
use crate::array::Array;
use crate::array::lazy::at_caller;
use crate::{DeviceValue, Result, Val};

/// The places of the integers among the scalars of a `T`.
fn integers<T: DeviceValue>() -> Vec<usize> {
    let fields = T::layout().fields;
    (0..fields.len()).filter(|&place| fields[place].1.is_integer()).collect()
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

/// A function that takes the carries off a sum, and faults unless they are 0.
#[track_caller]
fn without_carries() -> impl Fn(Vec<Node>, &[usize]) -> Vec<Node> {
    let fit = at_caller(|carry: Node, ty: Type| {
        let remedy = if ty.size() < 8 { "i64" } else { "f64" };
        let message = format!(
            "the sum overflows `{ty}`; convert the elements first, as with `.map(Val::cast::<{remedy}>)`"
        );
        Message::default().text(&message).assert(Val::<i64>::new(carry).equals(0.into()));
    });
    move |mut sum, integers| {
        let carries = sum.split_off(sum.len() - integers.len());
        carries.into_iter().zip(integers).for_each(|(carry, &at)| fit(carry, sum[at].ty()));
        sum
    }
}

impl ErasedChain<'_> {
    /// As [`reduce_into`](Self::reduce_into), with a fault for a result that does not fit.
    #[track_caller]
    pub fn sum_into<T: DeviceValue, const N: usize>(self, target: &Array<T, N>, add: Combine) -> Result<()> {
        let integers = &integers::<T>()[..];
        if integers.is_empty() || target.is_empty() {
            return self.reduce_into(target, add);
        }
        let mut layout = T::layout();
        layout.fields.extend(integers.iter().map(|_| (0, Type::I64)));
        let (layout, stream) = (Rc::new(Layout::packed(layout)), self.stream.clone());
        let sums = stream.unfilled::<u8>(target.len().saturating_mul(layout.size))?;
        let operand = WalkedArray::of_results(sums.span(), layout, target);
        let add_both = |pair: &[Node]| {
            let (a, b) = pair.split_at(pair.len() / 2);
            let mut sum = add_with_carries(add, &[&a[..T::LEAVES], &b[..T::LEAVES]].concat(), integers);
            for at in T::LEAVES..sum.len() {
                sum[at] = sum[at].binary(Binary::Add, a[at].binary(Binary::Add, b[at]));
            }
            sum
        };
        let terms = self.map(|scalars| [scalars, vec![Node::of(0i64); integers.len()]].concat());
        terms.reduce_operand(operand.clone(), target.len(), &add_both)?;
        let checked = without_carries();
        let sums = ErasedChain::of(stream, target.shape().into(), operand);
        sums.map(move |sum| checked(sum, integers)).store_into(&target.view())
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
        let (integers, checked) = (integers::<T>(), without_carries());
        let check = |pair: &[Node]| checked(add_with_carries(add, pair, &integers), &integers);
        self.scan_into(target, axis, add, (!integers.is_empty()).then_some(&check))
    }
}
