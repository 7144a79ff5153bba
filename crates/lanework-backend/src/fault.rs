//! A fault, as users and their programs read it.

use std::fmt;

/// What went wrong in a kernel, and where. `Display` gives the whole report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The kernel's name.
    pub kernel: String,
    /// The line at fault, then each call that led to it, ending in the kernel. For guarded foreign code: the
    /// line of the PTX, then the source line that it was compiled from, if the PTX says.
    pub frames: Vec<Frame>,
    /// The block's position in the grid.
    pub block: [u32; 3],
    /// The thread's position in its block.
    pub thread: [u32; 3],
    /// For a function of one point: the index of that point among those of the call.
    pub point: Option<u64>,
    /// The host code that made the launch.
    pub launch: Option<Frame>,
    /// The device, such as `cuda:0 (NVIDIA H100)`.
    pub device: String,
    /// The machine's name.
    pub host: String,
}

/// The kinds of [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum FaultKind {
    /// An index was not below the length.
    Index {
        /// The argument or variable.
        name: String,
        /// The index.
        index: u64,
        /// The length.
        length: u64,
    },
    /// A range did not fit a slice.
    Range {
        /// The argument or variable.
        name: String,
        /// The bound at fault.
        bound: u64,
        /// The most that it could be.
        limit: u64,
    },
    /// An integer was divided by zero.
    DivisionByZero,
    /// The least integer was divided by -1.
    DivisionOverflow,
    /// An `assert!` failed, or `panic!` or its like was reached.
    Panic {
        /// Its message.
        message: String,
    },
    /// Two threads used one element with nothing to order them, and one of them wrote it.
    Race {
        /// The argument or variable.
        name: String,
        /// The element.
        index: u64,
        /// Where the other thread used it.
        other: Vec<Frame>,
    },
    /// Shared memory was read before any thread wrote it.
    UnwrittenRead {
        /// The variable.
        name: String,
        /// The element.
        index: u64,
    },
    /// Only some threads of a block reached a barrier.
    DivergentBarrier {
        /// Where another thread was.
        other: Vec<Frame>,
    },
    /// Guarded foreign code reached outside every buffer that it was given.
    Access {
        /// Whether it would have written.
        write: bool,
        /// The size of the access.
        bytes: u32,
        /// Its address.
        address: u64,
        /// The nearest buffer argument, if there is any.
        nearest: Option<String>,
        /// Bytes from that buffer's start to the access.
        offset: i64,
        /// Bytes in that buffer.
        length: u64,
    },
}

/// A place in source code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Frame {
    /// The function; empty if unknown.
    pub function: String,
    /// The file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1; 0 if unknown.
    pub column: u32,
}

impl Frame {
    #[doc(hidden)]
    pub fn new(function: &str, file: &str, line: u32, column: u32) -> Self {
        Self { function: function.to_owned(), file: file.to_owned(), line, column }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column != 0 {
            write!(f, ":{}", self.column)?;
        }
        if !self.function.is_empty() {
            write!(f, ", in `{}`", self.function)?;
        }
        Ok(())
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index { name, index, length } => {
                write!(f, "index {index} is out of bounds for `{name}`, whose length is {length}")
            }
            Self::Range { name, bound, limit } => {
                write!(f, "a range of `{name}` has the bound {bound}, which is past {limit}")
            }
            Self::DivisionByZero => f.write_str("an integer was divided by zero"),
            Self::DivisionOverflow => f.write_str("the least integer was divided by -1, which overflows"),
            Self::Panic { message } => f.write_str(message),
            Self::Race { name, index, .. } => write!(f, "a data race on element {index} of `{name}`"),
            Self::UnwrittenRead { name, index } => {
                write!(f, "element {index} of `{name}` was read before any thread wrote it")
            }
            Self::DivergentBarrier { .. } => f.write_str("only some threads of the block reached a barrier"),
            Self::Access { write, bytes, address, nearest, offset, length } => {
                write!(f, "a {} of {bytes} bytes at {address:#x} ", if *write { "write" } else { "read" })?;
                let Some(name) = nearest else { return f.write_str("has no buffer argument to fall in") };
                let past = i128::from(*offset) - i128::from(*length);
                match past + i128::from(*bytes) {
                    _ if *offset < 0 => write!(f, "starts {} bytes before", offset.unsigned_abs())?,
                    _ if past >= 0 => write!(f, "starts {past} bytes past the end of")?,
                    over @ 1.. => write!(f, "runs {over} bytes past the end of")?,
                    _ => write!(f, "is misaligned or not allowed at byte {offset} of")?,
                }
                write!(f, " `{name}`, which has {length} bytes")
            }
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}` faulted: {}", self.kernel, self.kind)?;
        if let (FaultKind::Access { .. }, [in_ptx, in_source]) = (&self.kind, &self.frames[..]) {
            write!(f, "\n  at {in_ptx}\n    compiled from {in_source}")?;
        } else {
            write_chain(f, "at", &self.frames)?;
        }
        if let FaultKind::Race { other, .. } | FaultKind::DivergentBarrier { other } = &self.kind {
            write_chain(f, "with another thread at", other)?;
        }
        let ([bx, by, bz], [tx, ty, tz]) = (self.block, self.thread);
        match self.point {
            Some(point) => write!(f, "\n  for point {point}")?,
            None => write!(f, "\n  in block ({bx}, {by}, {bz}), thread ({tx}, {ty}, {tz})")?,
        }
        if let Some(launch) = &self.launch {
            write!(f, "\n  launched at {launch}")?;
        }
        write!(f, "\n  on {}, host {}", self.device, self.host)
    }
}

impl std::error::Error for Fault {}

fn write_chain(f: &mut fmt::Formatter<'_>, first: &str, frames: &[Frame]) -> fmt::Result {
    let leads = std::iter::once(first).chain(std::iter::repeat("  called from"));
    leads.zip(frames).try_for_each(|(lead, frame)| write!(f, "\n  {lead} {frame}"))
}
