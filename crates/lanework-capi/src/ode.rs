//! Recording the solution of one path of a system of differential equations.

use std::ffi::c_char;

use lanework_record::{
    Checking, Node, Primitive,
    ir::{Binary, Constant},
};
use lanework_routines::ode::{self, OdeMethod, PathEvent, PathProblem, PathStatus, Sampling};

use crate::{
    Array, BuilderHandle, Status, TypeCode, Value,
    builder::record_values,
    draft::Draft,
    pointer::{array, produce, read_sized, string, write_text},
    status::{CallError, Result, guard},
    value::{read_types, read_values},
};

/// The results before the state: the time, the status, the event, and two counts of steps.
const OUTCOME_VALUES: usize = 5;

/// A function that may use the values around it. It belongs to the builder that made it, and needs no release.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Closure {
    /// Opaque.
    pub id: u64,
}

impl Closure {
    fn tag(draft: &Draft) -> u64 {
        u64::from(draft.code.serial()) << 32
    }

    fn get(self, draft: &Draft) -> Result<lanework_record::Closure> {
        let found = draft.closures.get((self.id ^ Self::tag(draft)) as usize).cloned();
        Ok(found.ok_or(lanework_record::Error::Foreign("closure"))?)
    }
}

/// A function of the time and the state, at whose root a path stops.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// It gives one number.
    pub function: Closure,
    /// Above 0 it counts only as it rises through zero, below 0 only as it falls, and at 0 both ways.
    pub direction: i32,
}

/// One path of `dy/dt = slope(t, y)`. All its floats have one type.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// `sizeof(LaneworkPath)`, as the program was compiled.
    pub struct_size: usize,
    /// "explicit" or "stiff".
    pub method: *const c_char,
    /// From the time and the state to the state's rate of change.
    pub slope: Closure,
    /// The count of the equations.
    pub equations: usize,
    /// The first state: a value for each equation.
    pub start: *const Value,
    /// The first and the last time.
    pub span: [Value; 2],
    /// A step's error may be this share of each value,
    pub relative_tolerance: Value,
    /// and so much more: a value for each equation.
    pub absolute_tolerances: *const Value,
    /// Null to let the error choose the steps, or else their length.
    pub fixed_step: Value,
    /// No step is longer. It may be infinite.
    pub max_step: Value,
    /// The most steps to try, or 0 for a million.
    pub max_steps: u32,
    /// The first of these that happens stops the path.
    pub events: *const Event,
    /// Their count.
    pub event_count: usize,
    /// The times at which the state is wanted, in the order in which they are passed.
    pub times: *const f64,
    /// Their count.
    pub time_count: usize,
    /// Null to get the states at those times as results. Or else a table with `axes` 0, which a launch passes as an
    /// input, and which gets them: by path, by equation, and by time.
    pub samples: Array,
    /// With `samples`, another such table, which a launch fills with the same times as floats of the state's type;
    pub sample_times: Array,
    /// and the number of this path, a u64 that no other point has.
    pub number: Value,
}

/// Starts a closure, and gives its parameters. It is a unit that may use the values in scope around it.
///
/// # Safety
/// `name` is a C string, `types` holds `count` of them, and `out` has room for as many values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_begin_closure(
    builder: BuilderHandle,
    name: *const c_char,
    types: *const TypeCode,
    count: usize,
    out: *mut Value,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        record_values(builder, out, count, |draft| {
            Ok(draft.code.begin_closure(&string(name, "name")?, &read_types(types, count)?)?)
        })
    }
}

/// Ends the innermost closure, with these results.
///
/// # Safety
/// `results` holds `count` values, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_end_closure(
    builder: BuilderHandle,
    results: *const Value,
    count: usize,
    out: *mut Closure,
) -> Status {
    let step = |draft: &mut Draft| {
        // SAFETY: the caller's promise.
        let results = unsafe { read_values(&draft.handles, results, count, "results") }?;
        draft.closures.push(draft.code.end_closure(&results)?);
        Ok(Closure { id: Closure::tag(draft) | (draft.closures.len() - 1) as u64 })
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || builder.edit(step)) })
}

