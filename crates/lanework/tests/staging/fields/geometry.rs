//! A robot's joint, a tracking filter and a finite element, with `nalgebra`.

use lanework::prelude::*;
use nalgebra::{Matrix2, Matrix3, Point2, RowVector2, Vector2, Vector3, matrix, vector};

use crate::{agrees, same_as_host};

type Vec3 = Vector3<f64>;

#[device]
trait Reflect {
    fn reflect(&self, normal: &Vec3) -> Self;
}

#[device]
impl Reflect for Vec3 {
    fn reflect(&self, normal: &Vec3) -> Vec3 {
        self - 2.0 * self.dot(normal) * normal
    }
}

#[test]
fn a_joint() {
    #[device]
    fn turn(k: usize) -> (Vec3, [f64; 3]) {
        let mut axis = Vec3::zeros();
        axis[k % 3] = 2.0;
        let unit = axis.normalize();
        let skew = Matrix3::new(0.0, -unit.z, unit.y, unit.z, 0.0, -unit.x, -unit.y, unit.x, 0.0);
        let mut rotation = Matrix3::identity() + skew + skew * skew;
        rotation[(k % 3, k / 3)] += 0.5;
        let mut tip = rotation * Vector3::new(1.0, 2.0, k as f64) + Vec3::x().cross(&unit);
        tip.x += rotation.column(k % 3).sum();
        tip *= 2.0;
        let sum: Vec3 = (0..k).map(|i| Vector3::from([i as f64, 1.0, 0.0])).sum();
        (
            tip.reflect(&unit) + sum,
            [
                tip.amax(),
                tip.iter().filter(|x| **x > 0.0).count() as f64,
                tip.map(|x| x.max(1.0)).norm_squared(),
            ],
        )
    }
    same_as_host!(turn(usize) -> (Vec3, [f64; 3]), 0..9);
}

#[test]
fn a_tracking_filter() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
    struct Track {
        state: Vector2<f32>,
        covariance: Matrix2<f32>,
    }

    #[device]
    fn follow(readings: [Option<f32>; 2]) -> Track {
        let (motion, sensor) = (Matrix2::new(1.0, 1.0, 0.0, 1.0), RowVector2::new(1.0f32, 0.0));
        let mut track =
            Track { state: Vector2::zeros(), covariance: Matrix2::from_diagonal(&Vector2::new(2.0, 1.0)) };
        for reading in readings {
            track.state = motion * track.state;
            track.covariance = motion * track.covariance * motion.transpose();
            let Some(reading) = reading else { continue };
            let gain = track.covariance * sensor.transpose() / 4.0;
            track.state += gain * (reading - (sensor * track.state)[0]);
            track.covariance -= gain * sensor * track.covariance;
        }
        track
    }
    same_as_host!(
        follow([Option<f32>; 2]) -> Track,
        [[Some(1.0), Some(2.5)], [None, Some(4.0)], [None, None]]
    );
}

#[test]
fn a_finite_element() {
    agrees!(|n| -> (Matrix3<f64>, Point2<f32>, usize) {
        let (k, corner) = (n as usize % 3, Point2::new(f64::from(n), 2.0));
        let edge = corner - Point2::origin();
        let mut stiffness = Matrix3::from_fn(|i, j| if i == j { 4.0 } else { (i * j + k) as f64 });
        stiffness.fixed_view_mut::<2, 2>(0, 1).copy_from(&matrix![edge.x, 1.0; -1.0, edge.y]);
        stiffness.set_column(k, &Vector3::from_iterator(stiffness.row_iter().map(|row| row.sum())));
        stiffness.swap_rows(0, k);
        let shift = stiffness.fixed_view::<2, 1>(k / 2, k) + vector![corner[k % 2], 0.5];
        (stiffness + Vec3::z().cross_matrix(), Point2::from(shift.cast::<f32>()), stiffness.column(0).iamax())
    });
}
