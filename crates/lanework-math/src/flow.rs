//! Branches and loops. Every loop counts its rounds, so none runs without end.

use crate::expr::Expr;

/// No loop takes more rounds than this.
const MOST_ROUNDS: f64 = 100_000.0;
/// A loop of so many rounds is written out, if the count is a constant.
pub const MOST_UNROLLED: i8 = 32;

/// The results of one of two arms.
pub fn branch<'b, const N: usize>(
    condition: Expr<'b>,
    then: impl FnOnce() -> [Expr<'b>; N],
    otherwise: impl FnOnce() -> [Expr<'b>; N],
) -> [Expr<'b>; N] {
    if let Some(known) = condition.known() {
        return if known.bits() != 0 { then() } else { otherwise() };
    }
    let region = condition.builder.borrow_mut().begin_if(condition.value);
    let leave = |results: [Expr<'b>; N]| {
        condition.builder.borrow_mut().break_to(region, &results.map(|result| result.value));
        results.map(Expr::ty)
    };
    leave(then());
    condition.builder.borrow_mut().begin_else();
    let types = leave(otherwise());
    let results = condition.builder.borrow_mut().end(&types);
    std::array::from_fn(|index| condition.sibling(results[index]))
}

/// A [`branch`] with one result.
pub fn either<'b>(
    condition: Expr<'b>,
    then: impl FnOnce() -> Expr<'b>,
    otherwise: impl FnOnce() -> Expr<'b>,
) -> Expr<'b> {
    branch(condition, || [then()], || [otherwise()])[0]
}

/// As [`Expr::unless`], but with a branch, so that `rare` costs nothing until a thread needs it.
pub fn unless_rarely<'b, const N: usize>(
    usual: [Expr<'b>; N],
    condition: Expr<'b>,
    rare: impl FnOnce() -> [Expr<'b>; N],
) -> [Expr<'b>; N] {
    branch(condition, rare, || usual)
}

/// Applies `step` so many times, or never if `rounds` is NaN. It is given the round, as a float from 0.
pub fn repeat<'b, const N: usize>(
    rounds: Expr<'b>,
    first: [Expr<'b>; N],
    step: impl Fn(Expr<'b>, [Expr<'b>; N]) -> [Expr<'b>; N],
) -> [Expr<'b>; N] {
    match rounds.known().map(|known| known.to_f64()) {
        Some(count) if count <= f64::from(MOST_UNROLLED) => {
            (0..count.ceil() as i32).fold(first, |state, round| step(rounds.literal(f64::from(round)), state))
        }
        _ => repeat_while(rounds, first, |_| rounds.constant(true), step),
    }
}

/// As [`repeat`], but it stops as soon as `goes_on` fails.
pub fn repeat_while<'b, const N: usize>(
    rounds: Expr<'b>,
    first: [Expr<'b>; N],
    goes_on: impl FnOnce([Expr<'b>; N]) -> Expr<'b>,
    step: impl FnOnce(Expr<'b>, [Expr<'b>; N]) -> [Expr<'b>; N],
) -> [Expr<'b>; N] {
    let with_round = |state: [Expr<'b>; N], round: Expr<'b>| -> Vec<_> {
        state.iter().chain([&round]).map(|it| it.value).collect()
    };
    let rounds = rounds.capped(MOST_ROUNDS);
    let start = with_round(first, rounds.literal(0.0));
    let (region, current) = rounds.builder.borrow_mut().begin_loop(&start);
    let (state, round) = (std::array::from_fn(|at| rounds.sibling(current[at])), rounds.sibling(current[N]));
    let finished = !(round.below(rounds) & goes_on(state));
    rounds.builder.borrow_mut().jump_if(finished.value, |builder| builder.break_to(region, &current[..N]));
    let (next, types) = (with_round(step(round, state), round + 1.0), first.map(Expr::ty));
    let mut builder = rounds.builder.borrow_mut();
    builder.continue_to(region, &next);
    let results = builder.end(&types);
    std::array::from_fn(|index| rounds.sibling(results[index]))
}
