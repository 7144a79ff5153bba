use lanework::prelude::*;

use crate::{side_from, solve};

fn the_error_falls_with_the_square_of_the_spacing(device: &Device) {
    let [coarse, fine] = [15, 31].map(|side| solve(device, side).unwrap().error);
    assert!(fine < 1e-3 && (coarse / fine - 4.0).abs() < 0.1, "{coarse} and {fine}");
    // One unknown is exact after one iteration, and the others must not divide 0 by 0.
    assert!(solve(device, 1).unwrap().error < 0.1);
}

#[test]
fn on_the_cpu() {
    the_error_falls_with_the_square_of_the_spacing(&Device::cpu().unwrap());
}

#[test]
#[ignore = "needs a CUDA device"]
fn on_cuda() {
    the_error_falls_with_the_square_of_the_spacing(&Device::cuda(0).unwrap());
}

#[test]
fn a_bad_side_is_refused() {
    for bad in ["0", "-3", "1e3", "29001"] {
        assert!(side_from(&[bad.into()]).unwrap_err().to_string().starts_with("usage"));
    }
}
