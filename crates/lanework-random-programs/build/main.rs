//! Writes the random programs as Rust source. `LANEWORK_TEST_SEED` and `LANEWORK_TEST_SCALE` choose which and
//! how many.

mod compound;
mod expression;
mod statement;

use std::{env, fs, path::Path};

const USUAL_COUNT: u64 = 24;
const INTEGERS: [&str; 9] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "usize"];
const FLOATS: [&str; 2] = ["f32", "f64"];

/// Writes one program.
struct Writer {
    rng: fastrand::Rng,
    /// The variables in scope, each before its type.
    variables: Vec<(String, &'static str)>,
    /// The loops that are open, each labelled with its depth.
    loops: usize,
    /// Functions that the program calls.
    helpers: Vec<String>,
    /// What the function at hand returns, early or not.
    result: String,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn any_type(&mut self) -> &'static str {
        match self.rng.u8(..8) {
            0 => "bool",
            1 | 2 => self.pick(&FLOATS),
            _ => self.pick(&INTEGERS),
        }
    }
}

fn program(seed: u64) -> String {
    let rng = fastrand::Rng::with_seed(seed);
    let mut writer = Writer { rng, variables: Vec::new(), loops: 0, helpers: Vec::new(), result: "s".into() };
    let body = writer.statements(12, 3);
    let helpers = writer.helpers.concat();
    format!(
        "pub mod seed_{seed} {{\nuse super::*;\n{helpers}\
         #[device]\npub fn program(mut s: State, row: &mut [u32]) -> State {{\n{body}s\n}}\n\
         #[kernel(fuse = false)]\npub fn apply(states: &mut [State], rows: &mut [u32]) {{\n\
         let i = grid::index();\nstates[i] = program(states[i], &mut rows[i * ROW..(i + 1) * ROW]);\n}}\n}}\n"
    )
}

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a whole number")))
}

fn main() -> std::io::Result<()> {
    let first = setting("LANEWORK_TEST_SEED", 0);
    let seeds = first..first + USUAL_COUNT * setting("LANEWORK_TEST_SCALE", 1);
    let programs: String = seeds.clone().map(program).collect();
    let names: String = seeds.map(|seed| format!("seed_{seed} ")).collect();
    let list = format!(
        "/// Gives the names of all programs to a macro.\n#[macro_export]\n\
         macro_rules! with_programs {{ ($user:ident) => {{ $user!({names}); }} }}\n"
    );
    let folder = env::var("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("programs.rs"), programs + &list)
}
