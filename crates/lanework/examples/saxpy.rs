//! The first program: `c = alpha * a + b`, on the best device that the machine has.

use lanework::prelude::*;

#[kernel]
fn saxpy(alpha: f32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let i = grid::index();
    if i < c.len() {
        c[i] = alpha * a[i] + b[i];
    }
}

fn main() -> Result<(), lanework::Error> {
    let device = Device::best()?;
    let a = device.upload(&[1.0f32, 2.0, 3.0])?;
    let b = device.upload(&[4.0f32, 5.0, 6.0])?;
    let mut c = device.zeros::<f32>(3)?;
    saxpy::launch(&device, 3, 2.0, &a, &b, &mut c)?;
    println!("{:?}", c.to_vec()?);
    Ok(())
}
