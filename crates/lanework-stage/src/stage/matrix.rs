//! `nalgebra`'s small matrices in staged code: what its own generic code cannot do for symbolic numbers.

use std::ops::{Deref, DerefMut, Mul};

use nalgebra::{
    ArrayStorage, Const, DefaultAllocator, Matrix, Point, SMatrix, SVector, Storage, StorageMut,
    allocator::Allocator,
};
use num_complex::Complex;
use num_traits::{One, Zero};

use super::constructors::{MayBeInferred, offers};
use super::flow::either;
use super::lift::{PassAs, pass_as_plain};
use super::option::{StagedOption, methods_of};
use super::place::TypedPlace;
use super::route::{HandedOver, LibraryType, ProxyPointer, Route, SeparateTwin};
use super::sequence::{HasElements, IntoSequence, Iter, Sequence, places};
use super::slices::SliceMethods;
use super::storage::{PlaceAccess, ScalarStorage, Slice};
use crate::handover::ReceiverKind;
use crate::trace::record;
use crate::value::{Compares, Floating, Held, Numeric, Scalar, Stageable, Symbolic, Val, convert};

/// What an element must be for `nalgebra`.
pub trait MatrixElement: nalgebra::Scalar + Held {}

impl<T: nalgebra::Scalar + Held> MatrixElement for T {}

impl<T: Scalar, const R: usize, const C: usize> MayBeInferred for SMatrix<Val<T>, R, C> {}

impl<T: Scalar, const R: usize, const C: usize> MayBeInferred for SMatrix<Complex<Val<T>>, R, C> {}

/// The functions that take the elements row by row.
macro_rules! from_elements {
    ($($rows:literal $columns:literal: $($element:ident)*;)*) => {$(
        offers! { [T: MatrixElement] SMatrix<T, $rows, $columns>:
            new($($element: T),*) { Self::from_row_slice(&[$($element),*]) }
        }
    )*};
}

from_elements! {
    1 1: a; 2 1: a b; 3 1: a b c; 4 1: a b c d; 5 1: a b c d e; 6 1: a b c d e f;
    1 2: a b; 1 3: a b c; 1 4: a b c d; 1 5: a b c d e; 1 6: a b c d e f;
    2 2: a b c d; 2 3: a b c d e f; 3 2: a b c d e f; 2 4: a b c d e f g h; 4 2: a b c d e f g h;
    3 3: a b c d e f g h i; 3 4: a b c d e f g h i j k l; 4 3: a b c d e f g h i j k l;
    4 4: a b c d e f g h i j k l m n o p;
}

impl<T: Scalar, const N: usize> MayBeInferred for Point<Val<T>, N> {}

offers! { [T: MatrixElement] Point<T, 2>: new(x: T, y: T) { [x, y].into() } }
offers! { [T: MatrixElement] Point<T, 3>: new(x: T, y: T, z: T) { [x, y, z].into() } }
offers! { [T: MatrixElement + Zero, const N: usize] Point<T, N>: origin() { Self::origin() } }

impl<T: MatrixElement, const N: usize> TypedPlace<Point<T, N>> {
    /// The place of a coordinate.
    #[track_caller]
    pub fn at(&self, axis: Val<usize>) -> TypedPlace<T> {
        self.retyped::<[T; N]>().at(axis)
    }
}

/// Elements of a slice that must have so many.
#[track_caller]
fn listed<T: MatrixElement>(slice: &dyn Slice<T>, count: usize) -> Vec<T> {
    slice.len().equals(count.into()).or_panic("the slice does not have as many elements as the matrix needs");
    (0..count).map(|position| *super::slices::element(slice, position.into())).collect()
}

offers! { [T: MatrixElement + Zero + One, const R: usize, const C: usize] SMatrix<T, R, C>:
    zeros() { Self::zeros() }
    identity() { Self::identity() }
    repeat(element: T) { Self::repeat(element) }
    from_element(element: T) { Self::repeat(element) }
    from_diagonal_element(element: T) { Self::from_diagonal_element(element) }
    from_columns(columns: &[SVector<T, R>; C]) { Self::from_fn(|row, column| columns[column][row]) }
    from_rows(rows: &[SMatrix<T, 1, C>; R]) { Self::from_fn(|row, column| rows[row][column]) }
}

