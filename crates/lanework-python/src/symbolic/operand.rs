//! A number, plain or symbolic, as an operation sees it.

use lanework_record::ir::{Constant, Type};
use lanework_record::{Handles, Node};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt};

use super::Parts;
use super::limits::{self, Bits, Limits};
use super::scalar::Scalar;
use crate::array::ArrayKind;
use crate::dtype::Dtype;
use crate::number::TypedNumber;

/// All that a rule can tell of an operand without asking for its value.
#[derive(Clone, Copy)]
pub struct OperandSort {
    scalar: Type,
    is_complex: bool,
    is_weak: bool,
    is_exact: bool,
    bits: Option<Bits>,
}

impl OperandSort {
    fn dtype(self) -> Dtype {
        Dtype { is_complex: self.is_complex, ..Dtype::real(self.scalar) }
    }

    /// It is never 0, and differs for each sort.
    #[inline]
    pub fn code(self) -> u32 {
        let flags = [true, self.is_complex, self.is_weak, self.is_exact, self.bits.is_some()];
        let (below, above) = self.bits.map_or((0, 0), |it| (it.below, it.above));
        let flags = flags.into_iter().fold(0, |all, flag| all << 1 | u8::from(flag));
        u32::from_le_bytes([self.scalar as u8, flags, below, above])
    }

    /// As `_rehearsal.py` takes it.
    pub fn described(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        let sort = (self.dtype(), self.is_weak, self.is_exact);
        Ok((sort, self.bits.map(Bits::limits)).into_pyobject(py)?.into_any())
    }
}

#[derive(Clone, Copy)]
pub struct RuleOperand {
    pub sort: OperandSort,
    /// One twice, if it is real.
    pub nodes: [Node; 2],
    /// None, if it is plain.
    pub handles: Parts,
    limits: Option<Limits>,
}

impl RuleOperand {
    /// For the places that an operation leaves free.
    pub const NONE: Self = Self {
        sort: OperandSort {
            scalar: Type::Bool,
            is_complex: false,
            is_weak: false,
            is_exact: false,
            bits: None,
        },
        nodes: [Node::placeholder(0); 2],
        handles: [0; 2],
        limits: None,
    };

    /// `None` for what is no number, or one that has more to it than a sort tells.
    #[inline]
    pub fn of(object: &Bound<'_, PyAny>, handles: &Handles) -> Option<Self> {
        if let Ok(float) = object.cast_exact::<PyFloat>() {
            return Self::plain(&[float.value().into()], true);
        }
        let Ok(symbolic) = object.cast::<Scalar>() else { return Self::of_plain(object) };
        let it = symbolic.try_borrow().ok()?;
        let dtype = it.own_type.filter(|dtype| it.is_usual() && dtype.is_complex == (it.handles[1] != 0))?;
        let sort = OperandSort {
            scalar: dtype.scalar,
            is_complex: dtype.is_complex,
            is_weak: it.weak,
            is_exact: it.exact,
            bits: it.limits.map(Bits::around),
        };
        let first = handles.node(it.handles[0]).ok()?;
        let last = if dtype.is_complex { handles.node(it.handles[1]).ok()? } else { first };
        Some(Self { sort, nodes: [first, last], handles: it.handles, limits: it.limits })
    }

    #[inline]
    fn plain(parts: &[Constant], is_pythons: bool) -> Option<Self> {
        let (first, last) = (*parts.first()?, *parts.last()?);
        let limits = (is_pythons && !first.ty().is_float()).then(|| (first.to_f64(), first.to_f64()));
        let sort = OperandSort {
            scalar: first.ty(),
            is_complex: parts.len() == 2,
            is_weak: is_pythons,
            is_exact: is_pythons,
            bits: limits.map(Bits::around),
        };
        Some(Self { sort, nodes: [first, last].map(Node::of), handles: [0; 2], limits })
    }

    fn of_plain(object: &Bound<'_, PyAny>) -> Option<Self> {
        static CLASSES: [PyOnceLock<Py<PyAny>>; 3] = [const { PyOnceLock::new() }; _];
        let numpys = |index: usize, name| CLASSES[index].import(object.py(), "numpy", name).ok();
        let is_numpys =
            |index, name| numpys(index, name).is_some_and(|it| it.as_ptr() == object.get_type_ptr().cast());
        let of_complex = |z: &Bound<'_, PyComplex>| [z.real(), z.imag()].map(Constant::from);
        if let Ok(whole) = object.cast_exact::<PyInt>() {
            Self::plain(&[whole.extract::<i64>().ok()?.into()], true)
        } else if let Ok(complex) = object.cast_exact::<PyComplex>() {
            Self::plain(&of_complex(complex), true)
        } else if let Ok(truth) = object.cast_exact::<PyBool>() {
            Self::plain(&[truth.is_true().into()], true)
        } else if is_numpys(0, "float64") {
            Self::plain(&[object.extract::<f64>().ok()?.into()], false)
        } else if is_numpys(1, "complex128") {
            Self::plain(&of_complex(object.cast().ok()?), false)
        } else if object.get_type().is_subclass(numpys(2, "number")?).ok()? {
            Self::plain(&TypedNumber::of(object, ArrayKind::NumpyScalar).ok()??.parts(), false)
        } else {
            None
        }
    }

    pub fn is_plain(&self) -> bool {
        self.handles[0] == 0
    }

    pub fn limits(&self) -> Limits {
        self.limits.unwrap_or_else(|| limits::of_type(self.sort.scalar))
    }
}
