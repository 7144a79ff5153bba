//! The arguments of a foreign kernel, checked against its parameters.

use std::any::{TypeId, type_name};
use std::fmt;
use std::ops::Range;

use lanework_ptx::read::{Entry, ParameterKind};
use smallvec::{SmallVec, smallvec};

use crate::{Device, DeviceValue, Error, Readable, Result, Writable};
use crate::{Mode, Span};

/// A parameter block. It is on the stack unless it is unusually large.
pub(super) type ParameterBlock = SmallVec<[u8; 1024]>;

/// One argument of [`Module::launch`](super::Module::launch).
pub struct Argument<'a>(ForeignValue<'a>);

enum ForeignValue<'a> {
    Value { bytes: SmallVec<[u8; 64]>, kind: ParameterKind, type_name: &'static str },
    Buffer(Span<'a>, Mode),
}

impl<'a> Argument<'a> {
    /// A buffer that the kernel only reads, as the address of its first element.
    pub fn read<T>(buffer: &'a impl Readable<T>) -> Self {
        Self(ForeignValue::Buffer(buffer.span(), Mode::Read))
    }

    /// A buffer that the kernel may read and write.
    pub fn write<T>(buffer: &'a mut impl Writable<T>) -> Self {
        Self(ForeignValue::Buffer(Readable::span(&*buffer), Mode::Update))
    }

    /// A number, or a `#[repr(C)]` struct. C's `int` is `i32`, and `size_t` is `usize`.
    pub fn value<T: DeviceValue>(value: T) -> Self {
        macro_rules! is_one_of {
            ($($ty:ty),*) => { [$(TypeId::of::<$ty>()),*].contains(&TypeId::of::<T>()) };
        }
        let kind = if is_one_of!(f32, f64) {
            ParameterKind::Float
        } else if is_one_of!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize) {
            ParameterKind::Integer
        } else {
            ParameterKind::Bytes
        };
        let mut bytes: SmallVec<_> = smallvec![0; T::SIZE];
        value.write_bytes(&mut bytes);
        Self(ForeignValue::Value { bytes, kind, type_name: type_name::<T>() })
    }

    pub(super) fn buffer(&self) -> Option<(Span<'a>, Mode)> {
        if let ForeignValue::Buffer(span, mode) = self.0 { Some((span, mode)) } else { None }
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            ForeignValue::Value { bytes, type_name, .. } => {
                write!(f, "a `{type_name}` of {} bytes", bytes.len())
            }
            ForeignValue::Buffer(..) => f.write_str("a buffer, whose address has 8 bytes"),
        }
    }
}

/// What an entry takes.
pub(super) struct EntrySignature {
    /// The entry's name in the code.
    pub symbol: String,
    formals: Vec<EntryParameter>,
}

struct EntryParameter {
    /// Machine code does not say.
    name: Option<String>,
    place: Range<usize>,
    kind: ParameterKind,
}

impl EntrySignature {
    pub fn of_ptx(entry: &Entry) -> Self {
        let formals = entry.parameters.iter().map(|parameter| EntryParameter {
            name: Some(parameter.name.clone()),
            place: parameter.offset..parameter.offset + parameter.size,
            kind: parameter.kind,
        });
        Self { symbol: entry.name.clone(), formals: formals.collect() }
    }

    pub fn of_machine_code(symbol: &str, places: Vec<Range<usize>>) -> Self {
        let formals =
            places.into_iter().map(|place| EntryParameter { name: None, place, kind: ParameterKind::Bytes });
        Self { symbol: symbol.to_owned(), formals: formals.collect() }
    }

    /// Moves the parameters to where the driver says they are. Those aligned to over 16 bytes move with the GPU.
    pub fn relocate(&mut self, places: Vec<Range<usize>>) {
        self.formals.iter_mut().zip(places).for_each(|(formal, place)| formal.place = place);
    }

    /// Where each parameter starts in the block.
    pub fn offsets(&self) -> Vec<usize> {
        self.formals.iter().map(|formal| formal.place.start).collect()
    }

    /// Bytes in the block.
    pub fn size(&self) -> usize {
        self.formals.last().map_or(0, |last| last.place.end)
    }

    /// The parameter's own name, or its position.
    pub fn name_of(&self, index: usize) -> String {
        self.formals[index].name.clone().unwrap_or_else(|| format!("parameter {index}"))
    }

    fn describe(&self, index: usize) -> String {
        let name = self.formals[index].name.as_ref().map_or(String::new(), |name| format!(" (`{name}`)"));
        format!("argument {}{name} of kernel `{}`", index + 1, self.symbol)
    }

    pub fn pack(&self, device: &Device, arguments: &[Argument<'_>]) -> Result<ParameterBlock> {
        if arguments.len() != self.formals.len() {
            let (symbol, count, given) = (&self.symbol, self.formals.len(), arguments.len());
            let formals = self.formals.iter().map(EntryParameter::to_string).collect::<Vec<_>>().join(", ");
            return Err(Error::invalid(format!(
                "kernel `{symbol}` takes {count} arguments ({formals}), but was given {given}"
            )));
        }
        let mut block: ParameterBlock = smallvec![0; self.size()];
        for (index, (formal, argument)) in self.formals.iter().zip(arguments).enumerate() {
            let address;
            let (bytes, kind) = match &argument.0 {
                ForeignValue::Value { bytes, kind, .. } => (&bytes[..], *kind),
                ForeignValue::Buffer(span, _) => {
                    device.owns(*span, || self.describe(index))?;
                    address = span.address().to_le_bytes();
                    (&address[..], ParameterKind::Integer)
                }
            };
            // Of a struct, an array or bare bits, only the size is known.
            let is_number = |kind| matches!(kind, ParameterKind::Float | ParameterKind::Integer);
            let agree = kind == formal.kind || !is_number(kind) || !is_number(formal.kind);
            if !agree || bytes.len() != formal.place.len() {
                return Err(Error::invalid(format!(
                    "{} is {formal}, but was given {argument:?}",
                    self.describe(index)
                )));
            }
            block[formal.place.clone()].copy_from_slice(bytes);
        }
        Ok(block)
    }
}

impl fmt::Display for EntryParameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match (self.kind, self.place.len()) {
            (ParameterKind::Float, _) => "a float",
            (ParameterKind::Integer, 8) => "an integer or a pointer",
            (ParameterKind::Integer, _) => "an integer",
            (ParameterKind::Bits | ParameterKind::Bytes, _) => "a value",
        };
        write!(f, "{what} of {} bytes", self.place.len())
    }
}
