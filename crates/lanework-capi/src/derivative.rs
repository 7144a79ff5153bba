//! Recording derivatives.

use std::ffi::c_char;

use lanework_record::{OwnRule, Wanted};

use crate::{
    BuilderHandle, Status, TypeCode, Unit, Value,
    builder::{record_value, record_values},
    draft::Draft,
    pointer::{array, produce, produce_all, string},
    status::guard,
    value::{read_types, read_values},
};

/// Starts a function that is to be differentiated, and gives its parameters. It may use the values around it, which are
/// constants to its derivative. Such functions nest, as for a Hessian.
///
/// # Safety
/// `types` holds `count` of them, and `out` has room for as many values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_begin_derivative(
    builder: BuilderHandle,
    types: *const TypeCode,
    count: usize,
    out: *mut Value,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        record_values(builder, out, count, |draft| {
            Ok(draft.code.begin_closure("derivative", &read_types(types, count)?)?)
        })
    }
}

/// Ends the innermost such function, which has `rows` results, and applies it to `columns` arguments. `out` gets its
/// results there, and then the derivative of this `kind`:
///
/// - "jacobian": `rows * columns` entries, row by row. With one row that is the gradient. "forward" and "reverse" force
///   a mode, and "symmetric" computes one triangle of the Jacobian of a gradient.
/// - "jvp": `rows` entries, the product with `vector`, which has `columns` values.
/// - "vjp": `columns` entries, the product of `vector`, which has `rows` values, with it.
///
/// Unless it is null, `pattern` gets a byte for each entry: 0 if that is known to be zero, and else 1.
///
/// # Safety
/// `kind` is a C string, and the arrays hold, or have room for, as much as is said above.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_end_derivative(
    builder: BuilderHandle,
    kind: *const c_char,
    results: *const Value,
    rows: usize,
    arguments: *const Value,
    columns: usize,
    vector: *const Value,
    out: *mut Value,
    pattern: *mut u8,
) -> Status {
    guard(|| {
        // SAFETY: the caller's promise.
        let wanted: Wanted =
            unsafe { string(kind, "kind") }?.parse().map_err(lanework_record::Error::Invalid)?;
        let (height, width, multiplied) = match wanted {
            Wanted::TimesVector => (rows, 1, columns),
            Wanted::VectorTimes => (1, columns, rows),
            _ => (rows, columns, 0),
        };
        let entries = height.saturating_mul(width);
        let step = |draft: &mut Draft| {
            // SAFETY: the caller's promise.
            let read = |values, count, name| unsafe { read_values(&draft.handles, values, count, name) };
            let (results, arguments) =
                (read(results, rows, "results")?, read(arguments, columns, "arguments")?);
            let (vector, closure) = (read(vector, multiplied, "vector")?, draft.code.end_closure(&results)?);
            let found = draft.code.differentiate(&closure, &arguments, rows, wanted, &vector)?;
            if !pattern.is_null() {
                let pattern = array(pattern, entries, "pattern")?.cast::<u8>();
                // SAFETY: each entry lies within the matrix, which `pattern` has room for.
                unsafe {
                    pattern.write_bytes(0, entries);
                    found
                        .entries
                        .iter()
                        .for_each(|(row, column, _)| pattern.add(row * width + column).write(1));
                }
            }
            let ty = |row: usize, column: usize| {
                if wanted == Wanted::TimesVector { results[row].ty() } else { arguments[column].ty() }
            };
            let nodes = [&found.values[..], &found.dense(height, width, ty)].concat();
            Ok(draft.handles.of_nodes(nodes)?.into_iter().map(|id| Value { id }))
        };
        // SAFETY: the caller's promise.
        unsafe { produce_all(out, entries.saturating_add(rows), || builder.edit(step)) }
    })
}

/// The same value, as a constant to every derivative.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_stop_gradient(
    builder: BuilderHandle,
    value: Value,
    out: *mut Value,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { record_value(builder, out, |draft| Ok(draft.code.stop_gradient(value.get(&draft.handles)?)?)) }
}

/// A unit that computes what `unit` does, and is differentiated by these units. One that is null is the transpose of the
/// other; with both null, its results are constants to every derivative.
///
/// Both take the unit's parameters, and then its results. `forward` then takes a tangent for each float among the
/// parameters, and gives one for each among the results. `reverse` goes the other way, with cotangents.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_with_rule(
    builder: BuilderHandle,
    unit: Unit,
    forward: Unit,
    reverse: Unit,
    out: *mut Unit,
) -> Status {
    let step = |draft: &mut Draft| {
        let [forward, reverse] =
            [forward, reverse].map(|rule| (rule.id != 0).then(|| rule.get(&draft.handles)).transpose());
        let ruled = draft
            .code
            .with_rule(unit.get(&draft.handles)?, OwnRule { forward: forward?, reverse: reverse? })?;
        Ok(Unit { id: draft.handles.of_unit(ruled) })
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || builder.edit(step)) })
}
