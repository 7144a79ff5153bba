//! The manual's programs, built against an installed copy in each way that it shows. The sources are compiled into this
//! test, so that it also runs where there is no checkout.

use std::{env, fs, process::Command};

const MANUAL: &str = include_str!("../../../../docs/c-interface.md");

const PROJECT: &str = "cmake_minimum_required(VERSION 3.16)
project(host C)
find_package(Lanework 0.1 REQUIRED)
foreach(kind shared static)
  add_executable(${kind} kernel.c)
  target_link_libraries(${kind} Lanework::${kind})
endforeach()
";

macro_rules! files {
    ($($path:literal)*) => { [$(($path, include_str!(concat!("../../", $path)))),*] };
}

const INSTALLER: [(&str, &str); 5] = files! {
    "install.sh" "include/lanework.h" "package/lanework.pc.in"
    "package/LaneworkConfig.cmake" "package/LaneworkConfigVersion.cmake.in"
};

/// The blocks of code in one language on a page.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// Installs into `prefix` in a fresh folder, runs `script` there, and gives what it printed.
fn run(script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let [start, kernel, function, recorded] = blocks(MANUAL, "c")[..] else {
        panic!("the manual has an untested program")
    };
    let files: [(&str, &str); _] = [
        ("kernel.c", &format!("{start}{kernel}")),
        ("function.c", &format!("{start}{function}")),
        ("recorded.c", &format!("{start}{recorded}")),
        ("fork.c", include_str!("fork.c")),
        ("CMakeLists.txt", PROJECT),
        ("valgrind.supp", include_str!("../../../../examples/c_host/valgrind.supp")),
        ("saved", &crate::saxpy::kernel().save().unwrap()),
    ];
    for (name, text) in files.into_iter().chain(INSTALLER) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let libraries = folder.path().join("prefix/lib");
    let inherited = env::var_os("LD_LIBRARY_PATH");
    let search = [libraries.clone()].into_iter().chain(inherited.iter().flat_map(env::split_paths));
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("sh install.sh prefix \"$BUILT\"\n{script}")]).current_dir(&folder);
    // Cargo puts the libraries beside the test program.
    shell
        .env("BUILT", env::current_exe().unwrap().parent().unwrap())
        .env("CRATE", env!("CARGO_MANIFEST_DIR"));
    shell.env("LANEWORK_DEVICE", "cpu").env("LANEWORK_CACHE_DIR", folder.path().join("cache"));
    shell
        .env("PKG_CONFIG_PATH", libraries.join("pkgconfig"))
        .env("LD_LIBRARY_PATH", env::join_paths(search).unwrap());
    let output = shell.output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}

#[track_caller]
fn check(script: &str, programs: usize) {
    assert_eq!(run(script), "6 9 12\n".repeat(programs));
}

/// Builds the manual's programs, and runs each after the words of `runner`.
#[track_caller]
fn check_all(runner: &str) {
    let each = format!("cc $source -Iprefix/include -Lprefix/lib -llanework; {runner} ./a.out <saved");
    check(&format!("for source in kernel.c function.c recorded.c; do {each}; done"), 3);
}

#[test]
#[ignore = "needs pkg-config and c++"]
fn with_pkg_config_as_c99_and_as_cpp() {
    check(
        "pkg-config --atleast-version 0.1 lanework
         for compiler in 'cc -std=c99' 'c++ -x c++'; do
             for source in kernel.c function.c recorded.c fork.c; do
                 $compiler -Wall -Wextra -pedantic -Werror $source $(pkg-config --cflags --libs lanework)
                 ./a.out <saved
             done
         done",
        6,
    );
}

#[test]
#[ignore = "needs cmake"]
fn with_cmake_shared_and_static() {
    check(
        "cmake -B build -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" >&2
         cmake --build build >&2
         build/shared <saved
         rm -r prefix
         build/static <saved",
        2,
    );
}

#[test]
#[ignore = "needs valgrind"]
fn under_valgrind() {
    check_all(
        "valgrind -q --error-exitcode=1 --leak-check=full --errors-for-leak-kinds=definite --suppressions=valgrind.supp",
    );
}

#[test]
#[ignore = "needs a CUDA device and cc"]
fn on_cuda() {
    check_all("LANEWORK_DEVICE=cuda");
}

#[test]
#[ignore = "needs nm"]
fn the_shared_library_exports_the_headers_functions_and_nothing_else() {
    let exported = run("nm --dynamic --defined-only --format=just-symbols prefix/lib/liblanework.so");
    let mut exported: Vec<_> = exported.lines().collect();
    let code = INSTALLER[1].1.lines().filter(|line| !line.starts_with("//"));
    let mut declared: Vec<_> =
        code.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next()).collect();
    declared.retain(|name| name.starts_with("lanework_"));
    exported.sort_unstable();
    declared.sort_unstable();
    assert_eq!(exported, declared);
}

/// The package finds the installed library by the loader's path, and the simulated driver under the real one's name.
#[test]
#[ignore = "needs julia and cc"]
fn from_julia() {
    let printed = run(r#"ln -s "$BUILT/liblanework_fake_driver.so" prefix/lib/libcuda.so.1
        test -f prefix/lib/libcuda.so.1
        export JULIA_DEPOT_PATH="$PWD/depot:" PACKAGE="$CRATE/../../julia"
        timeout 600 julia --startup-file=no --threads=4 --project="$PACKAGE" -O0 --compile=min "$PACKAGE/test/runtests.jl""#);
    assert!(printed.contains("Test Summary") && !printed.contains("Broken"), "{printed}");
}
