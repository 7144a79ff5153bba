//! A sum and sorts on the CPU device, beside rayon's.

use std::hint::black_box;

use anyhow::{Result, ensure};
use lanework::prelude::*;
use rayon::prelude::*;

use super::on_host;
use crate::jobs::emit;
use crate::measure;
use crate::report::{Row, Target};

macro_rules! compare_sorts {
    ($device:expr, $($ty:ident by $order:expr),*) => {$({
        let mut random = fastrand::Rng::with_seed(0);
        let keys: Vec<$ty> = (0..1 << 23).map(|_| (random.f64() * 4e9) as $ty).collect();
        let array = Array::from_buffer($device.upload(&keys)?, [keys.len()], Order::RowMajor)?;
        // Its copy of the keys is not timed.
        let mut sorted = keys.clone();
        let mut with_rayon = |_| {
            sorted.copy_from_slice(&keys);
            on_host(1, || sorted.par_sort_unstable_by($order))
        };
        let seconds = measure::in_turns(
            &mut [&mut |count| measure::repeated($device, count, || Ok(array.sort().map(drop)?)), &mut with_rayon],
            &[1, 1],
            5,
        )?;
        ensure!(array.sort()?.to_vec()? == sorted, "the sorts differ");
        let rate = |seconds: f64| keys.len() as f64 / seconds / 1e6;
        let (name, work) = (concat!("cpu-arrays/sort-", stringify!($ty)), concat!("sort on the CPU device, 2^23 ", stringify!($ty)));
        let row = Row::new(name, work, rate(seconds[0]), "M keys/s");
        emit(row.beside("`par_sort_unstable`", rate(seconds[1])).target(Target::RatioAtLeast(1.0)))?;
    })*};
}

pub fn compare() -> Result<()> {
    let device = &Device::cpu()?;
    let terms: Vec<f64> = (0..1 << 25).into_par_iter().map(|index| f64::from(index % 7)).collect();
    let array = Array::from_buffer(device.upload(&terms)?, [terms.len()], Order::RowMajor)?;
    let with_rayon = || black_box(&terms).par_iter().sum::<f64>();
    ensure!(array.sum()? == with_rayon(), "the sums differ");
    let seconds = measure::compare(&mut [
        &mut |count| measure::repeated(device, count, || Ok(array.sum().map(drop)?)),
        &mut |count| on_host(count, || _ = black_box(with_rayon())),
    ])?;
    let rate = |seconds: f64| size_of_val(&*terms) as f64 / seconds / 1e9;
    let row = Row::new("cpu-arrays/sum", "sum on the CPU device, 2^25 f64", rate(seconds[0]), "GB/s");
    emit(row.beside("rayon", rate(seconds[1])).target(Target::RatioAtLeast(0.95)))?;

    compare_sorts!(device, u32 by u32::cmp, f64 by f64::total_cmp);
    Ok(())
}
