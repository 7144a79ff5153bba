//! An array that a launch passes by value lies in memory already, and is indexed there.

use lanework_ir::{Address, Function, Module, Op, Rewriter};

use super::Access;
use crate::selects::reads_argument;

/// Among so few elements, selects are faster than reads at which the threads of a warp differ.
const MAX_SELECTED: usize = 8;

/// The function with a load for each such read, if it has any.
pub(super) fn index_in_place(module: &Module, function: &Function, accesses: &[Access]) -> Option<Function> {
    let found = accesses.iter().filter_map(|access| Some((access, addresses(module, function, access)?)));
    let mut found = found.peekable();
    found.peek()?;
    let mut rewriter = Rewriter::new(function);
    let mut replaced = None;
    for value in rewriter.body() {
        if let Some((access, addresses)) = found.next_if(|(access, _)| access.call == value) {
            let index = rewriter.get(access.index);
            rewriter.out.site = function.site(value);
            let load = |(at, &ty): (Address, _)| rewriter.out.load(Address { index, ..at }, ty);
            let loaded = Vec::from_iter(addresses.into_iter().zip(&access.form.element).map(load));
            rewriter.set_results(value, &loaded);
            replaced = Some(value);
        } else if !matches!(function.op(value), Op::Result { of, .. } if Some(of) == replaced) {
            rewriter.copy(value);
        }
    }
    Some(rewriter.finish())
}

/// Where each scalar of the element lies, if the elements are evenly spaced in one argument.
fn addresses(module: &Module, function: &Function, access: &Access) -> Option<Vec<Address>> {
    let (indices, width) = (&access.form.indices, access.form.element.len());
    if access.form.writes || indices.len() <= MAX_SELECTED {
        return None;
    }
    let address = |element: usize, scalar: usize| {
        let op = function.op(access.scalars[element * width + scalar]);
        op.address().filter(|_| reads_argument(module, function, op))
    };
    let of_scalar = |scalar| {
        let (first, second) = (address(0, scalar)?, address(1, scalar)?);
        let steps = u32::try_from(indices[1].checked_sub(indices[0])?).ok()?;
        let stride = second.offset.checked_sub(first.offset)?.checked_div(steps)?;
        let offset = u64::from(first.offset).checked_sub(indices[0] * u64::from(stride))?;
        let is_in_line = |(element, &index): (usize, &u64)| {
            address(element, scalar).is_some_and(|at| {
                at.memory == first.memory && u64::from(at.offset) == offset + index * u64::from(stride)
            })
        };
        let is_aligned = stride.is_multiple_of(access.form.element[scalar].size());
        (stride > 0 && is_aligned && indices.iter().enumerate().all(is_in_line)).then_some(Address {
            stride,
            offset: offset as u32,
            ..first
        })
    };
    (0..width).map(of_scalar).collect()
}
