//! The one error type.

use std::fmt;
use std::sync::Arc;

use lanework_backend::Fault;

/// The result of anything in Lanework that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with a message that names its cause. `Debug` shows the same text as `Display`, so that `unwrap`
/// and a `main` that returns it print a readable report.
#[derive(Clone)]
pub struct Error(Arc<ErrorDetail>);

enum ErrorDetail {
    Message(ErrorKind, String),
    Fault(Box<Fault>),
    OnRank { rank: usize, whereabouts: String, error: Error },
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ErrorKind {
    /// A device, driver or library is absent.
    Unavailable,
    /// An argument is wrong. Nothing was queued.
    InvalidArgument,
    /// A launch or a function needs more than the device or the compiler allows.
    Limit,
    /// Memory ran out. The device is still usable.
    OutOfMemory,
    /// The device cannot do this.
    Unsupported,
    /// A function could not be traced.
    Trace,
    /// Code could not be compiled or loaded.
    Compile,
    /// A kernel faulted; [`Error::fault`] has the fields. The device is still usable.
    Fault,
    /// Bytes from the device are no valid value of their type.
    InvalidValue,
    /// The device's context is dead. Every later call on it gives this same error.
    DeviceLost,
    /// The process is a child made by `fork`.
    Forked,
    /// The driver or the system failed in some other way.
    Driver,
    /// A rank of a cluster panicked, failed with an error of its own, or disagrees with the others.
    Cluster,
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(ErrorDetail::Message(kind, message.into())))
    }

    #[doc(hidden)]
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// A failure to read or write a user's file: the path's or the content's doing, or else the system's.
    #[doc(hidden)]
    pub fn of_file(what: fmt::Arguments<'_>, error: &std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        let kind = match error.kind() {
            NotFound | PermissionDenied | IsADirectory | NotADirectory | InvalidInput | InvalidData
            | UnexpectedEof => ErrorKind::InvalidArgument,
            _ => ErrorKind::Driver,
        };
        Self::new(kind, format!("{what}: {error}"))
    }

    /// A back end's error, where there is no device yet to add to it; see `Device::explain`.
    #[doc(hidden)]
    pub fn backend(error: lanework_backend::Error) -> Self {
        use lanework_backend::Error::*;
        let kind = match error {
            Unavailable(_) => ErrorKind::Unavailable,
            OutOfMemory => ErrorKind::OutOfMemory,
            Limit(_) => ErrorKind::Limit,
            Unsupported(_) => ErrorKind::Unsupported,
            Invalid(_) => ErrorKind::InvalidArgument,
            Compile(_) => ErrorKind::Compile,
            Lost(_) => ErrorKind::DeviceLost,
            Driver(_) => ErrorKind::Driver,
            Interrupted => ErrorKind::InvalidValue,
        };
        Self::new(kind, error.to_string())
    }

    /// The same failure, as a whole cluster hears of it.
    #[doc(hidden)]
    pub fn on_rank(self, rank: usize, whereabouts: String) -> Self {
        Self(Arc::new(ErrorDetail::OnRank { rank, whereabouts, error: self }))
    }

    /// The rank that failed, if this error was passed round a cluster.
    pub fn rank(&self) -> Option<usize> {
        if let ErrorDetail::OnRank { rank, .. } = *self.0 { Some(rank) } else { None }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        match &*self.0 {
            ErrorDetail::Message(kind, _) => *kind,
            ErrorDetail::OnRank { error, .. } => error.kind(),
            ErrorDetail::Fault(_) => ErrorKind::Fault,
        }
    }

    /// The fields of the report, if a kernel faulted.
    pub fn fault(&self) -> Option<&Fault> {
        match &*self.0 {
            ErrorDetail::Message(..) => None,
            ErrorDetail::Fault(fault) => Some(fault),
            ErrorDetail::OnRank { error, .. } => error.fault(),
        }
    }
}

impl From<lanework_stage::Error> for Error {
    fn from(error: lanework_stage::Error) -> Self {
        let kind = match error {
            lanework_stage::Error::Invalid(_) => ErrorKind::InvalidArgument,
            lanework_stage::Error::Limit(_) => ErrorKind::Limit,
            _ => ErrorKind::Trace,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self(Arc::new(ErrorDetail::Fault(Box::new(fault))))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            ErrorDetail::Message(_, message) => f.write_str(message),
            ErrorDetail::Fault(fault) => fault.fmt(f),
            ErrorDetail::OnRank { rank, whereabouts, error } => {
                write!(f, "rank {rank} ({whereabouts}) failed: {error}")
            }
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
