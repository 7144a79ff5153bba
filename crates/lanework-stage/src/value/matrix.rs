//! `nalgebra`'s matrices of a fixed size, and its points.

use lanework_ir::Type;
use nalgebra::{ArrayStorage, Point, SMatrix, SVector, Scalar};

use super::{ByValue, Concrete, Counterpart, HasTwin, Pure, Stageable, Symbolic};
use crate::trace::Node;

// SAFETY: such a matrix is `repr(C)` around its array of columns, and has nothing else.
unsafe impl<T: Stageable, const R: usize, const C: usize> Stageable for SMatrix<T, R, C> {
    type Staged = SMatrix<T::Staged, R, C>;
    type Reach = ByValue;
    const BORROWS: bool = T::BORROWS;
    const CONVERTED: bool = T::CONVERTED;
    const SIZE: usize = R * C * T::SIZE;
    const ALIGN: usize = T::ALIGN;
    const SYMBOLIC: bool = T::SYMBOLIC;
    const PLAIN: bool = T::PLAIN;
    const LEAVES: usize = R * C * T::LEAVES;

    fn write_bytes(&self, out: &mut [u8]) {
        self.data.0.write_bytes(out);
    }

    fn is_valid(bytes: &[u8]) -> bool {
        <[[T; R]; C]>::is_valid(bytes)
    }

    fn fields(base: usize, out: &mut Vec<(u32, Type)>) {
        <[[T; R]; C]>::fields(base, out);
    }

    fn blank() -> Self {
        Self::from_array_storage(ArrayStorage(Stageable::blank()))
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        self.data.0.visit(visit);
    }
}

impl<T: Symbolic, const R: usize, const C: usize> Symbolic for SMatrix<T, R, C> {
    type Plain = SMatrix<T::Plain, R, C>;
}

impl<T: Concrete, const R: usize, const C: usize> Concrete for SMatrix<T, R, C> {}

crate::value::counterparts!([T: Counterpart<Local>, const R: usize, const C: usize] SMatrix<T, R, C> => SMatrix<T::Type, R, C>;);

impl<T, const R: usize, const C: usize> HasTwin for SMatrix<T, R, C> {
    type Purity = Pure;
    type Twin = Self;
}

// SAFETY: it is its one field.
unsafe impl<T: Stageable<Staged: Scalar> + Scalar, const N: usize> Stageable for Point<T, N> {
    type Staged = Point<T::Staged, N>;
    crate::__device_value_items!(Self { coords: Stageable::blank() }; coords: SVector<T, N>);
}

impl<T: Symbolic<Plain: Scalar, Staged: Scalar> + Scalar, const N: usize> Symbolic for Point<T, N> {
    type Plain = Point<T::Plain, N>;
}

impl<T: Concrete<Staged: Scalar> + Scalar, const N: usize> Concrete for Point<T, N> {}

super::counterparts!([T: Counterpart<Local, Type: Scalar> + Scalar, const N: usize] Point<T, N> => Point<T::Type, N>;);

impl<T: Scalar, const N: usize> HasTwin for Point<T, N> {
    type Purity = Pure;
    type Twin = Self;
}
