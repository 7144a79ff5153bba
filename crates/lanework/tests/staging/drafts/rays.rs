//! A ray tracer with enums, `Option` and `nalgebra`.

use lanework::prelude::*;
type Vec3 = nalgebra::Vector3<f32>;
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
struct Hit {
    t: f32,
    normal: Vec3,
}
#[derive(Clone, DeviceValue)]
struct Pcg(u64);
#[device]
impl Pcg {
    fn next_u32(&mut self) -> u32 {
        let s = self.0;
        self.0 = s.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((((s >> 18) ^ s) >> 27) as u32).rotate_right((s >> 59) as u32)
    }
    fn uniform(&mut self) -> f32 {
        f32::from_bits(0x3f80_0000 | self.next_u32() >> 9) - 1.0
    }
}
#[device]
impl Sphere {
    fn hit(&self, o: Vec3, d: Vec3) -> Option<Hit> {
        let oc = o - self.centre;
        let b = oc.dot(&d);
        let disc = b * b - oc.norm_squared() + self.radius * self.radius;
        if disc < 0.0 {
            return None;
        }
        let t = -b - disc.sqrt();
        Some(Hit { t, normal: (oc + t * d).normalize() })
    }
}
#[kernel]
fn trace(scene: &[Sphere], out: &mut [f32]) {
    let mut rng = Pcg(grid::index() as u64);
    let d = Vec3::new(rng.uniform(), rng.uniform(), 1.0).normalize();
    let best = scene.iter().filter_map(|s| s.hit(Vec3::zeros(), d)).min_by(|a, b| a.t.total_cmp(&b.t));
    out[grid::index()] = best.map_or(0.0, |h| (-h.t).exp());
}

#[test]
fn the_nearest_hit_agrees_with_the_host() {
    let (device, materials) =
        (Device::cpu().unwrap(), [Material::Mirror, Material::Light(2.0), Material::Diffuse { albedo: 0.5 }]);
    let sphere = |k: usize| Sphere {
        centre: Vec3::new(0.2, 0.1 * k as f32, 6.0 - k as f32),
        radius: 1.0 + k as f32,
        material: materials[k],
    };
    for scene in [&[0, 2, 1].map(sphere)[..], &[]] {
        let (mut out, mut on_host) = (device.zeros(1).unwrap(), [1.0]);
        trace::launch(&device, 1, &device.upload(scene).unwrap(), &mut out).unwrap();
        trace(scene, &mut on_host);
        assert_eq!(on_host[0] > 0.0, !scene.is_empty());
        super::assert_near(out.to_vec().unwrap()[0], on_host[0]);
    }
}
