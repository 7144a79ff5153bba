//! Names the shared library as it is installed.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // Worker threads outlive any `dlclose`, so their code must stay mapped.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,liblanework.so.0,-z,nodelete");
    }
}