offers! { [T: MatrixElement, S: Slice<T> + ?Sized, const R: usize, const C: usize] SMatrix<T, R, C>:
    from_row_slice(slice: &S) { Self::from_row_slice(&listed(slice.as_slice(), R * C)) }
    from_column_slice(slice: &S) { Self::from_column_slice(&listed(slice.as_slice(), R * C)) }
}

offers! { [T: MatrixElement, F: Fn(Val<usize>, Val<usize>) -> T, const R: usize, const C: usize] SMatrix<T, R, C>:
    from_fn(element: F) { Self::from_fn(|row, column| element(row.into(), column.into())) }
}

offers! { ['a, T: MatrixElement, S: IntoSequence<'a, Item = T>, const R: usize, const C: usize] SMatrix<T, R, C>:
    from_iterator(elements: S) { collected(elements.into_sequence()) }
    from_row_iterator(elements: S) { collected::<T, C, R>(elements.into_sequence()).transpose() }
}

#[track_caller]
fn collected<T: MatrixElement, const R: usize, const C: usize>(elements: Iter<T>) -> SMatrix<T, R, C> {
    let add = |(mut matrix, count): (SMatrix<T, R, C>, Val<usize>), element| {
        matrix.store_to(&matrix.elements().at_unchecked(count), element);
        (matrix, count + 1)
    };
    let (matrix, count) = elements.take((R * C).into()).fold(Stageable::blank(), add);
    count.equals((R * C).into()).or_panic("the iterator does not have as many elements as the matrix needs");
    matrix
}

offers! { [T: MatrixElement + Zero, const N: usize] SMatrix<T, N, N>:
    from_diagonal(diagonal: &SVector<T, N>) { Self::from_diagonal(diagonal) }
}

fn axis<T: MatrixElement + Zero + One, const N: usize>(axis: usize) -> SVector<T, N> {
    SVector::from_fn(|row, _| if row == axis { T::one() } else { T::zero() })
}

offers! { [T: MatrixElement + Zero + One, const N: usize] SVector<T, N>:
    x() { axis(0) }
    y() { axis(1) }
    z() { axis(2) }
    w() { axis(3) }
}

impl<T: Numeric, R: nalgebra::Dim, C: nalgebra::Dim, S: Storage<Val<T>, R, C>> Mul<Matrix<Val<T>, R, C, S>>
    for Val<T>
where
    DefaultAllocator: Allocator<R, C>,
{
    type Output = nalgebra::OMatrix<Val<T>, R, C>;

    fn mul(self, matrix: Matrix<Val<T>, R, C, S>) -> Self::Output {
        self * &matrix
    }
}

impl<T: Numeric, R: nalgebra::Dim, C: nalgebra::Dim, S: Storage<Val<T>, R, C>> Mul<&Matrix<Val<T>, R, C, S>>
    for Val<T>
where
    DefaultAllocator: Allocator<R, C>,
{
    type Output = nalgebra::OMatrix<Val<T>, R, C>;

    fn mul(self, matrix: &Matrix<Val<T>, R, C, S>) -> Self::Output {
        matrix.map(|element| element * self)
    }
}

impl<T: Scalar, const R: usize, const C: usize> PassAs<SMatrix<T, R, C>> for SMatrix<Val<T>, R, C> {
    fn pass(self, position: usize) -> SMatrix<T, R, C> {
        pass_as_plain::<SMatrix<T, R, C>>(self, position)
    }
}

/// What picks an element of a matrix: its position in column-major order, or its row and column.
#[diagnostic::on_unimplemented(message = "device code indexes a matrix by a `usize`, or by a pair of them")]
pub trait MatrixIndex {
    /// The place of that element, among the columns.
    #[track_caller]
    fn place<T: Held, const R: usize, const C: usize>(
        self,
        matrix: &TypedPlace<SMatrix<T, R, C>>,
    ) -> TypedPlace<T>;
}

impl MatrixIndex for Val<usize> {
    fn place<T: Held, const R: usize, const C: usize>(
        self,
        matrix: &TypedPlace<SMatrix<T, R, C>>,
    ) -> TypedPlace<T> {
        matrix.slice().at(self)
    }
}

impl MatrixIndex for (Val<usize>, Val<usize>) {
    fn place<T: Held, const R: usize, const C: usize>(
        self,
        matrix: &TypedPlace<SMatrix<T, R, C>>,
    ) -> TypedPlace<T> {
        matrix.retyped::<[[T; R]; C]>().at(self.1).at(self.0)
    }
}

