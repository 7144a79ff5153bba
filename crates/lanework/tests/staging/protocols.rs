//! A user's own `Index`, `Iterator` and `TryFrom`; traits with constants, and as `impl Trait`.

use std::ops::{Add, Index, IndexMut};

use lanework::prelude::*;

use crate::{agrees, numbers, refusal};

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
struct Point {
    x: u32,
    y: u32,
}

#[device]
impl Index<usize> for Point {
    type Output = u32;

    fn index(&self, axis: usize) -> &u32 {
        if axis == 0 { &self.x } else { &self.y }
    }
}

#[device]
impl IndexMut<usize> for Point {
    fn index_mut(&mut self, axis: usize) -> &mut Self::Output {
        match axis {
            0 => &mut self.x,
            _ => &mut self.y,
        }
    }
}

#[test]
fn an_index_is_known_at_run_time() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Rows<'a>(&'a [u32], usize);

    #[device]
    impl Index<(usize, usize)> for Rows<'_> {
        type Output = u32;

        fn index(&self, (row, column): (usize, usize)) -> &u32 {
            &self.0[row * self.1 + column]
        }
    }

    agrees!(|n| -> Point {
        let (all, k, mut point) = (numbers(n), n as usize, Point { x: n, y: 1 });
        point[k % 2] += point[k / 2 % 2] * Rows(&all, 4)[(k % 2, k % 4)];
        point
    });
}

#[test]
fn threads_write_their_own_components() {
    #[kernel]
    fn number(points: &mut [Point]) {
        let i = grid::index();
        points[i / 2][i % 2] = i as u32;
    }
    let device = Device::cpu().unwrap();
    let mut points = device.upload(&[Point { x: 9, y: 9 }; 2]).unwrap();
    number::launch(&device, 4, &mut points).unwrap();
    assert_eq!(points.to_vec().unwrap(), [Point { x: 0, y: 1 }, Point { x: 2, y: 3 }]);
}

#[derive(Clone, Copy, DeviceValue)]
struct Collatz(u32);

#[device]
impl Iterator for Collatz {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 = if self.0.is_multiple_of(2) { self.0 / 2 } else { 3 * self.0 + 1 };
        (self.0 > 1).then_some(self.0)
    }
}

impl Collatz {
    fn last(self) -> Option<u32> {
        Some(self.0)
    }
}

#[test]
fn an_iterator_of_ones_own() {
    agrees!(|n| -> (u32, u32, Option<usize>, Option<u32>) {
        let (mut sum, mut steps) = (0, Collatz(n));
        for x in Collatz(n) {
            sum += x;
        }
        (sum, Collatz(n).take(5).filter(|x| x % 2 == 1).sum(), steps.position(|x| x > 20), steps.next())
    });
    #[device]
    fn hidden(x: f64) -> f64 {
        f64::from(Collatz(x as u32).last().unwrap())
    }
    assert!(refusal!(hidden).contains("has a `last` of its own"));
}

#[test]
fn a_conversion_that_may_fail() {
    #[device]
    impl TryFrom<u32> for Digit {
        type Error = u32;

        fn try_from(n: u32) -> Result<Self, u32> {
            if n < 10 { Ok(Self(n as u8)) } else { Err(n - 10) }
        }
    }
    #[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
    struct Digit(u8);

    agrees!(|n| -> [Result<Digit, u32>; 2] { [Digit::try_from(n), (n / 2).try_into()] });
}

#[device]
trait Total: Copy + Add<Output = Self> {
    const NOTHING: Self;

    fn size(&self) -> u32;
}

#[device]
impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

#[device]
impl Total for Point {
    const NOTHING: Self = Self { x: 0, y: 3 };

    fn size(&self) -> u32 {
        self.x * self.y
    }
}

#[device]
impl Total for u32 {
    const NOTHING: u32 = 5;

    fn size(&self) -> u32 {
        *self
    }
}

#[test]
fn a_trait_has_a_constant_of_its_own_type() {
    #[device]
    fn total<T: Total>(terms: &[T]) -> (T, u32) {
        (terms.iter().copied().fold(T::NOTHING, T::add), terms.iter().map(T::size).sum())
    }
    agrees!(|n| -> ((Point, u32), (u32, u32)) { (total(&[Point { x: n, y: 2 }; 2]), total(&numbers(n))) });
}

#[device]
trait Source {
    fn draw(&mut self) -> u32;

    fn mix(&self, other: &mut impl Source) -> u32 {
        (0..other.draw() % 4).map(|_| other.draw()).sum()
    }
}

#[device]
impl Source for Collatz {
    fn draw(&mut self) -> u32 {
        self.next().unwrap_or(1)
    }
}

#[device]
impl<A: Source, B: Source> Source for (A, B) {
    fn draw(&mut self) -> u32 {
        self.0.draw() + self.1.draw()
    }
}

#[test]
fn an_anonymous_type_changes_in_a_loop() {
    agrees!(|n| -> u32 { Collatz(1).mix(&mut (Collatz(n), Collatz(27))) });
}
