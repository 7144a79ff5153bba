use std::process::Command;

use lanework::cuda::{Argument, Module};
use lanework::prelude::*;
use lanework::{Error, ErrorKind, FaultKind};

pub const SOURCE: &str = include_str!("norms.cu");

#[derive(Clone, Copy, DeviceValue)]
#[repr(C, align(64))]
struct Wide {
    offset: f32,
}

fn module() -> Module {
    Module::from_cuda_source("norms.cu", SOURCE, &[]).unwrap()
}

/// The norms of the 3 × 2 matrix whose columns are 1, 2, 3 and 4, 5, 6, by `threads` threads.
fn norms<R: Real>(module: &Module, entry: &str, threads: usize) -> Result<Vec<R>, Error> {
    let device = Device::cuda(0)?;
    let (matrix, mut out) =
        (device.upload(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(R::of))?, device.zeros::<R>(3)?);
    let arguments =
        [Argument::read(&matrix), Argument::write(&mut out), Argument::value(3), Argument::value(2)];
    // SAFETY: each caller's entry has its row guard or is guarded, or runs in a process of its own.
    unsafe { module.launch(&device, entry, Shape::blocks(1, threads), &arguments) }?;
    drop(arguments);
    out.to_vec()
}

fn weigh(module: &Module) -> Result<Vec<f32>, Error> {
    let device = Device::cuda(0)?;
    let mut values = device.upload(&[1.0f32; 4])?;
    let arguments =
        [Argument::write(&mut values), Argument::value(2f32), Argument::value(Wide { offset: 0.5 })];
    // SAFETY: four threads use four values.
    unsafe { module.launch(&device, "weigh", Shape::blocks(1, 4), &arguments) }?;
    drop(arguments);
    values.to_vec()
}

#[test]
#[ignore = "needs a CUDA device and nvcc"]
fn cuda_runs_templates_by_their_names_in_the_source() {
    for module in [module(), module().guarded().unwrap()] {
        assert_eq!(norms::<f32>(&module, "norms<float, true>", 32).unwrap(), [17.0, 29.0, 45.0]);
        assert_eq!(norms::<f64>(&module, "norms<double, true>", 32).unwrap(), [17.0, 29.0, 45.0]);
        assert_eq!(weigh(&module).unwrap(), [8.5, 6.5, 4.5, 2.5]);
    }
}

#[test]
#[ignore = "needs a CUDA device and nvcc"]
fn cuda_guard_reports_both_lines_and_the_device_survives() {
    let module = module().guarded().unwrap();
    let error = norms::<f32>(&module, "norms<float, false>", 4).unwrap_err();
    let fault = error.fault().unwrap();
    assert!(
        matches!(fault.kind, FaultKind::Access { write: false, bytes: 4, offset: 24, length: 24, .. }),
        "{fault}"
    );
    assert_eq!((fault.thread, fault.frames[1].line), ([3, 0, 0], 7), "{fault}");
    assert_eq!(norms::<f32>(&module, "norms<float, false>", 3).unwrap(), [17.0, 29.0, 45.0]);
}

/// `SOURCE` as `nvcc` builds it with these options.
pub fn built_by_nvcc(options: &[&str]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("norms.cu"), SOURCE).unwrap();
    let mut nvcc = Command::new("nvcc");
    assert!(
        nvcc.args(options)
            .args(["norms.cu", "-o", "built"])
            .current_dir(&directory)
            .status()
            .unwrap()
            .success()
    );
    std::fs::read(directory.path().join("built")).unwrap()
}

