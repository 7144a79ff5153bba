//! Text files as people save them.

/// A user's text, with `\n` for each line end. It is UTF-8 unless a byte-order mark says otherwise, and may end as a C
/// string does.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.trim_end_matches('\0').replace("\r\n", "\n").replace('\r', "\n")
}
