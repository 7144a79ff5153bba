//! Two functions of Rust's traits that usually agree, and here do not.

use std::cmp::Ordering;
use std::iter::{Product, Sum};
use std::ops::{Index, IndexMut};

use lanework::prelude::*;

use crate::namesakes::refuses;
use crate::{agrees, refusal};

/// Zero below the diagonal, where a write goes to the mirror image.
#[derive(Clone, Copy, DeviceValue)]
struct Triangle([[u32; 3]; 3]);

#[device]
impl Index<(usize, usize)> for Triangle {
    type Output = u32;

    fn index(&self, (i, j): (usize, usize)) -> &u32 {
        if i > j { &0 } else { &self.0[i][j] }
    }
}

#[device]
impl IndexMut<(usize, usize)> for Triangle {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut u32 {
        if i > j { &mut self.0[j][i] } else { &mut self.0[i][j] }
    }
}

#[device]
fn doubled(x: &mut u32) {
    *x *= 2;
}

#[test]
fn a_mutable_element_is_the_one_that_index_mut_names() {
    agrees!(|n| -> ([[u32; 3]; 3], [u32; 4]) {
        let mut m = Triangle([[1, 2, 3], [4, 5, 6], [7, 8, 9]]);
        let at = (n as usize % 3, n as usize / 3 % 3);
        m[at] += n;
        doubled(&mut m[at]);
        let r = &mut m[at];
        let seen = *r;
        *r += 1;
        let old = std::mem::replace(&mut m[at], seen + 7);
        let shared = &m[at];
        (m.0, [seen, old, m[at], *shared])
    });
}

/// Reads from the front and writes to the back.
#[derive(Clone, Copy, DeviceValue)]
struct Buffered<T>([T; 2], [T; 2]);

#[device]
impl<T: DeviceValue> Index<usize> for Buffered<T> {
    type Output = T;

    fn index(&self, i: usize) -> &T {
        &self.0[i]
    }
}

#[device]
impl<T: DeviceValue> IndexMut<usize> for Buffered<T> {
    fn index_mut(&mut self, i: usize) -> &mut Self::Output {
        &mut self.1[i]
    }
}

