use lanework::prelude::*;

#[kernel]
fn fill(value: f32, out: &mut [f32]) {
    out[grid::index()] = value;
}

fn main() -> lanework::Result<()> {
    let device = Device::cpu()?;
    let mut out = device.zeros::<f32>(4)?;
    fill::launch(&device, 4, 1.0f64, &mut out)?;
    fill::launch(&device, 4, 1.0, &out)
}
