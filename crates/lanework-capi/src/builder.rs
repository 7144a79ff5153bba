//! Recording a function of one point, or a kernel.

use std::ffi::{c_char, c_void};

use lanework_record::{
    Checking, InputGroup, Node, Primitive,
    ir::{Constant, Site, SiteId, Type},
};

use crate::{
    BuilderHandle, Status, TypeCode, Unit, Value,
    draft::Draft,
    pointer::{non_null, produce, produce_all, string},
    status::{CallError, Result, guard},
    value::{decode, read_types, read_values},
};

/// Records a step that gives one value.
///
/// # Safety
/// `out` is null or may be written.
pub(crate) unsafe fn record_value(
    builder: BuilderHandle,
    out: *mut Value,
    step: impl FnOnce(&mut Draft) -> Result<Node>,
) -> Status {
    let named = |draft: &mut Draft| {
        let node = step(draft)?;
        Ok(Value { id: draft.handles.of_node(node)? })
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || builder.edit(named)) })
}

/// Records a step that gives `count` values.
///
/// # Safety
/// `values` is null or has room for that many.
pub(crate) unsafe fn record_values(
    builder: BuilderHandle,
    values: *mut Value,
    count: usize,
    step: impl FnOnce(&mut Draft) -> Result<Vec<Node>>,
) -> Status {
    let named = |draft: &mut Draft| {
        let nodes = step(draft)?;
        Ok(draft.handles.of_nodes(nodes)?)
    };
    let make = || Ok(builder.edit(named)?.into_iter().map(|id| Value { id }));
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce_all(values, count, make) })
}

/// Starts a function of one point. A call that fails leaves the builder usable.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_create(out: *mut BuilderHandle) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || Ok(BuilderHandle::new(Draft::new()))) })
}

/// Starts a kernel. `block` is null, or the threads along x, y and z in the blocks of every launch.
///
/// # Safety
/// `name` is a C string, `block` is null or holds three numbers, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_create_kernel(
    name: *const c_char,
    block: *const usize,
    out: *mut BuilderHandle,
) -> Status {
    let create = || {
        // SAFETY: the caller's promise.
        let (name, block) = unsafe { (string(name, "name")?, block.cast::<[usize; 3]>().as_ref()) };
        Ok(BuilderHandle::new(Draft::of_kernel(&name, block.map(|sizes| sizes.map(|size| size as u64)))?))
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, create) })
}

/// Sets an option of the compiler: "name"; "plan" to "thread", "waves", "pieces" or "rounds"; "float_mode" to
/// "faithful", "algebra" or "strict"; "fuse" or "cache" to "true" or "false"; "scratch_budget" to a number of bytes.
/// A kernel has only "fuse".
///
/// # Safety
/// `option` and `value` are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_set_option(
    builder: BuilderHandle,
    option: *const c_char,
    value: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: the caller's promise.
        let (option, value) = unsafe { (string(option, "option")?, string(value, "value")?) };
        builder.edit(|draft| draft.set_option(&option, &value))
    })
}

/// Sets the source line that the faults of later operations name. With a null `file` they name none.
///
/// # Safety
/// `file` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_set_location(
    builder: BuilderHandle,
    file: *const c_char,
    line: u32,
) -> Status {
    guard(|| {
        // SAFETY: the caller's promise.
        let file = unsafe { string(file, "file") }.ok();
        builder.edit(|Draft { code, .. }| {
            let function = code.code().name.clone().into();
            let site =
                file.map(|file| Site { file: file.into_owned().into(), line, function, ..Site::default() });
            let site = site.map_or(Ok(SiteId::UNKNOWN), |site| code.add_site(site))?;
            Ok(code.move_to(site)?)
        })
    })
}

/// Adds an argument that is a buffer, with one C struct of these fields for each point. It gives a value for each field.
///
/// # Safety
/// `types` holds `count` of them, and `out` has room for as many values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_add_input(
    builder: BuilderHandle,
    types: *const TypeCode,
    count: usize,
    out: *mut Value,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        record_values(builder, out, count, |draft| {
            draft.add_input(InputGroup::Points, &read_types(types, count)?)
        })
    }
}

/// As `lanework_builder_add_input`, for one struct that each launch passes by value. A kernel may have these too.
///
/// # Safety
/// `types` holds `count` of them, and `out` has room for as many values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_add_parameter(
    builder: BuilderHandle,
    types: *const TypeCode,
    count: usize,
    out: *mut Value,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { record_values(builder, out, count, |draft| draft.add_parameter(&read_types(types, count)?)) }
}

/// Adds a result: a buffer that gets one C struct of these values for each point.
///
/// # Safety
/// `values` holds `count` of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_add_output(
    builder: BuilderHandle,
    values: *const Value,
    count: usize,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        draft.add_output(unsafe { read_values(&draft.handles, values, count, "values") }?)
    };
    guard(|| builder.edit(step))
}

