use lanework::prelude::*;

#[kernel]
fn returns(x: f32) -> f32 {
    x
}

#[kernel]
fn borrows(_: &f32) {}

#[kernel]
fn owns(_: Vec<f32>) {}

#[kernel(threads = 64)]
fn misspelt(_: f32) {}

#[device]
fn wide(x: u128) -> u128 {
    x
}

#[device]
fn first(x: &[f32]) -> &f32 {
    &x[0]
}

#[device]
struct NotAFunction;

#[derive(Clone, Copy, DeviceValue)]
enum WithFields {
    Empty,
    Full(f32),
}

#[derive(Clone, Copy, DeviceValue)]
struct Borrowing<'a>(&'a [f32]);

#[derive(Clone, Copy, DeviceValue)]
#[repr(C, packed)]
struct Packed(u8, f64);

fn main() -> lanework::Result<()> {
    returns::launch(&Device::cpu()?, 1, 1.0)
}