/// The solver writes its samples with no check, so one comes first.
fn written(draft: &mut Draft, path: &Path) -> Result<Sampling<'static>> {
    let Draft { code, handles, .. } = draft;
    let (times, values) = (handles.array(path.sample_times.id)?, handles.array(path.samples.id)?);
    let sampling = Sampling::Written {
        times: code.table_memory(times, false)?,
        values: code.table_memory(values, true)?,
        path: path.number.get(handles)?,
    };
    let mut binary = |operator, a, b| code.apply(Primitive::Binary(operator), &[a, b], Checking::Never);
    let each = binary(Binary::Mul, times.axes[0].0, Node::of(path.equations))?;
    let each = binary(Binary::Max, each, Node::of(1u64))?;
    let room = binary(Binary::Div, values.axes[0].0, each)?;
    code.check_index(path.number.get(handles)?, room, || format!("the paths of {}", values.name))?;
    Ok(sampling)
}

/// # Safety
/// What `path` points to may be read.
unsafe fn record(draft: &mut Draft, path: &Path, count: usize) -> Result<Vec<Node>> {
    // SAFETY: the caller's promise.
    let (method, start, absolute_tolerances, events, times) = unsafe {
        (
            string(path.method, "method")?,
            read_values(&draft.handles, path.start, path.equations, "start")?,
            read_values(&draft.handles, path.absolute_tolerances, path.equations, "absolute_tolerances")?,
            array(path.events, path.event_count, "events")?.as_ref(),
            array(path.times, path.time_count, "times")?.as_ref(),
        )
    };
    let method = match &*method {
        "explicit" => OdeMethod::Explicit,
        "stiff" => OdeMethod::Stiff,
        other => return Err(CallError::invalid(format!("`method` is explicit or stiff, not `{other}`"))),
    };
    let span = [path.span[0].get(&draft.handles)?, path.span[1].get(&draft.handles)?];
    ode::validate_times(times, span.map(|end| end.constant().map(|time| time.to_f64())))?;
    let (sampling, returned) = match path.samples.id {
        0 => (Sampling::Returned(times), times.len()),
        _ => (written(draft, path)?, 0),
    };
    let results = start.len().saturating_mul(1 + returned).saturating_add(OUTCOME_VALUES);
    if results != count {
        return Err(CallError::invalid(format!("the path has {results} results, not {count}")));
    }
    let event = |event: &Event| {
        Ok(PathEvent {
            function: event.function.get(draft)?,
            crossings: [event.direction >= 0, event.direction <= 0],
        })
    };
    let has_fixed_steps = path.fixed_step.id != 0;
    let zero = Node::Constant(Constant::from_bits(span[0].ty(), 0));
    let problem = PathProblem {
        slope: &path.slope.get(draft)?,
        events: &events.iter().map(event).collect::<Result<Vec<_>>>()?,
        method,
        span,
        start: &start,
        relative_tolerance: path.relative_tolerance.get(&draft.handles)?,
        absolute_tolerances: &absolute_tolerances,
        first_step: if has_fixed_steps { path.fixed_step.get(&draft.handles)? } else { zero },
        max_step: path.max_step.get(&draft.handles)?,
        has_fixed_steps,
        max_steps: Node::of(if path.max_steps == 0 { ode::DEFAULT_MAX_STEPS } else { path.max_steps }),
        sampling,
    };
    let end = ode::solve_path(&mut draft.code, &problem)?;
    Ok([&[end.time, end.status, end.event, end.steps, end.rejected][..], &end.state, &end.samples].concat())
}

/// Records the solution of one path. Its `count` results are the time that it reached; its status, and the position of
/// the event that stopped it or -1, as i32; the steps that it took and that it rejected, as u32; the last state; and,
/// unless they go to a table, the samples, by equation and then by time. What it did not reach is NaN.
///
/// # Safety
/// `path` may be read, with what it points to, and `out` has room for `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_solve_path(
    builder: BuilderHandle,
    path: *const Path,
    out: *mut Value,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        record_values(builder, out, count, |draft| {
            record(draft, &read_sized(path, "path", "set it with `sizeof`")?, count)
        })
    }
}

/// Writes the meaning of a path's status, as `lanework_device_describe` writes. It is 0 at the end of the span, 1 at an
/// event, and negative if the path has failed.
///
/// # Safety
/// `text` has room for `size` bytes, and `needed` is null or may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_path_status_describe(
    status: i32,
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    guard(|| {
        let found = PathStatus::ALL.iter().find(|&&it| it as i32 == status);
        let found = found.ok_or_else(|| CallError::invalid(format!("no path has the status {status}")))?;
        // SAFETY: the caller's promise.
        unsafe { write_text(&found.to_string(), text, size, needed) }
    })
}
