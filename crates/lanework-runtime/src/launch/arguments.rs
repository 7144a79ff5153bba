//! Putting arguments into a parameter block.

use std::any::TypeId;

use lanework_backend::ParameterKind;
use smallvec::SmallVec;

use crate::allocation::Span;
use crate::device::Device;
use crate::loaded::{ExpectedArgument, Fill, LoadedKernel};
use crate::memory::{Readable, Writable};
use crate::order::Mode;
use crate::{DeviceValue, Error, Result};

/// Launches with more buffers than this use the heap.
pub(super) const INLINE_BUFFERS: usize = 32;

/// The arguments of a [`Call`](super::Call). It is sealed, and only a bound: write `Call<impl Arguments>`.
pub trait Arguments: sealed::Sealed {
    #[doc(hidden)]
    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()>;

    /// Appends the type of each argument that is a value.
    #[doc(hidden)]
    fn types(&self, types: &mut Vec<Option<TypeId>>);
}

mod sealed {
    use super::{Argument, ValueArgument};

    /// A typed call's arguments are nested pairs that end in `()`.
    pub trait Sealed {}

    impl Sealed for () {}
    impl<First, Rest> Sealed for (First, Rest) {}
    impl<T> Sealed for ValueArgument<T> {}
    impl Sealed for Argument<'_> {}
    impl Sealed for [Argument<'_>] {}
    impl Sealed for Vec<Argument<'_>> {}
}

/// An argument that is passed by value.
pub struct ValueArgument<T>(T);

/// An argument whose type is known only at run time.
#[derive(Clone, Copy)]
pub struct Argument<'a>(Erased<'a>);

#[derive(Clone, Copy)]
enum Erased<'a> {
    Value(&'a [u8]),
    /// With the scalars in an element, if its type is known.
    Buffer(Span<'a>, Mode, Option<usize>),
}

/// Passes a value.
#[inline]
pub fn by_value<T: DeviceValue>(value: T) -> ValueArgument<T> {
    ValueArgument(value)
}

/// Passes a buffer to be read.
#[inline]
pub fn read<T>(buffer: &(impl Readable<T> + ?Sized)) -> Argument<'_> {
    Argument::span(buffer.span(), Mode::Read)
}

/// Passes a buffer to be written.
#[inline]
pub fn write<T: DeviceValue>(buffer: &mut (impl Writable<T> + ?Sized)) -> Argument<'_> {
    Argument(Erased::Buffer(Readable::span(&*buffer), Mode::Update, Some(T::LEAVES)))
}

impl<'a> Argument<'a> {
    /// A value, as its bytes.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(Erased::Value(bytes))
    }

    /// A buffer. With [`Mode::Update`] the kernel's own code tells whether it is read; with
    /// [`Mode::Overwrite`] the caller knows that nothing of its old contents matters.
    #[inline]
    pub fn span(span: Span<'a>, mode: Mode) -> Self {
        Self(Erased::Buffer(span, mode, None))
    }
}

impl Arguments for () {
    #[inline]
    fn pack<'a>(&'a self, _: &mut Packer<'a>) -> Result<()> {
        Ok(())
    }

    fn types(&self, _: &mut Vec<Option<TypeId>>) {}
}

impl<First: Arguments, Rest: Arguments> Arguments for (First, Rest) {
    #[inline]
    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        self.0.pack(packer)?;
        self.1.pack(packer)
    }

    fn types(&self, types: &mut Vec<Option<TypeId>>) {
        self.0.types(types);
        self.1.types(types);
    }
}

impl<T: DeviceValue> Arguments for ValueArgument<T> {
    #[inline]
    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        packer.value(T::SIZE).map(|bytes| self.0.write_bytes(bytes))
    }

    fn types(&self, types: &mut Vec<Option<TypeId>>) {
        types.push(Some(TypeId::of::<T>()));
    }
}

impl Arguments for Argument<'_> {
    #[inline]
    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        match self.0 {
            Erased::Value(bytes) => packer.value(bytes.len()).map(|out| out.copy_from_slice(bytes)),
            Erased::Buffer(span, mode, scalars) => packer.buffer(span, mode, scalars),
        }
    }

    fn types(&self, types: &mut Vec<Option<TypeId>>) {
        types.push(None);
    }
}

impl Arguments for [Argument<'_>] {
    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        packer.expect_count(self.len())?;
        self.iter().try_for_each(|argument| argument.pack(packer))?;
        packer.refuse_aliases()
    }

    fn types(&self, types: &mut Vec<Option<TypeId>>) {
        types.extend(self.iter().map(|_| None));
    }
}

/// Arguments that follow typed ones.
impl Arguments for Vec<Argument<'_>> {
    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        self.iter().try_for_each(|argument| argument.pack(packer))
    }

    fn types(&self, types: &mut Vec<Option<TypeId>>) {
        self[..].types(types);
    }
}

