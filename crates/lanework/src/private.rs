//! What generated code names. None of it is part of the API.

pub use lanework_ir::{Atomic, NumberStyle, Type};
pub use lanework_macros::implement_device_trait;
pub use lanework_stage::entry::kernel::{
    Attributes, slice_argument, slice_field, value_argument, writable_slice_field,
};
pub use lanework_stage::handover::{
    CalleeSide, ReceiverKind, begin as calling_path, expect_same_function, expect_unhidden, is_inherent,
    refuse_shadowed,
};
pub use lanework_stage::stage::assembly::{InlinePtx, PtxPiece};
pub use lanework_stage::stage::borrow::{BindsValues, Borrowed, ValueCopy, entering};
pub use lanework_stage::stage::captured::{Capture, place_of_variable};
pub use lanework_stage::stage::checked::TryConvert;
pub use lanework_stage::stage::constructors::{HasDeviceTwin, Made, WantedCall, WithoutTwin, name};
pub use lanework_stage::stage::derived::{Both, WrittenFor, may_override};
pub use lanework_stage::stage::flow::*;
pub use lanework_stage::stage::format::*;
pub use lanework_stage::stage::indexing::{Assign, AssignmentOf, IndexMutTwin, IndexTwin, accessed};
pub use lanework_stage::stage::lift::*;
pub use lanework_stage::stage::loan::Lender;
pub use lanework_stage::stage::operators::{OperandPair, Sides};
pub use lanework_stage::stage::option::{Fallible, FromFailure, StagedOption, none, some};
pub use lanework_stage::stage::range::{least, range, range_from, range_through};
pub use lanework_stage::stage::result::{ErrorText, StagedResult, err, ok};
pub use lanework_stage::stage::route::{
    Compound, Direct, HandedOver, HasEveryMethod, ProxyPointer, Receiver, Route, calling_trait, lacks_twin,
    needs_route,
};
pub use lanework_stage::stage::sequence::{self as iter, For, HasElements, IntoSequence, Iter};
pub use lanework_stage::stage::standard;
pub use lanework_stage::stage::storage::{SizedSlice, Slice, StoredValue, Untyped, WritableSlice, held};
pub use lanework_stage::stage::unit::UnitCall;
pub use lanework_stage::stage::unrolling::{enter_host, unroll};
pub use lanework_stage::stage::views::assigned;
pub use lanework_stage::symbolic::tag::{Tag, Variants};
pub use lanework_stage::trace::{Node, keep, keep_owned};
pub use lanework_stage::value::bytes::decode;
pub use lanework_stage::value::{
    ByValue, Concrete, Counterpart, Flag, Flatten, HasTwin, Impure, Owned, PickedType, Pure, Purity,
    Restaged, Stageable, Twin, TwinOwner, UnlessPure, all, convert, duplicate, same_type,
};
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

/// What a kernel takes by value. It is a struct of slices if it `BORROWS`, and a launch then gives its buffers.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's argument",
    note = "derive `Clone`, `Copy` and `DeviceValue` for it"
)]
pub trait KernelArgument<const BORROWS: bool>: Stageable {
    /// What a launch takes for it.
    type Given<'a>;

    /// Passes that.
    fn bind(given: Self::Given<'_>) -> impl crate::Arguments;

    /// Declares it as the next arguments.
    #[track_caller]
    fn declare(name: &str) -> Self::Staged;
}

impl<T: crate::DeviceValue> KernelArgument<false> for T {
    type Given<'a> = T;

    #[inline]
    fn bind(given: Self::Given<'_>) -> impl crate::Arguments {
        by_value(given)
    }

    fn declare(name: &str) -> T::Staged {
        value_argument::<T>(name)
    }
}

/// Functions of one point whose types are known only at run time.
pub mod dynamic {
    pub use crate::dynamic::*;
}

/// Writes a trait's `impl`: through the macro of the trait's name if there is one, which tells what the trait has.
#[doc(hidden)]
#[macro_export]
macro_rules! __implement {
    ([] $($block:tt)*) => { $crate::__private::implement_device_trait! { [] $($block)* } };
    ([$($path:tt)+] $($block:tt)*) => {
        const _: () = {
            use $crate::__implement as __Writer;
            const _: () = {
                #[allow(unused_imports)]
                use $($path)+ as __Writer;
                const _: () = { __Writer! { [] $($block)* } };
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
    pub use lanework_stage::stage::borrow::{KeepMode as _, ShareValue as _, StayBorrowed as _};
    pub use lanework_stage::stage::constructors::{AsMade as _, OfAlias as _};
    #[cfg(feature = "nalgebra")]
    pub use lanework_stage::stage::decompositions::{Decompositions as _, SquareDecompositions as _};
    pub use lanework_stage::stage::derived::Lacking as _;
    pub use lanework_stage::stage::indexing::{CustomIndex as _, ReadOnlyIndex as _, TwinIndex as _};
    pub use lanework_stage::stage::lift::{LeaveAsIs as _, LiftPlain as _};
    pub use lanework_stage::stage::loan::LendValue as _;
    pub use lanework_stage::stage::operators::{LackingOperator as _, LeftComesFirst as _};
    pub use lanework_stage::stage::route::AnyReceiver as _;
    pub use lanework_stage::stage::sequence::{Sequence as _, WithoutIteratorTwin as _};
    pub use lanework_stage::stage::slices::SliceMethods as _;
    pub use lanework_stage::stage::storage::{
        AsStorage as _, PlaceAccess as _, Root as _, Unchangeable as _, Whole as _,
    };
}
