//! Tools that come as Python wheels or from conda-forge. They are installed into `target/tools`, once.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::{Run, command, target};

const CUDA_TOOLS: [&str; 8] = [
    "nvidia-cuda-nvcc==13.0.88",
    "nvidia-cuda-nvdisasm==13.2.86",
    "nvidia-cuda-cuobjdump==13.5.76",
    "nvidia-cuda-nvrtc==13.0.88",
    "nvidia-nvvm==13.0.88",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-cuda-cccl==13.0.85",
];

/// The folder that holds the packages. It is named after them, so a new version is a new folder.
pub fn install(packages: &[&str], pip_options: &[&str]) -> Result<PathBuf> {
    let folder = target().join("tools").join(packages.join("+").replace("==", "-").replace("nvidia-", ""));
    if !folder.exists() {
        eprintln!("Fetching {}", packages.join(", "));
        // An interrupted download must not look like a finished one.
        let partial = folder.with_added_extension("partial");
        command("python3")
            .args(["-m", "pip", "install", "--quiet", "--upgrade", "--only-binary=:all:", "--target"])
            .arg(&partial)
            .args(pip_options)
            .args(packages)
            .env("PIP_ROOT_USER_ACTION", "ignore")
            .run()
            .with_context(|| format!("cannot fetch {}; it takes Python 3 with pip", packages.join(", ")))?;
        fs::rename(&partial, &folder)?;
    }
    Ok(folder)
}

/// Where [`install_from_conda_forge`] puts these packages.
pub fn conda_folder(packages: &[&str]) -> PathBuf {
    target().join("tools").join(packages.join("+").replace('=', "-"))
}

/// As [`install`], with `micromamba`.
pub fn install_from_conda_forge(packages: &[&str]) -> Result<PathBuf> {
    let folder = conda_folder(packages);
    // These packages have their place written into them, so they cannot be moved there once they are whole.
    let finished = folder.join("finished");
    if !finished.exists() {
        eprintln!("Fetching {}", packages.join(", "));
        fs::remove_dir_all(&folder).ok();
        let options =
            ["create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"];
        command("micromamba").args(options).arg(&folder).args(packages).run()?;
        fs::write(finished, "")?;
    }
    Ok(folder)
}

/// NVIDIA's assembler, with the rest of its compiler tools beside it. `None` on a system that NVIDIA does not build for.
pub fn ptxas() -> Result<Option<PathBuf>> {
    if let Some(path) = std::env::var_os("LANEWORK_PTXAS") {
        return Ok(Some(path.into()));
    }
    if !cfg!(any(target_os = "linux", windows)) {
        return Ok(None);
    }
    let folder = install(&CUDA_TOOLS, &["--no-deps"])
        .context("the tests need ptxas; to use your own, set LANEWORK_PTXAS")?;
    Ok(Some(folder.join("nvidia/cu13/bin/ptxas").with_extension(std::env::consts::EXE_EXTENSION)))
}

/// The `PATH` for tests: the user's own, then NVIDIA's tools, and CMake if the system has none.
pub fn search_path(ptxas: Option<&Path>) -> Result<OsString> {
    let mut folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    folders.extend(ptxas.and_then(Path::parent).filter(|folder| folder.is_absolute()).map(PathBuf::from));
    if !command("cmake").arg("--version").works() {
        match install(&["cmake==3.31.6"], &[]) {
            Ok(folder) => folders.push(folder.join("cmake/data/bin")),
            Err(error) => eprintln!("warning: {error:#}"),
        }
    }
    Ok(std::env::join_paths(folders)?)
}

/// The `PATH`, with a Julia that is new enough. It is large, so only a test that needs it causes a download.
pub fn search_path_with_julia() -> Result<OsString> {
    let is_new = command("julia").args(["--startup-file=no", "-e", "exit(VERSION < v\"1.12\")"]).works();
    search_path_with(is_new, "julia=1.12", "julia", "julia")
}

/// The `PATH`, with the emulator that runs NEON code.
pub fn search_path_with_qemu() -> Result<OsString> {
    let is_there = command("qemu-aarch64").arg("--version").works();
    search_path_with(is_there, "qemu-execve-aarch64=10.2", "qemu-execve-aarch64", "qemu-aarch64")
}

/// The `PATH`, and unless it `is_there`, a program of a package from conda-forge, under a name.
fn search_path_with(is_there: bool, package: &str, program: &str, name: &str) -> Result<OsString> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    if is_there {
        return Ok(path);
    }
    // A folder with only that one, since tests must not find the programs that come with it.
    let folder = install_from_conda_forge(&[package])?.join("alone");
    #[cfg(unix)]
    if !folder.join(name).exists() {
        fs::create_dir_all(&folder)?;
        std::os::unix::fs::symlink(Path::new("../bin").join(program), folder.join(name))?;
    }
    Ok(std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&path)))?)
}
