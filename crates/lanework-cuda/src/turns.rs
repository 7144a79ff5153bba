//! Keeps our calls on modules apart from cuFFT, cuBLAS and cuSOLVER.
//!
//! The driver's public calls on modules lock the context and then its modules. cuFFT loads a plan's kernels through a
//! private entry that locks only the modules, and a tool such as `compute-sanitizer` then locks the context from
//! within it. Two threads that do one each wait for each other for ever.
//!
//! A thread holds one turn at a time, and takes no other lock under it.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

static TURNS: RwLock<()> = RwLock::new(());

/// Held while one of those libraries is loaded or called, by one thread at a time.
///
/// That also gives a plan or a handle to one thread, from choosing a stream until the work is queued on it.
pub(crate) fn for_library() -> RwLockWriteGuard<'static, ()> {
    TURNS.write().unwrap_or_else(PoisonError::into_inner)
}

/// Held while a module or one of its functions is loaded or unloaded, by any number of threads.
pub(crate) fn for_module() -> RwLockReadGuard<'static, ()> {
    TURNS.read().unwrap_or_else(PoisonError::into_inner)
}
