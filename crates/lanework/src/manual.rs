//! Runs the code of the manual as doctests.

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme "README.md"
    first_kernel "docs/first-kernel.md"
    kernel_language "docs/kernel-language.md"
    math "docs/math.md"
    tuning "docs/tuning.md"
    matrices_and_tables "docs/matrices-and-tables.md"
    functions "docs/functions.md"
    large_functions "docs/large-functions.md"
    arrays "docs/arrays.md"
    random_numbers "docs/random-numbers.md"
    fft_and_matmul "docs/fft-and-matmul.md"
    derivatives "docs/derivatives.md"
    integration "docs/integration.md"
    equations "docs/equations.md"
    runtime "docs/runtime.md"
    faults "docs/faults.md"
    cuda_interop "docs/cuda-interop.md"
    c_interface "docs/c-interface.md"
    foreign_kernels "docs/foreign-kernels.md"
    from_cuda "docs/from-cuda.md"
    inspection "docs/inspection.md"
}
