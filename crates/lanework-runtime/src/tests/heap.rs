//! Launching and waiting use no heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use super::kernels::{add, twice};
use super::simulated::Simulated;
use crate::{Device, Result};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes on to the system's allocator as it came.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// While this lives, the thread's allocations are the simulated hardware's, and do not count.
pub struct Uncounted(u64);

impl Uncounted {
    pub fn begin() -> Self {
        Self(ALLOCATIONS.get())
    }
}

impl Drop for Uncounted {
    fn drop(&mut self) {
        ALLOCATIONS.set(self.0);
    }
}

fn allocations(work: impl FnOnce() -> Result<()>) -> Result<u64> {
    let before = ALLOCATIONS.get();
    work().map(|()| ALLOCATIONS.get() - before)
}

fn only_the_first_launch_allocates(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (mut counter, mut doubled) = (stream.zeros(8)?, stream.zeros(8)?);
    let graph = device.record(|recorder| add::launch(recorder, 8, 1, &mut counter))?;
    let mut both =
        || add::launch(&stream, 8, 1, &mut counter).and(twice::launch(&stream, 8, &counter, &mut doubled));
    assert!(allocations(&mut both)? > 0);
    assert_eq!(allocations(|| (0..5000).try_for_each(|_| both()))?, 0);
    assert_eq!(allocations(|| (0..300).try_for_each(|_| both().and(stream.synchronize())))?, 0);
    assert_eq!(allocations(|| (0..300).try_for_each(|_| both().and(device.synchronize())))?, 0);
    assert_eq!(allocations(|| (0..300).try_for_each(|_| graph.replay(&stream)))?, 0);
    assert_eq!(counter.to_vec()?, [5901; 8]);
    Ok(())
}

#[test]
fn simulated() -> Result<()> {
    Simulated::check(0, |device, _| only_the_first_launch_allocates(device))
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda() -> Result<()> {
    only_the_first_launch_allocates(&Device::from_backend(lanework_cuda::open(0).unwrap())?)
}
