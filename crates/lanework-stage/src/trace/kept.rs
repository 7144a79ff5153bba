//! What the references of staged code point to. It lasts as long as the trace, so any of them may be returned.

use std::any::Any;
use std::ptr::NonNull;

use bumpalo::Bump;

use super::current::with;

#[derive(Default)]
pub(super) struct Kept {
    arena: Bump,
    /// Those in the arena that must be dropped.
    owned: Vec<NonNull<dyn Any>>,
}

impl Drop for Kept {
    fn drop(&mut self) {
        // SAFETY: each was written once to the arena, which is still there, and the code that used it has returned.
        self.owned.iter().for_each(|value| unsafe { value.drop_in_place() });
    }
}

/// Moves a value to where it stays until the trace ends. It is never dropped.
///
/// Only staged code calls this. It runs inside the trace, and hands out nothing but scalars: the result of a
/// kernel, of a bridge and of `staged!` holds no reference.
pub fn keep<'a, T: 'a>(value: T) -> &'a mut T {
    let mut kept = with(|trace| NonNull::from(trace.kept.arena.alloc(value)));
    // SAFETY: the arena gives each place out once, and moves none until the trace ends; see above.
    unsafe { kept.as_mut() }
}

/// As [`keep`], for a value that is dropped with the trace.
pub fn keep_owned<T: 'static>(value: T) -> &'static T {
    let kept = NonNull::from(keep(value));
    with(|trace| trace.kept.owned.push(kept));
    // SAFETY: as in `keep`.
    unsafe { kept.as_ref() }
}
