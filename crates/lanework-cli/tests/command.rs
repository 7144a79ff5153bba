//! The command, as a user runs it.

use std::path::Path;
use std::process::Command;

use lanework::prelude::*;
use serde_json::{Value, json};

const PTX: &str = include_str!("../../lanework/examples/row_norms/row_norms.ptx");

#[kernel]
fn double(values: &mut [f32]) {
    values[grid::index()] *= 2.0;
}

/// Runs it in `directory`, which holds its cache, and gives its exit code and standard output.
fn run(directory: &Path, arguments: &str) -> (i32, String) {
    // Cargo and the bundle for GPU machines both put the command one folder above this program.
    let program = std::env::current_exe().unwrap().with_file_name("../lanework");
    let mut command = Command::new(program);
    command
        .args(arguments.split(' '))
        .current_dir(directory)
        .env("LANEWORK_CACHE_DIR", directory.join("cache"));
    let output = command.env_remove("LANEWORK_CACHE_MB").output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn json_of(directory: &Path, arguments: &str) -> Value {
    let (code, output) = run(directory, &format!("{arguments} --json"));
    let answer: Value = serde_json::from_str(&output).unwrap();
    assert_eq!((code, &answer["version"]), (answer.get("error").map_or(0, |_| 1), &json!(1)), "{answer}");
    answer
}

fn directory_with_kernels() -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("norms.ptx"), PTX).unwrap();
    std::fs::write(directory.path().join("double.kernel"), double::kernel().save().unwrap()).unwrap();
    directory
}

#[test]
fn devices_lists_the_cpu_and_accounts_for_each_back_end() {
    let answer = json_of(tempfile::tempdir().unwrap().path(), "devices");
    let [devices, absent] = ["devices", "absent"].map(|key| answer[key].as_array().unwrap());
    assert_eq!(devices.last().unwrap()["id"], "cpu");
    for family in ["cuda", if cfg!(target_os = "macos") { "metal" } else { "vulkan" }] {
        assert!(absent.iter().chain(devices).any(|entry| entry["id"].as_str().unwrap().starts_with(family)));
    }
    assert!(absent.iter().all(|entry| entry["reason"].as_str().unwrap().len() > 10));
}

#[test]
#[cfg(feature = "wgpu")]
#[ignore = "needs Vulkan"]
fn devices_lists_vulkan_under_the_name_that_opens_it() {
    let answer = json_of(tempfile::tempdir().unwrap().path(), "devices");
    let listed =
        answer["devices"].as_array().unwrap().iter().find(|entry| entry["id"] == "vulkan:0").unwrap();
    let opened = Device::named("vulkan:0").unwrap();
    assert_eq!((&listed["name"], &listed["has_f64"]), (&json!(opened.name()), &json!(opened.has_f64())));
}

#[test]
fn a_saved_kernel_is_known_in_utf_16() {
    let directory = tempfile::tempdir().unwrap();
    let text = format!("\u{feff}\r\n{}", double::kernel().save().unwrap());
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(directory.path().join("wide"), wide).unwrap();
    assert_eq!(run(directory.path(), "inspect wide --show ir"), (0, double::kernel().ir().unwrap()));
}

#[test]
fn cache_is_shown_and_clearing_spares_other_files() {
    let directory = tempfile::tempdir().unwrap();
    let shown = json_of(directory.path(), "cache");
    assert_eq!(shown["entries"], 0);
    let notes = Path::new(shown["directory"].as_str().unwrap()).join("notes.txt");
    std::fs::create_dir_all(notes.parent().unwrap()).unwrap();
    std::fs::write(&notes, "mine").unwrap();
    assert_eq!(json_of(directory.path(), "cache clear")["entries"], 0);
    assert!(notes.exists());
}

#[test]
fn inspect_shows_code_and_explains_what_it_cannot() {
    let directory = directory_with_kernels();
    let here = directory.path();
    assert_eq!(run(here, "inspect double.kernel --show ptx"), (0, double::kernel().ptx().unwrap()));
    assert_eq!(json_of(here, "inspect double.kernel --show ir")["ir"], double::kernel().ir().unwrap());
    for (arguments, cause) in [
        ("inspect absent.ptx", "cannot read absent.ptx"),
        ("inspect .", "cannot read ."),
        ("inspect norms.ptx --show ir", "only a kernel saved by Lanework"),
        ("inspect norms.ptx --target sm_9", "is not a target"),
        ("inspect norms.ptx --target sm_90 --entry x", "it has `row_norms_f32`, `row_norms_f64`"),
        ("inspect double.kernel --target sm_90 --entry x", "it has `double`"),
    ] {
        let error = json_of(here, arguments)["error"].to_string();
        assert!(error.contains(cause), "{arguments}: {error}");
    }
    assert_eq!(run(here, "inspect").0, 2);
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_reports_on_each_entry() {
    let directory = directory_with_kernels();
    let answer = json_of(directory.path(), "inspect norms.ptx --target sm_86 --block 32");
    assert_eq!(answer["kernels"][1]["entry"], "row_norms_f64");
    assert_eq!(
        answer["kernels"][0]["occupancy"],
        json!({ "blocks": 16, "warps": 16, "most_warps": 48, "limit": "blocks" })
    );
    let (code, text) = run(directory.path(), "inspect double.kernel --target sm_90");
    assert!(
        code == 0 && text.starts_with("kernel `double` for sm_90") && text.contains("100% (64 of 64 warps"),
        "{text}"
    );
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_inspection_fills_the_cache_that_clear_empties() {
    let directory = directory_with_kernels();
    assert_eq!(json_of(directory.path(), "inspect norms.ptx")["kernels"].as_array().unwrap().len(), 2);
    assert_eq!(json_of(directory.path(), "cache show")["entries"], 1);
    assert_eq!(json_of(directory.path(), "cache clear")["entries"], 0);
}
