//! The bar that a long run draws.

use indicatif::{ProgressBar, ProgressStyle};

pub(crate) fn bar(is_shown: bool, length: u64, position: u64) -> ProgressBar {
    if !is_shown {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{bar:20} {percent:>3}% {eta:>3}  {wide_msg}");
    ProgressBar::new(length)
        .with_position(position)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
