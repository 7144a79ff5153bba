//! The Rust interfaces, from rustdoc's JSON.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::mpi;
use crate::process::{Run, cargo, target};

/// Set while cargo runs this program in place of rustdoc.
const AS_RUSTDOC: &str = "XTASK_AS_RUSTDOC";

/// Internal crates that define types which `lanework` exports. Its own JSON has only a `pub use` for those.
const LENDERS: [&str; 4] = ["lanework_backend", "lanework_cuda", "lanework_runtime", "lanework_stage"];

/// Traits that stable Rust cannot name, and that come and go with the toolchain.
const UNSTABLE_TRAITS: [&str; 3] = ["Freeze", "UnsafeUnpin", "StructuralPartialEq"];

/// An item as `public-api` prints it, and the one that it is in.
struct Item {
    text: String,
    parent: String,
}

/// The public crates that can be built here, each with its lines.
pub fn crates() -> Result<Vec<(&'static str, Vec<String>)>> {
    let mut doc = cargo("doc");
    // The whole workspace, so that the dependencies are those that clippy has checked already.
    mpi::provide(doc.args(["--workspace", "--lib", "--all-features", "--no-deps", "--quiet"]))
        .env("RUSTDOC", std::env::current_exe()?)
        .env("RUSTDOCFLAGS", "-D warnings -Z unstable-options --output-format json")
        .env(AS_RUSTDOC, "1")
        .run()?;

    let mut own = items("lanework")?;
    let lent = names(&own, "pub use ");
    for lender in LENDERS {
        let is_lent = |item: &Item| subject(&item.text, lender).is_some_and(|name| lent.contains(name));
        let members = items(lender)?.into_iter().filter(is_lent);
        // The path in the lender is no part of the promise.
        own.extend(members.map(|item| Item { text: without_paths(&item.text), ..item }));
    }
    let mut crates = vec![("lanework", lines(&own, "lanework"))];
    if !doc.get_args().any(|argument| argument == "lanework-mpi") {
        crates.push(("lanework-mpi", lines(&items("lanework_mpi")?, "lanework_mpi")));
    }
    Ok(crates)
}

