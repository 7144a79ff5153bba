//! Molecular dynamics with cell lists.

use std::ops::{Add, AddAssign, Mul, Sub};

use lanework::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceValue)]
pub struct V3 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

#[device]
impl V3 {
    pub const ZERO: V3 = V3 { x: 0.0, y: 0.0, z: 0.0 };
    pub const fn new(x: f32, y: f32, z: f32) -> Self {
        Self { x, y, z }
    }
    pub fn dot(self, o: Self) -> f32 {
        self.x * o.x + self.y * o.y + self.z * o.z
    }
    pub fn map(self, f: impl Fn(f32) -> f32) -> Self {
        Self::new(f(self.x), f(self.y), f(self.z))
    }
}

#[device]
impl Add for V3 {
    type Output = V3;
    fn add(self, o: V3) -> V3 {
        V3::new(self.x + o.x, self.y + o.y, self.z + o.z)
    }
}

#[device]
impl Sub for V3 {
    type Output = V3;
    fn sub(self, o: V3) -> V3 {
        V3::new(self.x - o.x, self.y - o.y, self.z - o.z)
    }
}

#[device]
impl Mul<f32> for V3 {
    type Output = V3;
    fn mul(self, s: f32) -> V3 {
        self.map(|c| c * s)
    }
}

#[device]
impl Mul<V3> for f32 {
    type Output = V3;
    fn mul(self, v: V3) -> V3 {
        v * self
    }
}

#[device]
impl AddAssign for V3 {
    fn add_assign(&mut self, o: V3) {
        *self = *self + o;
    }
}

#[derive(Clone, Copy, DeviceValue)]
pub struct Grid {
    pub side: f32,
    pub cells: i32,
}

#[device]
impl Grid {
    pub fn coords(&self, p: V3) -> [i32; 3] {
        [p.x, p.y, p.z].map(|c| ((c / self.side * self.cells as f32).floor() as i32).rem_euclid(self.cells))
    }
    pub fn index(&self, [x, y, z]: [i32; 3]) -> usize {
        let n = self.cells;
        ((z.rem_euclid(n) * n + y.rem_euclid(n)) * n + x.rem_euclid(n)) as usize
    }
}

pub const CUTOFF: f32 = 2.5;

#[device]
pub fn lj(r2: f32) -> (f32, f32) {
    let inv = r2.recip();
    let s6 = inv.powi(3);
    (4.0 * s6 * (s6 - 1.0), 24.0 * s6 * (2.0 * s6 - 1.0) * inv)
}

#[device]
pub fn v3(p: &[f32], i: usize) -> V3 {
    V3::new(p[3 * i], p[3 * i + 1], p[3 * i + 2])
}

#[kernel]
pub fn lj_forces(side: f32, cells: i32, pos: &[f32], start: &[u32], out: &mut [f32]) {
    let (g, i) = (Grid { side, cells }, grid::index());
    let p = v3(pos, i);
    let [cx, cy, cz] = g.coords(p);
    let (mut f, mut e) = (V3::ZERO, 0.0);
    let inv = 1.0 / side;
    for dz in -1..=1 {
        for dy in -1..=1 {
            for dx in -1..=1 {
                let c = g.index([cx + dx, cy + dy, cz + dz]);
                for j in start[c] as usize..start[c + 1] as usize {
                    let d = (p - v3(pos, j)).map(|c| c - side * (c * inv).round_ties_even());
                    let r2 = d.dot(d);
                    if j != i && r2 < CUTOFF * CUTOFF {
                        let (u, s) = lj(r2);
                        f += s * d;
                        e += 0.5 * u;
                    }
                }
            }
        }
    }
    out[4 * i..4 * i + 4].copy_from_slice(&[f.x, f.y, f.z, e]);
}

#[kernel]
pub fn md_bin(side: f32, cells: i32, pos: &[f32], keys: &mut [u32], counts: &mut [u32]) {
    let (g, i) = (Grid { side, cells }, grid::index());
    let c = g.index(g.coords(v3(pos, i)));
    keys[i] = c as u32;
    counts[c].atomic_add(1);
}
