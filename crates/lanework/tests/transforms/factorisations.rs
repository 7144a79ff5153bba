//! Each factorisation is multiplied out again, on the host.

use lanework::linalg::{self, Element};
use lanework::num_complex::{Complex32, Complex64};
use lanework::{Array, Device, ErrorKind, Order, Result, s};

use crate::{array, assert_close, random};

/// A row-major matrix on the host.
struct Plain {
    columns: usize,
    elements: Vec<Complex64>,
}

impl Plain {
    fn of([rows, columns]: [usize; 2], element: impl Fn(usize, usize) -> Complex64) -> Self {
        Self {
            columns,
            elements: (0..rows * columns).map(|at| element(at / columns, at % columns)).collect(),
        }
    }

    fn rows(&self) -> usize {
        self.elements.len() / self.columns
    }

    fn at(&self, row: usize, column: usize) -> Complex64 {
        self.elements[row * self.columns + column]
    }

    fn diagonal(values: &[Complex64]) -> Self {
        Self::of([values.len(); 2], |row, column| if row == column { values[row] } else { Complex64::ZERO })
    }

    fn adjoint(&self) -> Self {
        Self::of([self.columns, self.rows()], |row, column| self.at(column, row).conj())
    }

    fn times(&self, right: &Self) -> Self {
        Self::of([self.rows(), right.columns], |row, column| {
            (0..self.columns).map(|k| self.at(row, k) * right.at(k, column)).sum()
        })
    }
}

/// How the elements of one type, and its real ones, become those of the host.
struct Precision<T: Element> {
    narrow: fn(Complex64) -> T,
    wide: fn(T) -> Complex64,
    real: fn(T::Magnitude) -> f64,
    tolerance: f64,
}

fn check<T: Element>(
    device: &Device,
    Precision { narrow, wide, real, tolerance }: Precision<T>,
) -> Result<()> {
    let upload = |plain: &Plain| {
        array(
            device,
            [plain.rows(), plain.columns],
            Order::RowMajor,
            &Vec::from_iter(plain.elements.iter().copied().map(narrow)),
        )
    };
    let plain = |matrix: &Array<T, 2>| Plain {
        columns: matrix.shape()[1],
        elements: matrix.to_vec().unwrap().into_iter().map(wide).collect(),
    };
    let reals = |values: Array<T::Magnitude, 1>| {
        Vec::from_iter(values.to_vec().unwrap().into_iter().map(|x| Complex64::from(real(x))))
    };
    let draw = |[rows, columns]: [usize; 2], seed| {
        plain(&upload(&Plain { columns, elements: random(rows * columns, seed) }))
    };
    let expect = |what: &str, found: Plain, expected: &Plain| {
        assert_close(what, found.elements, &expected.elements, tolerance)
    };
    let orthonormal = |what, q: &Plain| {
        expect(what, q.adjoint().times(q), &Plain::diagonal(&vec![Complex64::ONE; q.columns]))
    };

    for shape @ [m, n] in [[1, 1], [9, 4], [5, 12], [40, 40]] {
        let (a, b, queue) = (draw(shape, 1), draw([m, 3], 2), device.stream()?);
        let (q, r) = linalg::qr(&queue, &upload(&a)).map(|(q, r)| (plain(&q), plain(&r)))?;
        expect("q r", q.times(&r), &a);
        orthonormal("q", &q);
        assert!((1..r.rows()).all(|row| r.at(row, row - 1) == Complex64::ZERO));

        let (u, values, vh) =
            linalg::svd(&queue, &upload(&a)).map(|(u, s, vh)| (plain(&u), reals(s), plain(&vh)))?;
        expect("u s vh", u.times(&Plain::diagonal(&values)).times(&vh), &a);
        orthonormal("u", &u);
        assert!(values.len() == m.min(n) && values.is_sorted_by(|a, b| a.re >= b.re));
        assert_close("svdvals", reals(linalg::svdvals(device, upload(&a).t())?), &values, tolerance);

        let fit = plain(&linalg::lstsq(device, &upload(&a), &upload(&b))?);
        expect("the normal equations", a.adjoint().times(&a.times(&fit)), &a.adjoint().times(&b));

        let square = a.times(&a.adjoint());
        let positive = Plain::of([m; 2], |row, column| square.at(row, column) + f64::from(row == column));
        let lower =
            upload(&Plain::of(
                [m; 2],
                |row, column| if row < column { f64::NAN.into() } else { positive.at(row, column) },
            ));
        let l = plain(&linalg::cholesky(device, &lower)?);
        expect("l lh", l.times(&l.adjoint()), &positive);
        let (values, vectors) =
            linalg::eigh(device, &lower).map(|(values, vectors)| (reals(values), plain(&vectors)))?;
        expect("v w vh", vectors.times(&Plain::diagonal(&values)).times(&vectors.adjoint()), &positive);
        orthonormal("v", &vectors);
        assert!(values.is_sorted_by(|a, b| a.re <= b.re));
        assert_close("eigvalsh", reals(linalg::eigvalsh(device, &lower)?), &values, tolerance);

        // With its rows in reverse, it is not Hermitian, and needs pivoting.
        let reversed = Plain::of([m; 2], |row, column| positive.at(m - 1 - row, column));
        expect("a x", reversed.times(&plain(&linalg::solve(device, &upload(&reversed), &upload(&b))?)), &b);
        expect(
            "the inverse",
            plain(&linalg::inv(device, &upload(&reversed))?).times(&reversed.times(&b)),
            &b,
        );
        let determinant = values.iter().product::<Complex64>() * (-1f64).powi(m as i32 / 2);
        assert_close("det", [wide(linalg::det(device, &upload(&reversed))?)], &[determinant], tolerance);
    }
    Ok(())
}

