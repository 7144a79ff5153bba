//! Enums with fields. A device holds the number of the variant, and the fields of every variant side by side.

use super::Stageable;

/// An enum as a tuple of its tag and of all its variants' fields.
pub trait Flatten {
    /// That tuple.
    type Flat: Stageable;

    /// The variants that it is not have blank fields.
    fn flatten(self) -> Self::Flat;

    /// The variant that the tag names.
    fn unflatten(flat: Self::Flat) -> Self;
}

/// The items of [`Stageable`] for a type that has [`Flatten`].
#[doc(hidden)]
#[macro_export]
macro_rules! __flattened_items {
    () => {
        type Reach = $crate::value::ByValue;
        const BORROWS: bool = <<Self as $crate::value::Flatten>::Flat as $crate::Stageable>::BORROWS;
        const CONVERTED: bool = true;
        const SIZE: usize = <<Self as $crate::value::Flatten>::Flat as $crate::Stageable>::SIZE;
        const ALIGN: usize = <<Self as $crate::value::Flatten>::Flat as $crate::Stageable>::ALIGN;
        const SYMBOLIC: bool = <<Self as $crate::value::Flatten>::Flat as $crate::Stageable>::SYMBOLIC;
        const PLAIN: bool = false;
        const LEAVES: usize = <<Self as $crate::value::Flatten>::Flat as $crate::Stageable>::LEAVES;

        #[inline]
        fn write_bytes(&self, out: &mut [u8]) {
            $crate::Stageable::write_bytes(
                &$crate::value::Flatten::flatten($crate::value::duplicate(self)),
                out,
            );
        }

        #[inline]
        fn is_valid(bytes: &[u8]) -> bool {
            <<Self as $crate::value::Flatten>::Flat as $crate::Stageable>::is_valid(bytes)
        }

        #[inline]
        fn fields(base: usize, out: &mut ::std::vec::Vec<(u32, $crate::Type)>) {
            <<Self as $crate::value::Flatten>::Flat as $crate::Stageable>::fields(base, out);
        }

        #[inline]
        fn blank() -> Self {
            $crate::value::Flatten::unflatten($crate::Stageable::blank())
        }

        #[inline]
        fn visit(&mut self, visit: &mut dyn FnMut(&mut $crate::trace::Node)) {
            let mut flat = $crate::value::Flatten::flatten($crate::value::duplicate(self));
            $crate::Stageable::visit(&mut flat, visit);
            *self = $crate::value::Flatten::unflatten(flat);
        }
    };
}
