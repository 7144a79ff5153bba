//! Recording with arrays: a kernel's arguments, a function's tables, and shared, local and constant arrays.

use std::ffi::{c_char, c_void};

use lanework_record::{ArrayForm, Checking, InputGroup, Layout, NdPlace, Slot, ir::Type};

use crate::{
    BuilderHandle, Status, TypeCode, Value,
    builder::{record_value, record_values},
    draft::Draft,
    pointer::{self, produce, string},
    status::{CallError, Result, guard},
    value::{read_types, read_values},
};

/// An array of C structs with any number of axes. It belongs to the builder that made it, and needs no release.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Array {
    /// Opaque.
    pub id: u64,
}

/// Makes an array whose elements are structs of these fields.
///
/// # Safety
/// `name` is a C string, `types` holds `count` of them, and `out` may be written.
unsafe fn declare(
    builder: BuilderHandle,
    (name, types, count): (*const c_char, *const TypeCode, usize),
    out: *mut Array,
    step: impl FnOnce(&mut Draft, &str, Layout) -> Result<NdPlace>,
) -> Status {
    let named = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (name, types) = unsafe { (string(name, "name")?, read_types(types, count)?) };
        if types.is_empty() {
            return Err(CallError::invalid("`count` is 0, and a struct needs a field"));
        }
        step(draft, &name, Layout::of(types)).map(|array| Array { id: draft.handles.of_array(array) })
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || builder.edit(named)) })
}

/// Adds an argument that is an array: a buffer of a kernel, or a table that every point of a function may read.
///
/// With `axes` 0 it is the whole buffer, as one axis. Otherwise a launch passes the buffer, and then by value
/// `2 * axes + 1` numbers of 64 bits that count elements: each length, each step, and the first element's position.
/// A kernel's array that is stored to must be passed as an output.
///
/// # Safety
/// `name` is a C string, `types` holds `count` of them, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_add_array(
    builder: BuilderHandle,
    name: *const c_char,
    types: *const TypeCode,
    count: usize,
    axes: usize,
    out: *mut Array,
) -> Status {
    let form = if axes == 0 { ArrayForm::Flat } else { ArrayForm::Strided(axes) };
    let step = |draft: &mut Draft, name: &str, element| {
        let array = draft.code.add_array(name, element, form, false)?;
        draft.inputs.extend(InputGroup::of_table(form));
        Ok(array)
    };
    // SAFETY: the caller's promise.
    unsafe { declare(builder, (name, types, count), out, step) }
}

/// Makes an array of each thread or point. Its contents are unspecified until they are written.
///
/// # Safety
/// `name` is a C string, `types` holds `count` of them, `shape` holds `axes` lengths, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_local_array(
    builder: BuilderHandle,
    name: *const c_char,
    types: *const TypeCode,
    count: usize,
    shape: *const usize,
    axes: usize,
    out: *mut Array,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        declare(builder, (name, types, count), out, |draft, name, element| {
            Ok(draft.code.allocate(name, element, pointer::array(shape, axes, "shape")?.as_ref(), false)?)
        })
    }
}

/// As `lanework_builder_local_array`, for one that the threads of a kernel's block share. With a null `shape` it has
/// one axis, and as many elements as fit the launch's `shared_bytes`; a kernel may have one such.
///
/// # Safety
/// As there, but `shape` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_shared_array(
    builder: BuilderHandle,
    name: *const c_char,
    types: *const TypeCode,
    count: usize,
    shape: *const usize,
    axes: usize,
    out: *mut Array,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        declare(builder, (name, types, count), out, |draft, name, element| match shape.is_null() {
            true => Ok(draft.code.dynamic_shared(name, element)?),
            false => Ok(draft.code.allocate(
                name,
                element,
                pointer::array(shape, axes, "shape")?.as_ref(),
                true,
            )?),
        })
    }
}

/// Makes an array that is compiled into the code, from its elements in row-major order.
///
/// # Safety
/// As for `lanework_builder_local_array`, and `data` holds all the elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_constant_array(
    builder: BuilderHandle,
    name: *const c_char,
    types: *const TypeCode,
    count: usize,
    shape: *const usize,
    axes: usize,
    data: *const c_void,
    out: *mut Array,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        declare(builder, (name, types, count), out, |draft, name, element| {
            let shape = pointer::array(shape, axes, "shape")?.as_ref();
            let size = shape.iter().fold(element.size, |size, &side| size.saturating_mul(side));
            Ok(draft.code.constants(
                name,
                element,
                shape,
                pointer::array(data.cast(), size, "data")?.as_ref(),
            )?)
        })
    }
}

