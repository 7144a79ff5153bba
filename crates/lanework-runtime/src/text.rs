//! Text as people save and read it.

use std::fmt;

/// A user's text, with `\n` for each line end. It is UTF-8 unless a byte-order mark says otherwise, and may end as a C
/// string does.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.trim_end_matches('\0').replace("\r\n", "\n").replace('\r', "\n")
}

/// Shows a size as people read it.
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.0.max(1).ilog2() / 10;
        let unit = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
        let scale = 1u64 << (10 * power);
        write!(f, "{:.*} {unit}", usize::from(!self.0.is_multiple_of(scale)), self.0 as f64 / scale as f64)
    }
}
