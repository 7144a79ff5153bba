//! GPU programming for stable Rust: a kernel is an ordinary function.
