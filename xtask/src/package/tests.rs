//! A new user's first steps, outside the checkout: from the packages, and from a git URL.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use tempfile::TempDir;

use crate::process::{Run, cargo, command, root, target};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The published crates, once they are packed. Cargo's own check would build the dependencies anew for each.
static PACKED: LazyLock<Vec<String>> = LazyLock::new(|| {
    let crates = super::published().unwrap();
    super::packing(&crates).args(["--no-verify", "--quiet", "--target-dir"]).arg(packed()).run().unwrap();
    crates
});

fn packed() -> PathBuf {
    target().join("packed")
}

/// A folder with a folder for each published crate.
fn unpack() -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for name in PACKED.iter() {
        let archive = packed().join(format!("package/{name}-{VERSION}.crate"));
        command("tar").arg("-xmzf").arg(archive).arg("-C").arg(folder.path()).run()?;
        fs::rename(folder.path().join(format!("{name}-{VERSION}")), folder.path().join(name))?;
    }
    Ok(folder)
}

/// The files below a folder, relative to it.
fn files(folder: &Path) -> Result<Vec<String>> {
    let listing = command("find").args([".", "-type", "f"]).current_dir(folder).read()?;
    let mut files: Vec<_> = listing.lines().map(String::from).collect();
    files.sort();
    Ok(files)
}

/// The paths that a source file includes from a folder above its own. In a build script, every such path counts.
fn climbing_paths(source: &str, is_build_script: bool) -> impl Iterator<Item = &str> {
    let marks = ["include!", "include_str!", "include_bytes!", "#[path"];
    let includes = move |line: &&str| is_build_script || marks.iter().any(|mark| line.contains(mark));
    source.lines().filter(includes).flat_map(|line| line.split('"')).filter(|text| text.starts_with("../"))
}

#[test]
fn each_package_is_whole_and_reaches_nothing_outside_itself() -> Result<()> {
    let unpacked = unpack()?;
    assert!(PACKED.iter().any(|name| name == "lanework-mpi"));
    for name in PACKED.iter() {
        let package = unpacked.path().join(name).canonicalize()?;
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            assert_eq!(fs::read(package.join(licence))?, fs::read(root().join(licence))?, "{name}");
        }
        assert!(fs::read_to_string(package.join("README.md"))?.contains("Lanework"), "{name}");
        let original = root().join("crates").join(name);
        assert_eq!(files(&package.join("src"))?, files(&original.join("src"))?, "{name}");
        assert_eq!(package.join("build.rs").exists(), original.join("build.rs").exists(), "{name}");
        for file in files(&package)?.iter().filter(|file| file.ends_with(".rs")) {
            let file = package.join(file);
            for path in climbing_paths(&fs::read_to_string(&file)?, file.ends_with("build.rs")) {
                let reached = file.with_file_name(path).canonicalize();
                assert!(reached.is_ok_and(|found| found.starts_with(&package)), "{}: {path}", file.display());
            }
        }
    }
    Ok(())
}

/// Cargo in a user's folder. The builds share their dependencies with each other, and nothing with the workspace.
fn users_cargo(subcommand: &str, folder: &Path) -> Command {
    let mut cargo = cargo(subcommand);
    cargo.arg("--quiet").current_dir(folder).env("CARGO_TARGET_DIR", target().join("outside"));
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    cargo
}

/// Makes a crate of the `compton` example in `folder`.
fn copy_compton(name: &str, folder: &Path, lanework: &Path, manifest_end: &str) -> Result<()> {
    let manifest = format!(
        r#"[package]
           name = "{name}"
           edition = "2024"
           [dependencies]
           anyhow = "1"
           csv = "1"
           encoding_rs = "0.8"
           fastrand = "2"
           lexopt = "0.3"
           num-complex = "0.4"
           plotters = {{ version = "0.3", default-features = false, features = ["svg_backend", "line_series", "errorbar"] }}
           {manifest_end}"#
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    command("cp").arg("-R").arg(lanework.join("examples/compton")).arg(folder.join("src")).run()
}

/// It only checks them, since a third build of the compiler would take minutes. `cargo xtask package` builds them.
#[test]
fn compton_the_c_library_and_the_command_compile_from_the_packages() -> Result<()> {
    let unpacked = unpack()?;
    let patches: String = PACKED.iter().map(|name| format!("{name} = {{ path = \"{name}\" }}\n")).collect();
    let members = "[workspace]\nmembers = [\"lanework-capi\", \"lanework-cli\"]";
    let manifest = format!("lanework = \"{VERSION}\"\n{members}\n[patch.crates-io]\n{patches}");
    copy_compton("from-packages", unpacked.path(), &unpacked.path().join("lanework"), &manifest)?;
    let packages = ["from-packages", "lanework-capi", "lanework-cli"].map(|name| format!("--package={name}"));
    users_cargo("check", unpacked.path()).args(packages).run()
}

#[test]
fn cargo_finds_every_crate_from_a_git_url() -> Result<()> {
    let (url, folder) = (crate::snapshot::git_url()?, tempfile::tempdir()?);
    let manifest = format!("lanework = {{ git = {url:?} }}\n");
    copy_compton("from-git", folder.path(), &root().join("crates/lanework"), &manifest)?;
    let tree = users_cargo("tree", folder.path()).args(["--prefix", "none"]).read()?;
    let ours: Vec<_> = tree.lines().filter(|line| line.starts_with("lanework")).collect();
    assert!(ours.len() > 10 && ours.iter().all(|line| line.contains(&url)), "{tree}");
    Ok(())
}
