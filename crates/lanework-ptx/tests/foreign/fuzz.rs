//! Damaged and extreme texts give a result or an error, quickly and on a small stack.

use fastrand::Rng;
use lanework_ptx::guard::guard;
use lanework_ptx::read::parse;

use crate::{SAMPLES, module};

const SCRAPS: [&str; 24] = [
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    ";",
    ",",
    ":",
    "@",
    "\"",
    "/*",
    "//",
    "\n",
    "é",
    "\0",
    "<",
    "=",
    ".loc 1",
    ".v8",
    ".align 3",
    ".entry",
    "18446744073709551615",
    "cp.async.ca.L2::cache_hint",
];

fn damaged(rng: &mut Rng) -> String {
    let mut text = SAMPLES[rng.usize(..SAMPLES.len())].to_owned();
    for _ in 0..rng.usize(1..4) {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let reach = [1, 8, 200][rng.usize(..3)];
        let span = start..text.floor_char_boundary(start + rng.usize(..reach));
        let other = SAMPLES[rng.usize(..SAMPLES.len())];
        let from = rng.usize(..other.len() - 60);
        text.replace_range(
            span,
            ["", SCRAPS[rng.usize(..SCRAPS.len())], &other[from..from + rng.usize(..60)]][rng.usize(..3)],
        );
    }
    text
}

/// Raise `LANEWORK_TEST_PROGRAMS` to search further.
#[test]
fn damaged_samples_are_guarded_or_refused() {
    let rounds = std::env::var("LANEWORK_TEST_PROGRAMS").map_or(1500, |count| count.parse().unwrap());
    let mut guarded = 0;
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let text = damaged(&mut rng);
        let result = parse(&text).and_then(|program| {
            rng.choice(program.entries).map(|entry| guard(&text, &entry.name, 2)).transpose()
        });
        match result {
            Ok(Some(new)) => {
                assert_eq!(new.text.matches('\n').count(), text.matches('\n').count(), "seed {seed}");
                guarded += 1;
            }
            Ok(None) => {}
            Err(error) => assert!(
                (1..=text.lines().count() + 1).contains(&(error.line as usize)),
                "seed {seed}: {error}"
            ),
        }
    }
    assert!(guarded > rounds / 4, "only {guarded} texts reached the guard");
}

#[test]
fn depth_and_long_chains_of_calls_need_no_stack() {
    const COUNT: usize = 50_000;
    let calls: String = (1..COUNT).map(|n| format!(".func f{n} {{ call f{}; }}\n", n - 1)).collect();
    let nest = format!("{} call f{}; {}", "{ .reg .b32 x;".repeat(COUNT), COUNT - 1, "}".repeat(COUNT));
    let text = module(&format!(".func f0 {{ st.u8 [0], 0; }}\n{calls}.entry k {{ {nest} }}"));
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(move || guard(&text, "k", 1));
    assert_eq!(thread.unwrap().join().unwrap().unwrap().accesses.len(), 1);
}

#[test]
fn a_text_that_would_grow_too_long_is_refused() {
    let text = module(&format!(".entry k {{ {} }}", "st.u8 [0], 0;".repeat(10_000)));
    assert!(
        guard(&text, "k", 2000)
            .unwrap_err()
            .problem
            .starts_with("checking 10000 accesses against 2000 buffers")
    );
}
