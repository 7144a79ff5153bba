//! Why a step was refused.

use lanework_ir::Type;
use lanework_plan::MAX_OPERATIONS;

/// Bounds a recorder's memory. It leaves each of the most operations room for a constant, which is none itself.
const MAX_INSTRUCTIONS: usize = 2 * MAX_OPERATIONS as usize;

/// The result of a step.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a function could not be recorded. A language may put the cases that have no text in its own terms.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// An argument is wrong, or the steps came in a wrong order.
    #[error("{0}")]
    Invalid(String),
    /// The function is too large or too deep.
    #[error("{0}")]
    Limit(String),
    /// The traced code does what device code cannot.
    #[error("{0}")]
    Trace(String),
    /// The thing named belongs to another recorder.
    #[error("a {0} was used outside the function that it was made for")]
    Foreign(&'static str),
    /// A value belongs to another unit, or to the caller.
    #[error("a symbolic value crossed the border of a unit; pass it as an argument, or return it")]
    OutsideUnit,
    /// A value belongs to an arm that is closed.
    #[error("a symbolic value left the branch or loop that computed it")]
    OutsideRegion,
    /// Only a kernel can take this step.
    #[error("a function of one point has no grid, block or warp of its own")]
    NeedsKernel,
}

/// Returns [`Error::Invalid`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::error::Error::Invalid(format!($($message)*)));
        }
    };
}
pub(crate) use require;

#[inline]
pub(crate) fn within_size(instructions: usize) -> Result<()> {
    if instructions <= MAX_INSTRUCTIONS {
        return Ok(());
    }
    Err(Error::Limit(format!("the function is too large: the limit is {MAX_OPERATIONS} operations")))
}

pub(crate) fn listed(types: impl IntoIterator<Item = Type>) -> String {
    types.into_iter().map(Type::name).collect::<Vec<_>>().join(", ")
}
