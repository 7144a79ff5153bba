//! What the rest of a crate's source says of a name.
//!
//! An attribute is given only its own item, and cannot tell `Trait::f` from `Type::f`, or a user's `Complex` from
//! `num-complex`'s. The files around it often can. An answer only chooses between forms that rustc then checks, or adds
//! a refusal. With no answer, as for a type that a macro defines, a name's spelling decides.

mod derives;
mod outline;
mod sources;
mod templates;

use proc_macro2::Ident;
use syn::{DeriveInput, ItemImpl, ItemTrait, Path};

use self::outline::{FileOutline, fingerprint};
pub use self::outline::{Meaning, OutlinedFunction};
use self::sources::Sources;

/// Names that a file may have from Rust's prelude or Lanework's, whatever another file defines.
const IN_PRELUDES: [&str; 12] =
    ["Box", "Vec", "String", "Option", "Result", "Default", "From", "Into", "Clone", "Real", "Table", "Val"];

const DEFINING_KEYWORDS: [&str; 5] = ["struct", "enum", "trait", "type", "fn"];

/// The one value that all have.
fn agreed<T: PartialEq>(all: impl IntoIterator<Item = T>) -> Option<T> {
    let mut all = all.into_iter();
    let first = all.next()?;
    all.all(|other| other == first).then_some(first)
}

/// The files that may have an `impl` for the type `name` of the own file, and not for a namesake of theirs.
fn implementing<'a>(sources: &'a Sources, name: &'a str) -> impl Iterator<Item = &'a FileOutline> {
    let is_same_type = |outline: &&FileOutline| {
        std::ptr::eq(*outline, sources.own()) || outline.meanings_of(name).next().is_none()
    };
    sources.mentioning(&["impl"], name).filter(is_same_type)
}

/// What `name` stands for in its file, if all that defines it agrees.
pub fn meaning(name: &Ident) -> Option<Meaning> {
    let (sources, word) = (Sources::around(name)?, name.to_string());
    let own = sources.own();
    if own.meanings_of(&word).next().is_some() {
        return agreed(own.meanings_of(&word)).cloned();
    }
    if IN_PRELUDES.contains(&&*word) && !own.imported.contains(&word) {
        return None;
    }
    let defining = sources.mentioning(&DEFINING_KEYWORDS, &word);
    // Through a glob it may be what another file imports from elsewhere.
    let importing =
        sources.mentioning(&["use"], &word).take(if own.imported.contains(&word) { 0 } else { usize::MAX });
    let mut defining = defining.peekable();
    defining.peek()?;
    agreed(defining.chain(importing).flat_map(|outline| outline.meanings_of(&word))).cloned()
}

/// Whether it is a struct or an enum of this crate's, though it may be spelled like one that device code knows.
pub fn is_own_type(name: &Ident) -> bool {
    matches!(meaning(name), Some(Meaning::Struct | Meaning::Enum | Meaning::Underived))
}

/// The error, if it is a type of this crate's that lacks the derive.
pub fn expect_derive(name: &Ident) -> syn::Result<()> {
    let word = name.to_string();
    let is_certain = |sources: Sources| {
        let (own, all) = (sources.own(), sources.mentioning(&DEFINING_KEYWORDS, &word));
        (own.imported.contains(&word) || own.meanings_of(&word).next().is_some())
            && all.flat_map(|outline| outline.meanings_of(&word)).all(|it| *it == Meaning::Underived)
    };
    if meaning(name) == Some(Meaning::Underived) && Sources::around(name).is_some_and(is_certain) {
        let message =
            format!("`{name}` is not a value that device code can hold; derive `DeviceValue` for it");
        return Err(syn::Error::new(name.span(), message));
    }
    Ok(())
}

/// Whether the struct that the file of `name` defines surely is not `Copy`.
pub fn lacks_copy(name: &Ident) -> bool {
    let word = name.to_string();
    let is_lacking = |sources: Sources| {
        let mut all = implementing(&sources, &word).chain([sources.own()]);
        agreed(sources.own().meanings_of(&word)) == Some(&Meaning::Struct)
            && !all.any(|it| it.copied.contains(&word))
    };
    Sources::around(name).is_some_and(is_lacking)
}

/// The definition of a trait, if that has `#[device]`.
pub fn marked_trait(name: &Ident) -> Option<ItemTrait> {
    let Meaning::Trait(Some(text)) = meaning(name)? else { return None };
    syn::parse_str(&text).ok()
}

