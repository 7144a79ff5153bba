use lanework::prelude::*;

#[device]
trait Shape: DeviceValue {
    fn scaled<R: Real>(&self, by: R) -> R {
        by
    }
}

#[derive(Clone, Copy, DeviceValue)]
struct Disc(f64);

impl Disc {
    fn scaled<T>(&self, by: T) -> T {
        by
    }
}

#[device]
impl Shape for Disc {}

fn main() {}
