//! The base of the symbolic number, with the arithmetic of floats, which is most of what a trace does.
//!
//! It takes only the cases whose types are plain to see. All others, and all errors, go to the rules in `_value.py`.

use lanework_record::ir::{Binary, Constant, Type, Unary};
use lanework_record::{Checking, Node, Primitive, Recorder};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyDict, PyFloat, PyInt, PyString, PyTuple};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use crate::dtype::Dtype;
use crate::from_package;
use crate::recorder::PyRecorder;

/// As `MOST_PRODUCT_POWER` in `_real.py`.
const MOST_PRODUCT_POWER: u32 = 32;

type Object = Option<Py<PyAny>>;

/// A real number, or the two parts of a complex one.
type Parts<T> = SmallVec<[T; 2]>;

#[pyclass(subclass, module = "lanework._native")]
#[derive(Default)]
pub struct Scalar {
    #[pyo3(get)]
    trace: Object,
    #[pyo3(get)]
    dtype: Object,
    /// The same type, if it is a real or complex float.
    float: Option<Dtype>,
    handles: Parts<u64>,
    #[pyo3(get, set)]
    weak: bool,
    #[pyo3(get, set)]
    exact: bool,
    #[pyo3(get, set)]
    wide: Object,
    #[pyo3(get, set)]
    limits: Object,
    #[pyo3(get, set)]
    exposure: Object,
    #[pyo3(get, set)]
    unsure: Object,
}

struct Operand {
    dtype: Dtype,
    is_weak: bool,
    /// Handles, or else the parts of a constant.
    parts: Result<Parts<u64>, [f64; 2]>,
}

impl Operand {
    fn of(object: &Bound<'_, PyAny>) -> Option<Self> {
        let plain = |scalar, is_complex, is_weak, parts| {
            Some(Self { dtype: Dtype { is_complex, ..Dtype::real(scalar) }, is_weak, parts: Err(parts) })
        };
        if object.is_exact_instance_of::<PyFloat>() || object.is_exact_instance_of::<PyInt>() {
            return plain(Type::F64, false, true, [object.extract().ok()?, 0.0]);
        } else if let Ok(symbolic) = object.cast::<Scalar>() {
            let it = symbolic.borrow();
            let dtype = it.float.filter(|_| it.exposure.is_none() && it.weak == it.exact)?;
            let is_usual = it.handles.len() == dtype.parts() && (!it.weak || dtype.scalar == Type::F64);
            return is_usual.then(|| Self { dtype, is_weak: it.weak, parts: Ok(it.handles.clone()) });
        } else if let Ok(complex) = object.cast_exact::<PyComplex>() {
            return plain(Type::F64, true, true, [complex.real(), complex.imag()]);
        }
        static CLASSES: [PyOnceLock<Py<PyAny>>; 3] = [const { PyOnceLock::new() }; _];
        let is_numpys = |index: usize, name| {
            CLASSES[index].import(object.py(), "numpy", name).is_ok_and(|class| object.get_type().is(class))
        };
        match () {
            () if is_numpys(0, "float64") => plain(Type::F64, false, false, [object.extract().ok()?, 0.0]),
            () if is_numpys(1, "float32") => plain(Type::F32, false, false, [object.extract().ok()?, 0.0]),
            () if is_numpys(2, "complex128") => {
                let complex = object.cast::<PyComplex>().ok()?;
                plain(Type::F64, true, false, [complex.real(), complex.imag()])
            }
            () => None,
        }
    }

    fn converted(&self, PyRecorder(code, handles): &mut PyRecorder, to: Dtype) -> Option<Parts<Node>> {
        let constant = |part: f64| Node::of(Constant::float(to.scalar, part));
        let mut parts = match &self.parts {
            Err(parts) => parts[..to.parts()].iter().copied().map(constant).collect(),
            Ok(given) => handles.nodes::<Parts<_>>(given).ok()?,
        };
        for part in parts.iter_mut().filter(|part| part.ty() != to.scalar) {
            *part = code.apply(Primitive::Cast(to.scalar), &[*part], Checking::Never).ok()?;
        }
        parts.resize(to.parts(), constant(0.0));
        Some(parts)
    }
}

fn real(code: &mut Recorder, operator: Binary, a: Node, b: Node) -> Option<Node> {
    code.apply(Primitive::Binary(operator), &[a, b], Checking::Never).ok()
}

fn arithmetic(code: &mut Recorder, operator: Binary, a: &[Node], b: &[Node]) -> Option<Parts<Node>> {
    match (operator, a, b) {
        (Binary::Mul, &[a, b], &[c, d]) => {
            let mut combine = |operator, first: [Node; 2], second: [Node; 2]| {
                let first = real(code, Binary::Mul, first[0], first[1])?;
                let second = real(code, Binary::Mul, second[0], second[1])?;
                real(code, operator, first, second)
            };
            Some([combine(Binary::Sub, [a, c], [b, d])?, combine(Binary::Add, [a, d], [b, c])?].into())
        }
        _ => a.iter().zip(b).map(|(&a, &b)| real(code, operator, a, b)).collect(),
    }
}

