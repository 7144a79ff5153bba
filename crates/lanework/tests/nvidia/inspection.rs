use lanework::cuda::{Module, OccupancyLimit};
use lanework::prelude::*;
use lanework::{ErrorKind, Kernel};

use crate::foreign::{SOURCE, built_by_nvcc};

const INDEXED_LINE: u32 = line!() + 6;

#[kernel(block = 128)]
fn counts(keys: &[u32], out: &mut [u32]) {
    let mut seen = [0u32; 64];
    for i in 0..keys.len() {
        seen[keys[i] as usize % 64] += 1;
    }
    let mut tile = block::shared::<[u32; 15_000]>();
    tile[block::thread()] = seen[block::thread() % 64];
    block::barrier();
    out[grid::index()] = tile[127 - block::thread()];
}

fn kernel() -> &'static Kernel {
    counts::kernel()
}

#[test]
fn code_is_shown_with_no_gpu_and_no_tools() {
    assert!(kernel().ir().unwrap().contains("barrier"));
    let ptx = kernel().ptx().unwrap();
    assert!(
        ptx.contains(".entry counts(")
            && ptx.contains("inspection.rs\"")
            && ptx.contains(&format!(" {INDEXED_LINE} ")),
        "{ptx}"
    );
    assert_eq!(kernel().inspect(&Device::cpu().unwrap()).unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(kernel().inspect("sm_90; rm").unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn ptxas_reports_on_a_named_target() {
    for (target, blocks) in [("sm_75", 1), ("sm_90", 3)] {
        let found = kernel().inspect(target).unwrap();
        assert_eq!((found.local_bytes, found.shared_bytes, found.block_threads), (256, 60_000, 128));
        assert!(found.registers > 0 && found.sass().unwrap().contains("BAR.SYNC"));
        let occupancy = found.occupancy(128, 0).unwrap();
        assert_eq!((occupancy.blocks, occupancy.limit), (blocks, OccupancyLimit::SharedMemory));
        let lines = found.local_accesses().unwrap();
        let indexed = lines.iter().find(|at| at.line == INDEXED_LINE).unwrap_or_else(|| panic!("{lines:?}"));
        assert!(indexed.file.ends_with("inspection.rs") && indexed.loads > 0 && indexed.stores > 0);
    }
}

#[test]
#[ignore = "needs ptxas and nvdisasm and nvcc"]
fn ptxas_and_cuobjdump_agree_on_every_form_of_a_module() {
    let source = Module::from_cuda_source("norms.cu", SOURCE, &[]).unwrap();
    assert!(source.inspect("norms<double, true>", "sm_90").unwrap().sass().unwrap().contains("DFMA"));
    for target in ["sm_80", "sm_90"] {
        let built = [["-ptx", "-arch", "sm_75"], ["-cubin", "-arch", target], ["-fatbin", "-arch", "sm_80"]];
        let built = built.map(|options| Module::from_bytes("built", built_by_nvcc(&options)).unwrap());
        for module in built.iter().chain([&source]) {
            let [found] = &module.inspect_all(target).unwrap()[..] else {
                panic!("{module:?} has one entry")
            };
            assert_eq!(
                (&*found.entry, found.shared_bytes, found.constant_bytes, found.local_bytes),
                ("weigh", 16, 16, 0)
            );
            assert!(found.sass().unwrap().contains("BAR.SYNC"));
        }
        let error = built[1].inspect("weigh", "sm_75").unwrap_err().to_string();
        assert_eq!(error, format!("built: it has code for {target}, which sm_75 cannot run"));
    }
    let cubin = built_by_nvcc(&["-cubin"]);
    assert!((4..cubin.len()).all(|length| Module::from_bytes("cut", &cubin[..length]).is_err()));
}

#[test]
#[ignore = "needs ptxas and nvcc"]
fn ptxas_and_nvrtc_logs_reach_the_user() {
    let error =
        Module::from_cuda_source("bad.cu", "\n__global__ void k() { undeclared(); }", &[]).unwrap_err();
    assert!(error.kind() == ErrorKind::Compile && error.to_string().contains("bad.cu(2)"), "{error}");
    let module = Module::from_cuda_source("norms.cu", SOURCE, &[]).unwrap();
    assert!(module.inspect("norm<float>", "sm_90").unwrap_err().to_string().contains("it has `weigh`"));
    let broken =
        Module::from_bytes("broken.ptx", module.ptx().unwrap().replace("bar.sync", "bar.sink")).unwrap();
    assert!(broken.inspect("weigh", "sm_90").unwrap_err().to_string().contains(".sink"));
}

#[test]
#[ignore = "needs a CUDA device and nvdisasm"]
fn cuda_reports_on_the_code_that_it_runs() {
    let found = kernel().inspect(&Device::cuda(0).unwrap()).unwrap();
    assert_eq!((found.local_bytes, found.shared_bytes, found.block_threads), (256, 60_000, 128));
    assert!(found.local_accesses().unwrap().iter().any(|at| at.line == INDEXED_LINE));
}

#[test]
fn the_kernels_of_a_function_are_shown_too() {
    let root = Device::cpu().unwrap().compile(|x: &Val<f64>| x.sqrt()).unwrap();
    let shown: Vec<_> = root.kernels().map(|kernel| kernel.ptx().unwrap().contains("sqrt.rn.f64")).collect();
    assert_eq!(shown, [true]);
}

#[test]
fn line_information_names_the_users_file_alone() {
    #[kernel]
    fn strided(step: usize, from: &[f32], to: &mut [f32]) {
        for (i, x) in from.iter().enumerate().skip(block::thread()).step_by(step).rev() {
            to[grid::index() + grid::size_xy().1] += warp::sum(x.exp()) * i as f32;
        }
    }
    let ptx = strided::kernel().ptx().unwrap();
    let files: Vec<_> = ptx.lines().filter(|line| line.contains(".file")).collect();
    assert!(matches!(files[..], [only] if only.contains("inspection.rs")), "{files:?}");
}