/// Makes a constant from the number at `data`. Unlike other values, it is valid inside and outside every unit.
///
/// # Safety
/// `data` holds a number of that type, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_constant(
    builder: BuilderHandle,
    r#type: TypeCode,
    data: *const c_void,
    out: *mut Value,
) -> Status {
    let step = |_: &mut Draft| {
        let (ty, data) = (decode(r#type)?, non_null(data, "data")?);
        // SAFETY: the caller's promise.
        let bits = unsafe {
            match ty.size() {
                1 => data.cast::<u8>().read().into(),
                2 => data.cast::<u16>().read_unaligned().into(),
                4 => data.cast::<u32>().read_unaligned().into(),
                _ => data.cast::<u64>().read_unaligned(),
            }
        };
        let constant = if ty == Type::Bool { (bits != 0).into() } else { Constant::from_bits(ty, bits) };
        Ok(Node::of(constant))
    };
    // SAFETY: the caller's promise.
    unsafe { record_value(builder, out, step) }
}

/// Records the operation of that name, such as "add", "lt", "sin" or "select". The manual lists them. Operands are
/// never converted.
///
/// # Safety
/// `operation` is a C string, `operands` holds `count` values, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_apply(
    builder: BuilderHandle,
    operation: *const c_char,
    operands: *const Value,
    count: usize,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (name, operands) = unsafe {
            (string(operation, "operation")?, read_values(&draft.handles, operands, count, "operands")?)
        };
        let operation = Primitive::named(&name)
            .ok_or_else(|| CallError::invalid(format!("no operation is called `{name}`")))?;
        let checking = draft.checking();
        Ok(draft.code.apply(operation, &operands, checking)?)
    };
    // SAFETY: the caller's promise.
    unsafe { record_value(builder, out, step) }
}

/// Converts a value as Rust's `as` does: integers wrap, and floats saturate. A number is true unless it is zero.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_cast(
    builder: BuilderHandle,
    value: Value,
    r#type: TypeCode,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        let value = value.get(&draft.handles)?;
        Ok(draft.code.apply(Primitive::Cast(decode(r#type)?), &[value], Checking::WhenUsed)?)
    };
    // SAFETY: the caller's promise.
    unsafe { record_value(builder, out, step) }
}

/// The same bits as another type of the same size.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_bitcast(
    builder: BuilderHandle,
    value: Value,
    r#type: TypeCode,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        let value = value.get(&draft.handles)?;
        Ok(draft.code.apply(Primitive::Bitcast(decode(r#type)?), &[value], Checking::Never)?)
    };
    // SAFETY: the caller's promise.
    unsafe { record_value(builder, out, step) }
}

/// Starts a unit, and gives a value for each of its arguments. Operations go into it until it is ended; it may use
/// only those values and constants. Units may be begun inside one another.
///
/// # Safety
/// `name` is a C string, `types` holds `count` of them, and `out` has room for as many values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_begin_unit(
    builder: BuilderHandle,
    name: *const c_char,
    types: *const TypeCode,
    count: usize,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (name, types) = unsafe { (string(name, "name")?, read_types(types, count)?) };
        Ok(draft.code.begin_unit(&name, &types)?)
    };
    // SAFETY: the caller's promise.
    unsafe { record_values(builder, out, count, step) }
}

/// Ends the innermost unit, with these results.
///
/// # Safety
/// `results` holds `count` values, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_end_unit(
    builder: BuilderHandle,
    results: *const Value,
    count: usize,
    out: *mut Unit,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let unit =
            draft.code.end_unit(&unsafe { read_values(&draft.handles, results, count, "results") }?)?;
        Ok(Unit { id: draft.handles.of_unit(unit) })
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || builder.edit(step)) })
}

/// Calls a unit, which has `result_count` results. The compiler may inline the call, or run many at once.
///
/// # Safety
/// `arguments` holds `count` values, and `out` has room for `result_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_call(
    builder: BuilderHandle,
    unit: Unit,
    arguments: *const Value,
    count: usize,
    out: *mut Value,
    result_count: usize,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let (unit, arguments) = (unit.get(&draft.handles)?, unsafe {
            read_values(&draft.handles, arguments, count, "arguments")
        }?);
        // A call that is recorded may fault, even if nothing uses its results.
        let expected = draft.code.unit(unit)?.results.len();
        if result_count != expected {
            return Err(CallError::invalid(format!("the unit has {expected} results, not {result_count}")));
        }
        Ok(draft.code.call(unit, &arguments)?)
    };
    // SAFETY: the caller's promise.
    unsafe { record_values(builder, out, result_count, step) }
}

/// Releases the handle, with its values and units. The functions that were compiled from it live on.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_builder_release(builder: BuilderHandle) -> Status {
    builder.release()
}
