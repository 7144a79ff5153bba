//! Many threads do everything at once to shared buffers, and check every result.

use std::sync::{Mutex, RwLock};

use super::kernels::{add, fill, pick, twice};
use super::simulated::Simulated;
use super::{fails, watched};
use crate::{Buffer, Device, ErrorKind, Result, Stream};

const THREADS: u64 = 64;
const LENGTH: usize = 48;

struct World {
    device: Device,
    /// Each buffer, with the value that all its elements should have.
    shared: Vec<RwLock<(Buffer<u32>, u32)>>,
    streams: Vec<Stream>,
    /// Results that some other thread will check and drop.
    unchecked: Mutex<Vec<(Buffer<u32>, u32)>>,
}

impl World {
    fn check((buffer, value): &(Buffer<u32>, u32)) -> Result<()> {
        buffer.to_vec().map(|values| assert_eq!(values, [*value; LENGTH]))
    }

    fn hand_over(&self, result: (Buffer<u32>, u32), dice: &mut fastrand::Rng) -> Result<()> {
        let mut unchecked = self.unchecked.lock().unwrap();
        unchecked.push(result);
        let count = unchecked.len();
        let due = (count > 100).then(|| unchecked.swap_remove(dice.usize(..count)));
        drop(unchecked);
        due.as_ref().map_or(Ok(()), Self::check)
    }

    fn step(&self, own: &mut Stream, dice: &mut fastrand::Rng) -> Result<()> {
        let stream = self.streams.get(dice.usize(..2 * self.streams.len())).unwrap_or(own);
        let (slot, value) = (&self.shared[dice.usize(..self.shared.len())], dice.u32(..1000));
        match dice.u8(..100) {
            0..35 => {
                let (buffer, expected) = &mut *slot.write().unwrap();
                *expected += value;
                add::launch(stream, LENGTH, value, buffer)?;
            }
            roll @ 35..55 => {
                let (source, mut result) = (slot.read().unwrap(), stream.allocate(LENGTH)?);
                let factor = if roll < 45 {
                    twice::launch(stream, LENGTH, &source.0, &mut result).map(|()| 2)
                } else {
                    stream.copy(&source.0, &mut result).map(|()| 1)
                };
                let expected = factor? * source.1;
                drop(source);
                self.hand_over((result, expected), dice)?;
            }
            55..65 => {
                let fresh = stream.upload(&[value; LENGTH])?;
                let old = std::mem::replace(&mut *slot.write().unwrap(), (fresh, value));
                self.hand_over(old, dice)?;
            }
            65..85 => {
                let length = dice.usize(1..2 * LENGTH);
                fill::launch(stream, length, u32::MAX, &mut stream.allocate(length)?)?;
            }
            85..90 => Self::check(&slot.read().unwrap())?,
            90..94 => {
                let source = slot.read().unwrap();
                let (transfer, expected) =
                    (stream.download_async(&source.0, self.device.pinned(LENGTH)?)?, source.1);
                drop(source);
                assert_eq!(*transfer.wait()?, [expected; LENGTH]);
            }
            94..96 => {
                let (index, mut result) = (LENGTH + value as usize, stream.zeros(LENGTH)?);
                pick::launch(stream, LENGTH, index, &slot.read().unwrap().0, &mut result)?;
                fails(result.to_vec(), ErrorKind::Fault, &[&format!("index {index} ")]);
            }
            96..99 => stream.synchronize()?,
            _ if value < 10 => self.device.trim()?,
            _ => *own = self.device.stream()?,
        }
        Ok(())
    }
}

fn stress(device: &Device, steps: u64) -> Result<()> {
    let world = World {
        device: device.clone(),
        shared: (0..24).map(|_| Ok(RwLock::new((device.zeros(LENGTH)?, 0)))).collect::<Result<_>>()?,
        streams: vec![device.default_stream(), device.stream()?, device.stream_with_priority(1)?],
        unchecked: Mutex::default(),
    };
    let run = |seed| {
        let (mut own, mut dice) = (device.stream()?, fastrand::Rng::with_seed(seed));
        (0..steps / THREADS).try_for_each(|_| world.step(&mut own, &mut dice))
    };
    std::thread::scope(|scope| {
        let start =
            |seed| std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, move || run(seed));
        let threads: Vec<_> = (0..THREADS).map(|seed| start(seed).unwrap()).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    world.shared.iter().try_for_each(|slot| World::check(&slot.read().unwrap()))?;
    world.unchecked.lock().unwrap().iter().try_for_each(World::check)?;
    drop(world);
    device.trim()?;
    assert_eq!((device.memory()?.used, device.memory()?.cached), (0, 0));
    Ok(())
}

#[test]
fn cpu() {
    watched(|| stress(&Device::from_backend(lanework_cpu::open().unwrap())?, 30_000));
}

#[test]
fn simulated() {
    watched(|| (0..2).try_for_each(|seed| Simulated::check(seed, |device, _| stress(device, 15_000))));
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda() {
    watched(|| stress(&Device::from_backend(lanework_cuda::open(0).unwrap())?, 1_000_000));
}