/// Whether the running code may be NumPy's, pandas' or xarray's, which `_plain.py` must judge.
fn is_called_by_library(py: Python<'_>) -> bool {
    // SAFETY: the thread is attached, and the result is null or a borrowed reference to the running frame's globals.
    let globals = unsafe { Borrowed::from_ptr_or_opt(py, ffi::PyEval_GetGlobals()) };
    let name =
        globals.and_then(|globals| globals.cast::<PyDict>().ok()?.get_item(intern!(py, "__name__")).ok()?);
    let name = name.as_ref().and_then(|name| name.cast::<PyString>().ok()?.to_str().ok());
    name.is_some_and(|name| ["numpy.", "pandas.", "xarray."].iter().any(|library| name.starts_with(library)))
}

/// Gives the number that `step` records, as another of the class and the trace of `like`.
fn recorded<'py>(
    like: &Bound<'py, Scalar>,
    (dtype, is_weak): (Dtype, bool),
    step: impl FnOnce(&mut PyRecorder) -> Option<Parts<Node>>,
) -> Option<Bound<'py, PyAny>> {
    let (py, own) = (like.py(), like.borrow());
    let trace = own.trace.as_ref()?.bind(py);
    let recorder = trace.getattr(intern!(py, "_recorder")).ok()?.cast_into::<PyRecorder>().ok()?;
    let mut recorder = recorder.try_borrow_mut().ok()?;
    let nodes = step(&mut recorder)?;
    let handles = nodes.into_iter().map(|node| recorder.1.of_node(node).ok()).collect::<Option<_>>()?;
    drop(recorder);
    let described = match own.float == Some(dtype) {
        true => own.dtype.as_ref()?.clone_ref(py),
        false => {
            if dtype.is_complex {
                trace.setattr(intern!(py, "has_complex"), true).ok()?;
            }
            dtype.into_pyobject(py).ok()?.unbind()
        }
    };
    let result = like.get_type().call0().ok()?;
    *result.cast::<Scalar>().ok()?.borrow_mut() = Scalar {
        trace: Some(trace.clone().unbind()),
        dtype: Some(described),
        float: Some(dtype),
        handles,
        weak: is_weak,
        exact: is_weak,
        ..Scalar::default()
    };
    Some(result)
}

/// An operator's result on Python's own numbers is one too. A ufunc's never is.
fn binary<'py>(
    operator: Binary,
    objects: [&Bound<'py, PyAny>; 2],
    is_operator: bool,
) -> Option<Bound<'py, PyAny>> {
    let (a, b) = (Operand::of(objects[0])?, Operand::of(objects[1])?);
    let is_weak = a.is_weak && b.is_weak;
    let is_double = is_weak || [&a, &b].iter().any(|it| !it.is_weak && it.dtype.scalar == Type::F64);
    let is_complex = a.dtype.is_complex || b.dtype.is_complex;
    let dtype = Dtype { is_complex, ..Dtype::real(if is_double { Type::F64 } else { Type::F32 }) };
    if is_complex && operator == Binary::Div {
        return None;
    }
    let takes_second = a.parts.is_err() || a.dtype != dtype && b.parts.is_ok();
    recorded(objects[usize::from(takes_second)].cast().ok()?, (dtype, is_weak && is_operator), |recorder| {
        let (a, b) = (a.converted(recorder, dtype)?, b.converted(recorder, dtype)?);
        arithmetic(&mut recorder.0, operator, &a, &b)
    })
}

fn negative<'py>(number: &Bound<'py, Scalar>) -> Option<Bound<'py, PyAny>> {
    let operand = Operand::of(number)?;
    recorded(number, (operand.dtype, operand.is_weak), |recorder| {
        let parts = operand.converted(recorder, operand.dtype)?.into_iter();
        parts
            .map(|part| recorder.0.apply(Primitive::Unary(Unary::Neg), &[part], Checking::Never).ok())
            .collect()
    })
}

fn whole_power<'py>(base: &Bound<'py, Scalar>, exponent: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    let exponent: u32 = exponent.cast_exact::<PyInt>().ok()?.extract().ok()?;
    let operand = Operand::of(base)
        .filter(|it| !it.dtype.is_complex && (1..=MOST_PRODUCT_POWER).contains(&exponent))?;
    recorded(base, (operand.dtype, operand.is_weak), |recorder| {
        let base = operand.converted(recorder, operand.dtype)?[0];
        let product = (0..exponent.ilog2()).rev().try_fold(base, |product, bit| {
            let square = real(&mut recorder.0, Binary::Mul, product, product)?;
            if exponent >> bit & 1 == 1 {
                real(&mut recorder.0, Binary::Mul, square, base)
            } else {
                Some(square)
            }
        });
        Some(Parts::from_elem(product?, 1))
    })
}

