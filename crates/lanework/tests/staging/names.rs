//! A user's own meaning for a name that Rust or Lanework has too.

use std::cmp::Ordering;

use lanework::prelude::*;

use crate::{refusal, same_as_host};

#[derive(Copy, Debug, DeviceValue)]
enum Flavour {
    Up = 7,
    Charm = -2,
    Down = 3,
}

const FLAVOURS: [Flavour; 3] = [Flavour::Up, Flavour::Charm, Flavour::Down];

impl Flavour {
    fn charge(self) -> i8 {
        if matches!(self, Self::Down) { -1 } else { 2 }
    }
}

impl PartialEq for Flavour {
    fn eq(&self, other: &Self) -> bool {
        self.charge() == other.charge()
    }
}

impl PartialOrd for Flavour {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.charge().partial_cmp(&other.charge())
    }
}

#[allow(clippy::non_canonical_clone_impl)]
impl Clone for Flavour {
    fn clone(&self) -> Self {
        if matches!(self, Self::Charm) { Self::Up } else { *self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceValue)]
enum Level {
    High = 9,
    Low = -4,
}

#[test]
#[allow(clippy::clone_on_copy)]
fn an_enum_compares_and_clones_as_its_own_traits_say() {
    #[device]
    fn run((a, b): (Flavour, Flavour)) -> ([bool; 9], i32) {
        let level = if a == Flavour::Up { Level::High } else { Level::Low };
        let is_charm = matches!(a, Flavour::Charm);
        (
            [a == b, a != b, a < b, a <= b, a > b, a >= b, (a, 1) < (b, 2), is_charm, level > Level::Low],
            a.clone() as i32,
        )
    }
    let pairs = FLAVOURS.into_iter().flat_map(|a| FLAVOURS.map(|b| (a, b)));
    same_as_host!(run((Flavour, Flavour)) -> ([bool; 9], i32), pairs);
}

#[derive(Copy, Debug, DeviceValue)]
struct Tally {
    sum: f64,
    uses: u32,
}

#[allow(clippy::non_canonical_clone_impl)]
impl Clone for Tally {
    fn clone(&self) -> Self {
        Self { uses: 0, ..*self }
    }
}

#[device]
impl PartialEq for Tally {
    fn eq(&self, other: &Self) -> bool {
        (self.sum - other.sum).abs() < 1.0
    }
}

#[device]
impl Default for Tally {
    fn default() -> Self {
        Self { uses: 5, sum: -1.0 }
    }
}

#[device]
impl Tally {
    fn abs(&mut self) {
        self.sum = self.sum.abs();
    }

    fn sqrt(&mut self) {
        self.sum += 0.5;
    }

    fn clamp(&mut self, limit: f64) -> u32 {
        self.sum = self.sum.min(limit);
        self.uses
    }

    fn min(self, other: Self) -> Self {
        if self.uses > other.uses { self } else { other }
    }

    fn len(&self) -> f64 {
        self.sum * 2.0
    }

    fn swap(&mut self, sum: f64, uses: u32) {
        *self = Self { sum, uses };
    }

    fn ne(&self, other: &Self) -> bool {
        !(self == other) && self.uses == other.uses
    }

    fn next(&mut self) -> Self {
        self.uses += 1;
        *self
    }
}

#[test]
fn a_structs_own_methods_and_traits_are_called() {
    #[device]
    fn run(x: f64) -> ([f64; 4], [bool; 3], u32) {
        let (mut one, k) = (Tally { sum: x, uses: 1 }, usize::from(x > 0.0));
        let mut many = [one, Tally::default()];
        if x < 0.0 {
            one.abs();
            one.sqrt();
        }
        many[k].abs();
        let uses = many[k].clamp(1.5);
        many[1 - k].swap(x * 3.0, 9);
        let later = Tally { sum: one.next().uses as f64, ..one.next() };
        (
            [one.sum, many[k].len(), many[0].min(many[1]).sum, later.sum],
            [one == many[k], one != many[k], one.ne(&many[k])],
            uses + later.uses,
        )
    }
    same_as_host!(run(f64) -> ([f64; 4], [bool; 3], u32), [-3.0, -0.25, 0.0, 2.0]);
}

#[test]
#[allow(clippy::clone_on_copy)]
fn a_clone_that_is_no_copy_is_refused() {
    #[device]
    fn run(x: f64) -> f64 {
        Tally { sum: x, uses: 3 }.clone().uses as f64
    }
    assert!(refusal!(run).contains("the `Clone` of"));
}

#[test]
#[allow(non_snake_case)]
fn code_is_configured_and_bound_as_on_the_host() {
    #[device]
    fn run(n: u8) -> u8 {
        let N = 200;
        let mut other = match n {
            #[cfg(not(test))]
            1 => 10,
            #[cfg(test)]
            2 => 20,
            N => N + 1,
        };
        #[cfg(not(test))]
        return 0;
        #[cfg(not(test))]
        {
            other += 1;
        }
        #[cfg(test)]
        for _ in 0..n {
            other += 2;
        }
        other + N
    }
    same_as_host!(run(u8) -> u8, 0..4);
}

#[test]
fn an_alias_has_its_own_precision() {
    type Complex64 = lanework::num_complex::Complex<f32>;

    #[device]
    fn run(n: u8) -> f64 {
        (Complex64::new(0.1, 0.0).re * Complex64 { re: n.into(), im: 0.0 }.re) as f64
    }
    same_as_host!(run(u8) -> f64, 0..4);
}

#[test]
fn generic_code_can_ask_for_its_precision() {
    fn tolerance<R: Real>(x: R) -> R {
        x * R::of(if R::bytes() == 4 { 1e-5 } else { 1e-12 })
    }
    let device = Device::cpu().unwrap();
    let function = device.compile(|&x: &Val<f32>| tolerance(x)).unwrap();
    assert_eq!(function.map(&device.upload(&[1.0]).unwrap()).unwrap().to_vec().unwrap(), [1e-5]);
}
