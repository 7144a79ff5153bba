//! Lavapipe, Mesa's Vulkan driver for the CPU, which runs the tests of the Vulkan device on any Linux machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result};

use crate::tools;

const PACKAGES: [&str; 2] = ["mesa-lavapipe=26.2", "libvulkan-loader=1.4"];

/// Names the manifests of the drivers that Vulkan's loader uses. Set it to test on a GPU instead.
const DRIVERS: &str = "VK_DRIVER_FILES";

struct Installation {
    manifest: PathBuf,
    library_path: std::ffi::OsString,
}

/// Whether the user has chosen a driver.
pub fn is_overruled() -> bool {
    std::env::var_os(DRIVERS).is_some()
}

/// Whether the tests will find a Vulkan driver.
pub fn is_available() -> bool {
    is_overruled() || installation().is_some()
}

/// Makes a command find lavapipe, unless the user has chosen a driver.
pub fn provide(command: &mut Command) {
    if !is_overruled()
        && let Some(Installation { manifest, library_path }) = installation()
    {
        command.env(DRIVERS, manifest).env("LD_LIBRARY_PATH", library_path);
        // The tests run each shader briefly, and half of their time would go on optimising it.
        command.env("GALLIVM_PERF", "nopt");
    }
}

fn installation() -> Option<&'static Installation> {
    static FOUND: OnceLock<Option<Installation>> = OnceLock::new();
    let fetch = || {
        fetch()
            .inspect_err(|error| println!("no lavapipe: {error:#}. It needs micromamba; or set {DRIVERS}"))
            .ok()
    };
    FOUND.get_or_init(|| cfg!(target_os = "linux").then(fetch)?).as_ref()
}

fn fetch() -> Result<Installation> {
    let folder = tools::install_from_conda_forge(&PACKAGES)?;
    let manifest =
        folder.join("share/vulkan/icd.d").read_dir()?.next().context("lavapipe has no manifest")??.path();
    let inherited = std::env::var_os("LD_LIBRARY_PATH");
    let folders = inherited.iter().flat_map(std::env::split_paths).chain([loader_alone(&folder)?]);
    Ok(Installation { manifest, library_path: std::env::join_paths(folders)? })
}

/// A folder with only the loader, since the packages' other libraries must not replace the system's.
fn loader_alone(packages: &Path) -> Result<PathBuf> {
    const LOADER: &str = "libvulkan.so.1";
    let folder = packages.join("loader");
    if !folder.join(LOADER).exists() {
        std::fs::create_dir_all(&folder)?;
        std::fs::hard_link(packages.join("lib").join(LOADER).canonicalize()?, folder.join(LOADER))?;
    }
    Ok(folder)
}
