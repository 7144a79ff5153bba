//! Sorting, against the standard library's.

use fastrand::Rng;
use lanework::Result;
use lanework::prelude::*;

macro_rules! check_types {
    ($device:expr, $len:expr, $($ty:ident)*) => {$(
        let mut rng = Rng::with_seed($len as u64);
        let mut host: Vec<_> = (0..$len).map(|_| (rng.i64(..) >> rng.u32(..64)) as $ty).collect();
        let array = Array::upload($device, [$len], &host).unwrap();
        let mut order: Vec<_> = (0..$len).collect();
        order.sort_by(|&a, &b| host[a].partial_cmp(&host[b]).unwrap());
        host.sort_by(|a, b| a.partial_cmp(b).unwrap());
        assert!(array.sort().unwrap().to_vec().unwrap() == host, "{} of {}", $len, stringify!($ty));
        assert!(array.argsort().unwrap().to_vec().unwrap() == order, "{} of {}", $len, stringify!($ty));
    )*};
}

on_every_device! {
    every_kind_of_number_sorts_stably_at_any_length,
    a_block_sorts_many_tiles,
    nans_come_last_and_views_sort_in_row_major_order,
}

#[test]
#[ignore = "needs Vulkan"]
fn vulkan_sorts_within_the_limits_of_apple() -> Result<()> {
    check_types!(&Device::named("vulkan-as-apple")?, 9000, f32 i64);
    Ok(())
}

/// Leading digits settle the first two kinds of key. The others have long runs that share them, in and across stretches.
#[test]
fn the_cpu_sorts_many_wide_keys_however_they_cluster() -> Result<()> {
    let device = &Device::cpu()?;
    let (len, mut rng) = ((device.info().limits.multiprocessors as usize) << 16 | 5, Rng::with_seed(0));
    let kinds: [&mut dyn FnMut(usize, f64) -> f64; 4] = [
        &mut |_, random| (random - 0.5) * 1e9,
        &mut |_, random| (random * 50.0).floor(),
        &mut |at, random| if at == 7 { -1.0 } else { 1.0 + random * 1e-12 },
        &mut |at, _| if at == 7 { -1.0 } else { 1.0 + f64::from(at < len / 2) * f64::EPSILON },
    ];
    for kind in kinds {
        let host: Vec<_> = (0..len).map(|at| kind(at, rng.f64())).collect();
        let array = Array::upload(device, [len], &host)?;
        let (sorted, order) = (array.sort()?.to_vec()?, array.argsort()?.to_vec()?);
        assert!(order.iter().map(|&at| host[at]).eq(sorted));
        assert!(order.is_sorted_by(|&a, &b| (host[a], a) < (host[b], b)));
    }
    Ok(())
}

fn every_kind_of_number_sorts_stably_at_any_length(device: &Device) -> Result<()> {
    for len in [0usize, 1, 4096, 4097, 20_000] {
        check_types!(device, len, i8 u16 i32 u32 i64 usize f32 f64);
    }
    Ok(())
}

/// The keys are a permutation, from a multiplier that is prime to their number.
fn a_block_sorts_many_tiles(device: &Device) -> Result<()> {
    let len = if device.kind() == lanework::DeviceKind::Cuda { 50_000_017 } else { 300_007 };
    let counting = || Lazy::positions(device, [len]);
    let keys = counting().map(move |at| (at * 7919 % len).cast::<u32>()).eval()?;
    let misplaced =
        |found: &Array<u32, 1>| found.zip(counting(), |key, at| u32::from(key.cast::<usize>() != at)).sum();
    assert_eq!(misplaced(&keys.sort()?)?, 0);
    assert_eq!(misplaced(&keys.gather(&keys.argsort()?).eval()?)?, 0);
    Ok(())
}

fn nans_come_last_and_views_sort_in_row_major_order(device: &Device) -> Result<()> {
    let elements = [-f32::NAN, 0.0, f32::INFINITY, -0.0, f32::NAN, f32::NEG_INFINITY];
    let matrix = Array::upload(device, [2, 3], &elements)?;
    assert_eq!(format!("{:?}", matrix.sort()?.to_vec()?), "[-inf, -0.0, 0.0, inf, NaN, NaN]");
    assert_eq!(matrix.view().transpose().argsort()?.to_vec()?, [5, 1, 2, 4, 0, 3]);
    Ok(())
}
