//! Typed 32-bit indices, and the dense side tables in which a pass keeps its facts about them.

#[doc(hidden)]
pub use cranelift_entity::entity_impl;
pub use cranelift_entity::packed_option::PackedOption;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};

/// Declares types that index a [`PrimaryMap`], a [`SecondaryMap`] or an [`EntitySet`], and fit a [`PackedOption`].
#[macro_export]
macro_rules! entities {
    ($($(#[$doc:meta])* $visibility:vis struct $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        $crate::entity_impl!($name);

        // Unlike those of `EntityRef`, these work in constants, and need no import.
        #[allow(dead_code, reason = "a private type may use only one")]
        impl $name {
            /// The entity at a position of its table.
            #[inline]
            pub const fn new(index: usize) -> Self {
                assert!(index <= u32::MAX as usize, "an IR table holds at most 2^32 entries");
                Self(index as u32)
            }

            /// The position in its table.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

entities! {
    /// An instruction, and the value that it defines.
    pub struct Value;
    /// An entry of [`Module::functions`](crate::Module::functions).
    pub struct FunctionId;
    /// An entry of [`Module::memories`](crate::Module::memories).
    pub struct MemoryId;
    /// An entry of [`Module::sites`](crate::Module::sites).
    pub struct SiteId;
    /// An entry of [`Module::checks`](crate::Module::checks).
    pub struct CheckId;
    /// An entry of [`Module::formats`](crate::Module::formats).
    pub struct FormatId;
}

impl SiteId {
    /// The first site of every module, for code that no source line stands behind.
    pub const UNKNOWN: Self = Self(0);
}
