//! Sorting, against the standard library's.

use fastrand::Rng;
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

#[test]
fn every_kind_of_number_sorts_stably_at_any_length() {
    let device = Device::best().unwrap();
    for len in [0usize, 1, 1920, 1921, 30_000] {
        check_types!(&device, len, i8 u16 i32 u32 i64 usize f32);
        if device.has_f64() {
            check_types!(&device, len, f64);
        }
    }
}

#[test]
fn nans_come_last_and_views_sort_in_row_major_order() -> lanework::Result<()> {
    let elements = [-f32::NAN, 0.0, f32::INFINITY, -0.0, f32::NAN, f32::NEG_INFINITY];
    let matrix = Array::upload(&Device::best()?, [2, 3], &elements)?;
    assert_eq!(format!("{:?}", matrix.sort()?.to_vec()?), "[-inf, -0.0, 0.0, inf, NaN, NaN]");
    assert_eq!(matrix.view().transpose().argsort()?.to_vec()?, [5, 1, 2, 4, 0, 3]);
    Ok(())
}