fn factors_multiply_out(device: &Device) -> Result<()> {
    check::<f32>(
        device,
        Precision {
            narrow: |z| z.re as f32,
            wide: |x| f64::from(x).into(),
            real: f64::from,
            tolerance: 1e-4,
        },
    )?;
    check::<f64>(
        device,
        Precision { narrow: |z| z.re, wide: Into::into, real: f64::from, tolerance: 1e-12 },
    )?;
    let (narrow, wide) = (
        |z: Complex64| Complex32::new(z.re as f32, z.im as f32),
        |z: Complex32| Complex64::new(z.re.into(), z.im.into()),
    );
    check::<Complex32>(device, Precision { narrow, wide, real: f64::from, tolerance: 1e-4 })?;
    check::<Complex64>(device, Precision { narrow: |z| z, wide: |z| z, real: f64::from, tolerance: 1e-12 })
}

fn a_failure_reaches_the_reader(device: &Device) -> Result<()> {
    let (mut a, b) =
        (Array::upload(device, [2, 2], &[1.0f64, 2.0, 2.0, 4.0])?, Array::upload(device, [2], &[5.0, 10.0])?);
    let fails = |result: Result<Vec<f64>>, cause: &str| {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    };
    fails(linalg::solve(device, &a, &b)?.to_vec(), "the matrix is singular");
    fails(linalg::inv(device, &a)?.to_vec(), file!());
    fails(linalg::cholesky(device, &a - 1.5)?.to_vec(), "not positive definite");
    fails(linalg::svdvals(device, &a / 0.0)?.to_vec(), "NaN or infinite");
    fails(linalg::eigh(device, &a * f64::NAN)?.1.to_vec(), "NaN or infinite");
    fails(linalg::solve(device, &a, b.part(s![..1])?).and_then(|x| x.to_vec()), "[2, 2] and [1]");
    fails(linalg::eigvalsh(device, a.part(s![..1, ..])?).and_then(|x| x.to_vec()), "the shape is [1, 2]");
    assert_eq!(linalg::slogdet(device, &a)?, (0.0, f64::NEG_INFINITY));
    assert_eq!(format!("{:.9}", linalg::lstsq(device, &a, &b)?), "[1.000000000, 2.000000000]");

    let none = a.part(s![..0, ..0])?;
    assert_eq!((linalg::det(device, none)?, linalg::svd(device, none)?.0.shape()), (1.0, [0, 0]));
    assert_eq!(linalg::lstsq(device, a.part(s![..0, ..])?, b.part(s![..0])?)?.to_vec()?, [0.0; 2]);

    let mut x = b.clone();
    let graph = device.record(|recorder| x.assign(&linalg::solve(recorder, &a, &b)?))?;
    a.set([1, 1], 8.0)?;
    graph.replay(device)?;
    assert_eq!(x.to_vec()?, [5.0, 0.0]);
    Ok(())
}

#[test]
fn cpu() -> Result<()> {
    let device = &Device::cpu()?;
    if cfg!(feature = "faer") {
        return factors_multiply_out(device).and_then(|()| a_failure_reaches_the_reader(device));
    }
    let error = a_failure_reaches_the_reader(device).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Unavailable && error.to_string().contains("feature `faer`"),
        "{error}"
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda() -> Result<()> {
    let device = &Device::cuda(0)?;
    factors_multiply_out(device).and_then(|()| a_failure_reaches_the_reader(device))
}

#[test]
#[ignore = "needs Vulkan"]
fn vulkan_names_the_remedy() -> Result<()> {
    let device = &Device::named("vulkan")?;
    let error = linalg::cholesky(device, &Array::<f32, 2>::eye(device, 2)?).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("to_device"), "{error}");
    Ok(())
}
