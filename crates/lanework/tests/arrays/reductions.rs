//! Reductions, whole and along axes.

use lanework::Result;
use lanework::prelude::*;

use crate::{message, random, vector};

on_every_device! {
    sums_match_along_every_axis,
    nothing_is_added_for_absent_elements,
    ties_and_nan_follow_one_rule,
    moments_survive_a_large_mean,
    a_long_sum_is_accurate_and_repeatable,
}

fn sums_match_along_every_axis(device: &Device) -> Result<()> {
    for (seed, shape) in
        (0..).zip([[1, 1, 1], [3, 5, 7], [4, 300, 8], [2, 1, 40_000], [20_001, 3, 1], [64, 36, 128]])
    {
        let elements = random(shape.iter().product(), seed);
        let array = Array::upload(device, shape, &elements)?;
        assert_eq!(array.sum()?, elements.iter().sum());
        assert_eq!(array.view().step_by(2, -1)?.max()?, elements.iter().copied().max());
        for (axis, view) in (0..3).flat_map(|axis| [(axis, array.view()), (axis, array.view().transpose())]) {
            let (inner, side) = (view.shape()[axis + 1..].iter().product::<usize>(), view.shape()[axis]);
            let mut expected = vec![0; elements.len() / side];
            for (position, element) in view.to_vec()?.into_iter().enumerate() {
                expected[position / (inner * side) * inner + position % inner] += element;
            }
            assert_eq!(view.sum_axis(axis)?.to_vec()?, expected, "axis {axis} of {view:?}");
        }
    }
    Ok(())
}

fn nothing_is_added_for_absent_elements(device: &Device) -> Result<()> {
    drop(device.upload(&[7.0f32; 1024])?);
    let empty = Array::<f32, 2>::zeros(device, [0, 3])?;
    assert_eq!((empty.sum()?, empty.max()?, empty.argmax()?), (0.0, None, None));
    assert_eq!((empty.sum_axis(0)?.to_vec()?, empty.sum_axis(1)?.shape()), (vec![0.0; 3], [0, 1]));
    assert!(message(empty.max_axis(0)).contains("no element") && empty.mean()?.is_nan());
    assert_eq!(vector(device, &[-1.0f32; 257])?.max()?, Some(-1.0));
    assert_eq!(vector(device, &[1u32; 1000])?.fold(10, |a, b| a + b)?, 1010);
    Ok(())
}

fn ties_and_nan_follow_one_rule(device: &Device) -> Result<()> {
    let ones = Lazy::positions(device, [1_000_000]).map(|k| u8::from(k == 1 || k == 163_840));
    assert_eq!((ones.clone().argmax()?, ones.argmin()?), (Some([1]), Some([0])));
    let with_nan = vector(device, &[1.0, 2.0, f64::NAN, 3.0, f64::NAN])?;
    assert_eq!((with_nan.argmax()?, with_nan.min()?.map(f64::is_nan)), (Some([2]), Some(true)));
    let matrix = Array::from_buffer(device.upload(&[1, 9, 9, 2, 0, 9])?, [2, 3], Order::ColumnMajor)?;
    assert_eq!((matrix.argmax()?, matrix.argmax_axis(1)?.to_vec()?), (Some([0, 1]), vec![1, 0]));
    assert_eq!(
        (matrix.argmin_axis(0)?.to_vec()?, matrix.min_axis(0)?.to_vec()?),
        (vec![0, 1, 0], vec![1, 2, 0])
    );
    Ok(())
}

fn moments_survive_a_large_mean(device: &Device) -> Result<()> {
    let array = Array::upload(device, [2, 4], &[1.0f32, 2.0, 3.0, 6.0, 4.0, 4.0, 4.0, 8.0])?;
    let shifted = &array + 1e5;
    assert_eq!((shifted.clone().mean()?, shifted.clone().variance(0)?), (100_004.0, 4.25));
    assert_eq!(shifted.variance_axis(1, 1)?.to_vec()?, [14.0 / 3.0, 4.0]);
    assert_eq!((&array - &array.mean_axis(0)?).sum()?, 0.0);
    Ok(())
}

fn a_long_sum_is_accurate_and_repeatable(device: &Device) -> Result<()> {
    let length = if device.kind() == lanework::DeviceKind::Cuda { 1_000_000_000 } else { 1 << 25 };
    let tenth = vector(device, &[0.1f32])?;
    let tenths = tenth.view().broadcast([length])?.eval()?;
    let (sum, exact) = (tenths.sum()?, f64::from(0.1f32) * length as f64);
    assert!((f64::from(sum) / exact - 1.0).abs() < 1e-6, "{sum} is not {exact}");
    assert_eq!(tenths.sum()?, sum);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_counts_past_32_bits() -> Result<()> {
    let (device, length) = (Device::cuda(0)?, (1 << 32) + 1);
    let marks = Lazy::positions(&device, [length])
        .map(|k| u8::from(k == 1) + 2 * u8::from(k == length - 1))
        .eval()?;
    assert_eq!(marks.argmax()?, Some([1 << 32]));
    assert_eq!(marks.cumulative_sum()?.view().slice(0, length - 2..)?.to_vec()?, [1, 3]);
    assert_eq!(marks.map(Val::cast::<usize>).bincount(2)?.to_vec()?, [(1 << 32) - 1, 1]);
    let one = vector(&device, &[1u8])?;
    let sums = one.view().broadcast([65_537, 65_536])?.eval()?.map(Val::cast::<u32>).sum_axis(1)?;
    assert_eq!(sums.to_vec()?, vec![65_536; 65_537]);
    Ok(())
}
