//! The types of elements, and their names in NumPy, DLPack and the CUDA array interface.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use dlpark::ffi::{DLDataType, DLDataTypeCode};
use lanework::__private::dynamic::Type;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// A scalar, or a complex pair of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dtype {
    pub scalar: Type,
    pub is_complex: bool,
}

const DLPACK_CODES: [(char, DLDataTypeCode); 5] = [
    ('b', DLDataTypeCode::BOOL),
    ('i', DLDataTypeCode::INT),
    ('u', DLDataTypeCode::UINT),
    ('f', DLDataTypeCode::FLOAT),
    ('c', DLDataTypeCode::COMPLEX),
];

pub fn unsupported(name: impl fmt::Display) -> PyErr {
    PyTypeError::new_err(format!(
        "elements of type {name} are not supported; convert them to bool, an integer, float32, float64, complex64 or \
         complex128"
    ))
}

impl Dtype {
    pub const fn real(scalar: Type) -> Self {
        Self { scalar, is_complex: false }
    }

    /// The scalars in an element.
    pub fn parts(self) -> usize {
        1 + usize::from(self.is_complex)
    }

    pub fn size(self) -> usize {
        self.parts() * self.scalar.size() as usize
    }

    /// NumPy's letter for its kind.
    pub fn kind(self) -> char {
        match self.scalar {
            _ if self.is_complex => 'c',
            Type::Bool => 'b',
            ty if ty.is_float() => 'f',
            ty if ty.is_signed() => 'i',
            _ => 'u',
        }
    }

    fn of_kind(kind: char, size: usize) -> Option<Self> {
        let complex = [Type::F32, Type::F64].map(|scalar| Self { scalar, is_complex: true });
        Type::ALL.map(Self::real).into_iter().chain(complex).find(|it| it.size() == size && it.kind() == kind)
    }

    /// Reads such a string as `<f8`.
    pub fn from_typestr(text: &str) -> PyResult<Self> {
        let mut rest = text.strip_prefix(['<', '|', '=']).unwrap_or(text).chars();
        let found = rest.next().and_then(|kind| Self::of_kind(kind, rest.as_str().parse().ok()?));
        found.ok_or_else(|| unsupported(format_args!("{text:?}")))
    }

    pub fn typestr(self) -> String {
        format!("{}{}{}", if self.size() == 1 { '|' } else { '<' }, self.kind(), self.size())
    }

    pub fn from_dlpack(DLDataType { code, bits, lanes }: DLDataType) -> PyResult<Self> {
        let kind =
            DLPACK_CODES.iter().find(|(_, known)| *known == code && lanes == 1 && bits.is_multiple_of(8));
        kind.and_then(|&(kind, _)| Self::of_kind(kind, usize::from(bits / 8))).ok_or_else(|| match code {
            DLDataTypeCode::FLOAT if lanes == 1 => unsupported(format_args!("float{bits}")),
            DLDataTypeCode::BFLOAT if lanes == 1 => unsupported(format_args!("bfloat{bits}")),
            _ => unsupported(format_args!("(code {}, {bits} bits, {lanes} lanes)", code.0)),
        })
    }

    pub fn dlpack(self) -> DLDataType {
        let (_, code) =
            DLPACK_CODES.into_iter().find(|(kind, _)| *kind == self.kind()).expect("all are listed");
        DLDataType { code, bits: 8 * self.size() as u8, lanes: 1 }
    }
}

/// NumPy's name.
impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = match self.kind() {
            'b' => return f.write_str("bool"),
            'i' => "int",
            'u' => "uint",
            'f' => "float",
            _ => "complex",
        };
        write!(f, "{family}{}", 8 * self.size())
    }
}

/// From a `numpy.dtype`.
impl<'py> FromPyObject<'_, 'py> for Dtype {
    type Error = PyErr;

    fn extract(dtype: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        // NumPy has one object for each built-in type. The list is locked only with the GIL held.
        static SEEN: Mutex<Vec<(Py<PyAny>, Dtype)>> = Mutex::new(Vec::new());
        let seen = || SEEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, found)) = seen().iter().find(|(object, _)| object.as_ptr() == dtype.as_ptr()) {
            return Ok(found);
        }
        let found = Self::of_kind(dtype.getattr("kind")?.extract()?, dtype.getattr("itemsize")?.extract()?);
        let found = found.ok_or_else(|| unsupported(&*dtype))?;
        if dtype.getattr("isbuiltin")?.extract::<u8>()? == 1 {
            seen().push((dtype.to_owned().unbind(), found));
        }
        Ok(found)
    }
}

/// To a `numpy.dtype`.
impl<'py> IntoPyObject<'py> for Dtype {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        static CLASS: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        CLASS.import(py, "numpy", "dtype")?.call1((self.typestr(),))
    }
}
