use lanework::prelude::*;

trait Shape {
    fn area(&self) -> f32;
}

#[derive(Clone, Copy, PartialEq, DeviceValue)]
struct Disc(f32);

impl Shape for Disc {
    fn area(&self) -> f32 {
        self.0
    }
}

#[device]
fn doubled<S: Shape>(shape: S) -> f32 {
    shape.area() * 2.0
}

#[device]
fn halved(shape: &impl Shape) -> f32 {
    shape.area() / 2.0
}

#[device]
fn bound(disc: Disc) -> f32 {
    doubled(disc)
}

#[device]
fn anonymous(disc: Disc) -> f32 {
    halved(&disc)
}

#[kernel]
fn measure<S: Shape + DeviceValue>(shape: S, out: &mut [f32]) {
    out[0] = shape.area();
}

fn launch(device: &Device, out: &mut Buffer<f32>) -> lanework::Result<()> {
    measure::launch(device, 1, Disc(1.0), out)
}

impl PartialEq<f32> for Disc {
    fn eq(&self, radius: &f32) -> bool {
        self.0 == *radius
    }
}

#[device]
fn comparison(disc: Disc) -> bool {
    disc == 1.0
}

impl Iterator for Disc {
    type Item = f32;

    fn next(&mut self) -> Option<f32> {
        Some(self.0)
    }
}

#[device]
fn adapter(disc: Disc) -> f32 {
    disc.map(|x| x * x).take(3).sum()
}

#[device]
fn rounds(disc: Disc) {
    for _ in disc {}
}

impl std::iter::Sum<&Disc> for Disc {
    fn sum<I>(_: I) -> Self {
        Self(0.0)
    }
}

#[device]
fn total(discs: &[Disc]) -> Disc {
    discs.iter().sum()
}

#[device]
trait State: Copy + std::ops::Mul<f64, Output = Self> {
    fn half(self) -> Self {
        self * 0.5
    }
}

#[device]
impl State for lanework::num_complex::Complex<f64> {}

#[device]
impl<I: std::slice::SliceIndex<[f32]>> std::ops::Index<I> for Disc {
    type Output = I::Output;

    fn index(&self, index: I) -> &I::Output {
        &std::slice::from_ref(&self.0)[index]
    }
}

#[device]
impl Disc {
    fn covers<S: Shape>(&self, other: S) -> bool {
        other.area() < self.0
    }
}

#[device]
fn bound_of_a_method(disc: Disc) -> bool {
    disc.covers(disc)
}

fn main() {}
