//! The text form of a module: `module.to_string()` writes it, and `text.parse()` reads it back exactly.

mod print;

/// The first word of the text form.
const MAGIC: &str = "lanework-ir";

/// The version of the text form, which follows [`MAGIC`].
const VERSION: u32 = 1;
