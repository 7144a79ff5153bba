//! The kernels behind arrays.

use lanework::prelude::*;

use crate::{expect, loaded_by, text};

fn matrix(device: &Device) -> Array<f32, 2> {
    Array::zeros(device, [300, 200]).unwrap()
}

#[test]
fn chain() {
    let code = loaded_by(|device| {
        let (a, row) = (matrix(device), Array::<f32, 2>::zeros(device, [1, 200]).unwrap());
        (&a * 2.0 + &row).map(|x| x * x).eval().unwrap();
        a.view().transpose().map(|x| x.abs()).eval().unwrap();
    });
    expect("array_chain.ptx", &code.join("\n"));
}

#[test]
fn reduction() {
    let code = loaded_by(|device| drop(matrix(device).map(|x| x * x).sum_axis(1).unwrap()));
    expect("array_reduction.ptx", &code.join("\n"));
}

#[test]
fn scan_and_sort() {
    let code = loaded_by(|device| {
        matrix(device).cumulative_sum().unwrap();
        matrix(device).sort().unwrap();
    });
    expect("array_scan_and_sort", &code.iter().map(|ptx| text::summary(ptx)).collect::<Vec<_>>().join("\n"));
}
