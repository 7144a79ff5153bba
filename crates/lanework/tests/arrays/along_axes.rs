//! Scans and sorts along one axis, and reductions that stay on the device.

use lanework::Result;
use lanework::num_complex::Complex;
use lanework::prelude::*;

use crate::{message, random, vector};

on_every_device!(
    each_line_is_scanned_and_sorted,
    masks_and_quantiles_are_numpys,
    a_norm_is_right_where_its_squares_do_not_fit,
    an_iteration_needs_no_wait
);

/// `change` of each line along `axis` of a row-major array.
fn by_lines<T: Copy + Default>(
    elements: &[i32],
    shape: [usize; 3],
    axis: usize,
    change: impl Fn(Vec<i32>) -> Vec<T>,
) -> Vec<T> {
    let (step, mut changed) =
        (shape[axis + 1..].iter().product::<usize>(), vec![T::default(); elements.len()]);
    for first in (0..elements.len()).filter(|at| at / step % shape[axis] == 0) {
        let places = (first..).step_by(step).take(shape[axis]);
        places
            .clone()
            .zip(change(places.map(|at| elements[at]).collect()))
            .for_each(|(at, new)| changed[at] = new);
    }
    changed
}

fn each_line_is_scanned_and_sorted(device: &Device) -> Result<()> {
    let running = |combine: fn(i32, i32) -> i32| {
        move |mut line: Vec<i32>| {
            (1..line.len()).for_each(|at| line[at] = combine(line[at - 1], line[at]));
            line
        }
    };
    let order = |line: Vec<i32>| {
        let mut order: Vec<_> = (0..line.len()).collect();
        order.sort_by_key(|&at| line[at]);
        order
    };
    for (shape, axis) in
        [([3, 700, 5], 1), ([3, 2, 3000], 2), ([17, 2, 2050], 0), ([1, 9, 1], 1), ([2, 0, 3], 1)]
    {
        let elements = random(shape.iter().product(), 3);
        let array = Array::upload(device, shape, &elements)?;
        assert!(
            array.cumulative_sum_axis(axis)?.to_vec()?
                == by_lines(&elements, shape, axis, running(|a, b| a + b)),
            "{shape:?}"
        );
        let sorted = |line: Vec<i32>| order(line.clone()).into_iter().map(|at| line[at]).collect();
        assert!(array.sort_axis(axis)?.to_vec()? == by_lines(&elements, shape, axis, sorted), "{shape:?}");
        assert!(array.argsort_axis(axis)?.to_vec()? == by_lines(&elements, shape, axis, order), "{shape:?}");
        // Keeping the earlier unless the later is even is associative, and not commutative.
        let latest_even = array.t().scan_axis(2 - axis, |a, b| if b & 1 == 0 { b } else { a })?;
        let expected = by_lines(&elements, shape, axis, running(|a, b| if b & 1 == 0 { b } else { a }));
        assert!(latest_even.t().to_vec()? == expected, "{shape:?}");
    }
    let bytes = Array::full(device, [3, 51], 5u8)?;
    assert_eq!(bytes.cumulative_sum_axis(1)?.get([2, 50])?, 255);
    assert!(message((&bytes + 1).cumulative_sum_axis(1)?.to_vec()).contains("overflows `u8`"));
    assert!(
        message(bytes.sort_axis(2)).contains("no axis 2")
            && message(bytes.cumulative_sum_axis(2)).contains("no axis 2")
    );

    let pairs = vector(device, &[(1, true), (2, false), (3, true)])?;
    assert_eq!(pairs.sort_by_key(pairs.map(|pair| !pair.1))?.to_vec()?, [(1, true), (3, true), (2, false)]);
    assert!(message(pairs.sort_by_key(&bytes.flatten()?)).contains("[3], but that of its keys is [153]"));
    Ok(())
}

fn masks_and_quantiles_are_numpys(device: &Device) -> Result<()> {
    let mut a = Array::upload(device, [3, 2], &[4.0f32, 0.0, -1.0, 4.0, -0.0, 2.0])?;
    assert_eq!((a.median()?, a.quantile(0.1)?, a.quantile(1.0)?), (1.0, -0.5, 4.0));
    assert!(message(a.quantile(50.0)).contains("from 0 to 1"));
    assert_eq!(a.greater(1.0).positions_of_true()?.to_vec()?, [0, 3, 5]);
    assert_eq!(a.compress_axis(0, &vector(device, &[false, true, false])?)?.to_vec()?, [-1.0, 4.0]);
    assert!(
        message(a.compress_axis(1, &vector(device, &[true])?))
            .contains("[1] does not fit axis 1 of the shape [3, 2]")
    );
    a.assign_where(&a.greater(3.0).eval()?, f32::NAN)?;
    assert!(a.median()?.is_nan());
    assert_eq!(a.unique()?.to_string(), "[ -1,  -0,   2, NaN]");
    Ok(())
}

fn a_norm_is_right_where_its_squares_do_not_fit(device: &Device) -> Result<()> {
    for scale in (-126..125).step_by(5).map(|power| 1.1 * 2f32.powi(power)) {
        let norm = vector(device, &[3.0 * scale, 0.0, -4.0 * scale])?.norm()?;
        assert!((norm / scale - 5.0).abs() < 1e-5, "{norm:e} at {scale:e}");
    }
    for scale in [1e-300f64, 1e-160, 1e154, 1e300] {
        let norm = vector(device, &[Complex::new(3.0 * scale, 4.0 * scale); 4])?.norm()?;
        assert!((norm / scale - 10.0).abs() < 1e-13, "{norm:e}");
    }
    assert_eq!(vector(device, &[1e-30, f32::INFINITY])?.norm()?, f32::INFINITY);
    assert!(vector(device, &[1e-30, f32::NAN, 1e30])?.norm()?.is_nan());
    Ok(())
}

fn an_iteration_needs_no_wait(device: &Device) -> Result<()> {
    let mut x = vector(device, &[1.0f32, 2.0, 3.0, 10.0])?;
    let graph = device.record(|_| {
        x -= x.mean_on_device()?;
        x *= x.dot_on_device(&x)? / -(1.0 * x.min_on_device()?);
        Ok(())
    })?;
    graph.replay(device)?;
    assert_eq!(format!("{x:.2}"), "[-50.00, -33.33, -16.67, 100.00]");
    let none = Array::<f32, 2>::zeros(device, [2, 0])?;
    assert_eq!((none.sum_on_device()?.item()?, none.norm()?, none.product()?), (0.0, 0.0, 1.0));
    assert!(message(none.max_on_device()).contains("[2, 0] has no element"));
    Ok(())
}
