//! The generated code of a few dozen programs, held against the files in `expected/`. It needs no GPU and no tools.
//!
//! After a change that is meant to alter the code, run with `INSTA_UPDATE=always` and read the files' diff.

mod arrays;
mod builder;
mod functions;
#[allow(clippy::needless_range_loop, reason = "the form of a loop is what is shown")]
mod kernels;
mod large;
mod text;

use std::ffi::c_void;

use lanework::{Compiler, Device, Kernel, cuda};

/// A device with an H100's limits that runs nothing, and its context.
fn simulated_gpu() -> (Device, *mut c_void) {
    let context = lanework_fake_driver::create_context(0);
    // SAFETY: fake contexts are never destroyed.
    (unsafe { cuda::adopt_context(context) }.unwrap(), context)
}

fn compiler() -> Compiler {
    simulated_gpu().0.compiler().cache(false)
}

fn expect(name: &str, text: &str) {
    insta::with_settings!({ snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

/// The IR and the PTX of kernels, and with the feature `wgpu` their Metal source.
fn expect_code(name: &str, kernels: &[&Kernel]) {
    let each = |show: fn(&Kernel) -> String| {
        kernels.iter().map(|kernel| show(kernel)).collect::<Vec<_>>().join("\n")
    };
    expect(&format!("{name}.ir"), &each(text::ir));
    expect(&format!("{name}.ptx"), &each(text::ptx));
    #[cfg(feature = "wgpu")]
    expect(&format!("{name}.metal"), &each(text::metal));
}

/// The PTX that `work` has the driver load, for kernels that users cannot name.
fn loaded_by(work: impl FnOnce(&Device)) -> Vec<String> {
    let (device, context) = simulated_gpu();
    let code = lanework_fake_driver::loaded_code(context, || work(&device));
    code.iter().map(|ptx| text::without_positions(ptx)).collect()
}
