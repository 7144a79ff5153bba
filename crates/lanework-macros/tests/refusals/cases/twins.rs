use lanework::prelude::*;

mod other_crate {
    #[derive(Clone, Copy)]
    pub struct Angle(pub f32);

    impl Angle {
        pub fn new(radians: f32) -> Self {
            Self(radians)
        }

        pub fn sine(self) -> f32 {
            self.0.sin()
        }
    }

    pub fn erf(x: f32) -> f32 {
        x
    }
}

#[device]
fn function(x: f32) -> f32 {
    other_crate::erf(x).abs() + 1.0
}

#[device]
fn constructor(x: f32) -> f32 {
    other_crate::Angle::new(x).sine()
}

#[device]
fn parameter(angle: other_crate::Angle) -> f32 {
    angle.sine()
}

#[derive(Clone, Copy, DeviceValue)]
struct Disc(f32);

impl Disc {
    fn area(&self) -> f32 {
        self.0
    }
}

#[device]
fn method(disc: Disc) -> f32 {
    disc.area() * 2.0
}

#[device]
fn of_a_number(x: f32) -> f32 {
    x.next_up()
}

fn main() {}
