//! Code that is recorded in place and kept as a call, and recordings inside one another.

use lanework_ir::Type::{Bool, F64, U64};
use lanework_ir::{Module, Op, Space, verify};
use lanework_record::{Layout, Node, Recorder, Result};

use crate::{apply, function};

/// Records `body`, as a call if `keeps`.
fn within<T>(
    r: &mut Recorder,
    keeps: bool,
    name: &str,
    body: impl FnOnce(&mut Recorder) -> Result<T>,
) -> Result<T> {
    let mark = r.mark();
    let result = body(r)?;
    if keeps {
        r.keep_as_call(mark, name)?;
    }
    Ok(result)
}

fn program(keeps: bool) -> Result<Module> {
    let (mut recorder, [x, holds]) = function([F64, Bool]);
    let r = &mut recorder;
    let shifted = |r: &mut Recorder, x| within(r, keeps, "shift", |r| apply(r, "add", &[x, Node::of(2.0)]));
    let chosen = within(r, keeps, "choose", |r| {
        let first = shifted(r, x)?;
        let branch = r.begin_if(holds)?;
        let second = shifted(r, first)?;
        r.leave(branch, &[second])?;
        r.begin_else()?;
        r.leave(branch, &[first])?;
        Ok(r.end()?.unwrap()[0])
    })?;
    // It merges with what `choose` computed, which so gets another result.
    let again = shifted(r, x)?;
    within(r, keeps, "folds", |r| shifted(r, Node::of(1.0)))?;
    let block = within(r, keeps, "opens", Recorder::begin_block)?;
    within(r, keeps, "jumps", |r| shifted(r, chosen).and_then(|last| r.leave(block, &[last])))?;
    let last = r.end()?.unwrap()[0];
    let scaled = apply(r, "mul", &[again, Node::of(2.0)])?;
    Ok(recorder.finish(&[last, scaled])?.into_module())
}

#[test]
fn inlining_kept_calls_gives_the_code_as_it_was_recorded() -> Result<()> {
    let mut kept = program(true)?;
    verify(&kept).unwrap();
    let signatures: Vec<_> =
        kept.functions.iter().map(|it| (&*it.name, it.params.len(), it.results.len())).collect();
    assert_eq!(signatures, [("shift", 1, 1), ("choose", 2, 2), ("f", 2, 2)]);
    let callees = |index: usize| kept.functions[index].callees().map(|id| id.index()).collect::<Vec<_>>();
    assert_eq!((callees(1), callees(2)), (vec![0, 0], vec![1, 0]));
    lanework_opt::inline_calls(&mut kept);
    assert_eq!(kept, program(false)?);
    Ok(())
}

#[test]
fn calls_cannot_overlap() -> Result<()> {
    let (mut r, [x]) = function([F64]);
    let first = r.mark();
    let negated = apply(&mut r, "neg", &[x])?;
    let second = r.mark();
    apply(&mut r, "sqrt", &[negated])?;
    r.keep_as_call(first, "first")?;
    let refusal = r.keep_as_call(second, "second").unwrap_err();
    assert_eq!(refusal.to_string(), "the call of `second` does not end where it began");
    Ok(())
}

#[test]
fn a_chain_of_calls_stays_within_the_limit() -> Result<()> {
    let (mut r, [mut x]) = function([F64]);
    let mark = r.mark();
    for _ in 0..1000 {
        x = apply(&mut r, "sqrt", &[x])?;
        r.keep_as_call(mark, "deeper")?;
    }
    let late = r.add_parameter(U64)?;
    let module = r.finish(&[x, late])?.into_module();
    verify(&module).unwrap();
    assert_eq!(module.functions.len(), 33);
    Ok(())
}

#[test]
fn an_included_function_keeps_its_own_memories() -> Result<()> {
    let with_local = |name: &str| {
        let (mut r, [x]) = function([F64]);
        let memory = r.declare(name, Space::Local { length: 1 }, &Layout::of([F64]))?;
        let place = r.contents(name, memory, Layout::of([F64]))?;
        r.store(&place, &[(0, x)])?;
        r.load(&place).map(|loaded| (r, loaded))
    };
    let ((inner, results), (mut outer, loaded)) = (with_local("inner")?, with_local("outer")?);
    let results = outer.include(&inner.finish(&results)?, &loaded)?;
    let module = outer.finish(&results)?.into_module();
    verify(&module).unwrap();
    let stored = module.entry().values().filter_map(|value| match module.entry().op(value) {
        Op::Store(at, _) => Some(&*module[at.memory].name),
        _ => None,
    });
    assert_eq!(stored.collect::<Vec<_>>(), ["outer", "inner"]);
    Ok(())
}