#[device]
impl<T: DeviceValue> Buffered<T> {
    fn back(&mut self, i: usize) -> &mut T {
        &mut self[i]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
struct Tally {
    hits: u32,
    row: [u32; 2],
}

#[device]
impl Tally {
    fn hit(&mut self) -> u32 {
        self.hits += 1;
        self.hits
    }

    fn tripled(&self) -> u32 {
        self.hits * 3
    }
}

#[test]
fn so_are_its_parts_and_the_receiver_of_a_method() {
    agrees!(|n| -> ([Tally; 2], [u32; 3], [u32; 2]) {
        let (a, b) = (Tally { hits: n, row: [1, 2] }, Tally { hits: 50, row: [30, 40] });
        let (mut m, i) = (Buffered([a, a], [b, b]), n as usize % 2);
        m[i].hits = 60;
        m[i].row[i] += 5;
        m[i].row.swap(0, 1);
        m[i].row.reverse();
        for x in m[i].row.iter_mut() {
            *x *= 2;
        }
        if let Some(x) = m[i].row.first_mut() {
            *x += 1;
        }
        let Tally { ref mut hits, .. } = m[i];
        *hits += 2;
        m.back(i).hits += 3;
        let chosen = if n > 9 { &mut m[i].hits } else { &mut m[0].row[1] };
        *chosen += 1;
        let mut nested = Buffered([Buffered([1, 2], [3, 4]); 2], [Buffered([5, 6], [7, n]); 2]);
        nested[i][1 - i] += 10;
        let numbers = [m[i].hit(), m[i].tripled(), nested[i][i]];
        (m.1, numbers, nested.1[i].1)
    });
}

#[device]
trait Bump {
    fn bump(&mut self);
}

#[device]
impl Bump for u32 {
    fn bump(&mut self) {
        *self += 1;
    }
}

#[test]
fn a_method_that_is_not_known_to_change_an_element_faults_where_that_matters() {
    #[kernel]
    fn apply(back: u32, outputs: &mut [u32]) {
        let mut m = Buffered([1u32; 2], [back; 2]);
        m[0].bump();
        outputs[0] = m.1[0];
    }
    let device = Device::cpu().unwrap();
    let run = |back: u32| {
        let mut outputs = device.upload(&[0u32])?;
        apply::launch(&device, 1, back, &mut outputs)?;
        outputs.to_vec()
    };
    assert_eq!(run(1).unwrap(), [2]);
    assert!(run(7).unwrap_err().to_string().contains("`index_mut` names another element"));
}

/// It counts the calls of its `index_mut`.
#[derive(Clone, Copy, DeviceValue)]
struct Watched([u32; 2], u32);

#[device]
impl Watched {
    fn note(&mut self) {
        self.1 += 1;
    }
}

#[device]
impl Index<usize> for Watched {
    type Output = u32;

    fn index(&self, i: usize) -> &u32 {
        &self.0[i]
    }
}

#[device]
impl IndexMut<usize> for Watched {
    fn index_mut(&mut self, i: usize) -> &mut u32 {
        self.note();
        &mut self.0[i]
    }
}

#[test]
#[allow(clippy::identity_op, reason = "it still calls `index_mut`")]
fn what_index_mut_changes_is_kept_by_an_assignment_and_faults_in_a_reference() {
    agrees!(|n| -> ([u32; 2], u32) {
        let (mut m, i) = (Watched([1, 2], n), n as usize % 2);
        m[i] = 7;
        m[1 - i] += m[i];
        m[0] += 0;
        (m.0, m.1)
    });
    #[kernel]
    fn borrow(outputs: &mut [u32]) {
        let mut m = Watched([1, 2], outputs[0]);
        let element = &mut m[0];
        if outputs[0] > 5 {
            *element = 3;
        }
        outputs[0] = m.1;
    }
    let device = Device::cpu().unwrap();
    let mut outputs = device.upload(&[0]).unwrap();
    let outcome = borrow::launch(&device, 1, &mut outputs).and_then(|()| outputs.to_vec());
    assert!(outcome.unwrap_err().to_string().contains("`index_mut` changes its value"));
}

#[test]
fn index_mut_cannot_write_to_a_slice() {
    #[derive(DeviceValue)]
    struct Logged<'a>(&'a mut [f64]);

    #[device]
    impl Index<usize> for Logged<'_> {
        type Output = f64;

        fn index(&self, i: usize) -> &f64 {
            &self.0[i]
        }
    }

    #[device]
    impl IndexMut<usize> for Logged<'_> {
        fn index_mut(&mut self, i: usize) -> &mut f64 {
            self.0[0] += 1.0;
            &mut self.0[i]
        }
    }

    #[kernel]
    fn write(mut logged: Logged<'_>) {
        logged[1] = 2.0;
    }
    assert!(write::kernel().name().unwrap_err().to_string().contains("cannot let `index_mut` write"));
}

#[derive(Clone, Copy, DeviceValue)]
struct Mass(f64);

#[device]
impl Sum for Mass {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self(0.0), |a, b| Self(a.0 + b.0))
    }
}

#[device]
impl<'a> Sum<&'a Mass> for Mass {
    fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
        terms.copied().filter(|it| it.0 != 17.0).sum()
    }
}

#[device]
impl<'a> Product<&'a Self> for Mass {
    fn product<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
        Self(terms.skip(1).map(|it| it.0).product())
    }
}

#[test]
fn a_total_of_references_has_its_own_twin() {
    agrees!(|n| -> [f64; 3] {
        let terms = [Mass(n as f64), Mass(-2.5)];
        [
            terms.iter().sum::<Mass>().0,
            terms.iter().product::<Mass>().0,
            terms.iter().copied().sum::<Mass>().0,
        ]
    });
}

