//! Each mistake is an error, after which the recorder still makes valid code.

use lanework_ir::Type::{Bool, F64, I32, U32, U64};
use lanework_ir::{Atomic, Axis, CheckKind, Format, FunctionId, MemoryId, Module, SiteId, Space, verify};
use lanework_record::{Checking, Error, Handles, Layout, Node, Primitive, RawPlace, Recorder, Result};

use crate::{apply, function};

#[track_caller]
fn refused<T>(step: Result<T>, message: &str) {
    assert_eq!(step.err().map(|error| error.to_string()).as_deref(), Some(message));
}

fn still_finishes(recorder: Recorder, results: &[Node]) -> Result<()> {
    verify(&recorder.finish(results)?.into_module()).unwrap();
    Ok(())
}

#[test]
fn wrong_types() -> Result<()> {
    let (mut r, [x, n, holds]) = function([F64, I32, Bool]);
    refused(apply(&mut r, "add", &[x, n]), "`add` is not defined for (f64, i32)");
    refused(apply(&mut r, "div", &[n, x]), "`div` is not defined for (i32, f64)");
    refused(apply(&mut r, "sqrt", &[Node::of(4)]), "`sqrt` is not defined for (i32)");
    refused(apply(&mut r, "complex_recip_re", &[x, n]), "`complex_recip_re` is not defined for (f64, i32)");
    refused(apply(&mut r, "add", &[x]), "`add` takes 2 operands, not 1");
    refused(r.apply(Primitive::Bitcast(U32), &[x], Checking::Now), "`bitcast` is not defined for (f64)");
    refused(r.choose(holds, x, n), "the second arm is a f64, not a i32");
    refused(r.begin_if(n), "a condition is a bool, not a i32");
    refused(
        r.check(holds, [x, x], || CheckKind::DivisionByZero),
        "a check takes (u64, u64), but was given (f64, f64)",
    );
    refused(r.print(Format::default(), &[x]), "the format takes (), but was given (f64)");

    let (rounds, _) = r.begin_loop(&[x])?;
    let branch = r.begin_if(holds)?;
    refused(r.repeat(rounds, &[n]), "the loop takes (f64), but was given (i32)");
    refused(r.repeat(branch, &[]), "only a loop can be repeated");
    r.leave(rounds, &[x])?;
    r.begin_else()?;
    refused(r.leave(rounds, &[n]), "the end of the branch or loop takes (f64), but was given (i32)");
    r.repeat(rounds, &[x])?;
    assert_eq!(r.end()?, None);
    r.abandon_arm()?;
    r.end()?;
    still_finishes(r, &[x])
}

#[test]
fn values_from_elsewhere() -> Result<()> {
    let ((mut r, [x]), (other, [foreign])) = (function([F64]), function([F64]));
    for stray in [foreign, Node::placeholder(0)] {
        assert_eq!(apply(&mut r, "add", &[x, stray]), Err(Error::Foreign("symbolic value")));
    }
    let block = r.begin_block()?;
    let inside = apply(&mut r, "neg", &[x])?;
    r.leave(block, &[inside])?;
    let outside = r.end()?.unwrap();
    assert_eq!(apply(&mut r, "neg", &[inside]), Err(Error::OutsideRegion));
    assert_eq!(r.snapshot(&[inside]).err(), Some(Error::OutsideRegion));

    let parameter = r.begin_unit("unit", &[F64])?[0];
    assert_eq!(apply(&mut r, "neg", &[x]), Err(Error::OutsideUnit));
    assert_eq!(r.end_unit(&[x]), Err(Error::OutsideUnit));
    let unit = r.end_unit(&[parameter])?;
    assert_eq!(r.call(unit, &[parameter]), Err(Error::OutsideUnit));
    refused(r.call(unit, &[]), "`unit` takes (f64), but was given ()");
    assert_eq!(r.call(FunctionId::new(1), &[]), Err(Error::Foreign("unit")));
    assert_eq!(r.move_to(SiteId::new(1)), Err(Error::Foreign("source position")));

    let (mut own, mut others) = (Handles::new(&r), Handles::new(&other));
    let handle = own.of_node(x)?;
    assert_eq!((own.node(handle)?, own.unit(own.of_unit(unit))?), (x, unit));
    for forged in [0, handle + 1, others.of_node(foreign)?] {
        assert_eq!(own.node(forged), Err(Error::Foreign("symbolic value")));
    }
    assert_eq!(own.unit(others.of_unit(unit)), Err(Error::Foreign("unit")));
    still_finishes(r, &outside)
}

