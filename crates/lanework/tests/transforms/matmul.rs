use lanework::array::NewAxis;
use lanework::linalg::{Element, matmul};
use lanework::num_complex::{Complex, Complex64};
use lanework::{Array, ArrayView, Device, Expression, Order, s};

use crate::{array, assert_close, random};

on_each_device!(
    every_element_type_and_order,
    views_vectors_and_batches,
    bad_input_is_refused,
    a_graph_multiplies_at_each_replay
);

fn check<T: Element>(device: &Device, narrow: fn(Complex64) -> T, wide: fn(T) -> Complex64, tolerance: f64) {
    use Order::{ColumnMajor, RowMajor};
    for ([rows, inner, columns], left_order, right_order) in [
        ([1, 1, 1], RowMajor, RowMajor),
        ([17, 33, 5], RowMajor, RowMajor),
        ([5, 16, 35], ColumnMajor, RowMajor),
        ([3, 7, 18], RowMajor, ColumnMajor),
        ([260, 3, 2], ColumnMajor, ColumnMajor),
        ([2, 0, 3], RowMajor, ColumnMajor),
        ([0, 4, 3], RowMajor, RowMajor),
    ] {
        let [left, right] = [(rows * inner, 1), (inner * columns, 2)]
            .map(|(len, seed)| random(len, seed).into_iter().map(narrow).collect::<Vec<_>>());
        let element = |at: usize| {
            (0..inner)
                .map(|k| wide(left[at / columns * inner + k]) * wide(right[k * columns + at % columns]))
                .sum()
        };
        let expected: Vec<Complex64> = (0..rows * columns).map(element).collect();
        let (left, right) = (
            array(device, [rows, inner], left_order, &left),
            array(device, [inner, columns], right_order, &right),
        );
        let product = matmul(&device.stream().unwrap(), &left, &right).unwrap();
        assert_eq!(product.shape(), [rows, columns]);
        let what = format!("{} {rows} × {inner} × {columns}", std::any::type_name::<T>());
        assert_close(&what, product.to_vec().unwrap().into_iter().map(wide), &expected, tolerance);
    }
}

fn every_element_type_and_order(device: &Device) {
    check::<f32>(device, |z| z.re as f32, |x| f64::from(x).into(), 1e-6);
    check::<f64>(device, |z| z.re, Into::into, 2e-15);
    check(
        device,
        |z| Complex::new(z.re as f32, z.im as f32),
        |z| Complex::new(z.re.into(), z.im.into()),
        1e-6,
    );
    check::<Complex64>(device, |z| z, |z| z, 2e-15);
}

/// Small integers make every sum exact, so the arrays' own broadcasting can serve as the definition.
fn views_vectors_and_batches(device: &Device) {
    let check = || -> lanework::Result<()> {
        let numbers: Vec<_> = (0..2 * 3 * 20 * 20).map(|at| (at * at % 17) as f32 - 8.0).collect();
        let all = Array::upload(device, [2, 3, 20, 20], &numbers)?;
        let by_definition = |left: ArrayView<f32, 4>, right: ArrayView<f32, 4>| {
            let terms = left.part(s![.., .., .., .., NewAxis])? * right.part(s![.., .., NewAxis, .., ..])?;
            terms.sum_axis(3)?.to_vec()
        };
        for (left, right) in [
            (all.part(s![.., .., 1.., ..5])?, all.part(s![.., .., 2..7, ..])?),
            (all.part(s![..1, .., .., ..])?.permute([0, 1, 3, 2])?, all.part(s![.., ..1, .., 3..4])?),
            (all.part(s![.., 1.., ..;3, ..;2])?, all.part(s![..1, ..1, 9..;-1, ..])?),
        ] {
            assert!(matmul(device, left, right)?.to_vec()? == by_definition(left, right)?);
        }
        let (vector, batch) = (all.part(s![1, 2, .., 4])?, all.part(s![1, .., .., ..])?);
        let (row, column) = (vector.reshape([1, 1, 1, 20])?, vector.reshape([1, 1, 20, 1])?);
        let (image, whole) = (matmul(device, batch, vector)?, batch.reshape([1, 3, 20, 20])?);
        assert!(image.shape() == [3, 20] && image.to_vec()? == by_definition(whole, column)?);
        assert!(matmul(device, vector, batch)?.to_vec()? == by_definition(row, whole)?);
        assert_eq!(matmul(device, vector * 2.0, vector)?.item()?, 2.0 * by_definition(row, column)?[0]);
        let error = matmul(device, batch, all.part(s![.., 0, .., ..])?).unwrap_err().to_string();
        assert!(error.contains("[3, 20, 20] and [2, 20, 20]"), "{error}");
        Ok(())
    };
    check().unwrap();
}

fn bad_input_is_refused(device: &Device) {
    let wide = array(device, [2, 3], Order::RowMajor, &[0f32; 6]);
    let error = matmul(device, &wide, &wide).err().unwrap().to_string();
    assert_eq!(error, "cannot multiply matrices of the shapes [2, 3] and [2, 3]: 3 columns against 2 rows");
}

fn a_graph_multiplies_at_each_replay(device: &Device) {
    let step = array(device, [2, 2], Order::RowMajor, &[1f32, 1.0, 1.0, 0.0]);
    let mut power = array(device, [2, 2], Order::RowMajor, &[1f32, 0.0, 0.0, 1.0]);
    let graph = device.record(|recorder| {
        let next = matmul(recorder, &power, &step)?;
        power.assign(&next)
    });
    let graph = graph.unwrap();
    (0..5).for_each(|_| graph.replay(device).unwrap());
    assert_eq!(power.to_vec().unwrap(), [8.0, 5.0, 5.0, 3.0]);
}
