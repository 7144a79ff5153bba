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
fn of_a_number(x: u32) -> Option<u32> {
    x.checked_isqrt()
}

fn helper(x: f32) -> f32 {
    x
}

#[device]
fn by_its_bare_name(x: f32) -> f32 {
    helper(x) + 1.0
}

impl std::ops::Neg for Disc {
    type Output = Self;

    fn neg(self) -> Self {
        self
    }
}

impl From<f32> for Disc {
    fn from(radius: f32) -> Self {
        Self(radius)
    }
}

#[device]
fn operator(disc: Disc) -> Disc {
    -disc
}

#[device]
fn conversion(radius: f32) -> Disc {
    radius.into()
}

#[derive(Clone, Copy, DeviceValue)]
struct Sector(Disc, other_crate::Angle);

fn main() {}