#[test]
fn steps_out_of_order() -> Result<()> {
    let (mut r, [holds]) = function([Bool]);
    refused(r.end(), "no branch or loop has been begun");
    refused(r.begin_else(), "no branch waits for its second arm");
    refused(r.end_unit(&[]), "no unit has been begun");
    let branch = r.begin_if(holds)?;
    refused(r.snapshot(&[]), "a branch or a loop was not ended");
    refused(r.add_parameter(F64), "a branch or a loop was not ended");
    refused(r.begin_else(), "an arm must end with a jump");

    r.begin_unit("open", &[])?;
    refused(r.leave(branch, &[]), "a jump goes to a branch or a loop that it is not inside");
    refused(r.snapshot(&[]), "the unit `open` was not ended");
    r.begin_block()?;
    refused(r.end_unit(&[]), "a branch or a loop was not ended");
    r.abandon_unit()?;

    r.leave(branch, &[])?;
    refused(apply(&mut r, "not", &[holds]), "nothing can follow a jump; end its arm first");
    refused(r.leave(branch, &[]), "nothing can follow a jump; end its arm first");
    refused(r.end(), "the branch has no second arm");
    r.begin_else()?;
    r.leave(branch, &[])?;
    refused(r.begin_else(), "no branch waits for its second arm");
    r.end()?;
    refused(r.leave(branch, &[]), "a jump goes to a branch or a loop that it is not inside");
    still_finishes(r, &[holds])
}

#[test]
fn units_nest_only_so_deep() {
    let (mut r, []) = function([]);
    let endless = std::iter::repeat_with(|| r.begin_unit("deeper", &[])).find_map(Result::err);
    assert!(matches!(endless, Some(Error::Limit(_))));
}

#[test]
fn wrong_places() -> Result<()> {
    let ((mut r, [x, index]), (mut other, [])) = (function([F64, U64]), function([]));
    let pair = || Layout::of([F64, U32]);
    let memory = r.declare("pairs", Space::Buffer { writable: false }, &pair())?;
    refused(
        r.elements("pairs", memory, Layout::of([F64])),
        "the elements of `pairs` do not have that layout",
    );
    refused(r.contents("pairs", memory, pair()), "each launch decides the length of `pairs`");
    assert_eq!(r.contents("none", MemoryId::new(1), pair()).err(), Some(Error::Foreign("memory")));
    let pairs = r.elements("pairs", memory, pair())?;
    refused(r.load(&pairs), "`pairs` is a slice; index it first");
    refused(r.at(&pairs, x), "an index is a u64, not a f64");

    let element = r.at(&pairs, index)?;
    refused(r.at(&element, index), "`pairs` is not a slice");
    refused(element.part(1..3), "`pairs` has no scalars 1..3");
    refused(element.as_slice(3, 1), "`pairs` is no array of 3 times 1 scalars");
    refused(r.store(&element, &[(1, x)]), "`pairs` holds a u32, not a f64");
    refused(r.store(&element, &[(2, x)]), "`pairs` has no scalar 2");
    refused(r.store(&element, &[(0, x)]), "m0 is read-only");
    refused(r.atomic(&element, Atomic::Add, x), "an atomic operation needs a number of 32 or 64 bits");
    assert_eq!(other.load(&element), Err(Error::Foreign("place")));

    let variable = RawPlace::variable("v", 2);
    refused(r.load(&variable), "`v` is not in memory");
    refused(r.pick(&variable, &[x]), "these are not the scalars that `v` may cover");
    refused(r.put(&variable, &mut [x, x], &[(1, index)]), "`v` holds a f64, not a u64");
    let loaded = r.load(&element)?;
    still_finishes(r, &loaded)
}

#[test]
fn the_other_kind_of_entry() -> Result<()> {
    let (mut r, []) = function([]);
    assert_eq!(r.global_index(Axis::X), Err(Error::NeedsKernel));
    assert_eq!(r.barrier().or(r.exit()), Err(Error::NeedsKernel));
    assert_eq!(r.declare("tile", Space::DynamicShared, &Layout::of([F64])), Err(Error::NeedsKernel));
    refused(r.finish_kernel(), "a function of one point is no kernel");

    let mut kernel = Recorder::kernel("k", None, Module::default())?;
    refused(kernel.add_parameter(F64), "a kernel has no parameters and no results; declare its arguments");
    kernel.begin_unit("unit", &[])?;
    refused(kernel.exit(), "the unit `unit` cannot end the thread");
    kernel.abandon_unit()?;
    kernel.begin_block()?;
    refused(kernel.finish_kernel(), "a branch or a loop was not ended");
    Ok(())
}

#[test]
fn the_exits_of_a_region_must_agree() -> Result<()> {
    let (mut r, [c, n]) = function([Bool, I32]);
    let branch = r.begin_if(c)?;
    let inside = apply(&mut r, "mul", &[n, n])?;
    r.leave_open(branch)?;
    r.begin_else()?;
    refused(r.leave(branch, &[]), "the region has an open exit");
    r.leave_open(branch)?;
    refused(r.end(), "the region has an open exit");
    refused(r.meet(&[I32], &[vec![n]]), "the region has 2 open exits, not 1");
    refused(r.meet(&[Bool], &[vec![n], vec![c]]), "a i32 cannot become a bool");
    let results = r.meet(&[I32], &[vec![n], vec![inside]])?;
    refused(r.finish(&results), "a symbolic value left the branch or loop that computed it");
    Ok(())
}
