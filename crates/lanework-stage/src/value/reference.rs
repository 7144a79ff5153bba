//! Shared references to staged values. Nothing changes what one points to, so it stands for the same scalars.

use lanework_ir::Type;

use super::{ByReference, Stageable};
use crate::trace::{Node, keep};

// SAFETY: it is `Copy`, is not `PLAIN`, and no bytes are valid.
unsafe impl<T: Stageable + Copy> Stageable for &T {
    type Staged = Self;
    type Reach = ByReference;
    const BORROWS: bool = T::BORROWS;
    const SYMBOLIC: bool = true;
    const PLAIN: bool = false;
    const LEAVES: usize = T::LEAVES;

    fn write_bytes(&self, _: &mut [u8]) {}

    fn is_valid(_: &[u8]) -> bool {
        false
    }

    fn fields(base: usize, out: &mut Vec<(u32, Type)>) {
        T::fields(base, out);
    }

    fn blank() -> Self {
        keep(T::blank())
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        let (mut value, mut has_changed) = (**self, false);
        value.visit(&mut |node| {
            let old = *node;
            visit(node);
            has_changed |= *node != old;
        });
        if has_changed {
            *self = keep(value);
        }
    }

    fn matches_pattern(&self, pattern: &Self) -> Node {
        T::matches_pattern(self, pattern)
    }
}

/// The items of [`Stageable`] for a struct that borrows from the host. Only its staged form has any scalars.
#[doc(hidden)]
#[macro_export]
macro_rules! __borrowing_items {
    () => {
        type Reach = $crate::value::ByValue;
        const BORROWS: bool = true;
        const SYMBOLIC: bool = false;
        const PLAIN: bool = false;
        const LEAVES: usize = 0;

        fn write_bytes(&self, _: &mut [u8]) {}

        fn is_valid(_: &[u8]) -> bool {
            false
        }

        fn fields(_: usize, _: &mut ::std::vec::Vec<(u32, $crate::Type)>) {}

        fn blank() -> Self {
            $crate::trace::fail("a struct that borrows from the host cannot be made of a device's values")
        }

        fn visit(&mut self, _: &mut dyn FnMut(&mut $crate::trace::Node)) {}
    };
}
