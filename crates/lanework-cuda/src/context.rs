//! A context, and making it current only for as long as a call needs it.

use std::ffi::c_int;
use std::marker::PhantomData;

use lanework_backend::{Error, Result};

use crate::driver::sys::{Handle, Status};
use crate::driver::{Driver, call};

/// Calls a function of the driver with a [`Context`] current.
macro_rules! call_in {
    ($context:expr, $($call:tt)*) => {
        $context.enter().and_then(|_entered| $crate::driver::call!($context.driver, $($call)*))
    };
}
pub(crate) use call_in;

pub(crate) struct Context {
    pub driver: &'static Driver,
    pub handle: Handle,
    pub device: c_int,
    /// Whether this holds a reference to the primary context, as opposed to borrowing the user's.
    retained: bool,
}

/// While this lives, its context is current on the thread.
pub(crate) struct Entered {
    /// The driver, if the context had to be pushed.
    pushed: Option<&'static Driver>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Context {
    /// The context that the CUDA runtime and most libraries share.
    pub fn primary(driver: &'static Driver, device: c_int) -> Result<Self> {
        let mut handle = Handle::default();
        // SAFETY: the pointer is to a local.
        unsafe { call!(driver, cuDevicePrimaryCtxRetain(&mut handle, device)) }?;
        Ok(Self { driver, handle, device, retained: true })
    }

    /// # Safety
    /// `handle` is null, or a context that outlives this and all that is made in it.
    pub unsafe fn borrow(driver: &'static Driver, handle: Handle) -> Result<Self> {
        if handle.0.is_null() {
            return Err(Error::Invalid("the CUDA context is null".into()));
        }
        let (mut context, mut device) = (Self { driver, handle, device: 0, retained: false }, 0);
        // SAFETY: the pointer is to a local.
        unsafe { call_in!(context, cuCtxGetDevice(&mut device)) }?;
        context.device = device;
        Ok(context)
    }

    #[inline]
    pub fn enter(&self) -> Result<Entered> {
        let mut entered = Entered { pushed: None, stays_on_its_thread: PhantomData };
        if current(self.driver)? != self.handle {
            // SAFETY: the context lives as long as `self`.
            unsafe { call!(self.driver, cuCtxPushCurrent_v2(self.handle)) }?;
            entered.pushed = Some(self.driver);
        }
        Ok(entered)
    }

    /// The outcome of a function of a library whose status for a failed allocation is `no_memory`.
    pub fn library_status(&self, function: &str, status: c_int, no_memory: c_int) -> Result<()> {
        match status {
            0 => Ok(()),
            _ if status == no_memory => Err(Error::OutOfMemory),
            _ => Err(self.library_error(function, status)),
        }
    }

    /// The error for a status of one of the toolkit's libraries, which report a lost context, and often a lack of
    /// memory, as their own failure.
    fn library_error(&self, function: &str, status: c_int) -> Error {
        /// Room for the code and the tables that such a library loads on the way.
        const AMPLE_BYTES: usize = 256 << 20;
        let mut free = 0;
        // SAFETY: the pointers are to a local and a temporary.
        match unsafe { call_in!(self, cuMemGetInfo_v2(&mut free, &mut 0)) } {
            Err(lost @ Error::Lost(_)) => lost,
            Ok(()) if free < AMPLE_BYTES => Error::OutOfMemory,
            _ => Error::Driver(format!(
                "`{function}` failed with status {status}, with {} MiB free on the device; it may need more, or may not \
                 suit this driver, which is for CUDA {}",
                free >> 20,
                self.driver.cuda_version()
            )),
        }
    }

    /// Destroys an object, for a drop. That fails only if the context is lost, which has destroyed it already.
    ///
    /// # Safety
    /// `destroy` is the function for `object`, which is of this context and is not used again.
    pub unsafe fn release<T>(&self, destroy: unsafe extern "system" fn(T) -> Status, object: T) {
        if let Ok(_entered) = self.enter() {
            // SAFETY: the caller's promise.
            unsafe { destroy(object) };
        }
    }
}

/// The calling thread's context, which is null if it has none.
#[inline]
pub(crate) fn current(driver: &Driver) -> Result<Handle> {
    let mut current = Handle::default();
    // SAFETY: the pointer is to a local.
    unsafe { call!(driver, cuCtxGetCurrent(&mut current)) }?;
    Ok(current)
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        if let Some(driver) = self.pushed {
            // SAFETY: this thread pushed the context that is on top.
            unsafe { (driver.functions.cuCtxPopCurrent_v2)(&mut Handle::default()) };
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.retained {
            // SAFETY: this gives back the reference that `primary` took.
            unsafe { (self.driver.functions.cuDevicePrimaryCtxRelease_v2)(self.device) };
        }
    }
}
