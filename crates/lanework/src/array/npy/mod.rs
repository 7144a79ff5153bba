//! NumPy's `.npy` files.

#[cfg(feature = "half")]
mod halves;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use npyz::{AutoSerialize, DType, NpyFile, NpyHeader, TypeChar, WriterBuilder};
use num_complex::Complex;

use super::strides::{count, with_rank};
use super::{Array, ArrayBase, Memory, Order};
use crate::runtime::files;
use crate::{Device, DeviceValue, Error, Result};

/// Bytes in a header. NumPy itself refuses more than 10,000.
const MAX_HEADER_BYTES: usize = 10_000;

/// Brackets inside one another in a header. The parser is recursive, and slow on deep ones.
const MAX_HEADER_NESTING: usize = 6;

mod sealed {
    pub trait Sealed: Sized {
        /// What the parser reads and writes in its place.
        type InFile: npyz::Deserialize + npyz::AutoSerialize + From<Self> + Into<Self>;
    }
}

/// What a `.npy` file can hold: `bool`, an integer of a fixed size, a float, or a complex number.
///
/// NumPy has no `bf16` of its own, and saves that of `ml_dtypes` as two raw bytes, `V2`.
pub trait NpyElement: DeviceValue + sealed::Sealed {}

macro_rules! elements {
    ($($element:ty),*) => {$(
        impl sealed::Sealed for $element {
            type InFile = Self;
        }

        impl NpyElement for $element {}
    )*};
}

elements!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, Complex<f32>, Complex<f64>);

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

/// Refuses what is not a `.npy` file, or has a header that the parser would choke on. It gives where the data begins.
fn screen_header(start: &[u8]) -> io::Result<usize> {
    let all = start.len();
    let (length, text) = match start {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, text @ ..] => {
            (u32::from_le_bytes([*a, *b, 0, 0]), text)
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d, text @ ..] => {
            (u32::from_le_bytes([*a, *b, *c, *d]), text)
        }
        [b'P', b'K', ..] => return Err(invalid("it is a `.npz` archive; save one array with `numpy.save`")),
        _ => {
            return Err(invalid("it does not start as a `.npy` file does; save the array with `numpy.save`"));
        }
    };
    if length as usize > MAX_HEADER_BYTES {
        return Err(invalid(format!("its header has {length} bytes, and the limit is {MAX_HEADER_BYTES}")));
    }
    let end = all - text.len() + length as usize;
    let header = text.get(..length as usize).ok_or_else(|| invalid("it ends inside its header"))?;
    // Python's other ways to write a number would get past the check of the sides below.
    if header.windows(2).any(|pair| pair[0].is_ascii_digit() && b"_xXoObBL+-".contains(&pair[1])) {
        return Err(invalid("its header has a number that is not in plain decimal"));
    }
    let mut depth = 0usize;
    for byte in header {
        depth =
            (depth + usize::from(b"([{".contains(byte))).saturating_sub(usize::from(b")]}".contains(byte)));
        if depth > MAX_HEADER_NESTING {
            return Err(invalid(format!("its header nests more than {MAX_HEADER_NESTING} deep")));
        }
    }
    // The parser multiplies the sides unchecked. The header's only other number is the size of an element.
    let numbers = header.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let sides: Vec<_> =
        numbers.map(|digits| String::from_utf8_lossy(digits).parse().unwrap_or(usize::MAX)).collect();
    count(&sides).map_err(|_| invalid("its shape has too many elements"))?;
    Ok(end)
}

fn read<T: NpyElement, const N: usize>(path: &Path) -> io::Result<([usize; N], Order, Vec<T>)> {
    let (mut file, mut start) = (File::open(path)?, Vec::new());
    (&mut file).take(12 + MAX_HEADER_BYTES as u64).read_to_end(&mut start)?;
    let (header_bytes, metadata) = (screen_header(&start)?, file.metadata()?);
    // A pipe's length is not known, and one that is cut short fails when it ends.
    let present =
        if metadata.is_file() { metadata.len().saturating_sub(header_bytes as u64) } else { u64::MAX };
    let mut file = BufReader::new(start.as_slice().chain(file));
    let header = NpyHeader::from_reader(&mut file)?;
    let sides: Vec<_> = header.shape().iter().map(|&side| side as usize).collect();
    let (shape, length) = with_rank(&sides)
        .and_then(|shape| Ok((shape, count(&shape)?)))
        .map_err(|error| invalid(error.to_string()))?;
    let order = if header.order() == npyz::Order::C { Order::RowMajor } else { Order::ColumnMajor };
    let (stored, wanted) = (header.dtype().descr(), T::InFile::default_dtype().descr());
    // The parser would give their counts as `i64`, with the unit dropped and NaT as a number.
    if let DType::Plain(element) = header.dtype()
        && matches!(element.type_char(), TypeChar::DateTime | TypeChar::TimeDelta)
    {
        return Err(invalid(format!(
            "its elements are dates or durations, {stored}; convert them to numbers before saving"
        )));
    }
    let mismatch = |_| {
        invalid(format!(
            "its elements are {stored}, but {wanted} (`{}`) was asked for",
            std::any::type_name::<T>()
        ))
    };
    let elements = NpyFile::with_header(header, file).data::<T::InFile>().map_err(mismatch)?;
    let needed = length as u128 * size_of::<T>() as u128;
    if u128::from(present) < needed {
        return Err(invalid(format!(
            "it is cut short: the shape {shape:?} needs {needed} bytes, and {present} follow the header"
        )));
    }
    Ok((shape, order, elements.map(|element| element.map(Into::into)).collect::<io::Result<_>>()?))
}

impl<T: NpyElement, const N: usize> Array<T, N> {
    /// Reads a `.npy` file of either order and endianness, whose elements are `T` and which has `N` axes.
    #[track_caller]
    pub fn read_npy(device: &Device, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (shape, order, elements) =
            read(path).map_err(|why| Error::of_file(format_args!("cannot read {}", path.display()), &why))?;
        Self::from_buffer(device.upload(&elements)?, shape, order)
    }
}

impl<M: Memory<Element: NpyElement>, const N: usize> ArrayBase<M, N> {
    /// Writes a `.npy` file. A column-major array stays so. After a failure the old file is still there.
    #[track_caller]
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, (order, elements)) = (path.as_ref(), self.to_vec_in_own_order()?);
        let order = if order == Order::RowMajor { npyz::Order::C } else { npyz::Order::Fortran };
        let written = files::replace(path, |file| {
            let options = npyz::WriteOptions::new()
                .default_dtype()
                .shape(&self.shape().map(|side| side as u64))
                .order(order);
            let mut writer = options.writer(file).begin_nd()?;
            writer.extend(elements.into_iter().map(<M::Element as sealed::Sealed>::InFile::from))?;
            writer.finish()
        });
        written.map_err(|why| Error::of_file(format_args!("cannot write {}", path.display()), &why))
    }
}
