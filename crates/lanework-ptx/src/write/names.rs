//! Users' names and paths, made safe to stand in PTX. Every other symbol has a `$`, so none can clash.

use std::fmt::Write;

const LONGEST_NAME: usize = 128;
const LONGEST_PATH: usize = 1024;

/// Words that the assembler does not take as the name of a kernel.
const RESERVED: [&str; 3] = ["WARP_SZ", "function_name", "inlined_at"];

/// An identifier as close to `name` as PTX allows.
pub(super) fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut identifier = words.collect::<Vec<_>>().join("_");
    identifier.truncate(LONGEST_NAME);
    if !identifier.starts_with(|c: char| c.is_ascii_alphabetic()) || RESERVED.contains(&identifier.as_str()) {
        identifier.insert_str(0, "kernel_");
    }
    identifier
}

/// `path` as the inside of a PTX string, which has no escapes and takes only ASCII.
pub(super) fn path(path: &str) -> String {
    let mut text = String::new();
    for byte in path.bytes().take(LONGEST_PATH) {
        match byte {
            b'\\' => text.push('/'),
            b' '..=b'~' if byte != b'"' => text.push(byte.into()),
            _ => _ = write!(text, "%{byte:02X}"),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_identifiers() {
        assert_eq!(identifier("saxpy"), "saxpy");
        assert_eq!(identifier("norms::<f32>"), "norms_f32");
        assert_eq!(identifier("能量"), "kernel_");
        assert_eq!(identifier("2d(); exit;"), "kernel_2d_exit");
        assert_eq!(identifier("WARP_SZ"), "kernel_WARP_SZ");
    }

    #[test]
    fn a_path_cannot_leave_its_quotes() {
        assert_eq!(path("C:\\my dir\\\"é\n.rs"), "C:/my dir/%22%C3%A9%0A.rs");
    }
}
