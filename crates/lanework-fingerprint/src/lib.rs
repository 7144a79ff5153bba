//! The build script of each crate that shapes a plan. A changed compiler must never find an older one's cached plans,
//! and between releases the version does not tell them apart.

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::{fs, io};

/// Sets `LANEWORK_FINGERPRINT`, for the crate that is being built, to a hash of its `src` folder.
pub fn emit() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let (mut pending, mut hasher) = (vec![PathBuf::from("src")], DefaultHasher::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path)?.flatten().map(|entry| entry.path()));
            pending.sort();
        } else if path.is_file() {
            hasher.write(&fs::read(path)?);
        }
    }
    println!("cargo::rustc-env=LANEWORK_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}
