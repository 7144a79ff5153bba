//! The source files of the crate that is being compiled. Each is read once, and parsed only if it is needed.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use proc_macro2::Ident;

use super::derives::DeriveLists;
use super::outline::FileOutline;
use crate::tokens::words;

/// Each folder directly inside one of these is a crate.
const TARGET_FOLDERS: [&str; 4] = ["tests", "examples", "benches", "bin"];

struct SourceFile {
    path: PathBuf,
    modified: SystemTime,
    text: String,
    /// Names, each after the kind of place where it may stand, as in `struct Ray`.
    mentions: OnceCell<HashSet<String>>,
    outline: OnceCell<FileOutline>,
    derives: OnceCell<DeriveLists>,
}

/// One file, and all those of its crate.
#[derive(Clone)]
pub struct Sources {
    own: Rc<SourceFile>,
    all: Rc<[Rc<SourceFile>]>,
}

thread_local! {
    static FILES: RefCell<HashMap<PathBuf, Rc<SourceFile>>> = RefCell::default();
    static CRATES: RefCell<HashMap<PathBuf, Sources>> = RefCell::default();
}

impl SourceFile {
    /// An editor keeps the macros loaded while the files change.
    fn read(path: &Path) -> Option<Rc<Self>> {
        let modified = fs::metadata(path).and_then(|it| it.modified()).ok()?;
        if let Some(known) =
            FILES.with_borrow(|files| files.get(path).filter(|it| it.modified == modified).cloned())
        {
            return Some(known);
        }
        let text = fs::read_to_string(path).ok()?;
        let (mentions, outline, derives) = Default::default();
        let source = Rc::new(Self { path: path.into(), modified, text, mentions, outline, derives });
        FILES.with_borrow_mut(|files| files.insert(path.into(), source.clone()));
        Some(source)
    }

    fn outline(&self) -> &FileOutline {
        self.outline.get_or_init(|| {
            syn::parse_file(&self.text).map(|file| FileOutline::of(&file)).unwrap_or_default()
        })
    }

    /// The files that it has by `include!`.
    fn included(&self) -> impl Iterator<Item = Rc<Self>> {
        self.text.split("include!(").skip(1).filter_map(|call| {
            let argument = call.split(';').next()?;
            let name = argument.rsplit('"').nth(1)?;
            Self::read(&match std::env::var("OUT_DIR") {
                Ok(folder) if argument.contains("OUT_DIR") => (folder + name).into(),
                _ => self.path.with_file_name(name),
            })
        })
    }

    fn mentions(&self) -> &HashSet<String> {
        self.mentions.get_or_init(|| {
            let (mut mentions, mut is_importing, mut follows_macro) = (HashSet::new(), false, false);
            for piece in self.text.split_inclusive(['{', ';']) {
                let words: Vec<_> = words(piece).collect();
                let mut note = |kind: &str, names: &[&str]| {
                    mentions.extend(names.iter().map(|it| format!("{kind} {it}")))
                };
                for (position, &word) in words.iter().enumerate() {
                    let after = &words[position + 1..];
                    let next = &after[..after.len().min(1)];
                    match word {
                        "struct" | "enum" | "trait" | "type" | "fn" | "macro_rules" => note(word, next),
                        "impl" => note(word, after),
                        "use" => is_importing = true,
                        _ => {}
                    }
                    match word {
                        "fn" if piece.rsplit_once("-> &").is_some_and(|it| it.1.contains("mut ")) => {
                            note("accessor", next)
                        }
                        "trait" | "type" => note("bound", after),
                        _ => {}
                    }
                }
                if follows_macro || piece.contains('!') {
                    note("argument", &words);
                }
                follows_macro = piece.trim_end_matches(['{', ' ']).ends_with('!');
                if is_importing {
                    note("use", &words);
                    is_importing = !piece.ends_with(';');
                }
            }
            mentions
        })
    }
}

/// The folder that holds the modules of the crate of `file`, as Cargo lays them out.
fn crate_folder(file: &Path) -> Option<&Path> {
    let is_named = |folder: &Path, names: &[&str]| {
        folder.file_name().is_some_and(|it| names.iter().any(|name| it == *name))
    };
    let is_root = |folder: &&Path| {
        is_named(folder, &["src"]) || folder.parent().is_some_and(|parent| is_named(parent, &TARGET_FOLDERS))
    };
    let folders = file.ancestors().skip(1);
    folders
        .take_while(|folder| !is_named(folder, &TARGET_FOLDERS) && !folder.join("Cargo.toml").exists())
        .find(is_root)
}

fn read_folder(folder: &Path, sources: &mut Vec<Rc<SourceFile>>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|it| it.is_dir()) {
            read_folder(&path, sources);
        } else if path.extension().is_some_and(|it| it == "rs") {
            sources.extend(SourceFile::read(&path));
        }
    }
}

/// The traits that are derived with the last word before `place`, if its file can be read.
pub fn derived_before(place: proc_macro::Span) -> Option<Vec<String>> {
    let source = SourceFile::read(&place.local_file()?)?;
    let mut lines = source.text.split_inclusive('\n');
    let line_start: usize = lines.by_ref().take(place.line().checked_sub(1)?).map(str::len).sum();
    let (column, _) = lines.next()?.char_indices().nth(place.column().checked_sub(1)?)?;
    let lists = source.derives.get_or_init(|| DeriveLists::of(&source.text));
    Some(lists.at(source.text[..line_start + column].trim_end().len()))
}

impl Sources {
    /// Those of the file in which `name` is written.
    pub fn around(name: &Ident) -> Option<Self> {
        let file =
            name.span().unwrap().local_file().filter(|file| file.extension().is_some_and(|it| it == "rs"))?;
        let own = SourceFile::read(&file)?;
        let known =
            CRATES.with_borrow(|crates| crates.get(&file).filter(|it| Rc::ptr_eq(&it.own, &own)).cloned());
        known.or_else(|| {
            let mut all = Vec::new();
            match crate_folder(&file) {
                Some(folder) => read_folder(folder, &mut all),
                None => all.push(own.clone()),
            }
            let included = Vec::from_iter(all.iter().flat_map(|source| source.included()));
            all.extend(included);
            let sources = Self { own, all: all.into() };
            CRATES.with_borrow_mut(|crates| crates.insert(file, sources.clone()));
            Some(sources)
        })
    }

    pub fn own(&self) -> &FileOutline {
        self.own.outline()
    }

    /// The files in which `name` may stand in one of those `kinds` of places.
    pub fn mentioning<'a>(
        &'a self,
        kinds: &[&str],
        name: &str,
    ) -> impl Iterator<Item = &'a FileOutline> + use<'a> {
        let sought: Vec<_> = kinds.iter().map(|kind| format!("{kind} {name}")).collect();
        let is_relevant =
            move |source: &&Rc<SourceFile>| sought.iter().any(|it| source.mentions().contains(it));
        self.all.iter().filter(is_relevant).map(|source| source.outline())
    }
}
