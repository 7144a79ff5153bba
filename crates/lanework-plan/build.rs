//! Fingerprints this crate.

fn main() -> std::io::Result<()> {
    lanework_fingerprint::emit()
}
