//! A path tracer that keeps its pending rays on a stack.

use lanework::prelude::*;
use nalgebra::Vector3;

pub type Vec3 = Vector3<f32>;

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
enum Kind {
    Diffuse,
    Mirror,
    Light,
}

#[derive(Clone, Copy, DeviceValue)]
struct Sphere {
    centre: Vec3,
    radius: f32,
    kind: Kind,
    value: f32,
}

#[derive(Clone, Copy, DeviceValue)]
pub(super) struct Pcg(pub u64);

#[device]
impl Pcg {
    fn next_u32(&mut self) -> u32 {
        let s = self.0;
        self.0 = s.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((((s >> 18) ^ s) >> 27) as u32).rotate_right((s >> 59) as u32)
    }
    pub fn uniform(&mut self) -> f32 {
        f32::from_bits(0x3f80_0000 | self.next_u32() >> 9) - 1.0
    }
}

#[derive(Clone, Copy, DeviceValue)]
pub(super) struct Ray {
    pub o: Vec3,
    pub d: Vec3,
    pub weight: f32,
    pub depth: u32,
}

#[derive(Clone, Copy, DeviceValue)]
struct Stack<T: Copy, const N: usize> {
    items: [T; N],
    len: usize,
}

#[device]
impl<T: DeviceValue, const N: usize> Stack<T, N> {
    fn push(&mut self, x: T) {
        self.items[self.len] = x;
        self.len += 1;
    }
    fn pop(&mut self) -> T {
        self.len -= 1;
        self.items[self.len]
    }
    fn is_empty(&self) -> bool {
        self.len == 0
    }
}

#[device]
pub fn unit(v: Vec3) -> Vec3 {
    v / v.dot(&v).sqrt()
}

#[device]
impl Sphere {
    fn hit(&self, r: &Ray) -> (bool, f32) {
        let oc = r.o - self.centre;
        let b = oc.dot(&r.d);
        let disc = b * b - oc.dot(&oc) + self.radius * self.radius;
        if disc < 0.0 {
            return (false, 0.0);
        }
        let t = -b - disc.sqrt();
        (t > 1e-3, t)
    }
}

#[device]
pub fn radiance(scene: &[f32], seed: u64) -> f32 {
    let mut rng = Pcg(seed.wrapping_mul(0x9E3779B97F4A7C15));
    let d = unit(Vec3::from([rng.uniform() - 0.5, rng.uniform() - 0.5, 1.0]));
    let first = Ray { o: Vec3::from([0.0; 3]), d, weight: 1.0, depth: 0 };
    let mut stack = Stack { items: [first; 8], len: 1 };
    let mut total = 0.0;
    while !stack.is_empty() {
        let r = stack.pop();
        let (mut best, mut which) = (f32::INFINITY, usize::MAX);
        for k in 0..scene.len() / 6 {
            let (ok, t) = sphere(scene, k).hit(&r);
            if ok && t < best {
                (best, which) = (t, k);
            }
        }
        if which == usize::MAX {
            total += 0.1 * r.weight;
            continue;
        }
        let s = sphere(scene, which);
        let o = r.o + r.d * best;
        let n = (o - s.centre) / s.radius;
        match s.kind {
            Kind::Light => total += r.weight * s.value,
            _ if r.depth >= 4 => {}
            Kind::Mirror => stack.push(Ray { o, d: r.d - n * (2.0 * n.dot(&r.d)), depth: r.depth + 1, ..r }),
            Kind::Diffuse => {
                for _ in 0..2 {
                    let v = loop {
                        let v = Vec3::from(std::array::from_fn(|_| 2.0 * rng.uniform() - 1.0));
                        if v.dot(&v) < 1.0 {
                            break v;
                        }
                    };
                    stack.push(Ray {
                        o,
                        d: unit(n + unit(v)),
                        weight: 0.5 * r.weight * s.value,
                        depth: r.depth + 1,
                    });
                }
            }
        }
    }
    total
}

#[device]
fn sphere(s: &[f32], k: usize) -> Sphere {
    let s = &s[6 * k..6 * k + 6];
    Sphere {
        centre: Vec3::from([s[0], s[1], s[2]]),
        radius: s[3],
        kind: if s[4] == 0.0 {
            Kind::Diffuse
        } else if s[4] == 1.0 {
            Kind::Mirror
        } else {
            Kind::Light
        },
        value: s[5],
    }
}

#[kernel]
pub fn ray_trace(scene: &[f32], out: &mut [f32]) {
    out[grid::index()] = radiance(scene, grid::index() as u64);
}
