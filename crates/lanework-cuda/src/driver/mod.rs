//! NVIDIA's driver, found when first needed.

pub mod sys;

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use lanework_backend::{Error, Result};

use self::sys::{Functions, Resolver, Status, status};

/// The versioned name: a plain `libcuda.so` is often the toolkit's stub, which only serves the linker.
const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// Calls a function of the driver, and turns a failure into an error that names it.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $driver.check(stringify!($name), ($driver.functions.$name)($($argument),*))
    };
}
pub(crate) use call;

/// The loaded and started driver.
pub struct Driver {
    /// Its functions.
    pub functions: Functions,
    /// The newest CUDA that it serves, as 1000 × major + 10 × minor.
    pub version: u32,
}

static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();

impl Driver {
    /// The process's driver. A failure to load it is final.
    pub fn get() -> Result<&'static Self> {
        DRIVER.get_or_init(Self::load).as_ref().map_err(Clone::clone)
    }

    /// Makes other functions the process's driver, unless it has one already. This is for tests.
    ///
    /// # Safety
    /// As for [`Driver::start`].
    pub unsafe fn substitute(resolve: Resolver<'_>) -> Result<&'static Self> {
        // SAFETY: the caller's promise.
        DRIVER.get_or_init(|| unsafe { Self::start(resolve) }).as_ref().map_err(Clone::clone)
    }

    fn load() -> Result<Self> {
        // SAFETY: the driver's initialisers have no preconditions.
        let library = unsafe { libloading::Library::new(LIBRARY) }.map_err(|error| {
            Error::Unavailable(format!(
                "NVIDIA's driver is not installed ({error}); install it, or in a container pass the GPU through"
            ))
        })?;
        let library = Box::leak(Box::new(library));
        // SAFETY: the symbol is only read as an address.
        let resolve = |name: &str| unsafe { library.get::<*const c_void>(name.as_bytes()) }.ok().map(|f| *f);
        // SAFETY: this is the driver, and it is never unloaded.
        unsafe { Self::start(&resolve) }
    }

    /// Finds the functions and initialises the driver.
    ///
    /// # Safety
    /// `resolve` gives functions that behave as `cuda.h` says, and that are never unloaded.
    pub unsafe fn start(resolve: Resolver<'_>) -> Result<Self> {
        // SAFETY: the caller's promise.
        let functions = unsafe { Functions::resolve(resolve) }.map_err(|name| {
            Error::Unavailable(format!(
                "NVIDIA's driver is too old: it lacks `{name}`; install version 470 or newer"
            ))
        })?;
        let mut driver = Self { functions, version: 0 };
        // SAFETY: no argument is a pointer.
        let advice = match unsafe { (driver.functions.cuInit)(0) } {
            status::SUCCESS => None,
            status::NO_DEVICE => Some("finds no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES".to_owned()),
            status::STUB_LIBRARY => {
                Some("is hidden by the toolkit's stub; take `stubs` off the library path".into())
            }
            code => Some(format!("does not start: {}; check `nvidia-smi`", driver.describe(code))),
        };
        if let Some(advice) = advice {
            return Err(Error::Unavailable(format!("NVIDIA's driver {advice}")));
        }
        let mut version = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(driver, cuDriverGetVersion(&mut version)) }?;
        driver.version = version as u32;
        Ok(driver)
    }

    /// The CUDA version as people write it, such as `13.0`.
    pub fn cuda_version(&self) -> String {
        format!("{}.{}", self.version / 1000, self.version % 1000 / 10)
    }

    #[inline]
    pub(crate) fn check(&self, function: &'static str, code: Status) -> Result<()> {
        if code == status::SUCCESS { Ok(()) } else { Err(self.error(function, code)) }
    }

    #[cold]
    pub(crate) fn error(&self, function: &str, code: Status) -> Error {
        match code {
            status::OUT_OF_MEMORY => Error::OutOfMemory,
            status::DEINITIALIZED => Error::Lost("the driver has shut down, as the process is ending".into()),
            status::ECC_UNCORRECTABLE
            | status::ILLEGAL_ADDRESS
            | status::LAUNCH_TIMEOUT
            | status::CONTEXT_IS_DESTROYED
            | status::ASSERT
            | status::HARDWARE_STACK_ERROR..=status::LAUNCH_FAILED => Error::Lost(self.describe(code)),
            _ => Error::Driver(format!("`{function}` failed: {}", self.describe(code))),
        }
    }

    pub(crate) fn describe(&self, code: Status) -> String {
        let [text, name] = [self.functions.cuGetErrorString, self.functions.cuGetErrorName].map(|get| {
            let mut text = std::ptr::null();
            // SAFETY: the driver writes null or a static string.
            unsafe {
                get(code, &mut text);
                string(text)
            }
        });
        match (text, name) {
            (Some(text), Some(name)) => format!("{text} ({name}, {code})"),
            _ => format!("error {code}"),
        }
    }
}

/// # Safety
/// `text` is null or a C string.
pub(crate) unsafe fn string(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// The text that the driver left in a buffer.
pub(crate) fn text_in(buffer: &[u8]) -> String {
    String::from_utf8_lossy(buffer.split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned()
}
