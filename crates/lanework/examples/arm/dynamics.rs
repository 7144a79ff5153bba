//! The inverse dynamics of a chain of revolute joints, by the Newton-Euler recursion, in SI units.
//!
//! There is no `#[device]` here: the compiler gets one flat graph, and finds its own way to run it.

use std::array::from_fn;
use std::ops::{Add, Mul};

use lanework::prelude::*;

use super::dual::Dual;

pub const GRAVITY: f64 = 9.81;

/// A joint, which turns about its own z axis, and the rigid body after it.
#[derive(Clone, Copy)]
pub struct Link {
    /// Where the joint is, in the frame of the link before.
    pub origin: [f64; 3],
    /// How far its axis is turned about the x axis of that frame.
    pub twist: f64,
    pub mass: f64,
    pub centre_of_mass: [f64; 3],
    /// The moments of inertia about the centre of mass, along the link's axes.
    pub inertia: [f64; 3],
}

/// The motion of each joint at one instant.
#[derive(Clone, Copy, DeviceValue)]
pub struct State<R, const N: usize> {
    pub angles: [R; N],
    pub speeds: [R; N],
    pub accelerations: [R; N],
}

/// How the torques change: entry `[j][i]` is the derivative of torque i by the angle, or speed, of joint j.
#[derive(Clone, Copy, DeviceValue)]
pub struct Jacobian<R, const N: usize> {
    pub by_angle: [[R; N]; N],
    pub by_speed: [[R; N]; N],
}

pub fn jacobian<R: Real, const N: usize>(arm: &[Link; N], state: &State<R, N>) -> Jacobian<R, N> {
    let column = |angle: Option<usize>, speed: Option<usize>| {
        let state = State {
            angles: from_fn(|i| Dual::input(state.angles[i], angle == Some(i))),
            speeds: from_fn(|i| Dual::input(state.speeds[i], speed == Some(i))),
            accelerations: state.accelerations.map(|value| Dual::input(value, false)),
        };
        torques(arm, &state).map(|torque| torque.slope)
    };
    Jacobian { by_angle: from_fn(|j| column(Some(j), None)), by_speed: from_fn(|j| column(None, Some(j))) }
}

/// The torque that each joint needs for the motion. Each link's vectors are in its own frame.
pub fn torques<R: Real, const N: usize>(arm: &[Link; N], state: &State<Dual<R>, N>) -> [Dual<R>; N] {
    let (zero, axis) = (Vector::constant([0.0; 3]), Vector::constant([0.0, 0.0, 1.0]));

    // Outwards: the motion of each link, and the force and moment that cause it. Gravity is a base that rises.
    let (mut spin, mut spin_rate, mut acceleration) = (zero, zero, Vector::constant([0.0, 0.0, GRAVITY]));
    let mut loads = Vec::new();
    for (i, link) in arm.iter().enumerate() {
        let joint =
            Rotation { twist: Dual::constant(link.twist).sin_cos(), angle: state.angles[i].sin_cos() };
        acceleration = joint.to_child(acceleration + Vector::constant(link.origin).carried(spin, spin_rate));
        let (inherited, own) = (joint.to_child(spin), axis * state.speeds[i]);
        spin = inherited + own;
        spin_rate = joint.to_child(spin_rate) + inherited.cross(own) + axis * state.accelerations[i];

        let (centre, inertia) = (Vector::constant(link.centre_of_mass), Vector::constant(link.inertia));
        let force = (acceleration + centre.carried(spin, spin_rate)) * Dual::constant(link.mass);
        let moment = inertia.times(spin_rate) + spin.cross(inertia.times(spin)) + centre.cross(force);
        loads.push((joint, force, moment));
    }

    // Inwards: each joint bears its own link and all those beyond.
    let (mut force, mut moment) = (zero, zero);
    let mut torques = [Dual::constant(0.0); N];
    for (i, (joint, own_force, own_moment)) in loads.into_iter().enumerate().rev() {
        torques[i] = (moment + own_moment).0[2];
        force = joint.to_parent(force + own_force);
        moment = joint.to_parent(moment + own_moment) + Vector::constant(arm[i].origin).cross(force);
    }
    torques
}

#[derive(Clone, Copy)]
struct Vector<R>([Dual<R>; 3]);

impl<R: Real> Vector<R> {
    fn constant(components: [f64; 3]) -> Self {
        Self(components.map(Dual::constant))
    }

    fn cross(self, Self(b): Self) -> Self {
        let a = self.0;
        Self([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
    }

    /// The product component by component.
    fn times(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] * other.0[i]))
    }

    /// The acceleration of this point of a turning body, relative to its origin.
    fn carried(self, spin: Self, spin_rate: Self) -> Self {
        spin_rate.cross(self) + spin.cross(spin.cross(self))
    }

    /// Turned in the plane of two axes, from the first towards the second.
    fn turned(mut self, [a, b]: [usize; 2], (sin, cos): (Dual<R>, Dual<R>)) -> Self {
        (self.0[a], self.0[b]) = (cos * self.0[a] - sin * self.0[b], sin * self.0[a] + cos * self.0[b]);
        self
    }
}

impl<R: Real> Add for Vector<R> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] + other.0[i]))
    }
}

impl<R: Real> Mul<Dual<R>> for Vector<R> {
    type Output = Self;

    fn mul(self, factor: Dual<R>) -> Self {
        Self(self.0.map(|component| component * factor))
    }
}

/// A link's axes in those of the link before: the sine and cosine of a turn about x, and of one about z.
#[derive(Clone, Copy)]
struct Rotation<R> {
    twist: (Dual<R>, Dual<R>),
    angle: (Dual<R>, Dual<R>),
}

impl<R: Real> Rotation<R> {
    fn to_parent(self, vector: Vector<R>) -> Vector<R> {
        vector.turned([0, 1], self.angle).turned([1, 2], self.twist)
    }

    fn to_child(self, vector: Vector<R>) -> Vector<R> {
        vector.turned([2, 1], self.twist).turned([1, 0], self.angle)
    }
}
