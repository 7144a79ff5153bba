//! Sums whose integers must fit their types.
//!
//! Integers are added as usual, wrapping, which is right whenever the whole sum fits. The carries tell whether it does.

use std::ops::Mul;
use std::rc::Rc;

use lanework_ir::{Binary, Compare, Constant, Type};
use lanework_stage::stage::format::Message;
use lanework_stage::trace::{Compute, Node};
use lanework_stage::value::{Compares, Layout, leaves};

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

/// A function that faults unless the carry of `what`, which has an integer type, is 0.
#[track_caller]
fn refusal_of_carry(what: &'static str) -> impl Fn(Node, Type) {
    at_caller(move |carry: Node, ty: Type| {
        let remedy = if ty.size() < 8 { "i64" } else { "f64" };
        let message =
            format!("{what} overflows `{ty}`; convert the elements first, as with `.cast::<{remedy}>()`");
        Message::default().text(&message).assert(Val::<i64>::new(carry).equals(0.into()));
    })
}

/// `*`, with a fault where the product of two integers wraps. A struct's own `Mul` that does something else has none.
#[track_caller]
pub(in crate::array) fn exact_product<S: DeviceValue + Mul<Output = S>>() -> impl Fn(S, S) -> S {
    let fit = refusal_of_carry("a product");
    move |a, b| {
        let product = a * b;
        if let [a, b, product] = [a, b, product].map(leaves).concat()[..]
            && a.ty().is_integer()
        {
            let (wrapped, zero) = (a.binary(Binary::Mul, b), Node::of(Constant::from_bits(a.ty(), 0)));
            // The upper half of a product that fits only repeats its sign.
            let carry = a
                .binary(Binary::MulHigh, b)
                .binary(Binary::Add, wrapped.compare(Compare::Lt, zero).cast(a.ty()));
            fit(product.compare(Compare::Eq, wrapped).select(carry, zero).cast(Type::I64), a.ty());
        }
        product
    }
}

/// A function that takes the carries off a sum, and faults unless they are 0.
#[track_caller]
fn without_carries() -> impl Fn(Vec<Node>, &[usize]) -> Vec<Node> {
    let fit = refusal_of_carry("the sum");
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
