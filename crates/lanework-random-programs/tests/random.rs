//! Each random program gives what plain Rust gives, and faults where plain Rust panics.

#[macro_use]
#[expect(dead_code, reason = "the conformance suite uses the rest")]
#[path = "../../lanework/tests/conformance/harness.rs"]
mod harness;

use std::panic::{AssertUnwindSafe, catch_unwind};

use harness::Target;
use lanework::prelude::*;
use lanework_random_programs::{ROW, State, Token, programs};

type Case = (State, [u32; ROW]);

fn cases() -> impl Iterator<Item = Case> {
    let mut rng = fastrand::Rng::with_seed(1);
    // Small numbers make equalities hold and floats stay finite; large ones make integers wrap.
    let mut number = move || rng.i64(..) >> [0, 32, 54, 60, 62][rng.usize(..5)];
    (0..200).map(move |_| {
        let state = State {
            bool: number() < 0,
            i8: number() as i8,
            u8: number() as u8,
            i16: number() as i16,
            u16: number() as u16,
            i32: number() as i32,
            u32: number() as u32,
            i64: number(),
            u64: number() as u64,
            usize: number() as usize,
            f32: number() as f32 / 7.0,
            f64: number() as f64 / 7.0,
            array: [(); 4].map(|()| number() as i32),
            option: u32::try_from(number()).ok(),
            token: [
                Token::Empty,
                Token::Small(number() as i8),
                Token::Pair { count: number() as u32, size: 0.5 },
            ][number() as usize % 3],
        };
        (state, [(); ROW].map(|()| number() as u32))
    })
}

fn check(
    on: &Target,
    program: fn(State, &mut [u32]) -> State,
    launch: impl Fn(&mut Buffer<State>, &mut Buffer<u32>) -> Result<(), lanework::Error>,
) {
    let on_host =
        |(state, mut row): Case| catch_unwind(AssertUnwindSafe(|| (program(state, &mut row), row))).ok();
    let on_device = |cases: &[Case]| -> Result<Vec<Case>, lanework::Error> {
        let (states, rows): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
        let (mut states, mut rows) = (on.upload(&states), on.upload(rows.as_flattened()));
        launch(&mut states, &mut rows)?;
        Ok(states.to_vec()?.into_iter().zip(rows.to_vec()?.as_chunks().0.iter().copied()).collect())
    };
    let (finishing, panicking): (Vec<_>, Vec<_>) = cases().partition(|&case| on_host(case).is_some());
    harness::assert_same(&finishing, &on_device(&finishing).unwrap(), |case| on_host(case).unwrap());
    for case in panicking.into_iter().take(10) {
        assert!(on_device(&[case]).is_err_and(|error| error.fault().is_some()), "no fault for {case:?}");
    }
}

macro_rules! check_programs {
    ($($name:ident)*) => {
        // With `f64` emulated, lavapipe takes many seconds to compile each.
        conformance!("needs Metal or Vulkan", "needs a Vulkan GPU": $($name),*);

        #[test]
        #[ignore = "needs Metal or Vulkan"]
        fn each_has_metal_source_as_apple() {
            $(assert!(programs::$name::apply::kernel().metal().unwrap().contains("kernel void"));)*
        }

        $(fn $name(on: &Target) {
            use programs::$name::{apply, program};
            check(on, program, |states, rows| on.try_launch(states.len(), apply::bind(states, rows)));
        })*
    };
}

lanework_random_programs::with_programs!(check_programs);

mod across_crates {
    use super::*;

    conformance!(methods_and_fields);

    fn methods_and_fields(on: &Target) {
        same_as_rust!(on, cases().map(|case| case.0), |state: State| -> (i16, i32) {
            (state.greater_byte(), state.array[ROW / 4])
        });
    }
}
