//! Builds and runs the C programs, each with a cold cache.
#![cfg(target_os = "linux")]

use std::{env, fs, process::Command};

/// Compiled into the test, so that it also runs where there is no checkout.
const FILES: [(&str, &str); 5] = [
    ("Makefile", include_str!("../Makefile")),
    ("cpu_host.c", include_str!("../cpu_host.c")),
    ("cuda_host.c", include_str!("../cuda_host.c")),
    ("saxpy.h", include_str!("../saxpy.h")),
    ("valgrind.supp", include_str!("../valgrind.supp")),
];

fn make(target: &str, runner: &str) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in FILES {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut make = Command::new("make");
    make.args(["-s", target]).current_dir(&folder);
    // Cargo puts the library beside the test program.
    make.env("BUILT", env::current_exe().unwrap().parent().unwrap()).env("OUT", folder.path());
    make.env("RUNNER", format!("timeout 120 {runner}"))
        .env("LANEWORK_CACHE_DIR", folder.path().join("cache"));
    let output = make.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8_lossy(&output.stdout), "6 9 12\n");
}

#[test]
#[ignore = "needs make"]
fn on_the_cpu() {
    make("cpu", "");
}

#[test]
#[ignore = "needs make and valgrind"]
fn on_the_cpu_under_valgrind() {
    let leaks = "--leak-check=full --errors-for-leak-kinds=definite";
    make("cpu", &format!("valgrind -q --error-exitcode=1 --suppressions=valgrind.supp {leaks}"));
}

#[test]
#[ignore = "needs a CUDA device and make and nvcc"]
fn on_cuda() {
    make("cuda", "");
}