/// Makes an array of `axes` axes over the memory of another. `geometry` has `2 * axes + 1` values, all u64, as a launch
/// passes them for `lanework_builder_add_array`. A step may wrap. Each access is also checked against that memory.
///
/// # Safety
/// `geometry` holds that many values, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_view(
    builder: BuilderHandle,
    array: Array,
    geometry: *const Value,
    axes: usize,
    out: *mut Array,
) -> Status {
    let step = |draft: &mut Draft| {
        let mut view = draft.handles.array(array.id)?.clone();
        let count = axes.saturating_mul(2).saturating_add(1);
        // SAFETY: the caller's promise.
        let words = unsafe { read_values(&draft.handles, geometry, count, "geometry") }?;
        if let Some(other) = words.iter().find(|word| word.ty() != Type::U64) {
            return Err(CallError::invalid(format!("a geometry is made of u64, not {}", other.ty())));
        }
        view.axes = (0..axes).map(|axis| (words[axis], words[axes + axis])).collect();
        (view.start, view.is_inside) = (words[2 * axes], false);
        Ok(Array { id: draft.handles.of_array(view) })
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || builder.edit(step)) })
}

/// The length of an axis, as a u64.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_length(
    builder: BuilderHandle,
    array: Array,
    axis: usize,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        let NdPlace { name, axes, .. } = draft.handles.array(array.id)?;
        axes.get(axis)
            .map(|&(length, _)| length)
            .ok_or_else(|| CallError::invalid(format!("`{name}` has no axis {axis}")))
    };
    // SAFETY: the caller's promise.
    unsafe { record_value(builder, out, step) }
}

/// The slots of `count` fields of an element, from field `first` on.
///
/// # Safety
/// `indices` is null, or holds a value for each axis.
unsafe fn fields(
    draft: &mut Draft,
    (array, indices): (Array, *const Value),
    (first, count): (usize, usize),
    is_written: bool,
) -> Result<Vec<(Slot, Type)>> {
    let array = draft.handles.array(array.id)?.clone();
    let (name, fields) = (&array.name, array.element.fields.len());
    if first.checked_add(count).is_none_or(|end| end > fields) {
        return Err(CallError::invalid(format!("an element of `{name}` has only {fields} fields")));
    }
    // SAFETY: the caller's promise.
    let indices = unsafe { read_values(&draft.handles, indices, array.axes.len(), "indices") }?;
    let checking = if is_written { Checking::Now } else { draft.checking() };
    let slots = draft.code.element(&array, &indices, checking)?;
    if is_written {
        draft.code.allow_writes(&array);
    }
    Ok(slots[first..first + count].to_vec())
}

/// Reads `count` fields of an element, from field `first` on. Each index is a u64 that counts from 0, and is checked.
///
/// # Safety
/// `indices` holds a value for each axis, and `out` has room for `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_load(
    builder: BuilderHandle,
    array: Array,
    indices: *const Value,
    first: usize,
    count: usize,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let slots = unsafe { fields(draft, (array, indices), (first, count), false) }?;
        slots.into_iter().map(|(slot, ty)| Ok(draft.code.load_slot(slot, ty)?)).collect()
    };
    // SAFETY: the caller's promise.
    unsafe { record_values(builder, out, count, step) }
}

fn expect_type(field: Type, given: Type) -> Result<()> {
    if field == given {
        Ok(())
    } else {
        Err(CallError::invalid(format!("the field is a {field}, not a {given}")))
    }
}

/// Writes `count` fields of an element, from field `first` on.
///
/// # Safety
/// `indices` holds a value for each axis, and `values` holds `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_store(
    builder: BuilderHandle,
    array: Array,
    indices: *const Value,
    first: usize,
    count: usize,
    values: *const Value,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let values = unsafe { read_values(&draft.handles, values, count, "values") }?;
        // SAFETY: the caller's promise.
        let slots = unsafe { fields(draft, (array, indices), (first, count), true) }?;
        slots.iter().zip(&values).try_for_each(|(&(_, ty), value)| expect_type(ty, value.ty()))?;
        slots
            .into_iter()
            .zip(values)
            .try_for_each(|((slot, _), value)| Ok(draft.code.store_slot(slot, value)?))
    };
    guard(|| builder.edit(step))
}

/// Updates a field of 32 or 64 bits indivisibly, and gives its old value. "add", "min", "max", "and", "or", "xor" and
/// "swap" have one operand, and "compare_exchange" has the expected value and the new one.
///
/// # Safety
/// `operation` is a C string, `indices` holds a value for each axis, `operands` holds `count`, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_atomic(
    builder: BuilderHandle,
    operation: *const c_char,
    array: Array,
    indices: *const Value,
    field: usize,
    operands: *const Value,
    count: usize,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (name, operands) = unsafe {
            (string(operation, "operation")?, read_values(&draft.handles, operands, count, "operands")?)
        };
        // SAFETY: the caller's promise.
        let (slot, ty) = unsafe { fields(draft, (array, indices), (field, 1), true) }?[0];
        operands.iter().try_for_each(|operand| expect_type(ty, operand.ty()))?;
        Ok(draft.code.update_by_name(slot, &name, &operands)?)
    };
    // SAFETY: the caller's promise.
    unsafe { record_value(builder, out, step) }
}
