//! Memory that holds generated code. No thread can ever both write and run it.

use std::io;

#[cfg(target_os = "macos")]
pub(super) use self::apple::CodePages;

#[cfg(not(target_os = "macos"))]
pub(super) struct CodePages(memmap2::Mmap);

#[cfg(not(target_os = "macos"))]
impl CodePages {
    pub fn new(code: &[u8]) -> io::Result<Self> {
        let mut pages = memmap2::MmapMut::map_anon(code.len())?;
        pages.copy_from_slice(code);
        let pages = pages.make_exec()?;
        #[cfg(all(target_arch = "aarch64", unix))]
        {
            unsafe extern "C" {
                fn __clear_cache(start: *const u8, end: *const u8);
            }
            // SAFETY: the range is mapped. Arm's instruction cache does not see writes by itself.
            unsafe { __clear_cache(pages.as_ptr_range().start, pages.as_ptr_range().end) };
        }
        Ok(Self(pages))
    }

    pub fn start(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

/// macOS wants such memory marked `MAP_JIT`, and refuses that to a hardened program without the entitlement
/// `com.apple.security.cs.allow-jit`.
#[cfg(target_os = "macos")]
mod apple {
    use std::ffi::c_void;

    use libc::{MAP_ANON, MAP_FAILED, MAP_JIT, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

    use super::io;

    unsafe extern "C" {
        fn sys_icache_invalidate(start: *mut c_void, bytes: usize);
    }

    /// On Arm each thread can either write such memory or run it, and switches itself. On Intel the pages are switched.
    const HAS_THREAD_SWITCH: bool = cfg!(target_arch = "aarch64");

    pub(in crate::native) struct CodePages {
        address: usize,
        bytes: usize,
    }

    impl CodePages {
        pub fn new(code: &[u8]) -> io::Result<Self> {
            let (bytes, access) =
                (code.len(), PROT_READ | PROT_WRITE | if HAS_THREAD_SWITCH { PROT_EXEC } else { 0 });
            // SAFETY: this asks for new memory.
            let start = unsafe {
                libc::mmap(std::ptr::null_mut(), bytes, access, MAP_PRIVATE | MAP_ANON | MAP_JIT, -1, 0)
            };
            if start == MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let pages = Self { address: start as usize, bytes };
            // SAFETY: the new memory has so many bytes, and this thread runs no generated code while it may write.
            unsafe {
                libc::pthread_jit_write_protect_np(0);
                start.cast::<u8>().copy_from_nonoverlapping(code.as_ptr(), bytes);
                libc::pthread_jit_write_protect_np(1);
                if !HAS_THREAD_SWITCH && libc::mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0 {
                    return Err(io::Error::last_os_error());
                }
                sys_icache_invalidate(start, bytes);
            }
            Ok(pages)
        }

        pub fn start(&self) -> *const u8 {
            self.address as *const u8
        }
    }

    impl Drop for CodePages {
        fn drop(&mut self) {
            // SAFETY: this undoes `new`, and a launch keeps its code alive.
            unsafe { libc::munmap(self.address as *mut c_void, self.bytes) };
        }
    }
}
