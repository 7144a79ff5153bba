//! `.npy` files and `ndarray`.

use lanework::Result;
use lanework::prelude::*;
use ndarray::{Array2, ShapeBuilder, s};

use crate::message;

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16 + 1).to_le_bytes()[..], header.as_bytes(), b"\n", data]
        .concat()
}

fn read<const N: usize>(bytes: &[u8]) -> Result<Array<i16, N>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Array::read_npy(&Device::cpu()?, file.path())
}

#[test]
fn either_order_and_endianness_reads_and_survives_a_round_trip() -> Result<()> {
    let big_by_columns =
        npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }", &[0, 1, 0, 3, 0, 2, 1, 0]);
    let little_by_rows =
        npy("{'descr': '<i2', 'fortran_order': False, 'shape': (2, 2), }", &[1, 0, 2, 0, 3, 0, 0, 1]);
    for (bytes, order) in [(big_by_columns, Order::ColumnMajor), (little_by_rows, Order::RowMajor)] {
        let file = tempfile::NamedTempFile::new().unwrap();
        read::<2>(&bytes)?.write_npy(file.path())?;
        let array = read::<2>(&std::fs::read(file).unwrap())?;
        assert_eq!((array.to_vec()?, array.order()), (vec![1, 2, 3, 256], order));
    }
    Ok(())
}

#[test]
fn a_side_that_is_not_a_plain_number_is_refused() {
    let bytes = npy("{'descr': '<i2', 'fortran_order': False, 'shape': (1L, 2L), }", &[7, 0, 8, 0]);
    assert!(read::<2>(&bytes).unwrap_err().to_string().contains("not in plain decimal"));
}

#[test]
#[cfg(unix)]
fn a_pipe_reads() -> Result<()> {
    use std::io::Write;
    use std::os::fd::AsRawFd;
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer
        .write_all(&npy("{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }", &[7, 0, 8, 0]))
        .unwrap();
    drop(writer);
    let array = Array::<i16, 1>::read_npy(&Device::cpu()?, format!("/dev/fd/{}", reader.as_raw_fd()))?;
    assert_eq!(array.to_vec()?, [7, 8]);
    Ok(())
}

#[test]
fn a_bad_file_says_what_is_wrong() {
    let with = |descr: &str, shape: &str| {
        npy(&format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}"), &[0; 4])
    };
    for (bytes, cause) in [
        (b"1,2,3\n".to_vec(), "does not start as"),
        (b"PK\x03\x04".to_vec(), ".npz"),
        (with("'<i2'", "(2,)")[..30].to_vec(), "inside its header"),
        (with("'<i2'", "(1000000000000,)"), "cut short"),
        (with("'<i2'", "(1, 2)"), "2 axes"),
        (with("'<i2'", "(9223372036854775807, 9223372036854775807)"), "too many"),
        (with("'<f4'", "(1,)"), "<f4"),
        (with(&"[".repeat(500), "(1,)"), "nests"),
    ] {
        let error = message(read::<1>(&bytes));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn dates_and_durations_are_not_integers() -> Result<()> {
    for descr in ["<M8[ns]", ">m8[s]"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': (1,), }}");
        std::fs::write(&file, npy(&header, &[0; 8])).unwrap();
        let error = message(Array::<i64, 1>::read_npy(&Device::cpu()?, file.path()));
        assert!(error.contains("dates or durations") && error.contains(descr), "{error}");
    }
    Ok(())
}

#[test]
fn ndarray_converts_both_ways() -> Result<()> {
    let (device, host) =
        (Device::cpu()?, Array2::from_shape_fn((3, 4).f(), |(row, column)| (10 * row + column) as f32));
    for view in [host.view(), host.t(), host.slice(s![..;-1, 1..;2])] {
        assert_eq!(Array::<f32, 2>::from_ndarray(&device, &view)?.to_ndarray::<ndarray::Ix2>()?, view);
    }
    assert!(message(Array::<f32, 3>::from_ndarray(&device, &host)).contains("[3, 4]"));
    Ok(())
}
