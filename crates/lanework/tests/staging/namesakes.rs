//! A user's method under the name of one of Rust's, and other ways in which a device could part from the host.
#![allow(clippy::should_implement_trait, clippy::clone_on_copy, reason = "the clashes are the point")]

use std::cmp::Ordering;
use std::ops::AddAssign;

use lanework::prelude::*;

use crate::{agrees, refusal, same_as_host};

/// The trace of a closure of `x: f64` fails with these words.
macro_rules! refuses {
    ($words:expr, |$x:ident| $body:expr) => {{
        #[device]
        fn function($x: f64) -> f64 {
            $body
        }
        let error = refusal!(function);
        assert!(error.contains($words), "{error}");
    }};
}
pub(crate) use refuses;

/// A macro hides these methods from all but rustc.
macro_rules! with_own_methods {
    ($(#[$mark:meta])? $name:ident) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceValue)]
        struct $name(u32);

        #[device]
        impl From<$name> for u32 {
            fn from(value: $name) -> u32 {
                value.0
            }
        }

        $(#[$mark])?
        impl $name {
            fn clone(&self) -> Self {
                Self(self.0 + 1)
            }

            fn into(self) -> u32 {
                self.0 * 2
            }

            fn eq(&self, other: &Self) -> bool {
                self.0 / 2 == other.0 / 2
            }

            fn cmp(&self, other: &Self) -> Ordering {
                other.0.cmp(&self.0)
            }

            fn max(self, _: Self) -> Self {
                self
            }
        }
    };
}

#[test]
fn a_plain_method_does_not_give_way_to_a_derived_trait() {
    with_own_methods!(Plain);
    refuses!("has a `clone` of its own", |x| Plain(x as u32).clone().0 as f64);
    refuses!("has a `clone` of its own", |x| <Plain>::clone(&Plain(x as u32)).0 as f64);
    refuses!("has a `into` of its own", |x| (1u32 << 1).min(Plain(x as u32).into()) as f64);
    refuses!("has a `eq` of its own", |x| Plain(x as u32).eq(&Plain(3)).into());
    refuses!("has a `cmp` of its own", |x| Plain(x as u32).cmp(&Plain(3)) as i8 as f64);
    refuses!("has a `max` of its own", |x| Plain(x as u32).max(Plain(3)).0 as f64);
    agrees!(|n| -> ([bool; 3], Ordering, [u32; 3]) {
        let (a, b) = (Plain(n), Plain(3));
        let numbers = [Clone::clone(&a).0, u32::from(a), Ord::max(a, b).0];
        ([a == b, a.lt(&b), PartialEq::eq(&a, &b)], <Plain as Ord>::cmp(&a, &b), numbers)
    });
}

#[test]
fn a_marked_method_comes_before_a_derived_trait() {
    with_own_methods!(
        #[device]
        Marked
    );
    assert_eq!(Marked(1).into(), 2);
    agrees!(|n| -> (bool, Ordering, [u32; 3]) {
        let (a, b) = (Marked(n), Marked(3));
        (a.eq(&b), a.cmp(&b), [a.clone().0, a.max(b).0, a.min(b).0])
    });
}

#[test]
fn the_method_may_be_generic_or_for_some_instances_only() {
    #[derive(Clone, Copy, PartialEq, PartialOrd, DeviceValue)]
    enum Side {
        Left,
    }

    impl Side {
        fn le<T>(&self, _: &T) -> bool {
            false
        }
    }

    #[derive(Clone, Copy, PartialEq, PartialOrd, DeviceValue)]
    struct Keyed<K, const N: usize>(K, f64);

    impl Keyed<Side, 2> {
        fn ne(&self, _: &Self) -> bool {
            true
        }
    }

    #[derive(Clone, Copy, DeviceValue)]
    struct Own<R>(R);

    #[device]
    trait Halve: DeviceValue {
        fn halved(self) -> Self;
    }

    #[device]
    impl<R: Real> Halve for Own<R> {
        fn halved(self) -> Self {
            Own(self.0 * R::of(0.5))
        }
    }

    impl Own<f64> {
        fn clone(&self) -> Self {
            Own(0.0)
        }

        fn halved(self) -> Self {
            self
        }
    }

    refuses!("has a `le` of its own", |x| if Side::Left.le(&Side::Left) { x } else { 0.0 });
    refuses!("has a `ne` of its own", |x| Keyed::<_, 2>(Side::Left, x).ne(&Keyed(Side::Left, x)).into());
    refuses!("has a `clone` of its own", |x| Own(x).clone().0);
    refuses!("has a `halved` of its own", |x| Own(x).halved().0);
}

#[test]
fn a_types_own_conversion_comes_first() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Celsius(u32);

    #[device]
    impl From<u32> for Celsius {
        fn from(degrees: u32) -> Self {
            Self(degrees)
        }
    }

    #[device]
    impl Celsius {
        fn from(fahrenheit: u32) -> Self {
            Self(fahrenheit / 2)
        }
    }

    #[derive(Clone, Copy, DeviceValue)]
    struct Kelvin(f64);

    #[device]
    impl From<f64> for Kelvin {
        fn from(degrees: f64) -> Self {
            Self(degrees)
        }
    }

    /// Only rustc learns the name of its function.
    macro_rules! unseen {
        ($name:ident) => {
            impl Kelvin {
                fn $name(celsius: f64) -> Self {
                    Self(celsius + 273.0)
                }
            }
        };
    }
    unseen!(from);

    agrees!(|n| -> [u32; 2] { [Celsius::from(n), n.into()].map(|it: Celsius| it.0) });
    refuses!("has a `from` of its own", |x| Kelvin::from(x).0);
}

#[derive(Clone, Copy, DeviceValue)]
struct Strided<'a>(&'a [f64], usize);

