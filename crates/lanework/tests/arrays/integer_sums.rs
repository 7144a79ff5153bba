//! An integer sum is exact, or an error.

use std::fmt::Debug;
use std::ops::Add;

use lanework::num_complex::Complex;
use lanework::num_traits::Zero;
use lanework::prelude::*;
use lanework::{ErrorKind, Result};

use crate::{message, vector};

on_every_device!(
    "needs a Vulkan GPU": a_sum_is_exact_or_an_error,
    every_step_of_a_scan_is_checked,
    the_products_of_a_dot_are_checked,
    a_product_is_exact_or_an_error,
    a_scattered_sum_is_exact_or_an_error,
    each_integer_of_a_struct_counts
);

/// Checks the three sums of some terms against those in 128 bits.
fn check<T>(device: &Device, terms: &[T]) -> Result<()>
where
    T: DeviceValue<Staged: Add<Output = Staged<T>>> + Zero + Into<i128> + TryFrom<i128> + PartialEq + Debug,
{
    let fits = |sum: i128| T::try_from(sum).ok();
    let mut total = 0;
    let running = Vec::from_iter(terms.iter().map(|&term| {
        total += term.into();
        fits(total)
    }));
    let unless_fault =
        |result: Result<Vec<T>>| result.inspect_err(|e| assert_eq!(e.kind(), ErrorKind::Fault, "{e}")).ok();
    let (array, expected) = (vector(device, terms)?, fits(total));
    assert_eq!(unless_fault(array.sum().map(|sum| vec![sum])), expected.map(|sum| vec![sum]));
    let columns =
        array.view().reshape([terms.len(), 1])?.broadcast([terms.len(), 4])?.eval_as(Order::RowMajor)?;
    assert_eq!(unless_fault(columns.sum_axis(0)?.to_vec()), expected.map(|sum| vec![sum; 4]));
    assert!(unless_fault(array.cumulative_sum()?.to_vec()) == running.into_iter().collect());
    Ok(())
}

fn a_sum_is_exact_or_an_error(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    for length in [1, 2, 3, 4, 5, 9, 40] {
        for _ in 0..6 {
            check(device, &Vec::from_iter((0..length).map(|_| random.i8(..))))?;
            let edges = [i64::MIN, i64::MAX, -i64::MAX, -1, 0, 1];
            check(device, &Vec::from_iter((0..length).map(|_| edges[random.usize(..6)])))?;
        }
    }
    for last in [0, 1] {
        check(device, &[[i8::MAX; 30_000], [-i8::MAX; 30_000], [0; 30_000]].concat()[..60_001 - last])?;
        check(device, &[vec![1u16; 65_535], vec![last as u16]].concat())?;
        check(device, &[u64::MAX - 1, 1, last as u64])?;
    }
    check(device, &[128u8; 512])?;
    let error = message(vector(device, &[200u8; 1000])?.sum());
    assert!(error.contains("overflows `u8`") && error.contains(file!()), "{error}");
    device.synchronize()
}

fn every_step_of_a_scan_is_checked(device: &Device) -> Result<()> {
    for at in [1, 7, 8, 15, 16, 2047, 2048, 4095] {
        let mut terms = [0i32; 4096];
        (terms[0], terms[at]) = (i32::MAX, 1);
        terms[at + 1..].iter_mut().take(1).for_each(|next| *next = -1);
        check(device, &terms)?;
    }
    Ok(())
}

fn the_products_of_a_dot_are_checked(device: &Device) -> Result<()> {
    for (a, b) in [(-16i8, 8), (16, 8), (-16, -8), (-43, 3), (64, 4), (-1, -128), (11, 11), (0, -128)] {
        let dot = vector(device, &[0, a])?.dot(&vector(device, &[5, b])?);
        assert_eq!(dot.ok(), a.checked_mul(b), "{a} * {b}");
    }
    let large = vector(device, &[1u64 << 32])?;
    assert_eq!(large.dot(&large - 1)?, u64::MAX << 32);
    let error = message(large.dot(&large));
    assert!(error.contains("a product overflows `u64`") && error.contains(file!()), "{error}");
    let dot = |a: Complex<i8>, b| vector(device, &[a])?.dot(&vector(device, &[b])?);
    assert_eq!(dot(Complex::new(12, 4), Complex::new(12, 5))?, Complex::new(124, 108));
    assert!(message(dot(Complex::new(8, 8), Complex::new(8, 8))).contains("a product overflows `i8`"));
    Ok(())
}

fn a_product_is_exact_or_an_error(device: &Device) -> Result<()> {
    let product = |factors: &[i64]| vector(device, factors)?.product();
    assert_eq!(product(&Vec::from_iter(1..=20))?, 2_432_902_008_176_640_000);
    assert_eq!(product(&[&[2; 63][..], &[-1]].concat())?, i64::MIN);
    assert_eq!(product(&Vec::from_iter(-3000..3000))?, 0);
    for factors in [Vec::from_iter(1..=21), vec![2; 63], vec![2; 64], vec![-3; 5000]] {
        let error = message(product(&factors));
        assert!(error.contains("a product overflows `i64`") && error.contains(file!()), "{error}");
    }
    assert_eq!(vector(device, &[Complex::new(1i8, 1); 12])?.product()?, Complex::new(-64, 0));
    assert!(message(vector(device, &[Complex::new(1i8, 1); 16])?.product()).contains("overflows `i8`"));
    Ok(())
}

fn a_scattered_sum_is_exact_or_an_error(device: &Device) -> Result<()> {
    let scattered = |old: i8, values: &[i8]| {
        let mut sums = vector(device, &[1, old, 2])?;
        let indices = vector(device, &[vec![1usize; values.len()], vec![2, 0]].concat())?;
        sums.scatter_add(&indices, &vector(device, &[values, &[125, -128]].concat())?)?;
        sums.to_vec()
    };
    assert_eq!(scattered(-100, &[100, 100])?, [-127, 100, 127]);
    assert_eq!(scattered(5, &[[127; 3000], [-127; 3000]].concat())?, [-127, 5, 127]);
    for (old, values) in [(100, &[28][..]), (0, &[-100, -29]), (0, &[1; 4096])] {
        let error = message(scattered(old, values));
        assert!(error.contains("the sum overflows `i8`") && error.contains(file!()), "{error}");
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
struct Clock(u8);

#[device]
impl Add for Clock {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(((self.0 as u32 + other.0 as u32) % 200) as u8)
    }
}

fn each_integer_of_a_struct_counts(device: &Device) -> Result<()> {
    assert!(message(vector(device, &[Complex::new(100i8, -100); 2])?.sum()).contains("overflows `i8`"));
    assert_eq!(vector(device, &[Complex::new(50i8, -64); 2])?.sum()?, Complex::new(100, -128));
    assert_eq!(vector(device, &[Clock(150); 3])?.cumulative_sum()?.to_vec()?, [150, 100, 50].map(Clock));
    Ok(())
}
