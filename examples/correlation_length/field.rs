//! Fields: read from a file, or made with a known correlation length.

use std::f32::consts::TAU;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use lanework::array::NpyElement;
use lanework::num_complex::Complex;
use lanework::{Array, Order, Philox, Stream, fft, prelude::*};

const MOST_CELLS: usize = 1 << 30;

/// Values of mean 0 and variance 1, in row-major order. A plane has a first axis of length 1.
pub struct Field {
    pub values: Vec<f32>,
    pub shape: [usize; 3],
    pub periodic: bool,
}

pub fn three_axes(shape: &[usize]) -> Result<[usize; 3]> {
    let cells = shape.iter().fold(1usize, |cells, &length| cells.saturating_mul(length));
    ensure!(
        (2..=MOST_CELLS).contains(&cells),
        "a field has 2 to {MOST_CELLS} cells, but the shape is {shape:?}"
    );
    match *shape {
        [rows, columns] => Ok([1, rows, columns]),
        [layers, rows, columns] => Ok([layers, rows, columns]),
        _ => bail!("a field has 2 or 3 axes, but the shape is {shape:?}"),
    }
}

impl Field {
    /// The mean goes in `f64`, since the fluctuations may be far smaller than it.
    pub fn new(values: &[f64], shape: [usize; 3], periodic: bool) -> Result<Self> {
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            bail!("element {at} is {}, and every element must be finite", values[at]);
        }
        ensure!(
            values.iter().any(|&value| value != values[0]),
            "the field is constant, so it has no correlation"
        );
        let (count, scale) =
            (values.len() as f64, values.iter().fold(0.0, |most, value| value.abs().max(most)));
        let mean = values.iter().map(|value| value / scale).sum::<f64>() / count;
        let centred = || values.iter().map(|value| value / scale - mean);
        let deviation = (centred().map(|value| value * value).sum::<f64>() / count).sqrt();
        Ok(Self { values: centred().map(|value| (value / deviation) as f32).collect(), shape, periodic })
    }

    pub fn read(path: &Path, periodic: bool) -> Result<Self> {
        let readers = [
            read_as::<f64>(|x| x),
            read_as::<f32>(f64::from),
            read_as::<i64>(|x| x as f64),
            read_as::<i32>(f64::from),
            read_as::<i16>(f64::from),
            read_as::<i8>(f64::from),
            read_as::<u64>(|x| x as f64),
            read_as::<u32>(f64::from),
            read_as::<u16>(f64::from),
            read_as::<u8>(f64::from),
            read_as::<bool>(f64::from),
        ];
        // An array is read as one type and rank, so try each until the file fails for another cause.
        let mut found = String::new();
        for read in readers.iter().flatten() {
            let error = match read(path) {
                Ok((shape, values)) => return Self::new(&values, three_axes(&shape)?, periodic),
                Err(error) => error,
            };
            let message = error.to_string();
            match message.rsplit_once(", but ") {
                Some((elements, wanted)) if wanted.ends_with("was asked for") => found = elements.into(),
                Some((shape, wanted)) if wanted.ends_with("are needed") && found.is_empty() => {
                    found = shape.into()
                }
                Some((_, wanted)) if wanted.ends_with("are needed") => {}
                _ => return Err(error.into()),
            }
        }
        bail!("{found}, but a field has 2 or 3 axes and holds `f32`, `f64`, integers or booleans")
    }

    /// Smoothed white noise, whose correlation is `exp(-r² / length²)`.
    pub fn gaussian(stream: &Stream, shape: [usize; 3], length: f32, random: Philox) -> Result<Self> {
        let longest = shape[0].max(shape[1]).max(shape[2]) as f32 / 4.0;
        ensure!((1.0..=longest).contains(&length), "--length must be between 1 and a quarter of the size");
        let mut noise = stream.allocate::<f32>(shape.iter().product())?;
        random.fill_normal(stream, 0, &mut noise)?;
        let mut spectrum = fft::forward_real(stream, &Array::from_buffer(noise, shape, Order::RowMajor)?)?;
        let [layers, rows, columns] = spectrum.shape();
        smooth::launch(stream, (columns, rows, layers), shape, length, &mut spectrum.buffer_mut())?;
        let values = fft::inverse_real(stream, &spectrum, shape[2])?.to_vec()?;
        Self::new(&Vec::from_iter(values.into_iter().map(f64::from)), shape, true)
    }
}

/// Gives the shape of a file, and its values in row-major order.
type Reader = Box<dyn Fn(&Path) -> lanework::Result<(Vec<usize>, Vec<f64>)>>;

fn read_as<T: NpyElement>(widen: fn(T) -> f64) -> [Reader; 2] {
    fn of_rank<T: NpyElement, const N: usize>(widen: fn(T) -> f64) -> Reader {
        Box::new(move |path| {
            let array = Array::<T, N>::read_npy(&Device::cpu()?, path)?;
            Ok((array.shape().into(), array.to_vec()?.into_iter().map(widen).collect()))
        })
    }
    [of_rank::<T, 2>(widen), of_rank::<T, 3>(widen)]
}

#[kernel]
fn smooth(shape: [usize; 3], length: f32, spectrum: &mut [Complex<f32>]) {
    let ((x, y, z), (columns, rows, _)) = (grid::index_xyz(), grid::size_xyz());
    let mut wave_number_squared = 0.0;
    for (index, size) in [(z, shape[0]), (y, shape[1]), (x, shape[2])] {
        wave_number_squared += (TAU * index.min(size - index) as f32 / size as f32).powi(2);
    }
    spectrum[(z * rows + y) * columns + x] *= (-wave_number_squared * length * length / 8.0).exp();
}
