//! Derived traits, and hand-written ones that must not pass for them.

use std::cmp::Ordering;

use lanework::prelude::*;

use crate::{refusal, same_as_host};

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
    assert!([refusal!(near), refusal!(turned)].iter().all(|error| error.contains("is not the derived one")));
    same_as_host!(marked(f64) -> [bool; 3], [0.0, 1.0, 2.0, f64::NAN]);
}
