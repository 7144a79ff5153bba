//! Typed 32-bit indices.

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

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
    Value
    /// An entry of [`Module::functions`](crate::Module::functions).
    FunctionId
    /// An entry of [`Module::memories`](crate::Module::memories).
    MemoryId
    /// An entry of [`Module::sites`](crate::Module::sites).
    SiteId
    /// An entry of [`Module::checks`](crate::Module::checks).
    CheckId
    /// An entry of [`Module::formats`](crate::Module::formats).
    FormatId
}

impl SiteId {
    /// The first site of every module, for code that no source line stands behind.
    pub const UNKNOWN: Self = Self(0);
}
