//! The text form, the verifier, and the ways to copy code.

mod fuzz;
mod rewrite;
mod text;
mod verify;

/// A kernel with every kind of declaration and instruction, as it is printed. Saved kernels are in this form, so
/// whatever it holds must stay readable.
const EVERYTHING: &str = include_str!("everything.lwir");

/// [`EVERYTHING`], with one piece of text changed.
fn edited(from: &str, to: &str) -> String {
    assert!(EVERYTHING.contains(from), "{from}");
    EVERYTHING.replacen(from, to, 1)
}
