//! The call that loops repeat: the types of the last call, `out`, and dense arrays of one shape that can be
//! [glanced at](crate::glance). It leaves every other call, and every refusal, to the general path.

use lanework::__private::dynamic::{self, CallArgument};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use crate::Few;
use crate::glance::Glances;
use crate::map::Specialised;
use crate::number::TypedNumber;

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
    let Some(numbers) =
        parameters.map(|(object, &sort)| TypedNumber::like(object, sort)).collect::<Option<Few<_>>>()
    else {
        return Ok(false);
    };
    // With no array among the arguments there is one point, whatever `out` has.
    let mut shape = (numbers.len() == sorts.len()).then(Few::new);
    let (mut arrays, mut numbers) = (Glances::new(place), numbers.iter());
    let mut add = |object, dtype, is_written| {
        let array = arrays.add(object, dtype, is_written)?;
        let argument = array.buffer.map_or(CallArgument::Lent(array.address), CallArgument::Array);
        (*shape.get_or_insert_with(|| array.shape.clone()) == array.shape).then_some(argument)
    };
    let mut given = SmallVec::<[_; 8]>::new();
    for (index, object) in objects.iter().enumerate() {
        let direct = match sorts.get(index) {
            Some(sort) if sort.is_array => add(object, sort.dtype, false),
            Some(_) => numbers.next().map(|number| CallArgument::Parameter(number.bytes())),
            None => add(object, results[index - sorts.len()].0, true),
        };
        let Some(direct) = direct else { return Ok(false) };
        given.push(direct);
    }
    let (points, mut is_queued) = (shape.iter().flatten().product(), false);
    place.run(py, &arrays.owners, variant.can_fault, |queue| {
        for input in &given[..sorts.len()] {
            if let CallArgument::Array(buffer) = input {
                dynamic::unspoiled(buffer)?;
            }
        }
        // SAFETY: each array of another library is on this device with that many points, and its stream waits for ours.
        unsafe { variant.function.launch_direct(queue, points, &given) }.map(|queued| is_queued = queued)
    })?;
    Ok(is_queued)
}
