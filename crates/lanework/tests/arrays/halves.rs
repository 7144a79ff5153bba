//! `f16` and `bf16`, against the crate `half` and against the definition of rounding.

use lanework::Result;
use lanework::half::{bf16, f16};
use lanework::prelude::*;

use crate::vector;

on_every_device!(
    every_value_widens_and_every_tie_rounds,
    kernels_compute_as_the_host_does,
    sums_are_kept_in_f32
);

macro_rules! check_conversions {
    ($device:ident, $($half:ident),*) => {$({
        let all: Vec<_> = (0..=u16::MAX).map($half::from_bits).collect();
        let widened = vector($device, &all)?.cast::<f32>().eval()?.to_vec()?;
        let is_same = |(half, wide): (&$half, &f32)| half.to_f32().to_bits() == wide.to_bits() || half.is_nan() && wide.is_nan();
        assert!(all.iter().zip(&widened).all(is_same));

        // Between each two neighbours: the tie, and the numbers on either side of it.
        let (mut singles, mut doubles, mut nearest) = (Vec::new(), Vec::new(), Vec::new());
        for bits in 0..$half::INFINITY.to_bits() {
            let [below, low, high] = [bits.max(1) - 1, bits, bits + 1].map(|bits| $half::from_bits(bits).to_f64());
            let (tie, sign) = (low + (if high.is_finite() { high - low } else { low - below }) / 2.0, bits >> 1 << 15);
            let signed = if sign == 0 { 1.0 } else { -1.0 };
            singles.extend([(tie as f32).next_down(), tie as f32, (tie as f32).next_up()].map(|x| x.copysign(signed as f32)));
            doubles.extend([tie.next_down(), tie, tie.next_up()].map(|x| x * signed));
            nearest.extend([bits, bits + bits % 2, bits + 1].map(|bits| bits | sign));
        }
        assert!(vector($device, &singles)?.cast::<$half>().map(|half| half.to_bits()).eval()?.to_vec()? == nearest);
        // On the way from `f64`, a GPU may flush what is subnormal as an `f32`.
        let normal = doubles.iter().position(|x| x.abs() > f32::MIN_POSITIVE.into()).unwrap();
        let narrowed = vector($device, &doubles[normal..])?.cast::<$half>().map(|half| half.to_bits()).eval()?;
        assert!(narrowed.to_vec()? == nearest[normal..]);

        let special = vector($device, &[-f32::NAN, f32::MAX, -0.0, 1.0, f32::NEG_INFINITY])?.cast::<$half>().sort()?;
        assert_eq!(special.to_string(), "[-inf,   -0,    1,  inf,  NaN]");
    })*};
}

fn every_value_widens_and_every_tie_rounds(device: &Device) -> Result<()> {
    check_conversions!(device, f16, bf16);
    let just_above_a_tie = vector(device, &[-(1i64 << 60) - (1 << 52) - 1])?;
    assert_eq!(just_above_a_tie.cast::<bf16>().cast::<i64>().eval()?.item()?, -(1 << 60) - (1 << 53));
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
struct Sample {
    value: f16,
    weight: bf16,
}

#[device]
fn blended(mut sample: Sample, scale: f16) -> Sample {
    sample.value += scale * sample.value / f16::from_f32(3.0) - f16::ONE;
    if sample.value < scale && !sample.value.is_nan() {
        sample.weight = -sample.weight * bf16::from_f32(f32::from(sample.value.max(f16::NEG_ONE)) + 0.1);
    }
    sample
}

#[kernel]
fn blend(scale: f16, samples: &mut [Sample], halves: &mut [f16]) {
    samples[grid::index()] = blended(samples[grid::index()], scale);
    halves[grid::index()] -= scale;
}

fn kernels_compute_as_the_host_does(device: &Device) -> Result<()> {
    let (mut random, scale) = (fastrand::Rng::with_seed(1), f16::from_f32(0.7));
    let halves: Vec<_> =
        (0..1001).map(|_| f16::from_bits(random.u16(..0x7c00) | random.u16(..2) << 15)).collect();
    let samples: Vec<_> =
        halves.iter().map(|&value| Sample { value, weight: bf16::from_f32(random.f32()) }).collect();
    let (mut blends, mut lowered) = (device.upload(&samples)?, device.upload(&halves)?);
    blend::launch(device, samples.len(), scale, &mut blends, &mut lowered)?;
    assert!(blends.to_vec()? == samples.iter().map(|&sample| blended(sample, scale)).collect::<Vec<_>>());
    assert!(lowered.to_vec()? == halves.iter().map(|&half| half - scale).collect::<Vec<_>>());
    Ok(())
}

fn sums_are_kept_in_f32(device: &Device) -> Result<()> {
    let (ones, number) = (Array::<bf16, 1>::ones(device, [1000])?, bf16::from_f32);
    assert_eq!(
        (ones.sum()?, ones.cumulative_sum()?.get([999])?, ones.mean()?),
        (number(1e3), number(1e3), number(1.0))
    );
    let large = vector(device, &[300.0f32, -400.0, 0.5])?.cast::<f16>().eval()?;
    assert_eq!(
        (large.norm()?.to_f32(), large.max()?, large.argmin()?),
        (500.0, Some(f16::from_f32(300.0)), Some([1]))
    );
    let other = vector(device, &[400.0f32, 300.0, 3.0])?.cast::<f16>().eval()?;
    assert_eq!(large.dot(&other)?.to_f32(), 1.5);
    assert_eq!(
        (&other * f16::from_f32(3.0)).sqrt().eval()?.to_vec()?,
        [1200f32.sqrt(), 30.0, 3.0].map(f16::from_f32)
    );
    Ok(())
}

#[cfg(feature = "npy")]
#[test]
fn files_hold_them_as_numpy_does() -> Result<()> {
    let (device, folder) = (&Device::cpu()?, tempfile::tempdir().unwrap());
    let (path, values) = (folder.path().join("a.npy"), [1.5, -2.0].map(f16::from_f32));
    vector(device, &values)?.write_npy(&path)?;
    let mut bytes = std::fs::read(&path).unwrap();
    assert!(bytes.ends_with(&[0x00, 0x3e, 0x00, 0xc0]));
    assert!(crate::message(Array::<bf16, 1>::read_npy(device, &path)).contains("its elements are '<f2'"));
    let (order, data) = (bytes.windows(3).position(|text| text == b"<f2").unwrap(), bytes.len() - 4);
    bytes[order] = b'>';
    bytes[data..].chunks_mut(2).for_each(<[u8]>::reverse);
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(Array::<f16, 1>::read_npy(device, &path)?.to_vec()?, values);
    vector(device, &[bf16::PI])?.write_npy(&path)?;
    assert_eq!(Array::<bf16, 1>::read_npy(device, &path)?.item()?, bf16::PI);
    Ok(())
}