/// The functions of this name in all `impl`s and traits.
pub fn functions_named(name: &Ident) -> Vec<OutlinedFunction> {
    let word = name.to_string();
    let all = |sources: Sources| {
        let functions = sources.mentioning(&["fn"], &word).flat_map(|outline| &outline.functions);
        functions.filter(|function| function.name == word).cloned().collect()
    };
    Sources::around(name).map(all).unwrap_or_default()
}

/// The functions in the `impl`s of a type that the file of `owner` defines.
pub fn functions_of(owner: &Ident) -> Vec<OutlinedFunction> {
    let word = owner.to_string();
    let all = |sources: Sources| {
        let written = implementing(&sources, &word).flat_map(|outline| &outline.functions);
        let mut functions = Vec::from_iter(written.filter(|function| function.owner == word).cloned());
        let calls = sources.mentioning(&["argument"], &word).flat_map(|outline| &outline.macro_calls);
        for (name, _) in calls.filter(|(_, arguments)| arguments.contains(&word)) {
            let generated = sources.mentioning(&["macro_rules"], name).flat_map(|outline| &outline.functions);
            functions.extend(generated.filter(|function| function.owner == format!("{name}!")).cloned());
        }
        functions
    };
    Sources::around(owner).map(all).unwrap_or_default()
}

/// The methods of this name that `owner` has from traits.
fn of_traits(owner: &Ident, method: &str) -> impl Iterator<Item = OutlinedFunction> {
    functions_of(owner).into_iter().filter(move |it| !it.is_inherent && it.name == method)
}

/// Whether the type has an `impl Clone` that gives `*self`.
pub fn is_cloned_by_copy(owner: &Ident) -> bool {
    agreed(of_traits(owner, "clone").map(|it| it.only_copies)) == Some(true)
}

/// Whether the type has an `impl Iterator` without `#[device]`.
pub fn has_unmarked_iterator(owner: &Ident) -> bool {
    agreed(of_traits(owner, "next").map(|it| it.is_of_iterator && !it.is_marked)) == Some(true)
}

/// The traits that the item of the running derive surely derives.
pub fn derived_traits(item: &DeriveInput) -> Vec<String> {
    let later = item
        .attrs
        .iter()
        .filter_map(|it| it.meta.require_list().ok().filter(|it| it.path.is_ident("derive")));
    // In a macro's output, the attributes may have been written before the derive, or before the type's name.
    let places = [proc_macro::Span::call_site().end(), item.ident.span().unwrap()];
    let written = places.into_iter().filter_map(sources::derived_before);
    written.chain(later.map(|list| derives::listed(&list.tokens))).flatten().collect()
}

/// Whether the crate has a marked method of its own under this name, which may be that of one of Rust's.
pub fn is_own_method(method: &Ident) -> bool {
    functions_named(method).iter().any(|it| it.is_marked)
}

/// Whether all methods of this name are marked, and give a `&mut`.
pub fn is_accessor(method: &Ident) -> bool {
    let is_candidate =
        |sources: Sources| sources.mentioning(&["accessor"], &method.to_string()).next().is_some();
    Sources::around(method).is_some_and(is_candidate)
        && agreed(functions_named(method).iter().map(|it| it.is_marked && it.gives_mutable)) == Some(true)
}

/// Whether a trait around `name` asks for an operator with a number of a fixed type, such as `Mul<f64>`.
pub fn has_plain_operands(name: &Ident) -> bool {
    let is_asked = |sources: Sources| {
        sources
            .mentioning(&["bound"], &name.to_string())
            .any(|it| it.plain_operators.contains(&name.to_string()))
    };
    Sources::around(name).is_some_and(is_asked)
}

/// The staged structs that `block` needs and its module lacks, since that imports only the user's own.
pub fn missing_imports(block: &ItemImpl) -> Vec<Path> {
    let (place, key) = (Ident::new("impl_", block.impl_token.span), fingerprint(block));
    let missing = |sources: Sources| {
        agreed(
            sources
                .own()
                .missing_imports
                .iter()
                .filter(|(own, _)| *own == key)
                .map(|(_, paths)| paths.clone()),
        )
    };
    let paths = Sources::around(&place).and_then(missing).unwrap_or_default();
    paths.iter().filter_map(|path| syn::parse_str(path).ok()).collect()
}
