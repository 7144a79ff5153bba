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
fn first(x: &mut [f32]) -> &mut f32 {
    &mut x[0]
}

#[device]
struct NotAFunction;

#[derive(Clone, Copy, DeviceValue)]
enum Borrowing<'a> {
    Empty,
    Full(&'a f32),
}

#[derive(Clone, Copy, DeviceValue)]
struct Cell(f32);

#[device]
impl Cell {
    fn get(&self) -> f32 {
        self.0
    }

    fn boxed(&self) -> Box<f32> {
        Box::new(self.0)
    }
}

// The other functions of the block keep their twins.
#[device]
fn user(cell: Cell) -> f32 {
    cell.get()
}

#[derive(Clone, Copy, DeviceValue)]
#[repr(C, packed)]
struct Packed(u8, f64);

fn main() -> lanework::Result<()> {
    returns::launch(&Device::cpu()?, 1, 1.0)
}
