//! The call that loops repeat: the types of the last call, `out`, and dense arrays of one shape that are CuPy's or
//! ours. It reads no more than it must, and leaves every other call, and every refusal, to the general path.

use lanework::__private::dynamic::{self, CallArgument, Type};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyTuple};
use smallvec::SmallVec;

use crate::Few;
use crate::array::Array;
use crate::cupy::Dense;
use crate::dtype::Dtype;
use crate::map::Specialised;
use crate::number::{ArgumentSort, PyArgument, TypedNumber};
use crate::owner;
use crate::place::{OpenDevice, OwnerStream};

/// What the arrays so far have in common.
struct Arrays {
    place: &'static OpenDevice,
    shape: Option<Few<usize>>,
    /// Each but [`OwnerStream::Shared`], once.
    owners: Few<OwnerStream>,
}

impl Arrays {
    fn have(&mut self, shape: &[usize]) -> bool {
        self.shape.get_or_insert_with(|| shape.into())[..] == *shape
    }

    fn follow(&mut self, owner: OwnerStream) {
        if owner != OwnerStream::Shared && !self.owners.contains(&owner) {
            self.owners.push(owner);
        }
    }

    fn add<'a>(
        &mut self,
        object: &'a Bound<'_, PyAny>,
        dtype: Dtype,
        is_written: bool,
    ) -> Option<CallArgument<'a>> {
        let Ok(array) = object.cast_exact::<Array>() else { return self.add_cupys(object, dtype) };
        let view = &array.get().view;
        let suits = view.place == self.place && view.dtype == dtype && (view.is_writable || !is_written);
        if !(suits && view.is_row_major() && self.have(&view.shape)) {
            return None;
        } else if is_written {
            owner::announce_write(object).ok()?;
        }
        self.follow(array.get().order(object.py()).ok()?);
        Some(CallArgument::Array(&view.buffer))
    }

    fn add_cupys<'a>(&mut self, array: &Bound<'_, PyAny>, dtype: Dtype) -> Option<CallArgument<'a>> {
        let dense = Dense::of(array).filter(|dense| dense.place == self.place && dense.dtype == dtype)?;
        self.follow(OwnerStream::Cupy);
        self.have(&dense.shape(array).ok()?).then_some(CallArgument::Lent(dense.address))
    }
}

fn number(object: &Bound<'_, PyAny>, sort: ArgumentSort) -> Option<TypedNumber> {
    let number = match object.cast_exact::<PyFloat>() {
        Ok(float) => TypedNumber::new(float, Dtype::real(Type::F64), true).ok()?,
        Err(_) if let Ok(PyArgument::Number(number)) = PyArgument::new(object) => number,
        Err(_) => return None,
    };
    (number.sort == sort).then_some(number)
}

/// Says whether it has queued the call.
pub fn map(variant: &Specialised, arguments: &Bound<'_, PyTuple>, out: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = out.py();
    let mut objects: SmallVec<[_; 8]> = arguments.iter().collect();
    match out.cast_exact::<PyTuple>() {
        Ok(several) => objects.extend(several),
        Err(_) => objects.push(out.clone()),
    }
    let Specialised { sorts, results, place, .. } = variant;
    if !variant.is_of_numbers
        || arguments.len() != sorts.len()
        || objects.len() != sorts.len() + results.len()
    {
        return Ok(false);
    }
    let parameters = objects.iter().zip(sorts).filter(|(_, sort)| !sort.is_array);
    let Some(numbers) = parameters.map(|(object, &sort)| number(object, sort)).collect::<Option<Few<_>>>()
    else {
        return Ok(false);
    };
    // With no array among the arguments there is one point, whatever `out` has.
    let shape = (numbers.len() == sorts.len()).then(Few::new);
    let (mut arrays, mut numbers) = (Arrays { place, shape, owners: Few::new() }, numbers.iter());
    let mut given = SmallVec::<[_; 8]>::new();
    for (index, object) in objects.iter().enumerate() {
        let direct = match sorts.get(index) {
            Some(sort) if sort.is_array => arrays.add(object, sort.dtype, false),
            Some(_) => numbers.next().map(|number| CallArgument::Parameter(number.bytes())),
            None => arrays.add(object, results[index - sorts.len()].0, true),
        };
        let Some(direct) = direct else { return Ok(false) };
        given.push(direct);
    }
    let (points, mut is_queued) = (arrays.shape.iter().flatten().product(), false);
    place.run(py, &arrays.owners, variant.can_fault, |queue| {
        for input in &given[..sorts.len()] {
            if let CallArgument::Array(buffer) = input {
                dynamic::unspoiled(buffer)?;
            }
        }
        // SAFETY: each of CuPy's arrays is on this device with that many points, and its stream waits for ours.
        unsafe { variant.function.launch_direct(queue, points, &given) }.map(|queued| is_queued = queued)
    })?;
    Ok(is_queued)
}
