//! The path tracer of `rays`, written with `Option`, enums with fields, and iterators.

use lanework::prelude::*;

use super::rays::{Pcg, Ray, Vec3, unit};

#[derive(Clone, Copy, DeviceValue)]
enum Material {
    Diffuse { albedo: f32 },
    Mirror,
    Light(f32),
}

#[derive(Clone, Copy, DeviceValue)]
struct Sphere {
    centre: Vec3,
    radius: f32,
    material: Material,
}

#[derive(Clone, Copy, DeviceValue)]
struct Pending {
    rays: [Ray; 8],
    len: usize,
}

#[device]
impl Pending {
    fn push(&mut self, ray: Ray) {
        self.rays[self.len] = ray;
        self.len += 1;
    }

    fn pop(&mut self) -> Option<Ray> {
        self.len = self.len.checked_sub(1)?;
        Some(self.rays[self.len])
    }
}

#[device]
impl Sphere {
    fn at(scene: &[f32], k: usize) -> Self {
        let s = &scene[6 * k..6 * k + 6];
        let material = if s[4] == 0.0 {
            Material::Diffuse { albedo: s[5] }
        } else if s[4] == 1.0 {
            Material::Mirror
        } else {
            Material::Light(s[5])
        };
        Self { centre: Vec3::new(s[0], s[1], s[2]), radius: s[3], material }
    }

    fn hit(&self, r: &Ray) -> Option<f32> {
        let oc = r.o - self.centre;
        let b = oc.dot(&r.d);
        let disc = b * b - oc.dot(&oc) + self.radius * self.radius;
        if disc < 0.0 {
            return None;
        }
        Some(-b - disc.sqrt()).filter(|&t| t > 1e-3)
    }
}

#[device]
fn radiance(scene: &[f32], seed: u64) -> f32 {
    let mut rng = Pcg(seed.wrapping_mul(0x9E3779B97F4A7C15));
    let d = unit(Vec3::new(rng.uniform() - 0.5, rng.uniform() - 0.5, 1.0));
    let mut pending = Pending { rays: [Ray { o: Vec3::zeros(), d, weight: 1.0, depth: 0 }; 8], len: 1 };
    let mut total = 0.0;
    while let Some(r) = pending.pop() {
        let hits = (0..scene.len() / 6).filter_map(|k| Some((Sphere::at(scene, k).hit(&r)?, k)));
        let Some((t, k)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            total += 0.1 * r.weight;
            continue;
        };
        let (sphere, o) = (Sphere::at(scene, k), r.o + r.d * t);
        let (n, depth) = ((o - sphere.centre) / sphere.radius, r.depth + 1);
        match sphere.material {
            Material::Light(power) => total += r.weight * power,
            _ if r.depth >= 4 => {}
            Material::Mirror => pending.push(Ray { o, d: r.d - n * (2.0 * n.dot(&r.d)), depth, ..r }),
            Material::Diffuse { albedo } => {
                for _ in 0..2 {
                    let v = loop {
                        let v = Vec3::from(std::array::from_fn(|_| 2.0 * rng.uniform() - 1.0));
                        if v.dot(&v) < 1.0 {
                            break v;
                        }
                    };
                    pending.push(Ray { o, d: unit(n + unit(v)), weight: 0.5 * r.weight * albedo, depth });
                }
            }
        }
    }
    total
}

#[kernel]
pub fn ray_trace(scene: &[f32], out: &mut [f32]) {
    out[grid::index()] = radiance(scene, grid::index() as u64);
}
