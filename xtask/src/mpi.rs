//! The MPI library and libclang, which `lanework-mpi` is built with.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::Result;

use crate::process::{Run, command};
use crate::tools;

const PACKAGES: [&str; 2] = ["openmpi=5", "libclang=18"];

enum Installation {
    System,
    /// Installed from conda-forge into this folder, with the C compiler's own headers in the other.
    Fetched(PathBuf, String),
    Absent,
}

/// Makes a cargo command that is for the whole workspace find MPI, or leave out the crate that needs it.
pub fn provide(cargo: &mut Command) -> &mut Command {
    static FOUND: OnceLock<Installation> = OnceLock::new();
    let is_for_workspace = cargo.get_args().any(|argument| argument == "--workspace");
    if !is_for_workspace
        && !cargo.get_args().any(|argument| argument.to_string_lossy().contains("lanework-mpi"))
    {
        return cargo;
    }
    match FOUND.get_or_init(find) {
        Installation::Fetched(folder, headers) => cargo
            .env("MPICC", folder.join("bin/mpicc"))
            .env("MPIRUN", folder.join("bin/mpirun"))
            .env("OMPI_CC", "cc")
            .env("LIBCLANG_PATH", folder.join("lib"))
            .env("BINDGEN_EXTRA_CLANG_ARGS", format!("-isystem '{}'", headers.trim()))
            .env("LANEWORK_MPI_RPATH", folder.join("lib")),
        Installation::Absent if is_for_workspace => cargo.args(["--exclude", "lanework-mpi"]),
        _ => cargo,
    }
}

fn find() -> Installation {
    let libraries = command("/sbin/ldconfig").arg("-p").read().unwrap_or_default();
    let is_libclang = |line: &str| line.trim_start().starts_with("libclang") && !line.contains("-cpp");
    let has_libclang = !cfg!(target_os = "linux")
        || std::env::var_os("LIBCLANG_PATH").is_some()
        || libraries.lines().any(is_libclang);
    // A fetched one stays in use, since a change of library rebuilds the crate.
    if !tools::conda_folder(&PACKAGES).exists()
        && has_libclang
        && command("mpicc").arg("-show").works()
        && command("mpirun").arg("--version").works()
    {
        return Installation::System;
    }
    fetch().unwrap_or_else(|error| {
        println!(
            "skipped lanework-mpi: {error:#}. It needs micromamba, or else Open MPI and libclang (on Debian: \
             libopenmpi-dev, openmpi-bin and libclang-dev)"
        );
        Installation::Absent
    })
}

fn fetch() -> Result<Installation> {
    let folder = tools::install_from_conda_forge(&PACKAGES)?;
    Ok(Installation::Fetched(folder, command("cc").arg("-print-file-name=include").read()?))
}
