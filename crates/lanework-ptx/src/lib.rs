//! Lanework's PTX writer.
