use lanework::prelude::*;

#[kernel]
fn heap(out: &mut [f32]) {
    let values = vec![1.0, 2.0];
    out[0] = values[1];
}

#[kernel]
fn option(out: &mut [u32]) {
    if let Some(first) = out.first() {
        out[1] = *first;
    }
}

#[device]
fn checked(x: u32) -> u32 {
    x.checked_add(1).unwrap()
}

#[device]
fn filtered(x: &[f32]) -> f32 {
    x.iter().filter(|value| **value > 0.0).sum()
}

#[device]
fn raw(x: &[f32]) -> f32 {
    unsafe { *x.get_unchecked(0) }
}

#[device]
fn chosen_reference(first: bool, a: &mut f32, b: &mut f32) {
    let chosen = if first { &mut *a } else { &mut *b };
    *chosen = 1.0;
}

#[device]
fn lent_atomic(count: &mut u32) {
    count.atomic_add(1);
}

#[kernel]
fn unnamed_shared(out: &mut [f32]) {
    out[0] = block::shared::<[f32; 4]>()[0];
}

macro_rules! twice {
    ($x:expr) => {
        2 * $x
    };
}

#[device]
fn own_macro(x: u32) -> u32 {
    twice!(x)
}

// The users of a refused function report nothing more.
#[kernel]
fn caller(out: &mut [u32]) {
    out[0] = checked(out[1]);
}

fn main() -> lanework::Result<()> {
    let device = Device::cpu()?;
    heap::launch(&device, 1, &mut device.zeros::<f32>(1)?)
}
