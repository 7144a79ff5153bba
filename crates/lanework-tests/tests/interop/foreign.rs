use lanework::cuda::{Argument, Module};
use lanework::{Device, Error, ErrorKind, FaultKind};
use lanework_backend::{Cause, FaultRecord, LaunchContext};
use lanework_fake_driver::{self as fake, status};

use crate::{device_in_new_context, word};

const PTX: &str = include_str!("../../../lanework/examples/row_norms/row_norms.ptx");

fn module_with_entry(name: &str) -> Module {
    Module::from_bytes("norms.ptx", PTX.replace("row_norms_f32", name)).unwrap()
}

#[track_caller]
fn launch(module: &Module, device: &Device, entry: &str, arguments: &[Argument<'_>]) -> Result<(), Error> {
    // SAFETY: the fake driver runs no PTX.
    unsafe { module.launch(device, entry, 64, arguments) }
}

/// Launches on a 4 × 3 matrix, and reads the norms.
#[track_caller]
fn norms(module: &Module, device: &Device, entry: &str) -> Result<Vec<f32>, Error> {
    let (matrix, mut norms) = (device.zeros::<f32>(12)?, device.zeros::<f32>(4)?);
    let arguments =
        [Argument::read(&matrix), Argument::write(&mut norms), Argument::value(4), Argument::value(3u32)];
    launch(module, device, entry, &arguments)?;
    drop(arguments);
    norms.to_vec()
}

#[test]
fn a_module_is_loaded_once_for_each_device_and_leaves_with_it() {
    let module = module_with_entry("first");
    let [(one, context), (other, other_context)] = [(); 2].map(|()| device_in_new_context());
    std::thread::scope(|scope| {
        for (device, entry) in [&one, &other]
            .into_iter()
            .flat_map(|device| ["first", "row_norms_f64", "first"].map(|e| (device, e)))
        {
            let module = module.clone();
            scope.spawn(move || norms(&module, device, entry).unwrap());
        }
    });
    assert_eq!([context, other_context].map(fake::loads), [1, 1]);
    let launch = &fake::launches(context)[0];
    assert_eq!((launch.parameters.len(), word(&launch.parameters, 16)), (24, 3 << 32 | 4));
    drop(one);
    assert_eq!(fake::live_objects(context), 0);
}

#[test]
fn wrong_arguments_are_named_before_the_launch() {
    let (module, (device, context)) = (module_with_entry("k"), device_in_new_context());
    let (here, elsewhere) =
        (device.zeros::<f32>(4).unwrap(), Device::cpu().unwrap().zeros::<f32>(4).unwrap());
    let with_third = |module: &Module, third| {
        let arguments = [Argument::read(&here), Argument::read(&here), third, Argument::value(1)];
        launch(module, &device, "k", &arguments).unwrap_err().to_string()
    };
    for module in [module.clone(), module.guarded().unwrap()] {
        let rows = "argument 3 (`rows`) of kernel `k` is";
        assert_eq!(
            with_third(&module, Argument::value(4i64)),
            format!("{rows} an integer of 4 bytes, but was given a `i64` of 8 bytes")
        );
        assert!(with_third(&module, Argument::value(4f32)).ends_with("but was given a `f32` of 4 bytes"));
        assert!(
            with_third(&module, Argument::read(&here))
                .ends_with("but was given a buffer, whose address has 8 bytes")
        );
        assert!(with_third(&module, Argument::read(&elsewhere)).starts_with(&format!("{rows} on cpu")));
        assert!(
            launch(&module, &device, "k", &[])
                .unwrap_err()
                .to_string()
                .starts_with("kernel `k` takes 4 arguments")
        );
    }
    assert_eq!(
        norms(&module, &device, "K").unwrap_err().to_string(),
        "norms.ptx has no entry `K`; it has `k`, `row_norms_f64`"
    );
    assert_eq!(norms(&module, &Device::cpu().unwrap(), "k").unwrap_err().kind(), ErrorKind::Unsupported);
    device.synchronize().unwrap();
    assert_eq!(fake::launches(context), []);
}

#[test]
fn a_version_past_the_driver_says_so() {
    let module = Module::from_bytes("new.ptx", PTX.replace(".version 7.0", ".version 9.0")).unwrap();
    let error = norms(&module, &device_in_new_context().0, "row_norms_f32").unwrap_err().to_string();
    assert!(
        error.starts_with("new.ptx: its PTX version is newer than this driver, which is for CUDA 12.1"),
        "{error}"
    );
}

#[test]
fn a_target_that_the_gpu_cannot_run_says_so() {
    let (device, _) = device_in_new_context();
    let run = |target| {
        norms(&Module::from_bytes("k.ptx", PTX.replace("sm_75", target)).unwrap(), &device, "row_norms_f32")
    };
    assert!(["sm_52", "sm_90", "sm_90a"].into_iter().all(|target| run(target).is_ok()));
    let error = run("sm_100").unwrap_err().to_string();
    assert_eq!(error, "k.ptx: it is for sm_100, which cuda:0 (Fake GPU) cannot run; build it for sm_90");
}

#[test]
fn text_as_editors_save_it_reads_like_the_clean_one() {
    let utf16: Vec<u8> = format!("\u{feff}{PTX}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", PTX.replace('\n', "\r\n"));
    for bytes in
        [utf16, windows.into(), format!("{PTX}\0").into(), PTX.replace(".version ", ".version\u{a0}").into()]
    {
        assert_eq!(Module::from_bytes("saved.ptx", bytes).unwrap().ptx(), Some(PTX));
    }
    let problem = |bytes: &[u8]| Module::from_bytes("file", bytes).unwrap_err().to_string();
    assert!(problem(b"\x7fELF\x02\x01").starts_with("file: the cubin is cut short"));
    assert!(
        problem(b"\x50\xed\x55\xba\x01\0\x10\0\xff\0\0\0\0\0\0\0")
            .starts_with("file: the fatbin is cut short")
    );
    assert_eq!(
        problem(b"\x89PNG\0\x01"),
        "file: this is not PTX, a cubin or a fatbin: line 1 has a zero byte"
    );
    assert!(Module::from_bytes("empty", b"").is_err() && Module::from_file("no such file.ptx").is_err());
}

#[test]
fn a_guard_names_the_line_and_the_nearest_buffer() {
    fake::define_kernel("overruns", |launch| {
        let (matrix, bytes) = (word(&launch.parameters, 24), word(&launch.parameters, 32));
        let record = FaultRecord {
            cause: Cause::Guard as u32,
            thread: [4, 0, 0],
            details: [matrix + bytes + 8, 0, 0],
            ..FaultRecord::default()
        };
        // SAFETY: the context is this launch's, and the fake device's addresses are the host's.
        unsafe { record.report(&LaunchContext::read(&launch.parameters)) };
        status::SUCCESS
    });
    let (module, (device, _)) = (module_with_entry("overruns").guarded().unwrap(), device_in_new_context());
    let error = norms(&module, &device, "overruns").unwrap_err();
    let fault = error.fault().unwrap();
    assert!(
        matches!(fault.kind, FaultKind::Access { write: false, bytes: 4, offset: 56, length: 48, .. }),
        "{fault}"
    );
    assert!(error.to_string().contains("starts 8 bytes past the end of `matrix`"), "{error}");
    assert!(PTX.lines().nth(fault.frames[0].line as usize - 1).unwrap().contains("ld.global.f32"));
    assert_eq!(norms(&module, &device, "row_norms_f64").unwrap(), [0.0; 4]);
}

#[test]
fn a_kernel_that_kills_the_context_is_named_from_then_on() {
    fake::define_kernel("deadly", |_| status::ILLEGAL_ADDRESS);
    let (module, (device, _)) = (module_with_entry("deadly"), device_in_new_context());
    let (error, line) = (norms(&module, &device, "deadly").unwrap_err().to_string(), line!());
    for part in ["illegal memory access", "`deadly`", &format!("foreign.rs:{line}"), "LANEWORK_CHECK=1"] {
        assert!(error.contains(part), "{error}");
    }
    assert_eq!(norms(&module, &device, "row_norms_f64").unwrap_err().to_string(), error);
}