/// Stands in for rustdoc, whose JSON needs `RUSTC_BOOTSTRAP`. Given to cargo, that would rebuild the dependencies.
pub fn as_rustdoc() -> Option<ExitCode> {
    std::env::var_os(AS_RUSTDOC)?;
    let status =
        Command::new("rustdoc").args(std::env::args_os().skip(1)).env("RUSTC_BOOTSTRAP", "1").status();
    Some(if status.is_ok_and(|status| status.success()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn items(library: &str) -> Result<Vec<Item>> {
    let json = target().join("doc").join(library).with_extension("json");
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build();
    let api = api.with_context(|| format!("`public-api` cannot read this toolchain's JSON for {library}"))?;
    let texts: HashMap<_, _> = api.items().map(|item| (item.id(), item.to_string())).collect();
    let parent = |item: &public_api::PublicItem| texts.get(&item.parent_id()?).cloned();
    Ok(api
        .items()
        .map(|item| Item { text: item.to_string(), parent: parent(item).unwrap_or_default() })
        .collect())
}

/// The names of the items that are declared with `keyword`.
fn names(items: &[Item], keyword: &str) -> BTreeSet<String> {
    let name = |item: &Item| {
        let declared = item.text.replace("unsafe ", "");
        Some(last_segment(first_path(declared.strip_prefix(keyword)?)).to_owned())
    };
    items.iter().filter_map(name).collect()
}

/// What a user can rely on, each thing once: an item that has several paths lists its members under none.
fn lines(items: &[Item], library: &str) -> Vec<String> {
    let public_traits = names(items, "pub trait ");
    let is_hidden = |path: &str| {
        let name = last_segment(path);
        UNSTABLE_TRAITS.contains(&name)
            || path.starts_with(&format!("{library}::")) && !public_traits.contains(name)
    };
    let is_promised = |item: &&Item| match implemented_trait(&item.parent) {
        Some(path) => item.text.starts_with("pub type ") && !is_hidden(path),
        None => !implemented_trait(&item.text).is_some_and(is_hidden),
    };
    let line = |item: &Item| match item.text.split_once(&format!(" {library}::")) {
        Some((kind, rest)) if item.parent.starts_with("pub mod ") => {
            let path = first_path(rest);
            format!("{kind} {library}::{path}{}", without_paths(&rest[path.len()..]))
        }
        _ => without_paths(&item.text),
    };
    let mut seen = HashSet::new();
    items.iter().filter(is_promised).map(line).filter(|line| seen.insert(line.clone())).collect()
}

fn is_in_path(letter: char) -> bool {
    letter.is_alphanumeric() || "_:".contains(letter)
}

fn first_path(text: &str) -> &str {
    text.split(|letter| !is_in_path(letter)).next().unwrap_or_default().trim_end_matches(':')
}

fn last_segment(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or_default()
}

/// The path of the trait, if the item is `impl Trait for Type`.
fn implemented_trait(item: &str) -> Option<&str> {
    let (head, _) = item.split_once("impl")?.1.split_once(" for ").filter(|_| !item.starts_with("pub "))?;
    let mut depth = 0;
    let after_generics = head.char_indices().find(|&(at, letter)| {
        depth += i32::from(letter == '<') - i32::from(letter == '>' && !head[..at].ends_with('-'));
        depth == 0 && letter == ' '
    })?;
    Some(first_path(head[after_generics.0..].trim_start_matches([' ', '!'])))
}

/// The first type of `library` that an item names: its own, or the one that it is a member of.
fn subject<'a>(item: &'a str, library: &str) -> Option<&'a str> {
    let (_, rest) = item.split_once(&format!("{library}::"))?;
    first_path(rest).split("::").find(|segment| segment.starts_with(char::is_uppercase))
}

/// Drops the modules before each type, since those of private ones may change.
fn without_paths(text: &str) -> String {
    let shorten = |path: &'_ str| {
        let is_type = |&(at, _): &(usize, &str)| path[at + 2..].starts_with(char::is_uppercase);
        match path.match_indices("::").find(is_type) {
            Some((at, _)) if path.starts_with(char::is_lowercase) => path[at + 2..].to_owned(),
            _ => path.to_owned(),
        }
    };
    text.split_inclusive(|letter| !is_in_path(letter)).map(shorten).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_and_impls_belong_to_their_type() {
        for item in ["pub inner::tools::Fault::kind: inner::Kind", "impl core::fmt::Debug for inner::Fault"] {
            assert_eq!(subject(item, "inner"), Some("Fault"));
        }
        assert_eq!(subject("pub fn inner::render(&inner::Fault)", "inner"), None);
    }

    #[test]
    fn only_what_users_can_rely_on_is_listed_and_only_once() {
        let (module, public, private) = (
            "pub mod it::a",
            "impl<F: Fn() -> u8> it::a::Open for it::a::T<F>",
            "impl it::b::Shut for it::a::T",
        );
        let items = [
            ("pub trait it::a::Open: core::marker::Copy", module),
            ("pub fn it::a::make() -> it::a::T", module),
            ("pub fn it::a::T::len(&self) -> it::a::Size", "impl it::a::T"),
            ("pub fn it::T::len(&self) -> it::a::Size", "impl it::a::T"),
            (public, ""),
            ("pub type it::a::T::Item = u8", public),
            ("pub fn it::a::T::open(self)", public),
            (private, ""),
            ("pub type it::a::T::Key = u8", private),
            ("impl !core::marker::Freeze for it::a::T", ""),
        ];
        let items = items.map(|(text, parent)| Item { text: text.into(), parent: parent.into() });
        let expected = [
            "pub trait it::a::Open: Copy",
            "pub fn it::a::make() -> T",
            "pub fn T::len(&self) -> Size",
            "impl<F: Fn() -> u8> Open for T<F>",
            "pub type T::Item = u8",
        ];
        assert_eq!(lines(&items, "it"), expected);
    }
}
