//! The register file: one value for each lane in each register.
//!
//! A register remembers whether its value is the same in every lane, or counts up from lane to lane. Index
//! arithmetic and bounds checks then cost one operation for all lanes, and a load knows that it is a plain copy.

use std::ops::{BitAnd, BitOr};

use lanework_ir::{Constant, Type};

use super::mask::{MAX_LANES, Mask};

/// Lanes in one round of a vector loop.
const CHUNK: usize = 16;

const _: () = assert!(size_of::<Mask>() <= size_of::<[u64; CHUNK]>());

/// Every lane has been written.
const FILLED: u8 = 1;
/// All lanes have one value, and the first chunk holds it.
const UNIFORM: u8 = 2;
/// Each lane is one more than the last, none has its sign bit set, and the first lane has been written.
const RAMP: u8 = 4;

/// The lanes, of the size of `T`, are in unchanging memory, and the register holds only their address.
const fn borrowed<T>() -> u8 {
    if size_of::<T>() == 8 { 16 } else { 8 }
}

/// The position of a register in its file.
pub(crate) type Register = u32;

/// How a register holds a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaneWidth {
    /// As a [`Mask`].
    Bit,
    /// In 32 bits a lane. Narrower integers are extended by their own signedness.
    Word,
    /// In 64 bits a lane.
    Wide,
}

impl LaneWidth {
    pub fn of(ty: Type) -> Self {
        match ty.bits() {
            1 => Self::Bit,
            64 => Self::Wide,
            _ => Self::Word,
        }
    }
}

/// What one lane holds; `()` stands for an absent operand.
///
/// # Safety
/// Every bit pattern is a value, there is no padding, and the size is at most 8.
pub(crate) unsafe trait Lane: Copy + Default {
    /// Whether a register of this type can be a ramp.
    const COUNTS: bool = false;

    /// The value `steps` lanes further up a ramp.
    #[inline(always)]
    fn advance(self, _steps: usize) -> Self {
        self
    }
}

/// The bits of a lane of class `Word` or `Wide`.
pub(crate) trait LaneBits:
    Lane + Into<u64> + PartialEq + BitAnd<Output = Self> + BitOr<Output = Self>
{
    fn truncate(bits: u64) -> Self;
}

macro_rules! lanes {
    ($($plain:ty),*; $($counting:ty),*; $($bits:ty),*) => {
        // SAFETY: floats and `()` have no padding and no invalid value.
        $(unsafe impl Lane for $plain {})*
        // SAFETY: integers have no padding and no invalid value.
        $(unsafe impl Lane for $counting {
            const COUNTS: bool = true;

            #[inline(always)]
            fn advance(self, steps: usize) -> Self {
                self.wrapping_add(steps as Self)
            }
        })*
        $(impl LaneBits for $bits {
            #[inline(always)]
            fn truncate(bits: u64) -> Self {
                bits as Self
            }
        })*
    };
}

lanes!((), f32, f64; i32, i64, u32, u64; u32, u64);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// An operand, read a chunk at a time. A uniform one gives its first chunk again and again.
struct ChunkReader<T> {
    next: *const [T; CHUNK],
    step: usize,
}

impl<T: Lane> ChunkReader<T> {
    /// # Safety
    /// The file has not been resized, and this is called at most once for each chunk of a register.
    #[inline(always)]
    unsafe fn take(&mut self) -> [T; CHUNK] {
        // SAFETY: the chunk lies in the register, or in the memory that it borrows.
        let chunk = unsafe { self.next.read_unaligned() };
        self.next = self.next.wrapping_add(self.step);
        chunk
    }
}

/// The registers of threads that run in step.
#[derive(Default)]
pub(crate) struct RegisterFile {
    /// At least `shapes.len() * pitch` lines.
    lines: Vec<CacheLine>,
    shapes: Vec<u8>,
    /// Lines from one register to the next; they hold `chunks` chunks of 8-byte lanes.
    pitch: usize,
    chunks: usize,
}

impl RegisterFile {
    /// Makes room for `count` registers of `lanes` lanes, with unspecified contents.
    pub fn resize(&mut self, count: usize, lanes: usize) {
        assert!((1..=MAX_LANES).contains(&lanes));
        self.chunks = lanes.div_ceil(CHUNK);
        // An odd pitch spreads the registers over all sets of the cache.
        self.pitch = self.chunks * size_of::<[u64; CHUNK]>() / size_of::<CacheLine>() + 1;
        if self.lines.len() < count * self.pitch {
            self.lines.resize(count * self.pitch, CacheLine([0; 64]));
        }
        self.shapes.clear();
        self.shapes.resize(count, UNIFORM);
    }