/// A type that is its own twin, with this `sum`.
macro_rules! with_sum {
    ($(#[$mark:meta])? $name:ident, |$terms:ident| $sum:expr) => {
        #[derive(Clone, Copy, DeviceValue)]
        struct $name<R>(R);

        $(#[$mark])?
        impl<R: Real> Sum for $name<R> {
            fn sum<I: Iterator<Item = Self>>($terms: I) -> Self {
                $sum
            }
        }
    };
}

#[test]
fn a_total_is_not_taken_for_a_fold_of_pairs() {
    with_sum!(Folded, |terms| terms.fold(Self(R::one()), |a, b| Self(a.0 + a.0 + b.0)));
    with_sum!(Skipping, |terms| Self(terms.skip(1).map(|it| it.0).sum()));
    with_sum!(
        #[device]
        Marked,
        |terms| Self(terms.skip(1).map(|it| it.0).sum())
    );
    agrees!(|n| -> [f64; 3] {
        [
            (0..n).map(|i| Folded(i as f64)).sum::<Folded<f64>>().0,
            (0..5).map(|i| Skipping((i + n) as f64)).sum::<Skipping<f64>>().0,
            (3..n).map(|i| Marked(i as f64)).sum::<Marked<f64>>().0,
        ]
    });
    refuses!("known only at run time; mark", |x| (0..x as u32).map(|_| Skipping(x)).sum::<Skipping<f64>>().0);
}

/// An order by the first field.
macro_rules! ordered {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceValue)]
        struct $name(u32, u32);

        #[device]
        #[allow(clippy::non_canonical_partial_ord_impl, reason = "the attribute adds to the body")]
        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }
    };
}

ordered!(Merged);

#[device]
impl Ord for Merged {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }

    fn max(self, other: Self) -> Self {
        if self.0 > 9 { self } else { Self(self.0.max(other.0), self.1 + other.1) }
    }

    fn clamp(self, min: Self, max: Self) -> Self {
        Self(self.0.clamp(min.0, max.0), self.1)
    }
}

ordered!(Keyed);

#[device]
impl Ord for Keyed {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

#[test]
fn an_order_has_its_own_extremes() {
    agrees!(|n| -> ([Merged; 6], Keyed) {
        let (a, b, c) = (Merged(n, 1), Merged(5, 2), Merged(8, 4));
        let own =
            [a.max(b), Ord::max(a, b), std::cmp::max(a, b), a.min(b), a.clamp(b, c), Ord::clamp(a, b, c)];
        (own, Keyed(n, 1).clamp(Keyed(5, 2), Keyed(8, 3)))
    });
}

/// What a macro writes, for a type that its caller names.
macro_rules! with_order {
    ($name:ident $(, $mark:meta)?) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, DeviceValue)]
        struct $name(u32);

        $(#[$mark])?
        #[allow(clippy::derive_ord_xor_partial_ord, reason = "only its `max` is its own")]
        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                self.0.cmp(&other.0)
            }

            fn max(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }
    };
}

#[test]
fn an_override_that_a_macro_writes_is_called_or_refused() {
    with_order!(Joined, device);
    with_order!(Unmarked);
    agrees!(|n| -> [u32; 3] {
        [Joined(n).max(Joined(5)).0, std::cmp::max(Joined(n), Joined(5)).0, Joined(n).min(Joined(5)).0]
    });
    refuses!("the `Ord` of", |x| Unmarked(x as u32).max(Unmarked(5)).0 as f64);
    refuses!("the `Ord` of", |x| std::cmp::max(Unmarked(x as u32), Unmarked(5)).0 as f64);
}

#[test]
fn so_is_a_method_that_it_writes_for_one_instance() {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceValue)]
    struct Corner<T>(T, u8);

    macro_rules! componentwise {
        ($($ty:ty),*) => {$(
            impl $ty {
                fn min(self, other: Self) -> Self {
                    Self(self.0.min(other.0), self.1.min(other.1))
                }
            }
        )*};
    }
    componentwise!(Corner<u32>);
    refuses!("has a `min` of its own", |x| Corner(x as u32, 2).min(Corner(3u32, 1)).1 as f64);
}
