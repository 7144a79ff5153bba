//! Events.

use std::sync::Arc;
use std::time::Duration;

use lanework_backend::{Event, Result};

use crate::context::{Context, call_in};
use crate::driver::sys::{self, Handle, status};
use crate::own;

pub(crate) struct CudaEvent {
    context: Arc<Context>,
    pub handle: Handle,
}

impl CudaEvent {
    pub fn create(context: &Arc<Context>, timed: bool) -> Result<Self> {
        let (mut handle, flags) = (Handle::default(), if timed { 0 } else { sys::EVENT_DISABLE_TIMING });
        // SAFETY: the pointer is to a local.
        unsafe { call_in!(context, cuEventCreate(&mut handle, flags)) }?;
        Ok(Self { context: context.clone(), handle })
    }
}

impl Event for CudaEvent {
    fn is_complete(&self) -> Result<bool> {
        let (driver, _entered) = (self.context.driver, self.context.enter()?);
        // SAFETY: the event lives as long as `self`.
        match unsafe { (driver.functions.cuEventQuery)(self.handle) } {
            status::NOT_READY => Ok(false),
            code => driver.check("cuEventQuery", code).map(|()| true),
        }
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the event lives as long as `self`.
        unsafe { call_in!(self.context, cuEventSynchronize(self.handle)) }
    }

    fn since(&self, earlier: &dyn Event) -> Result<Duration> {
        let (earlier, mut milliseconds) = (own::<Self>(earlier)?, 0.0);
        // SAFETY: both events are alive, and the pointer is to a local.
        unsafe {
            call_in!(self.context, cuEventElapsedTime(&mut milliseconds, earlier.handle, self.handle))
        }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for CudaEvent {
    fn drop(&mut self) {
        // SAFETY: the event is ours, and the driver keeps it for as long as queued work refers to it.
        unsafe { self.context.release(self.context.driver.functions.cuEventDestroy_v2, self.handle) }
    }
}
