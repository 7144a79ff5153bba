//! Interpolation, on the host and in kernels.

use lanework::{Result, interpolate, prelude::*};

crate::on_each_device! {
    each_method_is_exact_for_its_polynomials
    a_table_of_the_wrong_size_is_a_fault
}

const XS: [f32; 5] = [-1.0, 0.0, 0.5, 2.0, 4.0];
const YS: [f32; 4] = [0.0, 1.0, 3.0, 4.0];

#[kernel]
fn look_up(points: &[[f32; 3]], xs: &[f32], ys: &[f32], values: &[f32], out: &mut [[f32; 6]]) {
    let [x, y, z] = points[grid::index()];
    let (line, plane) = (&values[..ys.len()], &values[..ys.len() * ys.len()]);
    out[grid::index()] = [
        interpolate::linear(z, ys, line),
        interpolate::linear_2d([y, z], ys, ys, plane),
        interpolate::linear_3d([x, y, z], xs, ys, ys, values),
        interpolate::cubic(z, ys, line),
        interpolate::cubic_2d([y, z], ys, ys, plane),
        interpolate::cubic_3d([x, y, z], xs, ys, ys, values),
    ];
}

fn table(f: impl Fn([f32; 3]) -> f32 + Copy) -> Vec<f32> {
    XS.iter().flat_map(|&x| YS.iter().flat_map(move |&y| YS.map(|z| f([x, y, z])))).collect()
}

fn each_method_is_exact_for_its_polynomials(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut points = Vec::from_iter((0..40).map(|_| [(); 3].map(|()| 7.0 * random.f32() - 2.0)));
    points.extend([
        [-1.0, 0.0, 4.0],
        [0.5, 1.0, 3.0],
        [f32::INFINITY, f32::NEG_INFINITY, 1.0],
        [0.0, 0.0, f32::NAN],
    ]);
    let linear: fn([f32; 3]) -> f32 = |[x, y, z]| (2.0 - x) * (1.0 + y) * (z - 0.5);
    let quadratic: fn([f32; 3]) -> f32 = |[x, y, z]| x * x * y - y * y * z + z * z;
    for (f, methods) in [(linear, 0..6), (quadratic, 3..6)] {
        let (given, mut out) = (device.upload(&points)?, device.zeros(points.len())?);
        let (xs, ys, values) = (device.upload(&XS)?, device.upload(&YS)?, device.upload(&table(f))?);
        look_up::launch(device, points.len(), &given, &xs, &ys, &values, &mut out)?;
        for (&[x, y, z], found) in points.iter().zip(out.to_vec()?) {
            let mut on_host = [[0.0; 6]];
            look_up(&[[x, y, z]], &XS, &YS, &table(f), &mut on_host);
            let [x, y, z] = [x.clamp(-1.0, 4.0), y.clamp(0.0, 4.0), z.clamp(0.0, 4.0)];
            let exact = [f([XS[0], YS[0], z]), f([XS[0], y, z]), f([x, y, z])];
            for method in methods.clone() {
                let is_right = |value: f32| {
                    if z.is_nan() { value.is_nan() } else { (value - exact[method % 3]).abs() < 1e-4 }
                };
                assert!(
                    is_right(found[method]) && is_right(on_host[0][method]),
                    "{method}: {found:?}, {exact:?}"
                );
            }
        }
    }
    Ok(())
}

fn a_table_of_the_wrong_size_is_a_fault(device: &Device) -> Result<()> {
    let (xs, ys, mut out) = (device.upload(&XS)?, device.upload(&YS)?, device.zeros(1)?);
    look_up::launch(device, 1, &device.zeros(1)?, &xs, &ys, &device.zeros(79)?, &mut out)?;
    let error = out.to_vec().unwrap_err().to_string();
    assert!(error.contains("the table has 79 values, and its grid 80 nodes"), "{error}");
    Ok(())
}