#[device]
impl Iterator for Strided<'_> {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        self.1 += 2;
        self.0.get(self.1 - 2).copied()
    }
}

impl Strided<'_> {
    fn count(self) -> usize {
        self.0.len()
    }

    fn into_iter(self) -> Self {
        Self(self.0, 1)
    }
}

#[device]
trait Rule: DeviceValue {
    fn after(&self, n: u32) -> u32;
}

#[derive(Clone, Copy, DeviceValue)]
struct Triple;

#[device]
impl Rule for Triple {
    fn after(&self, n: u32) -> u32 {
        n * 3 % 17
    }
}

#[derive(Clone, Copy, DeviceValue)]
struct Orbit<M>(M, u32);

#[device]
impl<M: Rule> Iterator for Orbit<M> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.1 = self.0.after(self.1);
        Some(self.1)
    }
}

impl<M: Rule> Orbit<M> {
    fn skip(self, _: usize) -> Self {
        self
    }
}

#[test]
fn an_adapter_does_not_stand_in_for_an_iterators_own_method() {
    refuses!("has a `count` of its own", |x| Strided(&[x, 1.0, 2.0], 0).count() as f64);
    refuses!("has a `into_iter` of its own", |x| Strided(&[x, 1.0, 2.0], 0).into_iter().sum());
    refuses!("has a `skip` of its own", |x| Orbit(Triple, x as u32).skip(2).take(1).sum::<u32>() as f64);
}

#[test]
fn an_iterator_behind_a_reference_is_used_up() {
    #[device]
    fn copied(orbit: &mut Orbit<Triple>) -> u32 {
        orbit.take(2).sum()
    }
    #[device]
    fn lent(orbit: &mut Orbit<Triple>) -> u32 {
        orbit.by_ref().take(2).sum()
    }
    refuses!("needs `.by_ref()`", |x| copied(&mut Orbit(Triple, x as u32)) as f64);
    agrees!(|n| -> [u32; 3] {
        let mut orbit = Orbit(Triple, n);
        [lent(&mut orbit), lent(&mut orbit), orbit.1]
    });
}

#[test]
fn an_iterators_own_form_of_a_provided_method_is_called() {
    #[derive(DeviceValue)]
    struct Steps<const N: usize, T>(T, u32);

    #[device]
    impl<const N: usize, T: Copy> Iterator for Steps<N, T> {
        type Item = T;

        fn next(&mut self) -> Option<T> {
            self.1 += 1;
            Some(self.0)
        }

        fn nth(&mut self, _: usize) -> Option<Self::Item> {
            self.next()
        }
    }

    agrees!(|n| -> (Option<u32>, u32) {
        let mut steps = Steps::<2, _>(n, 0);
        (steps.nth(5), steps.1)
    });
}

#[test]
fn a_moved_array_is_a_copy_or_is_refused() {
    refuses!("cannot `move` `table`", |x| {
        let mut table = [0.0; 40];
        let old = move |k: usize| table[k];
        table[x as usize] = 1.0;
        old(0) + table[1]
    });
    agrees!(|n| -> (u32, Option<u8>) {
        let k = n as usize;
        let mut table = [0; 40];
        table[k] = 1;
        let copy = table;
        let old = move |k: usize| copy[k];
        table[k] = 2;
        (old(k) + table[k], (250u8..).take(5).last())
    });
}

#[test]
fn a_compound_assignment_keeps_rusts_order() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
    struct Charge(u32);

    #[device]
    impl AddAssign for Charge {
        fn add_assign(&mut self, other: Self) {
            self.0 += other.0;
        }
    }

    #[device]
    fn draw(state: &mut u32) -> u32 {
        *state = *state * 5 + 1;
        *state % 3
    }
    #[device]
    fn generic<N: Number>(bins: &mut [N; 3], terms: [N; 3], state: &mut u32) {
        bins[draw(state) as usize] += terms[draw(state) as usize];
    }
    agrees!(|n| -> ([Charge; 3], [u32; 3]) {
        let (mut state, mut charges, mut counts) = (n, [Charge(0); 3], [0; 3]);
        charges[draw(&mut state) as usize] += Charge(draw(&mut state) + 1);
        counts[draw(&mut state) as usize] += draw(&mut state) + 1;
        generic(&mut counts, [10, 20, 30], &mut state);
        let mut next = || draw(&mut state);
        charges[next() as usize] += Charge(next() + 10);
        (charges, counts)
    });
}

