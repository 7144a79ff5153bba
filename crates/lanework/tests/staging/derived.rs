//! Derived traits, and hand-written ones that must not pass for them.

use std::cmp::Ordering;

use lanework::prelude::*;

use crate::namesakes::refuses;
use crate::{agrees, refusal, same_as_host};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, DeviceValue)]
enum Rank {
    #[default]
    Low,
    High(u8),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, DeviceValue)]
struct Score<R> {
    rank: Rank,
    parts: [R; 2],
    bonus: f32,
}

#[test]
#[allow(clippy::clone_on_copy)]
fn derived_traits_go_field_by_field() {
    #[device]
    fn score(n: u8) -> Score<f64> {
        let rank = if n.is_multiple_of(3) { Rank::default() } else { Rank::High(n % 3) };
        Score { rank, parts: [[0.0, -0.0, 1.0, f64::NAN][n as usize / 3], 1.0], ..Default::default() }
    }
    #[device]
    fn run((a, b): (u8, u8)) -> ([bool; 4], Option<Ordering>, Ordering) {
        let (a, b) = (score(a), score(b).clone());
        ([a == b, a < b, a >= b, a == Score::default()], a.partial_cmp(&b), a.rank.cmp(&b.rank))
    }
    let pairs = (0..12).flat_map(|a| (0..12).map(move |b| (a, b)));
    same_as_host!(run((u8, u8)) -> ([bool; 4], Option<Ordering>, Ordering), pairs);
}

#[test]
fn a_hand_written_comparison_needs_its_attribute() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Near(f64);

    impl PartialEq for Near {
        fn eq(&self, other: &Self) -> bool {
            (self.0 - other.0).abs() < 1e-12
        }
    }

    #[derive(Clone, Copy, DeviceValue)]
    struct Degrees(u32);

    impl PartialEq for Degrees {
        fn eq(&self, other: &Self) -> bool {
            self.0 % 360 == other.0 % 360
        }
    }

    #[derive(Clone, Copy, PartialEq, DeviceValue)]
    struct Backwards(f64);

    #[device]
    impl PartialOrd for Backwards {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            other.0.partial_cmp(&self.0)
        }
    }

    #[device]
    fn near(x: f64) -> f64 {
        if Near(x) == Near(1.0) { x } else { 0.0 }
    }
    #[device]
    fn turned(x: f64) -> f64 {
        if Some(Degrees(x as u32)) == Some(Degrees(1)) { x } else { 0.0 }
    }
    #[device]
    fn marked(x: f64) -> [bool; 3] {
        [
            Backwards(x) < Backwards(1.0),
            Some(Backwards(x)) >= Some(Backwards(1.0)),
            Backwards(x) == Backwards(1.0),
        ]
    }
    assert!(
        [refusal!(near), refusal!(turned)].iter().all(|error| error.contains("has no twin; mark its `impl`"))
    );
    same_as_host!(marked(f64) -> [bool; 3], [0.0, 1.0, 2.0, f64::NAN]);
}

#[test]
fn only_a_trait_that_is_surely_derived_goes_field_by_field() {
    #[derive(Clone, Copy, /* PartialEq, */ DeviceValue)]
    #[cfg_attr(any(), derive(PartialEq))]
    struct Code(u32);

    impl PartialEq for Code {
        fn eq(&self, other: &Self) -> bool {
            self.0 == other.0 || self.0 == 123_456_789
        }
    }

    /// Its lists stand apart; `derive(PartialOrd)` comes last.
    #[derive(Clone, Copy, PartialEq)]
    #[cfg_attr(all(), derive(DeviceValue))]
    #[derive(PartialOrd)]
    struct Apart(u32);

    macro_rules! for_devices {
        ($(#[$attribute:meta])* struct $name:ident;) => {
            $(#[$attribute])*
            #[derive(DeviceValue)]
            struct $name(u32);
        };
    }
    for_devices! {
        #[derive(Clone, Copy, PartialEq)]
        struct Wrapped;
    }

    refuses!("the `PartialEq` of", |x| (Code(x as u32) == Code(1)).into());
    agrees!(|n| -> [bool; 3] { [Apart(n) == Apart(3), Apart(n) < Apart(3), Wrapped(n) == Wrapped(3)] });
}

#[test]
#[allow(clippy::derive_ord_xor_partial_ord, reason = "that is the point")]
fn a_derived_order_follows_the_discriminants_and_the_ord_of_each_field() {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, DeviceValue)]
    enum Side {
        Left,
        Right,
    }

    impl Ord for Side {
        fn cmp(&self, other: &Self) -> Ordering {
            (*other as u8).cmp(&(*self as u8))
        }
    }

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceValue)]
    #[repr(u8)]
    enum Step {
        Turn(Side) = 7,
        Walk,
        Stop = 2,
    }

    agrees!(|n| -> (Ordering, Option<Ordering>) {
        let steps = [Step::Turn(Side::Left), Step::Turn(Side::Right), Step::Walk, Step::Stop];
        let (a, b) = (steps[n as usize % 4], steps[n as usize / 4 % 4]);
        (a.cmp(&b), a.partial_cmp(&b))
    });
}

#[test]
#[allow(clippy::clone_on_copy)]
fn a_hand_written_clone_is_called_or_refused() {
    #[derive(DeviceValue)]
    struct Stream(u32);

    #[device]
    impl Clone for Stream {
        fn clone(&self) -> Self {
            Self(self.0 * 3)
        }

        fn clone_from(&mut self, source: &Self) {
            self.0 |= source.0;
        }
    }

    #[derive(Clone, DeviceValue)]
    struct Walker(Stream, u32);

    #[derive(Copy, DeviceValue)]
    struct Copied(u32);

    impl Clone for Copied {
        fn clone(&self) -> Self {
            *self
        }
    }

    agrees!(|n| -> [u32; 4] {
        let mut walkers = [Walker(Stream(0), 0), Walker(Stream(0), 0)];
        walkers.fill(Walker(Stream(n), 1));
        [walkers[0].0.0, walkers[1].0.0, walkers[0].clone().0.0, Copied(n).clone().0]
    });
    refuses!("the `clone_from` of", |x| {
        let mut target = Stream(1);
        target.clone_from(&Stream(x as u32));
        target.0 as f64
    });
}

#[test]
fn a_generic_type_has_an_order_that_its_floats_lack_and_compares_with_a_number() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
    struct Event<R>(R, u32);

    impl<R: Real> Eq for Event<R> {}

    #[device]
    #[allow(clippy::non_canonical_partial_ord_impl, reason = "the attribute adds to the body")]
    impl<R: Real> PartialOrd for Event<R> {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }

    #[device]
    impl<R: Real> Ord for Event<R> {
        fn cmp(&self, other: &Self) -> Ordering {
            other.0.partial_cmp(&self.0).unwrap_or(Ordering::Equal)
        }
    }

    #[derive(Clone, Copy, DeviceValue)]
    struct Hour(u32);

    #[device]
    impl PartialEq<u32> for Hour {
        fn eq(&self, hours: &u32) -> bool {
            self.0 == hours % 12
        }
    }

    agrees!(|n| -> (Event<f32>, bool) { (Event(n as f32, 1).max(Event(5.0, 2)), Hour(3) == n) });
}