impl<T: Held, const R: usize, const C: usize> TypedPlace<SMatrix<T, R, C>> {
    /// The elements, column after column.
    pub fn slice(&self) -> TypedPlace<[T]> {
        self.as_slice_of(R * C)
    }

    /// The place of an element.
    #[track_caller]
    pub fn at(&self, index: impl MatrixIndex) -> TypedPlace<T> {
        index.place(self)
    }
}

impl<T: Held + 'static, const R: usize, const C: usize> HasElements for TypedPlace<SMatrix<T, R, C>> {
    type Element = T;

    fn element_places(&self, _: &dyn ScalarStorage) -> Iter<'static, TypedPlace<T>> {
        places(self.slice())
    }
}

impl<T: Held, const R: usize, const C: usize> Slice<T> for SMatrix<T, R, C> {
    fn elements(&self) -> TypedPlace<[T]> {
        TypedPlace::in_variables(R * C)
    }
}

impl<'a, T: Held + 'static, const R: usize, const C: usize> IntoSequence<'a> for &SMatrix<T, R, C> {
    type Item = &'static T;

    fn into_sequence(self) -> Iter<'a, &'static T> {
        SliceMethods::iter(self)
    }
}

/// A pointer to a matrix, with the methods that come before `nalgebra`'s own.
pub struct MatrixMethods<P>(P);

impl<T, R, C, S> LibraryType for Matrix<T, R, C, S> {
    type Route<Marker: Route> = Marker::Or<MatrixMethods<()>>;
}

impl<T, R, C, S> SeparateTwin for Matrix<T, R, C, S> {
    const KIND: ReceiverKind = ReceiverKind::AsWritten;
}

impl Route for MatrixMethods<()> {
    type Passing = HandedOver;
    type Callee<P> = ProxyPointer<MatrixMethods<P>>;
    type Or<Other: Route> = Self;

    fn lead<P>(receiver: P) -> (HandedOver, Self::Callee<P>) {
        (HandedOver, ProxyPointer(MatrixMethods(receiver)))
    }
}

impl<P: Deref> Deref for MatrixMethods<P> {
    type Target = P::Target;

    fn deref(&self) -> &P::Target {
        &self.0
    }
}

impl<P: DerefMut> DerefMut for MatrixMethods<P> {
    fn deref_mut(&mut self) -> &mut P::Target {
        &mut self.0
    }
}

impl<T: MatrixElement, const R: usize, const C: usize, S, P> MatrixMethods<P>
where
    P: Deref<Target = Matrix<T, Const<R>, Const<C>, S>>,
    S: Storage<T, Const<R>, Const<C>>,
{
    fn owned(&self) -> SMatrix<T, R, C> {
        SMatrix::from_fn(|row, column| self.0[(row, column)])
    }

    methods_of! { Matrix;
        fn iter(&self) -> Iter<'static, &'static T> { SliceMethods::iter(&self.owned()) }
        fn as_slice(&self) -> &'static dyn Slice<T> { SliceMethods::as_slice(&self.owned()) }
        fn column(&self, column: Val<usize>) -> SVector<T, R> {
            let columns = self.owned().data.0;
            SMatrix::from_array_storage(ArrayStorage([*checked(&columns, column)]))
        }
        fn row(&self, row: Val<usize>) -> SMatrix<T, 1, C> {
            let rows = self.owned().transpose().data.0;
            SMatrix::from_array_storage(ArrayStorage(checked(&rows, row).map(|element| [element])))
        }
        fn column_iter(&self) -> Iter<'static, SVector<T, R>> {
            let columns = self.owned().data.0.map(|column| SMatrix::from_array_storage(ArrayStorage([column])));
            columns.into_sequence()
        }
        fn row_iter(&self) -> Iter<'static, SMatrix<T, 1, C>> {
            MatrixMethods(&self.owned().transpose()).column_iter().map(|row| row.transpose())
        }
    }

    /// As [`Matrix::fixed_view`]. Like every view that is only read, it is a copy.
    #[track_caller]
    pub fn fixed_view<const ROWS: usize, const COLUMNS: usize>(
        &self,
        row: Val<usize>,
        column: Val<usize>,
    ) -> SMatrix<T, ROWS, COLUMNS> {
        let (matrix, place) = (self.owned(), TypedPlace::<SMatrix<T, R, C>>::in_variable("matrix"));
        SMatrix::from_fn(|i, j| matrix.load_from(&place.at((row + i, column + j))))
    }

    /// As [`Matrix::fixed_rows`].
    #[track_caller]
    pub fn fixed_rows<const ROWS: usize>(&self, first: Val<usize>) -> SMatrix<T, ROWS, C> {
        self.fixed_view(first, 0.into())
    }

    /// As [`Matrix::fixed_columns`].
    #[track_caller]
    pub fn fixed_columns<const COLUMNS: usize>(&self, first: Val<usize>) -> SMatrix<T, R, COLUMNS> {
        self.fixed_view(0.into(), first)
    }
}