#[test]
#[ignore = "needs a CUDA device and nvcc"]
fn cuda_runs_cubins_and_fatbins() {
    let device = Device::cuda(0).unwrap();
    let (ours, other) =
        (device.architecture(), if device.architecture() == "sm_75" { "sm_90" } else { "sm_75" });
    for options in [["-cubin", "-arch", ours], ["-fatbin", "-arch", "sm_75"]] {
        let module = Module::from_bytes("built", built_by_nvcc(&options)).unwrap();
        assert_eq!(weigh(&module).unwrap(), [8.5, 6.5, 4.5, 2.5]);
        assert_eq!(
            norms::<f32>(&module, "absent", 1).unwrap_err().to_string(),
            "built has no entry `absent`; it has `weigh`"
        );
        assert!(norms::<f32>(&module, "weigh", 1).unwrap_err().to_string().contains("takes 3 arguments"));
        assert_eq!(module.guarded().unwrap_err().kind(), ErrorKind::Unsupported);
        assert!(module.inspect("weigh", &device).unwrap().sass().unwrap().contains("BAR.SYNC"));
    }
    let error =
        weigh(&Module::from_bytes("built", built_by_nvcc(&["-cubin", "-arch", other])).unwrap()).unwrap_err();
    assert!(error.to_string().contains("no code that this GPU can run"), "{error}");
}

/// Kills its context unless `LANEWORK_CHECK` is set, so the test below runs it in a process of its own.
fn write_far_outside() {
    let ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry stray(.param .u64 out) {\n.reg .u64 %a;\n\
               ld.param.u64 %a, [out];\nadd.u64 %a, %a, 0x100000000000;\nst.global.u32 [%a], 1;\nret;\n}";
    let (module, device) = (Module::from_bytes("stray.ptx", ptx).unwrap(), Device::cuda(0).unwrap());
    let mut out = device.zeros::<u32>(1).unwrap();
    // SAFETY: none, on purpose; nothing is mapped that far away, and this process does nothing else.
    unsafe { module.launch(&device, "stray", 1, &[Argument::write(&mut out)]) }.unwrap();
    println!(
        "{}\nafterwards: {:?}",
        out.to_vec().unwrap_err(),
        device.zeros::<u8>(1).map(drop).map_err(|error| error.kind())
    );
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_names_the_launch_that_killed_it_and_the_switch_finds_the_line() {
    const CHILD: &str = "LANEWORK_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        return write_far_outside();
    }
    let run = |check| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .args(["--ignored", "--nocapture", "cuda_names_the_launch"])
            .env(CHILD, "1")
            .env("LANEWORK_CHECK", check);
        let output = child.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let (unguarded, guarded) = (run("0"), run("1"));
    for part in
        ["illegal memory access", "`stray`", "foreign.rs:", "LANEWORK_CHECK=1", "afterwards: Err(DeviceLost)"]
    {
        assert!(unguarded.contains(part), "{unguarded}");
    }
    for part in ["a write of 4 bytes", "past the end of `out`", "stray.ptx:8", "afterwards: Ok(())"] {
        assert!(guarded.contains(part), "{guarded}");
    }
}

#[test]
#[ignore = "needs a CUDA device and nvcc"]
fn cuda_links_the_system_calls_and_keeps_variables_between_entries() {
    let source = r#"
        __device__ int total;
        extern "C" __global__ void add(int amount) { total += amount; if (amount < 0) printf("negative"); }
        extern "C" __global__ void get(int* out) { *out = total; }
        extern "C" __global__ void idle() {}"#;
    let (module, device) =
        (Module::from_cuda_source("total.cu", source, &[]).unwrap(), Device::cuda(0).unwrap());
    let (mut out, one) = (device.zeros::<i32>(1).unwrap(), Shape::blocks(1, 1));
    // SAFETY: one thread writes one value.
    unsafe {
        module.launch(&device, "add", one, &[Argument::value(5)]).unwrap();
        module.launch(&device, "idle", one, &[]).unwrap();
        module.guarded().unwrap().launch(&device, "idle", one, &[]).unwrap();
        module.launch(&device, "get", one, &[Argument::write(&mut out)]).unwrap();
    }
    assert_eq!(out.to_vec().unwrap(), [5]);
}