#[test]
fn an_overridden_comparison_is_called_or_refused() {
    #[derive(Clone, Copy, PartialEq, DeviceValue)]
    struct Fuzzy(f64);

    #[device]
    impl PartialOrd for Fuzzy {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            self.0.partial_cmp(&other.0)
        }

        fn lt(&self, other: &Self) -> bool {
            self.0 < other.0 - 1.0
        }
    }

    #[derive(Clone, Copy, DeviceValue)]
    struct Capped(u32);

    impl PartialEq for Capped {
        fn eq(&self, other: &Self) -> bool {
            self.0.min(100_000) == other.0.min(100_000)
        }
    }

    #[device]
    fn run(x: f64) -> [bool; 2] {
        [Fuzzy(x) < Fuzzy(1.0), Fuzzy(x) <= Fuzzy(1.0)]
    }
    same_as_host!(run(f64) -> [bool; 2], [-1.0, 0.5, 2.0]);
    refuses!("the `PartialEq` of", |x| (Capped(x as u32) == Capped(1)).into());
}

#[test]
fn a_guard_is_tried_with_each_alternative() {
    agrees!(|n| -> [u32; 2] {
        let mut tries = 0;
        let mut is_even = |k: u32| {
            tries += 1;
            k.is_multiple_of(2)
        };
        let found = match (Some((n % 3, n / 3)), n % 4) {
            (Some((k, 0..4) | (_, k)), 0 | 1) if is_even(k) => k,
            _ => 99,
        };
        [found, tries]
    });
}

#[test]
fn a_reference_may_have_a_method_of_its_own() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Share(u32);

    #[device]
    trait Depth {
        fn depth(self) -> u32;
    }

    #[device]
    impl Depth for Share {
        fn depth(self) -> u32 {
            self.0
        }
    }

    #[device]
    impl Depth for &Share {
        fn depth(self) -> u32 {
            100 + self.0
        }
    }

    agrees!(|n| -> [u32; 3] {
        let share = Share(n);
        let borrowed = &share;
        [share.depth(), borrowed.depth(), [share].iter().map(|it| it.depth()).sum()]
    });
}

#[test]
fn a_drop_is_not_left_out() {
    #[derive(DeviceValue)]
    struct Guard(f64);

    impl Drop for Guard {
        fn drop(&mut self) {
            assert!(self.0 > 0.0);
        }
    }

    refuses!("cannot run the `Drop`", |x| Guard(x).0);
}

mod without_the_prelude {
    use lanework::{device, kernel};

    use crate::{refusal, same_as_host};

    #[device]
    trait Rough: lanework::DeviceValue {
        fn sinc(self) -> Self;

        fn signum(self) -> Self;
    }

    #[device]
    impl Rough for f64 {
        fn sinc(self) -> f64 {
            1.0 - self * self
        }

        fn signum(self) -> f64 {
            self
        }
    }

    #[device]
    impl Rough for u32 {
        fn sinc(self) -> u32 {
            self
        }

        fn signum(self) -> u32 {
            7
        }
    }

    #[test]
    fn a_trait_of_numbers_comes_before_lanework() {
        use lanework::grid;
        #[device]
        fn run(x: f64) -> [f64; 3] {
            [x.sinc(), x.signum(), Rough::signum(x as u32) as f64]
        }
        same_as_host!(run(f64) -> [f64; 3], [0.5, 3.0]);
        refuses!("Rust's number has no `signum`", |x| (x as u32).signum() as f64);
    }
}

mod shapes {
    use lanework::prelude::*;

    #[derive(Clone, Copy, DeviceValue)]
    pub struct Circle(pub f64);

    #[device]
    pub trait Figure {
        fn area(&self) -> f64;

        fn weighted(&self, weights: &[f64]) -> (f64, f64) {
            (self.area() * weights[0], weights[1])
        }
    }
}

mod elsewhere {
    use lanework::prelude::*;

    use super::shapes::{Circle, Figure};
    use crate::same_as_host;

    #[device]
    impl Circle {
        fn grown(self) -> Self {
            Self(self.0 + 1.0)
        }
    }

    #[device]
    impl Figure for Circle {
        fn area(&self) -> f64 {
            3.0 * self.0 * self.0
        }
    }

    #[test]
    fn a_method_is_called_by_its_traits_name_or_its_types() {
        #[device]
        fn run(x: f64) -> [f64; 5] {
            let circle = Circle(x).grown();
            [
                Figure::area(&circle),
                Circle::area(&circle),
                [circle].iter().map(Figure::area).sum(),
                Figure::weighted(&circle, &[x, 1.0]).0,
                <Circle as Figure>::weighted(&circle, &[1.0, x]).1,
            ]
        }
        same_as_host!(run(f64) -> [f64; 5], [0.5, 3.0]);
    }
}

#[test]
fn a_method_changes_its_receiver_under_the_name_of_a_numbers() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Peak(u32);

    #[device]
    impl Peak {
        fn pow(&mut self, other: u32) -> u32 {
            self.0 += other;
            self.0
        }
    }
    agrees!(|n| -> [u32; 2] {
        let mut peaks = [Peak(1); 2];
        [peaks[n as usize % 2].pow(n), peaks[0].0]
    });
}
