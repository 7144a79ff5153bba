//! Adoption, raw access and foreign modules, against the fake driver.

mod adoption;
mod foreign;

use std::ffi::c_void;

use lanework::{Device, cuda};
use lanework_fake_driver as fake;

fn device_in_new_context() -> (Device, *mut c_void) {
    let context = fake::create_context(0);
    // SAFETY: fake contexts are never destroyed.
    (unsafe { cuda::adopt_context(context) }.unwrap(), context)
}

fn word(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(bytes[offset..][..8].try_into().unwrap())
}
