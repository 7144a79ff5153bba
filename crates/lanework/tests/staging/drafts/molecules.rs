//! Forces between molecules, by cell lists.

use lanework::prelude::*;
use std::ops::{Add, AddAssign, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceValue)]
struct V3 {
    x: f32,
    y: f32,
    z: f32,
}
#[device]
impl V3 {
    const ZERO: V3 = V3 { x: 0.0, y: 0.0, z: 0.0 };
    const fn new(x: f32, y: f32, z: f32) -> Self {
        Self { x, y, z }
    }
    fn dot(self, o: Self) -> f32 {
        self.x * o.x + self.y * o.y + self.z * o.z
    }
    fn map(self, f: impl Fn(f32) -> f32) -> Self {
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
struct Grid {
    side: f32,
    cells: i32,
}
#[device]
impl Grid {
    fn coords(&self, p: V3) -> [i32; 3] {
        [p.x, p.y, p.z].map(|c| ((c / self.side * self.cells as f32).floor() as i32).rem_euclid(self.cells))
    }
    fn index(&self, [x, y, z]: [i32; 3]) -> usize {
        let n = self.cells;
        ((z.rem_euclid(n) * n + y.rem_euclid(n)) * n + x.rem_euclid(n)) as usize
    }
    fn min_image(&self, d: V3) -> V3 {
        d.map(|c| c - self.side * (c / self.side).round())
    }
}
const CUTOFF: f32 = 2.5;
#[device]
fn lj(r2: f32) -> Option<(f32, f32)> {
    (r2 < CUTOFF * CUTOFF).then(|| {
        let s6 = r2.recip().powi(3);
        (4.0 * s6 * (s6 - 1.0), 24.0 * s6 * (2.0 * s6 - 1.0) / r2)
    })
}
#[kernel]
fn bin(g: Grid, pos: &[V3], keys: &mut [u32], counts: &mut [u32]) {
    let i = grid::index();
    let c = g.index(g.coords(pos[i]));
    keys[i] = c as u32;
    counts[c].atomic_add(1);
}
#[kernel]
fn forces(g: Grid, pos: &[V3], start: &[u32], force: &mut [V3], energy: &mut [f32]) {
    let i = grid::index();
    let p = pos[i];
    let [cx, cy, cz] = g.coords(p);
    let (mut f, mut e) = (V3::default(), 0.0);
    for dz in -1..=1 {
        for dy in -1..=1 {
            for dx in [-1, 0, 1] {
                let c = g.index([cx + dx, cy + dy, cz + dz]);
                let range = start[c] as usize..start[c + 1] as usize;
                for (_, &q) in range.clone().zip(&pos[range]).filter(|(j, _)| *j != i) {
                    let d = g.min_image(p - q);
                    if let Some((u, s)) = lj(d.dot(d)) {
                        f += s * d;
                        e += 0.5 * u;
                    }
                }
            }
        }
    }
    force[i] = f;
    energy[0].atomic_add(e);
}

#[test]
fn cells_and_forces_agree_with_the_host() {
    let (device, g) = (Device::cpu().unwrap(), Grid { side: 10.0, cells: 4 });
    let mut pos: Vec<_> = (0..200u16)
        .map(|k| V3::new((k % 7).into(), (k / 7 % 6).into(), (k / 42).into()) * 1.4 + V3::ZERO)
        .collect();
    pos.sort_by_key(|&p| g.index(g.coords(p)));
    let (positions, mut keys, mut counts) =
        (device.upload(&pos).unwrap(), device.zeros(200).unwrap(), device.zeros(64).unwrap());
    bin::launch(&device, 200, g, &positions, &mut keys, &mut counts).unwrap();
    let keys = keys.to_vec().unwrap();
    assert_eq!(keys, Vec::from_iter(pos.iter().map(|&p| g.index(g.coords(p)) as u32)));
    let start: Vec<_> = (0..=64).map(|cell| keys.partition_point(|&key| key < cell) as u32).collect();
    let (mut force, mut energy) = (device.zeros(1).unwrap(), device.zeros(1).unwrap());
    forces::launch(&device, 1, g, &positions, &device.upload(&start).unwrap(), &mut force, &mut energy)
        .unwrap();
    let (mut host_force, mut host_energy) = ([V3::default()], [0.0]);
    forces(g, &pos, &start, &mut host_force, &mut host_energy);
    assert!(host_energy[0] < 0.0);
    super::assert_near(energy.to_vec().unwrap()[0], host_energy[0]);
    super::assert_near(force.to_vec().unwrap()[0].x, host_force[0].x);
}
