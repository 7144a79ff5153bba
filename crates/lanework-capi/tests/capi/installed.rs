//! A C program, built against an installed copy in each way that the manual shows.

use std::{env, fs, path::Path, process::Command};

const PROJECT: &str = "cmake_minimum_required(VERSION 3.16)
project(host C)
find_package(Lanework 0.1 REQUIRED)
foreach(kind shared static)
  add_executable(${kind} saxpy.c)
  target_link_libraries(${kind} Lanework::${kind})
endforeach()
";

/// Installs into a fresh folder, then runs `script` there. Each program that it runs prints one line.
fn check(script: &str, programs: usize) {
    let folder = tempfile::tempdir().unwrap();
    let saved = crate::saxpy::kernel().save().unwrap();
    for (name, text) in [
        ("saxpy.c", include_str!("saxpy.c")),
        ("CMakeLists.txt", PROJECT),
        ("valgrind.supp", include_str!("../../../../examples/c_host/valgrind.supp")),
        ("kernel", &saved),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let prefix = folder.path().join("prefix");
    let mut install = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("install.sh"));
    // Cargo puts the libraries beside the test program.
    assert!(
        install.arg(&prefix).arg(env::current_exe().unwrap().parent().unwrap()).status().unwrap().success()
    );

    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(&folder).env("LANEWORK_DEVICE", "cpu");
    shell.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")).env("LD_LIBRARY_PATH", prefix.join("lib"));
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8_lossy(&output.stdout), "6 9 12\n".repeat(programs));
}

#[test]
#[ignore = "needs pkg-config and c++"]
fn with_pkg_config_as_c99_and_as_cpp() {
    check(
        "pkg-config --atleast-version 0.1 lanework
         for compiler in 'cc -std=c99' 'c++ -x c++'; do
             $compiler -Wall -Wextra -pedantic -Werror saxpy.c $(pkg-config --cflags --libs lanework)
             ./a.out <kernel
         done",
        2,
    );
}

#[test]
#[ignore = "needs cmake"]
fn with_cmake_shared_and_static() {
    check(
        "cmake -B build -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" >&2
         cmake --build build >&2
         build/shared <kernel
         rm -r prefix
         build/static <kernel",
        2,
    );
}

#[test]
#[ignore = "needs valgrind"]
fn under_valgrind() {
    check(
        "cc saxpy.c -Iprefix/include -Lprefix/lib -llanework
         valgrind -q --error-exitcode=1 --leak-check=full --errors-for-leak-kinds=definite \
             --suppressions=valgrind.supp ./a.out <kernel",
        1,
    );
}
