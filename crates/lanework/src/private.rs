//! What generated code names. None of it is part of the API.

pub use lanework_ir::{Atomic, NumberStyle, Type};
pub use lanework_stage::Arena;
pub use lanework_stage::entry::kernel::{Attributes, slice_argument, value_argument};
pub use lanework_stage::handover::{CalleeSide, begin as calling_path, expect_unhidden, refuse_shadowed};
pub use lanework_stage::stage::flow::*;
pub use lanework_stage::stage::format::*;
pub use lanework_stage::stage::lift::*;
pub use lanework_stage::stage::loan::Lender;
pub use lanework_stage::stage::sequence::{For, StagedRange, places};
pub use lanework_stage::stage::storage::{SizedSlice, Slice, StoredValue, Untyped, held};
pub use lanework_stage::stage::unit::UnitCall;
pub use lanework_stage::symbolic::tag::{Tag, Variants};
pub use lanework_stage::trace::Node;
pub use lanework_stage::value::{Concrete, Flag, HasTwin, Impure, Pure, Purity, Twin, UnlessPure, convert};
pub use num_complex::Complex;

pub use crate::array::in_kernel::{StagedArray, array_argument, read_array, write_array};
pub use crate::integrate::ranks::{Combine, Ranks};
pub use crate::runtime::cuda::in_context;
pub use crate::runtime::refuse_if_forked;
pub use crate::runtime::{
    Argument, DiskCache, KernelCell, alias, as_bytes, as_bytes_mut, by_value, cuda_count, host_name, lend,
    read, write,
};

/// Records a `#[kernel]`.
pub fn trace_kernel(attributes: Attributes, body: fn()) -> crate::Result<lanework_ir::Module> {
    Ok(lanework_stage::entry::kernel::trace(attributes, body)?)
}

/// Functions of one point whose types are known only at run time.
pub mod dynamic {
    pub use crate::dynamic::*;
}

/// Writes a trait's `impl`: through the macro of the trait's name if there is one, and else as it stands.
#[doc(hidden)]
#[macro_export]
macro_rules! __implement {
    ([] $double:ty, $single:ty, [$($header:tt)*] $items:tt) => { $($header)* $items };
    ([$($path:tt)+] $($rest:tt)*) => {
        const _: () = {
            use $crate::__implement as __Writer;
            const _: () = {
                use $($path)+ as __Writer;
                const _: () = { __Writer! { [] $($rest)* } };
            };
        };
    };
}

/// The macros that device code knows by name. A user's own of such a name is ambiguous beside these.
pub mod known_macros {
    pub use std::{
        assert, debug_assert, debug_assert_eq, debug_assert_ne, matches, panic, print, println, todo,
        unimplemented, unreachable,
    };

    pub use crate::{host, staged};
}

/// The traits whose methods generated code calls.
pub mod methods {
    pub use lanework_stage::stage::lift::{Announce as _, ComplexAlias as _, LeaveAsIs as _};
    pub use lanework_stage::stage::loan::LendValue as _;
    pub use lanework_stage::stage::place::CustomIndex as _;
    pub use lanework_stage::stage::sequence::{IntoSequence as _, Sequence as _};
    pub use lanework_stage::stage::slices::SliceMethods as _;
    pub use lanework_stage::stage::storage::{
        AsStorage as _, PlaceAccess as _, Unchangeable as _, Whole as _,
    };
}
