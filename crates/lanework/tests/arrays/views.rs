//! Operations on seeded random views, against `ndarray`.

use std::array::from_fn;

use fastrand::Rng;
use lanework::Result;
use lanework::prelude::*;
use ndarray::{Array3, Axis, ShapeBuilder, Slice};

on_every_device!("needs a Vulkan GPU": random_views_agree_with_ndarray);

const ROUNDS: u64 = 16;

/// An array on the host and on the device, and a way to cut a view of a given shape out of it.
struct Cut {
    host: Array3<i16>,
    device: Array<i16, 3>,
    axes: [usize; 3],
    /// The start, end and step along each axis, once they are permuted.
    slices: [(usize, usize, isize); 3],
}

impl Cut {
    fn new(device: &Device, shape: [usize; 3], rng: &mut Rng) -> Result<Self> {
        // Half are whole and row-major, since only aligned arrays get wide accesses.
        let (is_plain, mut axes) = (rng.bool(), [0, 1, 2]);
        let slices = shape.map(|side| {
            let (start, step) = if is_plain {
                (0, 1)
            } else {
                ([0, 1, 8][rng.usize(..3)], [1, 1, -1, 2, -3isize][rng.usize(..5)])
            };
            (start, start + side * step.unsigned_abs(), step)
        });
        if !is_plain {
            rng.shuffle(&mut axes);
        }
        let mut sides = [0; 3];
        (0..3).for_each(|axis| sides[axes[axis]] = slices[axis].1);
        let host = Array3::from_shape_simple_fn(sides.set_f(!is_plain && rng.bool()), || rng.i16(-9..10));
        Ok(Self { device: Array::from_ndarray(device, &host)?, host, axes, slices })
    }

    fn on_host(&mut self) -> ndarray::ArrayViewMut3<'_, i16> {
        let mut view = self.host.view_mut().permuted_axes(self.axes);
        for (axis, (start, end, step)) in self.slices.into_iter().enumerate() {
            view.slice_axis_inplace(Axis(axis), Slice::from(start..end).step_by(step));
        }
        view
    }
}

/// Cuts a view or a writable one.
macro_rules! on_device {
    ($cut:ident.$view:ident) => {{
        let (whole, slices) = ($cut.device.$view().permute($cut.axes)?, $cut.slices.into_iter());
        slices.enumerate().try_fold(whole, |view, (axis, (start, end, step))| {
            view.slice(axis, start..end)?.step_by(axis, step)
        })?
    }};
}

fn random_views_agree_with_ndarray(device: &Device) -> Result<()> {
    for seed in 0..ROUNDS {
        let rng = &mut Rng::with_seed(seed);
        let shape = from_fn(|_| [1, 2, 3, 8, 16, 37][rng.usize(..6)]);
        let narrow = shape.map(|side| if rng.u8(..4) == 0 { 1 } else { side });
        let [mut a, mut b, mut out] =
            [Cut::new(device, shape, rng)?, Cut::new(device, narrow, rng)?, Cut::new(device, shape, rng)?];
        let expected = &a.on_host() * 3 - &b.on_host();
        let (chain, axis) = (on_device!(a.view) * 3 - on_device!(b.view), rng.usize(..3));

        assert_eq!(chain.clone().eval()?.to_ndarray()?, expected, "seed {seed}");
        let sums = expected.sum_axis(Axis(axis)).insert_axis(Axis(axis));
        assert_eq!(chain.clone().sum_axis(axis)?.to_ndarray()?, sums, "seed {seed}");
        let first_least =
            |lane: ndarray::ArrayView1<i16>| (0..lane.len()).min_by_key(|&at| lane[at]).unwrap();
        let places = expected.map_axis(Axis(axis), first_least).insert_axis(Axis(axis));
        assert_eq!(chain.clone().argmin_axis(axis)?.to_ndarray()?, places, "seed {seed}");
        let running = expected.iter().scan(0i16, |sum, &term| {
            *sum = sum.wrapping_add(term);
            Some(*sum)
        });
        assert_eq!(chain.clone().cumulative_sum()?.to_vec()?, running.collect::<Vec<_>>(), "seed {seed}");

        on_device!(out.view_mut).update(chain, |old, new| old - new)?;
        out.on_host().scaled_add(-1, &expected);
        assert_eq!(out.device.to_ndarray()?, out.host, "seed {seed}");
    }
    Ok(())
}