/// A parameter block that is being filled. It lives on the stack.
pub struct Packer<'a> {
    kernel: &'a LoadedKernel,
    device: &'a Device,
    extent: [u64; 3],
    given: usize,
    /// The place and the length of each buffer that is overwritten, unless a shorter one holds threads back.
    filled: SmallVec<[(usize, usize, &'a Fill); INLINE_BUFFERS]>,
    pub(super) parameters: SmallVec<[u8; 4096]>,
    pub(super) buffers: SmallVec<[(Span<'a>, Mode); INLINE_BUFFERS]>,
}

impl<'a> Packer<'a> {
    #[inline]
    pub(super) fn new(kernel: &'a LoadedKernel, device: &'a Device, extent: [u64; 3]) -> Self {
        let (parameters, buffers) = (SmallVec::new(), SmallVec::new());
        Self { kernel, device, extent, given: 0, filled: SmallVec::new(), parameters, buffers }
    }

    #[inline]
    pub(super) fn fill(&mut self, arguments: &'a (impl Arguments + ?Sized)) -> Result<()> {
        // `resize` alone would push the bytes one by one.
        static ZEROS: [u8; 512] = [0; _];
        self.parameters.extend_from_slice(&ZEROS[..self.kernel.parameter_bytes.min(ZEROS.len())]);
        self.parameters.resize(self.kernel.parameter_bytes, 0);
        arguments.pack(self)?;
        self.expect_count(self.given)?;
        for &(buffer, elements, fill) in &self.filled {
            let length = |argument: usize| {
                let place = &self.parameters[self.kernel.formals[argument].place.offset + 8..];
                place.first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
            };
            if fill.limits.iter().all(|&limit| length(limit) >= elements as u64) {
                self.buffers[buffer].1 = Mode::Overwrite;
            }
        }
        Ok(())
    }

    #[inline]
    fn expect_count(&self, given: usize) -> Result<()> {
        if given == self.kernel.formals.len() { Ok(()) } else { Err(self.miscounted(given)) }
    }

    #[cold]
    fn miscounted(&self, given: usize) -> Error {
        let names: Vec<_> = self.kernel.formals.iter().map(|formal| &*formal.name).collect();
        let (name, count, names) = (&self.kernel.name, names.len(), names.join(", "));
        Error::invalid(format!("kernel `{name}` takes {count} arguments ({names}), but was given {given}"))
    }

    #[inline]
    fn next(&mut self) -> Result<&'a ExpectedArgument> {
        self.given += 1;
        self.kernel.formals.get(self.given - 1).ok_or_else(|| self.miscounted(self.given))
    }

    fn describe(&self, formal: &ExpectedArgument) -> String {
        format!("argument `{}` of kernel `{}`", formal.name, self.kernel.name)
    }

    #[cold]
    fn mismatch(&self, formal: &ExpectedArgument, given: std::fmt::Arguments<'_>) -> Error {
        let (size, align) = (formal.element_size, formal.align);
        let expected = match formal.place.kind {
            ParameterKind::Value => format!("a value of {size} bytes"),
            ParameterKind::Buffer { writable } => {
                let access = if writable { "write" } else { "read" };
                format!("a buffer to {access}, with elements of {size} bytes aligned to {align}")
            }
        };
        Error::invalid(format!("{} is {expected}, but was given {given}", self.describe(formal)))
    }

    #[inline]
    fn value(&mut self, size: usize) -> Result<&mut [u8]> {
        let formal = self.next()?;
        if formal.place.kind != ParameterKind::Value || formal.place.size != size {
            return Err(self.mismatch(formal, format_args!("a value of {size} bytes")));
        }
        Ok(&mut self.parameters[formal.place.offset..][..size])
    }

    fn buffer(&mut self, span: Span<'a>, mode: Mode, scalars: Option<usize>) -> Result<()> {
        let formal = self.next()?;
        self.device.owns(span, || self.describe(formal))?;
        let length = match formal.element_size {
            size if size == 0 || span.len.checked_mul(size) == Some(span.bytes) => span.len,
            size if span.bytes.is_multiple_of(size) => span.bytes / size,
            _ => return Err(self.mismatch(formal, format_args!("a buffer of {} bytes", span.bytes))),
        };
        if span.bytes > 0 && span.address() & (formal.align - 1) != 0 {
            return Err(self.mismatch(formal, format_args!("the address {:#x}", span.address())));
        }
        let mode = match (formal.place.kind, mode) {
            (ParameterKind::Value, _) => return Err(self.mismatch(formal, format_args!("a buffer"))),
            (ParameterKind::Buffer { writable: false }, _) => Mode::Read,
            (_, Mode::Read) => return Err(self.mismatch(formal, format_args!("one that may only be read"))),
            (_, Mode::Update) if formal.effect.reads => Mode::Update,
            (_, Mode::Update) => {
                // A type tells padding from a field, but only if it is the kernel's own.
                let scalars = scalars.filter(|_| length == span.len);
                let covers = |fill: &&Fill| fill.covers(self.extent, length, formal.element_size, scalars);
                let fill = formal.effect.fill.as_ref().filter(covers);
                self.filled.extend(fill.map(|fill| (self.buffers.len(), length, fill)));
                Mode::Write
            }
            (_, mode) => mode,
        };
        let place = &mut self.parameters[formal.place.offset..][..16];
        place[..8].copy_from_slice(&span.address().to_le_bytes());
        place[8..].copy_from_slice(&(length as u64).to_le_bytes());
        self.buffers.push((span, mode));
        Ok(())
    }

    /// Compiled code assumes that what it writes overlaps no other argument. In a typed call, rustc sees to that.
    fn refuse_aliases(&self) -> Result<()> {
        let formals = self.kernel.formals.iter().filter(|formal| formal.place.kind != ParameterKind::Value);
        let buffers = formals.zip(&self.buffers).enumerate();
        let end = |span: &Span<'_>| span.address() + span.bytes as u64;
        for (i, (written, (a, _))) in buffers.clone().filter(|(_, (_, (_, mode)))| *mode != Mode::Read) {
            let mut others = buffers.clone().filter(|(j, _)| *j != i).map(|(_, other)| other);
            if let Some((other, _)) =
                others.find(|(_, (b, _))| a.address().max(b.address()) < end(a).min(end(b)))
            {
                let (written, other) = (self.describe(written), &other.name);
                return Err(Error::invalid(format!(
                    "{written} is written, so it must not overlap argument `{other}`"
                )));
            }
        }
        Ok(())
    }
}
