//! Fingerprints the compiler's sources, so that a changed compiler never finds an older one's cached plans. A
//! published crate has no such neighbours, and its version is enough.

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::{fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let roots = ["ir", "math", "opt", "plan"].map(|name| PathBuf::from(format!("../lanework-{name}/src")));
    let mut pending: Vec<_> = roots.into_iter().filter(|root| root.is_dir()).collect();
    pending.iter().for_each(|root| println!("cargo::rerun-if-changed={}", root.display()));
    let mut hasher = DefaultHasher::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path)?.flatten().map(|entry| entry.path()));
            pending.sort();
        } else if path.is_file() {
            hasher.write(&fs::read(path)?);
        }
    }
    println!("cargo::rustc-env=LANEWORK_COMPILER_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}
