//! Recording branches and loops.
//!
//! Nothing falls through: each arm ends with a jump. Values that an arm computes leave it only as a region's results.

use lanework_record::{RegionHandle, Result as Recorded};

use crate::{
    BuilderHandle, Status, TypeCode, Value,
    builder::record_values,
    draft::Draft,
    pointer::{non_null, produce},
    status::{CallError, Result, guard},
    value::{read_types, read_values},
};

/// A block, a branch or a loop. It belongs to the builder that made it, and needs no release.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Region {
    /// Opaque.
    pub id: u64,
}

/// # Safety
/// `out` is null or may be written.
unsafe fn begin(
    builder: BuilderHandle,
    out: *mut Region,
    step: impl FnOnce(&mut Draft) -> Result<RegionHandle>,
) -> Status {
    let named = |draft: &mut Draft| step(draft).map(|region| Region { id: draft.handles.of_region(region) });
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || builder.edit(named)) })
}

fn step_on(
    builder: BuilderHandle,
    region: Region,
    step: impl FnOnce(&mut Draft, RegionHandle) -> Result<()>,
) -> Status {
    guard(|| builder.edit(|draft| step(draft, draft.handles.region(region.id)?)))
}

fn plain_step(builder: BuilderHandle, step: fn(&mut lanework_record::Recorder) -> Recorded<()>) -> Status {
    guard(|| builder.edit(|draft| Ok(step(&mut draft.code)?)))
}

/// Opens a region that runs once, and that a jump can leave early.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_begin_block(builder: BuilderHandle, out: *mut Region) -> Status {
    // SAFETY: the caller's promise.
    unsafe { begin(builder, out, |draft| Ok(draft.code.begin_block()?)) }
}

/// Opens a branch, and starts the arm that runs if `condition`, a bool, holds. It must get a second arm.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_begin_if(
    builder: BuilderHandle,
    condition: Value,
    out: *mut Region,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { begin(builder, out, |draft| Ok(draft.code.begin_if(condition.get(&draft.handles)?)?)) }
}

/// Starts the second arm of the innermost region, a branch whose first arm has ended with a jump.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_builder_begin_else(builder: BuilderHandle) -> Status {
    plain_step(builder, |code| code.begin_else())
}

/// Opens a loop that carries `count` values, given for its first round. `current` gets them for the round under way.
///
/// # Safety
/// `first` holds `count` values, `current` has room for as many, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_begin_loop(
    builder: BuilderHandle,
    first: *const Value,
    count: usize,
    current: *mut Value,
    out: *mut Region,
) -> Status {
    let step = |draft: &mut Draft| {
        let out = non_null(out, "out")?;
        // SAFETY: the caller's promise.
        let (region, current) =
            draft.code.begin_loop(&unsafe { read_values(&draft.handles, first, count, "first") }?)?;
        // SAFETY: the caller's promise.
        unsafe { out.write(Region { id: draft.handles.of_region(region) }) };
        Ok(current)
    };
    // SAFETY: the caller's promise.
    unsafe { record_values(builder, current, count, step) }
}

/// Ends the arm by starting the next round of a loop that it is inside, with these values.
///
/// # Safety
/// `next` holds `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_repeat(
    builder: BuilderHandle,
    region: Region,
    next: *const Value,
    count: usize,
) -> Status {
    step_on(builder, region, |draft, region| {
        // SAFETY: the caller's promise.
        Ok(draft.code.repeat(region, &unsafe { read_values(&draft.handles, next, count, "next") }?)?)
    })
}

/// Ends the arm by leaving a region that it is inside, with its results. All exits of a region give the same types.
///
/// # Safety
/// `results` holds `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_leave(
    builder: BuilderHandle,
    region: Region,
    results: *const Value,
    count: usize,
) -> Status {
    step_on(builder, region, |draft, region| {
        // SAFETY: the caller's promise.
        Ok(draft.code.leave(region, &unsafe { read_values(&draft.handles, results, count, "results") }?)?)
    })
}

/// Ends an arm whose end no thread reaches, as after a region that nothing leaves. It does nothing after a jump.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_builder_abandon_arm(builder: BuilderHandle) -> Status {
    plain_step(builder, |code| code.abandon_arm())
}

/// Ends the arm by ending the thread. Only a kernel can, and not within a unit.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_builder_exit(builder: BuilderHandle) -> Status {
    plain_step(builder, |code| code.exit())
}

/// Closes the innermost region, and gives its `count` results; none if nothing leaves it.
///
/// # Safety
/// `out` has room for `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_end(
    builder: BuilderHandle,
    out: *mut Value,
    count: usize,
) -> Status {
    let step = |draft: &mut Draft| match draft.code.results_so_far() {
        results if results == count => Ok(draft.code.end()?.unwrap_or_default()),
        results => Err(CallError::invalid(format!("the region has {results} results, not {count}"))),
    };
    // SAFETY: the caller's promise.
    unsafe { record_values(builder, out, count, step) }
}

/// As `lanework_builder_leave`, where the results are not known until the other arms have been recorded. All exits of
/// that region must be open, and `lanework_builder_meet` closes it.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_builder_leave_open(builder: BuilderHandle, region: Region) -> Status {
    step_on(builder, region, |draft, region| Ok(draft.code.leave_open(region)?))
}

/// Closes the innermost region, and gives its `count` results, which have these types. `values` has them at the first
/// open exit, then at the second, and so on. A number of another type is converted as by a cast.
///
/// # Safety
/// `types` holds `count` of them, `values` holds `exits * count`, and `out` has room for `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_builder_meet(
    builder: BuilderHandle,
    types: *const TypeCode,
    count: usize,
    values: *const Value,
    exits: u32,
    out: *mut Value,
) -> Status {
    let step = |draft: &mut Draft| {
        let total = count.saturating_mul(exits as usize);
        if exits as usize > draft.code.code().len() {
            return Err(CallError::invalid(format!("the region does not have {exits} exits")));
        }
        // SAFETY: the caller's promise.
        let (types, values) =
            unsafe { (read_types(types, count)?, read_values(&draft.handles, values, total, "values")?) };
        let exits: Vec<_> =
            (0..exits as usize).map(|exit| values[exit * count..][..count].to_vec()).collect();
        Ok(draft.code.meet(&types, &exits)?)
    };
    // SAFETY: the caller's promise.
    unsafe { record_values(builder, out, count, step) }
}

/// Closes a region, with all that are open inside it, and leaves it out of the code. A loop whose carried types turn
/// out to be wrong can then be recorded again.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_builder_discard(builder: BuilderHandle, region: Region) -> Status {
    step_on(builder, region, |draft, region| Ok(draft.code.discard(region)?))
}
