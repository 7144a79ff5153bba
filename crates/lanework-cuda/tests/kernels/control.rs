//! Loops, calls, faults and prints.

use lanework_ir::{
    Atomic, Axis, Binary, Builder, Check, CheckKind, Compare, Format, FormatPiece, NumberStyle, Op, SiteId,
    Space, Special, Type, Unary, Value,
};

use crate::case::{Case, Draft, at, bytes_of};

/// Each thread rotates three values as many times as its number, and leaves two regions at once.
pub fn loops() -> Vec<Case> {
    let mut draft = Draft::new("loops");
    let (thread, no) = (draft.thread, draft.constant(false));
    let [zero, one, two] = [0u32, 1, 2].map(|constant| draft.constant(constant));
    let outer = draft.begin_block();
    let (repeat, state) = draft.begin_loop(&[zero, zero, one, two, no]);
    let [count, a, b, c, odd] = state[..] else { unreachable!() };
    let done = draft.compare(Compare::Eq, count, thread);
    draft.jump_if(done, |builder| builder.break_to(outer, &[a, b, c, odd]));
    let (count, odd) = (draft.with(count, Binary::Add, 1), draft.unary(Unary::Not, odd));
    draft.continue_to(repeat, &[count, b, c, a, odd]);
    draft.end(&[]);
    draft.push(Op::Unreachable, None);
    let results = draft.end(&[Type::U32, Type::U32, Type::U32, Type::Bool]);
    vec![
        draft.expect(40, &results, |thread| vec![thread % 3, (thread + 1) % 3, (thread + 2) % 3, thread % 2]),
    ]
}

/// A function two calls deep uses every kind of memory, and takes and gives narrow types.
pub fn calls() -> Vec<Case> {
    let mut draft = Draft::new("calls");
    let (buffer, scalar) = (draft.buffer(false, 10..14), draft.argument(Space::Argument, 8, bytes_of([77])));
    let (local, shared) =
        (draft.memory(Space::Local { length: 4 }, 4), draft.memory(Space::Shared { length: 4 }, 4));
    let types = [Type::U32, Type::Bool, Type::I8, Type::F64];
    let parameters = [0, 1, 2, 3].map(Value::new);

    let (mut inner, [index, flag, small, real]) = (Builder::new("inner", &types), parameters);
    let (wide, length) = (inner.cast(index, Type::U64), inner.push(Op::Length(buffer), Some(Type::U64)));
    let check = draft.module.add_check(Check { kind: CheckKind::DivisionByZero, site: SiteId::UNKNOWN });
    let ok = inner.compare(Compare::Lt, wide, length);
    inner.push(Op::Check { ok, check, details: [wide, length], point: None }, None);
    inner.store(at(local, index, 4, 0), index);
    inner.store(at(shared, index, 4, 0), index);
    let results = [
        inner.load(at(buffer, index, 8, 0), Type::U64),
        inner.load(at(scalar, index, 0, 0), Type::U64),
        inner.special(Special::Extent(Axis::X)),
        inner.unary(Unary::Not, flag),
        inner.unary(Unary::Neg, small),
        inner.binary(Binary::Add, real, real),
    ];
    let inner = inner.finish(&results);
    let (result_types, inner) = (inner.results.clone(), draft.module.add_function(inner));
    let mut outer = Builder::new("inner", &types);
    let results = outer.call(inner, &parameters, &result_types);
    let outer = draft.module.add_function(outer.finish(&results));
    let idle = draft.module.add_function(Builder::new("idle", &[]).finish(&[]));

    let thread = draft.thread;
    let arguments = [thread, draft.constant(false), draft.cast(thread, Type::I8), draft.constant(1.5f64)];
    draft.call(idle, &[], &[]);
    let mut results = draft.call(outer, &arguments, &result_types);
    results.extend([local, shared].map(|memory| draft.load(at(memory, thread, 4, 0), Type::U32)));
    vec![draft.expect(4, &results, |t| vec![10 + t, 77, 4, 1, t.wrapping_neg(), 3f64.to_bits(), t, t])]
}

pub fn faults() -> Vec<Case> {
    let failing_in_thread_37 = |name| {
        let mut draft = Draft::new(name);
        let (thread, unlucky, limit) = (draft.thread, draft.constant(37u32), draft.constant(1u64 << 40));
        let absent = draft.constant(999u32);
        let [fine, ok] = [absent, unlucky].map(|other| draft.compare(Compare::Ne, thread, other));
        draft.check(fine, [limit, limit]);
        draft.check(ok, [thread, limit]);
        draft
    };
    let judge = |survivors: u64| {
        move |outcome: &crate::case::Outcome| {
            let fault = outcome.fault.unwrap();
            assert_eq!(
                (fault.subject, fault.thread, &fault.details[..2]),
                (1, [37, 0, 0], &[37, 1 << 40][..])
            );
            assert_eq!(outcome.output().iter().sum::<u64>(), survivors);
        }
    };

    let mut barrier = failing_in_thread_37("barrier");
    barrier.push(Op::Barrier, None);
    let yes = barrier.constant(true);
    let all = barrier.push(Op::Vote(lanework_ir::Vote::All, yes), Some(Type::Bool));
    barrier.output(96, &[all]);

    // The others wait for a flag that only the faulting thread would have set.
    let mut waiting = failing_in_thread_37("waiting");
    let (flag, zero, thread) = (waiting.buffer(true, [0]), waiting.constant(0u32), waiting.thread);
    let (repeat, _) = waiting.begin_loop(&[]);
    waiting.push(Op::StopIfFaulted, None);
    let seen = waiting.push(Op::Atomic(Atomic::Or, at(flag, zero, 0, 0), zero), Some(Type::U32));
    let set = waiting.compare(Compare::Ne, seen, zero);
    waiting.jump_if(set, |builder| builder.break_to(repeat, &[]));
    waiting.continue_to(repeat, &[]);
    waiting.end(&[]);
    waiting.output(96, &[thread]);

    vec![barrier.finish(96, judge(95)), waiting.finish(96, judge(0))]
}

pub fn prints() -> Vec<Case> {
    let mut draft = Draft::new("prints");
    let (thread, types) = (draft.thread, [Type::I8, Type::F32, Type::F64, Type::Bool, Type::F32]);
    let piece = |ty| FormatPiece::Value { ty, style: NumberStyle::Debug, options: String::new() };
    let pieces = types.into_iter().flat_map(|ty| [piece(ty), FormatPiece::Text(";".into())]).collect();
    let format = draft.module.add_format(Format { pieces });
    let below = draft.with(thread, Binary::Sub, 2);
    let small = draft.cast(below, Type::I8);
    let [single, double] = [Type::F32, Type::F64].map(|ty| draft.cast(small, ty));
    let values = [small, single, double, draft.compare(Compare::Lt, thread, below), draft.constant(0.5f32)];
    draft.push_listed(&values, |list| Op::Print(format, list));
    vec![draft.finish(1, |outcome| assert_eq!(outcome.printed, "-2;-2.0;-2.0;true;0.5;"))]
}
