//! NVIDIA's toolkit, where it is installed. Nothing here needs a GPU, and no launch of a Rust kernel needs this.

mod assembler;
mod image;
pub(crate) mod library;
mod listing;
mod nvrtc;
mod occupancy;
mod tool;

pub use assembler::{Resources, assemble, resources_in};
pub use image::{ImageFormat, RunnableCode, format_of, unpack};
pub use listing::{Listing, LocalAccesses, disassemble};
pub use nvrtc::{Translated, translate};
pub use occupancy::{Occupancy, OccupancyLimit, occupancy};

use lanework_backend::{Error, Result};

/// The number in a target's name, which is checked so that it can stand in a command.
pub fn capability(target: &str) -> Result<u32> {
    let digits = target.strip_prefix("sm_").map(|rest| rest.strip_suffix(['a', 'f']).unwrap_or(rest));
    let number =
        digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit())).and_then(|n| n.parse().ok());
    number.filter(|number| (crate::info::OLDEST_CAPABILITY..1000).contains(number)).ok_or_else(|| {
        Error::Invalid(format!(
            "{target:.40?} is not a target: name one from `sm_75` on, such as `sm_90` for an H100"
        ))
    })
}
