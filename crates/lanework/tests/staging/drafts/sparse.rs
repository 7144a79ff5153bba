//! A sparse matrix times a vector.

use lanework::prelude::*;
#[derive(Clone, Copy, DeviceValue)]
struct CsrView<'a> {
    rows: &'a [u32],
    cols: &'a [u32],
    vals: &'a [f64],
}
#[kernel]
fn spmv0(a: CsrView, x: &[f64], y: &mut [f64]) {
    let i = grid::index();
    y[i] = (a.rows[i]..a.rows[i + 1]).map(|k| a.vals[k as usize] * x[a.cols[k as usize] as usize]).sum();
}
#[kernel]
fn spmv(rows: &[u32], cols: &[u32], vals: &[f64], x: &[f64], y: &mut [f64]) {
    let i = grid::index();
    let r = rows[i] as usize..rows[i + 1] as usize;
    y[i] = cols[r.clone()].iter().zip(&vals[r]).map(|(&c, v)| v * x[c as usize]).sum();
}

#[test]
fn both_forms_multiply() {
    let device = Device::cpu().unwrap();
    let (rows, cols) = (device.upload(&[0, 2, 2, 5]).unwrap(), device.upload(&[0, 2, 0, 1, 2]).unwrap());
    let vals = device.upload(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
    let x = Array::upload(&device, [3], &[1.0, 10.0, 100.0]).unwrap();
    let [mut first, mut second] = [(); 2].map(|()| Array::zeros(&device, [3]).unwrap());
    spmv0::launch(&device, 3, CsrViewBuffers { rows: &rows, cols: &cols, vals: &vals }, &x, &mut first)
        .unwrap();
    spmv::launch(&device, 3, &rows, &cols, &vals, &x, &mut second).unwrap();
    assert_eq!([first.to_vec().unwrap(), second.to_vec().unwrap()], [[201.0, 0.0, 543.0]; 2]);
}
