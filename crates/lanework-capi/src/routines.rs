//! Recording the routines for small matrices, sorting and tables.

use std::ffi::c_char;

use lanework_routines::{Algorithm, Interpolation, Routine, TableView};

use crate::{
    Array, BuilderHandle, Status, Value,
    builder::{record_value, record_values},
    draft::Draft,
    pointer::{self, non_null, string},
    status::{CallError, Result},
    value::read_values,
};

/// The shape of a routine's matrices.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MatrixShape {
    /// Of the first matrix, or the length of a list.
    pub rows: usize,
    /// Of the first matrix; 1 for a list.
    pub columns: usize,
    /// The columns of the second matrix, or 0 if the routine takes none.
    pub right_sides: usize,
    /// Unless it is 0, an entry is two floats, with the real part first.
    pub is_complex: u32,
    /// Unless it is 0, matrices are listed column by column, and not row by row.
    pub by_columns: u32,
}

/// Records the routine of that name, such as "solve", "cholesky", "eigen" or "sort". The manual lists them, with their
/// operands and results, which follow one another in `operands` and in `out`.
///
/// # Safety
/// `name` is a C string, `shape` may be read, `operands` holds `count` values, and `out` has room for `result_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_routine(
    builder: BuilderHandle,
    name: *const c_char,
    shape: *const MatrixShape,
    operands: *const Value,
    count: usize,
    out: *mut Value,
    result_count: usize,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (name, shape, operands) = unsafe {
            let operands = read_values(&draft.handles, operands, count, "operands")?;
            (string(name, "name")?, non_null(shape, "shape")?.read(), operands)
        };
        let MatrixShape { rows, columns, right_sides, .. } = shape;
        let (is_complex, by_columns) = (shape.is_complex != 0, shape.by_columns != 0);
        let routine = Routine {
            algorithm: Algorithm::named(&name)?,
            rows,
            columns,
            right_sides,
            is_complex,
            by_columns,
        };
        let results = routine.record(&mut draft.code, &operands)?.concat();
        if results.len() != result_count {
            return Err(CallError::invalid(format!(
                "`{name}` has {} results here, not {result_count}",
                results.len()
            )));
        }
        Ok(results)
    };
    // SAFETY: the caller's promise.
    unsafe { record_values(builder, out, result_count, step) }
}

fn table(draft: &mut Draft, array: Array) -> Result<TableView> {
    let array = draft.handles.array(array.id)?;
    let [(offset, ty)] = array.element.fields[..] else {
        return Err(CallError::invalid(format!("`{}` holds structs, and a table holds numbers", array.name)));
    };
    Ok(TableView::stored(&mut draft.code, array, (ty.size(), offset), ty)?)
}

/// Gives the count of the entries of a sorted array that are below `x`, as a u64; unless `or_equal` is 0, those that
/// equal it count too. NaN is above every number. The entries are cast to the type of `x`.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_search_sorted(
    builder: BuilderHandle,
    sorted: Array,
    x: Value,
    or_equal: u32,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        let (sorted, x) = (table(draft, sorted)?, x.get(&draft.handles)?);
        Ok(sorted.search_sorted(&mut draft.code, x, or_equal != 0)?)
    };
    // SAFETY: the caller's promise.
    unsafe { record_value(builder, out, step) }
}

/// Gives the value at a point of a grid, by the `method` "linear" or "cubic". Each of the `count` axes rises, and
/// `values` has an axis for each. Outside the grid it is the value at the nearest edge. If the lengths do not fit, to
/// use it is a fault.
///
/// # Safety
/// `method` is a C string, `axes` and `point` hold `count` each, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_interpolate(
    builder: BuilderHandle,
    method: *const c_char,
    axes: *const Array,
    values: Array,
    point: *const Value,
    count: usize,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (method, axes, point) = unsafe {
            let point = read_values(&draft.handles, point, count, "point")?;
            (string(method, "method")?, pointer::array(axes, count, "axes")?.as_ref(), point)
        };
        let axes = axes.iter().map(|&axis| table(draft, axis)).collect::<Result<Vec<_>>>()?;
        let (method, values) = (Interpolation::named(&method)?, table(draft, values)?);
        Ok(lanework_routines::interpolate(&mut draft.code, method, &axes, &values, &point)?)
    };
    // SAFETY: the caller's promise.
    unsafe { record_value(builder, out, step) }
}
