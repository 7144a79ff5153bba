//! Lets the tests and examples find an MPI library that is outside the system's folders.

fn main() {
    println!("cargo::rerun-if-env-changed=LANEWORK_MPI_RPATH");
    if let Ok(folder) = std::env::var("LANEWORK_MPI_RPATH") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
