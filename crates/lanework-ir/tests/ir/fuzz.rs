//! Seeded mutations of a valid text. `LANEWORK_FUZZ_ROUNDS` asks for a longer run.

use fastrand::Rng;
use lanework_ir::{Constant, Module, eval, verify};

use crate::EVERYTHING;

const AWKWARD: [&str; 10] = ["0", "-1", "4294967295", "1e999", "\"", "\\", "é", "\0", "\n", "}\n"];

/// Swaps a token for another, most often one of its own sort, or removes or repeats a stretch.
fn mutate(tokens: &mut Vec<&'static str>, random: &mut Rng) {
    let at = random.usize(..tokens.len());
    let stretch = at..tokens.len().min(at + random.usize(1..30));
    match random.u8(..10) {
        0 => tokens[at] = AWKWARD[random.usize(..AWKWARD.len())],
        1 => _ = tokens.drain(stretch),
        2 => _ = tokens.splice(at..at, tokens[stretch].to_vec()),
        3 => tokens[at] = tokens[random.usize(..tokens.len())],
        _ => {
            let sort = |token: &str| token.replace(|c: char| c.is_ascii_digit(), "").replace(['f', 'i'], "u");
            let wanted = sort(tokens[at]);
            let alike =
                (0..40).map(|_| tokens[random.usize(..tokens.len())]).find(|other| sort(other) == wanted);
            tokens[at] = alike.unwrap_or(tokens[at]);
        }
    }
}

/// Does what a back end does without looking: follows each operand, and computes each pure instruction.
fn evaluate(module: &Module) {
    for function in &module.functions {
        for value in function.values() {
            let Some(ty) = function.try_ty(value) else { continue };
            let known = |operand| Some(Constant::from_bits(function.ty(operand), 3));
            assert!(eval::fold(function.op(value), ty, known).is_none_or(|folded| folded.ty() == ty));
        }
    }
}

#[test]
fn a_damaged_text_is_refused_or_means_something() {
    let rounds = std::env::var("LANEWORK_FUZZ_ROUNDS").map_or(10_000, |rounds| rounds.parse().unwrap());
    let original: Vec<_> = EVERYTHING.split_inclusive([' ', '\n']).collect();
    let [mut unreadable, mut invalid, mut valid] = [0; 3];
    for seed in 0..rounds {
        let (mut random, mut tokens) = (Rng::with_seed(seed), original.clone());
        (0..random.u8(1..4)).for_each(|_| mutate(&mut tokens, &mut random));
        let text = tokens.concat();
        match text.parse::<Module>() {
            Err(error) => {
                assert!((1..=text.lines().count()).contains(&error.line()), "seed {seed}");
                unreadable += 1;
            }
            Ok(module) if verify(&module).is_err() => invalid += 1,
            Ok(module) => {
                evaluate(&module);
                assert_eq!(module.to_string().parse(), Ok(module), "seed {seed}");
                valid += 1;
            }
        }
    }
    assert!(unreadable.min(invalid).min(valid) > rounds / 50, "{unreadable}, {invalid}, {valid}");
}
