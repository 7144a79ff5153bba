//! Kernels as newcomers first wrote them. On the host a kernel acts as its first thread.

#[cfg(feature = "nalgebra")]
mod ensemble;
mod lattice;
mod molecules;
#[cfg(feature = "nalgebra")]
mod rays;
mod sparse;
mod systems;

#[track_caller]
fn assert_near<R: Into<f64>>(on_device: R, on_host: R) {
    let (found, expected) = (on_device.into(), on_host.into());
    assert!(
        (found - expected).abs() <= 1e-4 * expected.abs(),
        "{found} on the device, and {expected} on the host"
    );
}
