//! Recording intrinsics, assertions and prints.

use std::ffi::c_char;

use lanework::__private::dynamic::intrinsic;
use lanework_record::format_of;

use crate::{
    BuilderHandle, Status, Value,
    builder::record_values,
    draft::Draft,
    pointer::string,
    status::{CallError, guard},
    value::read_values,
};

/// Records the intrinsic of that name, such as "grid_index_x", "block_barrier", "warp_sum" or "philox_bits", which has
/// `result_count` results. The manual lists them.
///
/// # Safety
/// `name` is a C string, `operands` holds `count` values, and `out` has room for `result_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_intrinsic(
    builder: BuilderHandle,
    name: *const c_char,
    operands: *const Value,
    count: usize,
    out: *mut Value,
    result_count: usize,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (name, operands) =
            unsafe { (string(name, "name")?, read_values(&draft.handles, operands, count, "operands")?) };
        let results = intrinsic(&mut draft.code, &name, &operands)?;
        match results.len() {
            found if found == result_count => Ok(results),
            found => Err(CallError::invalid(format!("`{name}` has {found} results, not {result_count}"))),
        }
    };
    // SAFETY: the caller's promise.
    unsafe { record_values(builder, out, result_count, step) }
}

/// Records a fault that happens unless `condition` holds. Its message is a format, as for `lanework_builder_print`,
/// with at most two values.
///
/// # Safety
/// `format` is a C string, and `values` holds `count` of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_assert(
    builder: BuilderHandle,
    condition: Value,
    format: *const c_char,
    values: *const Value,
    count: usize,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (format, values) =
            unsafe { (string(format, "format")?, read_values(&draft.handles, values, count, "values")?) };
        Ok(draft.code.assert(condition.get(&draft.handles)?, &format, &values)?)
    };
    guard(|| builder.edit(step))
}

/// Records text for the host's standard output. `format` is one of Rust's, such as "x = {:.3}\n", with a pair of
/// braces for each value.
///
/// # Safety
/// `format` is a C string, and `values` holds `count` of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_print(
    builder: BuilderHandle,
    format: *const c_char,
    values: *const Value,
    count: usize,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (format, values) =
            unsafe { (string(format, "format")?, read_values(&draft.handles, values, count, "values")?) };
        Ok(draft.code.print(format_of(&format, &values)?, &values)?)
    };
    guard(|| builder.edit(step))
}
