//! Runs the code of the manual as doctests.

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!(concat!("../../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme "README.md"
    first_kernel "docs/first-kernel.md"
    kernel_language "docs/kernel-language.md"
}