impl<T: MatrixElement, const R: usize, const C: usize, P: DerefMut<Target = SMatrix<T, R, C>>>
    MatrixMethods<P>
{
    #[track_caller]
    fn set(&mut self, index: (Val<usize>, Val<usize>), element: T) {
        self.0.store_to(&TypedPlace::<SMatrix<T, R, C>>::in_variable("matrix").at(index), element);
    }

    methods_of! { Matrix;
        fn set_column(&mut self, column: Val<usize>, elements: &SVector<T, R>) {
            (0..R).for_each(|row| self.set((row.into(), column), elements[row]));
        }
        fn set_row(&mut self, row: Val<usize>, elements: &SMatrix<T, 1, C>) {
            (0..C).for_each(|column| self.set((row, column.into()), elements[column]));
        }
        fn swap_columns(&mut self, a: Val<usize>, b: Val<usize>) {
            let (first, second) = (self.column(a), self.column(b));
            self.set_column(a, &second);
            self.set_column(b, &first);
        }
        fn swap_rows(&mut self, a: Val<usize>, b: Val<usize>) {
            let (first, second) = (self.row(a), self.row(b));
            self.set_row(a, &second);
            self.set_row(b, &first);
        }
    }
}

impl<T: Numeric, const R: usize, const C: usize, P: Deref<Target = SMatrix<Val<T>, R, C>>> MatrixMethods<P> {
    /// The first element whose `part` is better than that of all before it, after its position.
    fn best(
        &self,
        part: fn(Val<T>) -> Val<T>,
        is_better: fn(Val<T>, Val<T>) -> Val<bool>,
    ) -> (Val<usize>, Val<T>) {
        let numbered =
            Iterator::enumerate(self.0.data.0.as_flattened().iter()).map(|(at, &x)| (at.into(), part(x)));
        numbered.reduce(|best, next| either(is_better(next.1, best.1), next, best)).unwrap_or_default()
    }

    methods_of! { Matrix;
        fn argmin(&self) -> (Val<usize>, Val<T>) { self.best(|x| x, Val::below) }
        fn argmax(&self) -> (Val<usize>, Val<T>) { self.best(|x| x, |next, best| best.below(next)) }
        fn imin(&self) -> Val<usize> { self.argmin().0 }
        fn imax(&self) -> Val<usize> { self.argmax().0 }
        fn iamin(&self) -> Val<usize> { self.best(Val::abs, Val::below).0 }
        fn iamax(&self) -> Val<usize> { self.best(Val::abs, |next, best| best.below(next)).0 }
        fn abs(&self) -> SMatrix<Val<T>, R, C> { self.0.map(Val::abs) }
        fn cast<To>(&self) -> SMatrix<To, R, C> where [To: Symbolic<Plain: Numeric> + nalgebra::Scalar] {
            self.0.map(|x| convert(x.cast::<To::Plain>()))
        }
    }
}

impl<T: Numeric, P: Deref<Target = SVector<Val<T>, 3>>> MatrixMethods<P> {
    methods_of! { Matrix;
        fn cross_matrix(&self) -> SMatrix<Val<T>, 3, 3> {
            let (zero, [[x, y, z]]) = (Val::zero(), self.0.data.0);
            SMatrix::from([[zero, z, -y], [-z, zero, x], [y, -x, zero]])
        }
    }
}

#[track_caller]
fn checked<T: Held + 'static, const N: usize>(lines: &[T; N], index: Val<usize>) -> &'static T {
    record(|recorder| recorder.check_index(index.0, crate::trace::Node::of(N), || "matrix".into()));
    super::slices::element(lines, index)
}

