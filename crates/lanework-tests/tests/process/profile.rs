//! What profilers and loggers see.

use std::process::Command;

use lanework::prelude::*;
use serde_json::Value;

use crate::{child, on_cpu_and_cuda, output, run_saxpy};

on_cpu_and_cuda!(a_profile_has_launches_copies_compiles_and_gaps);

fn a_profile_has_launches_copies_compiles_and_gaps(name: &str) {
    let command = child(|| {
        let device = Device::named(name)?;
        run_saxpy(&device)?.to_vec()?;
        std::thread::sleep(std::time::Duration::from_millis(20));
        // Nobody waits for this one.
        run_saxpy(&device).map(drop)
    });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a \"trace\".json");
    let (_, summary) = output(command().env("LANEWORK_PROFILE", &path));
    let trace: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let slices = || trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let count = |category: &str, name: &str| {
        slices().filter(|slice| slice["cat"] == category && slice["name"] == name).count()
    };
    assert_eq!([count("launch", "saxpy"), count("copy", "upload"), count("copy", "download")], [2, 4, 1]);
    assert_eq!(
        [count("compile", "trace"), count("compile", "compile saxpy"), count("gap", "idle")],
        [1, 1, 8]
    );

    let times = |slice: &Value| ["ts", "dur"].map(|field| slice[field].as_f64().unwrap());
    let on_device: Vec<_> = slices().filter(|slice| slice["pid"] == 2).map(times).collect();
    assert!(
        on_device.windows(2).all(|pair| (pair[0][0] + pair[0][1] - pair[1][0]).abs() < 0.01),
        "{on_device:?}"
    );
    assert!(slices().any(|slice| slice["cat"] == "gap" && times(slice)[1] > 15_000.0));
    assert!(slices().any(|slice| slice["args"]["detail"].as_str().unwrap().contains("main.rs")));
    assert!(
        summary
            .lines()
            .any(|row| row.ends_with("launch   saxpy") && row.split_whitespace().nth(1) == Some("2")),
        "{summary}"
    );

    let (_, complaint) = output(command().env("LANEWORK_PROFILE", folder.path().join("absent/trace.json")));
    assert!(complaint.contains("cannot write") && complaint.contains("saxpy"), "{complaint}");
    assert_eq!(output(command().env("LANEWORK_PROFILE", "")).1, "");
}

#[test]
fn compiles_launches_and_faults_are_logged() {
    let command = child(|| {
        tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(std::io::stderr).init();
        let device = Device::cpu()?;
        let empty = device.zeros(0)?;
        crate::saxpy::launch(&device, 1, 1.0, &empty, &empty, &mut device.zeros(1)?)
    });
    let (_, log) = output(&mut command());
    for words in [
        "opened cpu",
        "stage=\"compile\" kernel=\"saxpy\"",
        "kernel `saxpy`, grid",
        "ERROR lanework: kernel `saxpy` faulted",
    ] {
        assert!(log.contains(words), "`{words}` is not in: {log}");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs cc"]
fn an_nvtx_tool_sees_ranges() {
    let command = child(|| run_saxpy(&Device::cpu()?).map(drop));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tool.c"), include_str!("nvtx_tool.c")).unwrap();
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "tool.c", "-o", "tool.so"])
        .current_dir(&folder)
        .status();
    assert!(built.unwrap().success());
    let (_, ranges) = output(command().env("NVTX_INJECTION64_PATH", folder.path().join("tool.so")));
    assert_eq!(ranges, "[upload][upload][zero][trace][optimise saxpy][compile saxpy][saxpy]");
    assert_eq!(output(command().env("NVTX_INJECTION64_PATH", folder.path().join("absent.so"))).1, "");
}