    pub fn copy_from(&mut self, other: &Self) {
        let used = other.shapes.len() * other.pitch;
        self.resize(other.shapes.len(), other.width());
        self.lines[..used].copy_from_slice(&other.lines[..used]);
        self.shapes.copy_from_slice(&other.shapes);
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.lines.as_slice())
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.chunks * CHUNK
    }

    #[inline(always)]
    fn shape(&self, register: Register) -> u8 {
        self.shapes[register as usize]
    }

    /// The address of a register, valid for `width()` lanes of any type.
    #[inline(always)]
    fn start<T>(&mut self, register: Register) -> *mut T {
        assert!((register as usize) < self.shapes.len());
        self.lines.as_mut_ptr().wrapping_add(register as usize * self.pitch).cast()
    }

    #[inline(always)]
    fn storage<T: Lane>(&mut self, register: Register) -> &mut [T] {
        // SAFETY: the register has room for these lanes, and any bits are a `Lane`.
        unsafe { std::slice::from_raw_parts_mut(self.start(register), self.width()) }
    }

    #[inline(always)]
    fn first<T: Lane>(&mut self, register: Register) -> T {
        // SAFETY: a register has at least one lane, and any bits are a `Lane`.
        unsafe { self.start::<T>(register).read() }
    }

    #[inline(always)]
    pub fn mask(&mut self, register: Register) -> Mask {
        // SAFETY: a register is aligned, has at least the bytes of a mask, and any bits are a mask.
        unsafe { self.start::<Mask>(register).read() }
    }

    #[inline(always)]
    pub fn set_mask(&mut self, register: Register, mask: Mask) {
        // An earlier value's shape may say that these bytes are an address.
        self.shapes[register as usize] = UNIFORM;
        // SAFETY: a register is aligned, and has at least the bytes of a mask.
        unsafe { self.start::<Mask>(register).write(mask) }
    }

    /// The value of all lanes, if they are known to agree.
    #[inline(always)]
    pub fn uniform<T: Lane>(&mut self, register: Register) -> Option<T> {
        (self.shape(register) & UNIFORM != 0).then(|| self.first(register))
    }

    #[inline(always)]
    pub fn set_uniform<T: Lane>(&mut self, register: Register, value: T) {
        // SAFETY: a register has at least one chunk.
        unsafe { self.start::<[T; CHUNK]>(register).write([value; CHUNK]) };
        self.shapes[register as usize] = UNIFORM;
    }

    /// The value of the first lane, if the lanes are known to count up from it.
    #[inline(always)]
    pub fn ramp<T: LaneBits>(&mut self, register: Register) -> Option<u64> {
        (self.shape(register) & RAMP != 0).then(|| self.first::<T>(register).into())
    }

    /// Makes the lanes count up from `base`, wrapping.
    #[inline(always)]
    pub fn set_ramp<T: LaneBits>(&mut self, register: Register, base: u64) {
        let base = T::truncate(base);
        self.storage(register)[0] = base;
        self.shapes[register as usize] = RAMP;
        if base.into() > (u64::MAX >> (65 - 8 * size_of::<T>())) - MAX_LANES as u64 {
            self.fill::<T>(register);
            self.shapes[register as usize] = FILLED;
        }
    }

    /// The first and last lanes, if those between are known to run evenly from one to the other.
    #[inline(always)]
    pub fn ends<T: Lane>(&mut self, register: Register) -> Option<[T; 2]> {
        let (shape, first) = (self.shape(register), self.first::<T>(register));
        let rise = if shape & RAMP == 0 { 0 } else { self.width() - 1 };
        (shape & (RAMP | UNIFORM) != 0).then(|| [first, first.advance(rise)])
    }

    /// Makes the lanes those at `lanes`, without copying them.
    ///
    /// # Safety
    /// `width()` lanes there stay valid and unchanged while this file, or a copy, is used without being resized.
    #[inline(always)]
    pub unsafe fn borrow<T: LaneBits>(&mut self, register: Register, lanes: *const T) {
        // SAFETY: a register is aligned, and larger than an address.
        unsafe { self.start::<*const T>(register).write(lanes) };
        self.shapes[register as usize] = borrowed::<T>();
    }

    #[inline(always)]
    fn lender<T>(&mut self, register: Register) -> Option<*const T> {
        // SAFETY: with this shape, `borrow` has written an address there.
        (self.shape(register) == borrowed::<T>()).then(|| unsafe { self.start::<*const T>(register).read() })
    }

    #[inline(never)]
    fn fill<T: Lane>(&mut self, register: Register) {
        if let Some(lender) = self.lender::<T>(register) {
            let lanes = self.write::<T>(register);
            // SAFETY: `borrow` was promised these lanes, which are no register's.
            return unsafe {
                lender.cast::<u8>().copy_to_nonoverlapping(lanes.as_mut_ptr().cast(), size_of_val(lanes))
            };
        }
        let (shape, first) = (self.shape(register), self.first::<T>(register));
        let lanes = self.storage::<T>(register);
        if shape & RAMP == 0 {
            lanes.fill(first);
        } else {
            lanes.iter_mut().enumerate().for_each(|(lane, value)| *value = first.advance(lane));
        }
        self.shapes[register as usize] |= FILLED;
    }

    /// Every lane.
    #[inline(always)]
    pub fn read<T: Lane>(&mut self, register: Register) -> &[T] {
        if self.shape(register) & FILLED == 0 {
            self.fill::<T>(register);
        }
        self.storage(register)
    }

    /// Every lane, to be overwritten.
    #[inline(always)]
    pub fn write<T: Lane>(&mut self, register: Register) -> &mut [T] {
        self.shapes[register as usize] = FILLED;
        self.storage(register)
    }

    /// Every lane of two registers.
    #[inline(always)]
    pub fn read_both<A: Lane, B: Lane>(&mut self, a: Register, b: Register) -> (&[A], &[B]) {
        self.read::<A>(a);
        self.read::<B>(b);
        let (width, a, b) = (self.width(), self.start(a), self.start(b));
        // SAFETY: as in `storage`; both are only read.
        unsafe { (std::slice::from_raw_parts(a, width), std::slice::from_raw_parts(b, width)) }
    }

    /// [`Self::read`] of one register and [`Self::write`] of another.
    #[inline(always)]
    pub fn read_and_write<A: Lane, O: Lane>(&mut self, a: Register, out: Register) -> (&[A], &mut [O]) {
        assert!(a != out);
        self.read::<A>(a);
        self.write::<O>(out);
        let (width, a, out) = (self.width(), self.start(a), self.start(out));
        // SAFETY: as in `storage`; two registers do not overlap.
        unsafe { (std::slice::from_raw_parts(a, width), std::slice::from_raw_parts_mut(out, width)) }
    }

    /// One lane, whatever its type.
    pub fn get(&mut self, register: Register, ty: Type, lane: usize) -> Constant {
        let bits = match LaneWidth::of(ty) {
            LaneWidth::Bit => self.mask(register).contains(lane).into(),
            LaneWidth::Word => self.read::<u32>(register)[lane].into(),
            LaneWidth::Wide => self.read::<u64>(register)[lane],
        };
        Constant::from_bits(ty, bits)
    }

    /// Writes one lane of a number, and leaves the others as earlier calls wrote them.
    pub fn set(&mut self, register: Register, lane: usize, value: Constant) {
        match LaneWidth::of(value.ty()) {
            LaneWidth::Wide => self.write(register)[lane] = value.bits(),
            _ => self.write(register)[lane] = value.integer() as u32,
        }
    }

    #[inline(always)]
    pub fn set_constant(&mut self, register: Register, value: Constant) {
        match LaneWidth::of(value.ty()) {
            LaneWidth::Bit => self.set_mask(register, Mask::splat(value.bits() != 0)),
            LaneWidth::Word => self.set_uniform(register, value.integer() as u32),
            LaneWidth::Wide => self.set_uniform(register, value.bits()),
        }
    }

    /// An operand and its shape.
    #[inline(always)]
    fn source<T: Lane>(&mut self, register: Register) -> (ChunkReader<T>, u8) {
        if size_of::<T>() == 0 {
            return (ChunkReader { next: std::ptr::dangling(), step: 0 }, UNIFORM);
        }
        if let Some(lender) = self.lender::<T>(register) {
            return (ChunkReader { next: lender.cast(), step: 1 }, FILLED);
        }
        if T::COUNTS && self.shape(register) == RAMP {
            self.fill::<T>(register);
        }
        let shape = self.shape(register);
        (ChunkReader { next: self.start(register), step: usize::from(shape & FILLED) }, shape)
    }

    /// Computes every lane of `out`. It may be an operand only if it is the only one and as wide as the result.
    #[inline(always)]
    pub fn map<A: Lane, B: Lane, C: Lane, O: Lane>(
        &mut self,
        out: Register,
        [a, b, c]: [Register; 3],
        function: impl Fn(A, B, C) -> O,
    ) {
        let ((mut a, a_shape), (mut b, b_shape)) = (self.source::<A>(a), self.source::<B>(b));
        let (mut c, c_shape) = self.source::<C>(c);
        let uniform = a_shape & b_shape & c_shape & UNIFORM != 0;
        let (shape, chunks) = if uniform { (UNIFORM, 1) } else { (FILLED, self.chunks) };
        self.shapes[out as usize] = shape;
        let out = self.start::<[O; CHUNK]>(out);
        for chunk in 0..chunks {
            // SAFETY: this runs at most once for each chunk.
            let (a, b, c) = unsafe { (a.take(), b.take(), c.take()) };
            let mut results = [O::default(); CHUNK];
            for lane in 0..CHUNK {
                results[lane] = function(a[lane], b[lane], c[lane]);
            }
            // SAFETY: the register has `self.chunks` chunks.
            unsafe { out.add(chunk).write(results) };
            keep_loop_as_written();
        }
    }

    /// The lanes for which `holds` does.
    #[inline(always)]
    pub fn test<T: Lane>(&mut self, a: Register, b: Register, holds: impl Fn(T, T) -> bool) -> Mask {
        if let (Some(a), Some(b)) = (self.uniform(a), self.uniform(b)) {
            return Mask::splat(holds(a, b));
        }
        let ((mut a, _), (mut b, _)) = (self.source::<T>(a), self.source::<T>(b));
        let mut mask = Mask::NONE;
        for first in (0..self.width()).step_by(CHUNK) {
            // SAFETY: this runs once for each chunk.
            let (a, b) = unsafe { (a.take(), b.take()) };
            let mut bits = 0u16;
            for lane in 0..CHUNK {
                bits |= u16::from(holds(a[lane], b[lane])) << lane;
            }
            mask.0[first / 64] |= u64::from(bits) << (first % 64);
            keep_loop_as_written();
        }
        mask
    }

    /// Copies every lane, and what is known about them.
    #[inline(always)]
    pub fn copy<T: LaneBits>(&mut self, out: Register, from: Register) {
        let shape = self.shape(from);
        if shape & RAMP == 0 {
            self.map(out, [from; 3], |value: T, (), ()| value);
        } else {
            self.storage::<T>(out)[0] = self.first(from);
            self.shapes[out as usize] = RAMP;
        }
    }

    /// Takes the lanes of `choice` from `a` and the others from `b`. `out` may be `b`.
    #[inline(always)]
    pub fn select<T: LaneBits>(&mut self, out: Register, choice: Mask, a: Register, b: Register) {
        let known = self.shape(a) & self.shape(b) & (UNIFORM | RAMP) != 0;
        let agree = known && self.first::<T>(a) == self.first::<T>(b);
        if agree || choice == Mask::ALL || choice.is_empty() {
            return self.copy::<T>(out, if choice.is_empty() { b } else { a });
        }
        if out == b {
            self.read::<T>(b);
        }
        let ((mut a, _), (mut b, _)) = (self.source::<T>(a), self.source::<T>(b));
        self.shapes[out as usize] = FILLED;
        let out = self.start::<[T; CHUNK]>(out);
        for chunk in 0..self.chunks {
            // SAFETY: this runs once for each chunk.
            let (a, mut results) = unsafe { (a.take(), b.take()) };
            let bits = T::truncate(choice.0[chunk * CHUNK / 64] >> (chunk * CHUNK % 64));
            for lane in 0..CHUNK {
                let chosen = bits & T::truncate(1 << lane) != T::default();
                results[lane] = if chosen { a[lane] } else { results[lane] };
            }
            // SAFETY: the register has `self.chunks` chunks.
            unsafe { out.add(chunk).write(results) };
            keep_loop_as_written();
        }
    }
}

/// Stops the compiler from vectorising across chunks, which needs gathers, in place of within each.
#[inline(always)]
fn keep_loop_as_written() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
}