impl<T: Floating, const R: usize, const C: usize, S, P> MatrixMethods<P>
where
    P: Deref<Target = Matrix<Val<T>, Const<R>, Const<C>, S>>,
    S: Storage<Val<T>, Const<R>, Const<C>>,
{
    fn reduce(&self, part: fn(Val<T>) -> Val<T>, prefers_later: fn(Val<T>, Val<T>) -> Val<bool>) -> Val<T> {
        let better = |best, next| prefers_later(best, next).choose(next, best);
        self.owned().as_slice().iter().copied().map(part).reduce(better).unwrap_or_default()
    }

    methods_of! { Matrix;
        fn norm_squared(&self) -> Val<T> {
            let matrix = self.owned();
            matrix.column_iter().map(|column| column.dot(&column)).sum()
        }
        fn norm(&self) -> Val<T> { self.norm_squared().sqrt() }
        fn magnitude(&self) -> Val<T> { self.norm() }
        fn magnitude_squared(&self) -> Val<T> { self.norm_squared() }
        fn normalize(&self) -> SMatrix<Val<T>, R, C> { self.unscale(self.norm()) }
        fn try_normalize(&self, least: Val<T>) -> StagedOption<SMatrix<Val<T>, R, C>> {
            (!self.norm().at_most(least)).then_some(self.normalize())
        }
        fn cap_magnitude(&self, most: Val<T>) -> SMatrix<Val<T>, R, C> {
            either(most.below(self.norm()), self.scale(most / self.norm()), self.owned())
        }
        fn scale(&self, factor: Val<T>) -> SMatrix<Val<T>, R, C> { self.owned() * factor }
        fn unscale(&self, divisor: Val<T>) -> SMatrix<Val<T>, R, C> { self.owned() / divisor }
        fn metric_distance(&self, other: &SMatrix<Val<T>, R, C>) -> Val<T> {
            (self.owned() - other).as_slice().iter().map(|&x| x * x).sum::<Val<T>>().sqrt()
        }
        fn angle(&self, other: &SMatrix<Val<T>, R, C>) -> Val<T> {
            let (own, others) = (self.norm(), MatrixMethods(other).norm());
            let cosine = (self.owned().dot(other) / (own * others)).clamp(Val::whole(-1), Val::whole(1));
            (own.equals(Val::whole(0)) | others.equals(Val::whole(0))).choose(Val::whole(0), cosine.acos())
        }
        fn mean(&self) -> Val<T> { self.owned().sum() / Val::whole((R * C).max(1) as i64) }
        fn lp_norm(&self, p: Val<i32>) -> Val<T> {
            let (matrix, p) = (self.owned(), p.cast::<T>());
            matrix.as_slice().iter().map(|x| x.abs().powf(p)).sum::<Val<T>>().powf(p.recip())
        }
        fn max(&self) -> Val<T> { self.reduce(|x| x, |best, next| !next.at_most(best)) }
        fn min(&self) -> Val<T> { self.reduce(|x| x, |best, next| !best.at_most(next)) }
        fn amax(&self) -> Val<T> { self.reduce(Val::abs, |best, next| !next.at_most(best)) }
        fn amin(&self) -> Val<T> { self.reduce(Val::abs, |best, next| !best.at_most(next)) }
        fn sup(&self, other: &SMatrix<Val<T>, R, C>) -> SMatrix<Val<T>, R, C> {
            self.owned().zip_map(other, |own, other| other.at_most(own).choose(own, other))
        }
        fn inf(&self, other: &SMatrix<Val<T>, R, C>) -> SMatrix<Val<T>, R, C> {
            self.owned().zip_map(other, |own, other| own.at_most(other).choose(own, other))
        }
    }
}

impl<T: Floating, const R: usize, const C: usize, S, P> MatrixMethods<P>
where
    P: DerefMut<Target = Matrix<Val<T>, Const<R>, Const<C>, S>>,
    S: StorageMut<Val<T>, Const<R>, Const<C>>,
{
    methods_of! { Matrix;
        fn normalize_mut(&mut self) -> Val<T> {
            let norm = self.norm();
            self.unscale_mut(norm);
            norm
        }
        fn scale_mut(&mut self, factor: Val<T>) { *self.0 *= factor; }
        fn unscale_mut(&mut self, divisor: Val<T>) { *self.0 /= divisor; }
    }
}