/// The quick result if there is one, and else that of the rule in Python that has this name.
fn operate<'py>(
    name: &str,
    (this, other): (&Bound<'py, Scalar>, Option<&Bound<'py, PyAny>>),
    quick: impl FnOnce() -> Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    if !is_called_by_library(this.py())
        && let Some(result) = quick()
    {
        return Ok(result);
    }
    let rule = from_package!(this.py(), "_value", "OPERATORS")?.get_item(name)?;
    other.map_or_else(|| rule.call1((this,)), |other| rule.call1((this, other)))
}

type Outcome<'py> = PyResult<Bound<'py, PyAny>>;

#[pymethods]
impl Scalar {
    #[new]
    #[pyo3(signature = (trace=None, dtype=None, handles=Parts::new(), weak=false))]
    fn new(
        trace: Option<Bound<'_, PyAny>>,
        dtype: Option<Bound<'_, PyAny>>,
        handles: Parts<u64>,
        weak: bool,
    ) -> PyResult<Self> {
        let float = dtype.as_ref().and_then(|dtype| dtype.extract::<Dtype>().ok());
        if let Some(trace) = trace.as_ref().filter(|_| handles.len() == 2) {
            trace.setattr(intern!(trace.py(), "has_complex"), true)?;
        }
        let float = float.filter(|dtype| matches!(dtype.scalar, Type::F32 | Type::F64));
        let (trace, dtype) = (trace.map(Bound::unbind), dtype.map(Bound::unbind));
        Ok(Self { trace, dtype, float, handles, weak, exact: weak, ..Self::default() })
    }

    #[getter]
    fn handles<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.handles.iter())
    }

    #[setter]
    fn set_handles(&mut self, handles: Parts<u64>) {
        self.handles = handles;
    }

    fn __add__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
        operate("add", (this, Some(other)), || binary(Binary::Add, [this, other], true))
    }

    fn __radd__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
        operate("radd", (this, Some(other)), || binary(Binary::Add, [other, this], true))
    }

    fn __sub__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
        operate("sub", (this, Some(other)), || binary(Binary::Sub, [this, other], true))
    }

    fn __rsub__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
        operate("rsub", (this, Some(other)), || binary(Binary::Sub, [other, this], true))
    }

    fn __mul__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
        operate("mul", (this, Some(other)), || binary(Binary::Mul, [this, other], true))
    }

    fn __rmul__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
        operate("rmul", (this, Some(other)), || binary(Binary::Mul, [other, this], true))
    }

    fn __truediv__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
        operate("truediv", (this, Some(other)), || binary(Binary::Div, [this, other], true))
    }

    fn __rtruediv__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
        operate("rtruediv", (this, Some(other)), || binary(Binary::Div, [other, this], true))
    }

    fn __neg__<'py>(this: &Bound<'py, Self>) -> Outcome<'py> {
        operate("neg", (this, None), || negative(this))
    }

    fn __pow__<'py>(
        this: &Bound<'py, Self>,
        other: &Bound<'py, PyAny>,
        modulus: Option<&Bound<'py, PyAny>>,
    ) -> Outcome<'py> {
        if modulus.is_some() {
            return Ok(this.py().NotImplemented().into_bound(this.py()));
        }
        operate("pow", (this, Some(other)), || whole_power(this, other))
    }

    fn __rpow__<'py>(
        this: &Bound<'py, Self>,
        other: &Bound<'py, PyAny>,
        modulus: Option<&Bound<'py, PyAny>>,
    ) -> Outcome<'py> {
        if modulus.is_some() {
            return Ok(this.py().NotImplemented().into_bound(this.py()));
        }
        operate("rpow", (this, Some(other)), || None)
    }
}

/// The ufunc that is the instruction of this name, of floats of which one is symbolic; `None` for other operands.
#[pyfunction]
#[pyo3(signature = (name, a, b=None))]
pub fn of_floats<'py>(
    name: &str,
    a: &Bound<'py, PyAny>,
    b: Option<&Bound<'py, PyAny>>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    Ok(match (Primitive::named(name), b) {
        (Some(Primitive::Binary(operator)), Some(b)) => binary(operator, [a, b], false),
        (Some(operation), None) => a.cast().ok().and_then(|number| {
            let operand = Operand::of(a).filter(|it| !it.dtype.is_complex)?;
            recorded(number, (operand.dtype, false), |recorder| {
                let operands = operand.converted(recorder, operand.dtype)?;
                Some(Parts::from_elem(recorder.0.apply(operation, &operands, Checking::Never).ok()?, 1))
            })
        }),
        _ => return Err(PyValueError::new_err(format!("there is no such operation {name:?}"))),
    })
}
