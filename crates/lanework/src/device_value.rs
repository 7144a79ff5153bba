//! What the run time needs of a buffer's element.

/// A type that can be an argument of a kernel, or an element of a buffer.
///
/// # Safety
/// Each item must say the truth about the type's bytes.
pub unsafe trait DeviceValue: Copy + Send + Sync + 'static {
    /// Whether the type has no padding, and every bit pattern is a value.
    const PLAIN: bool;

    /// Writes the value to `size_of::<Self>()` zeroed bytes, leaving the padding alone.
    fn write_bytes(&self, out: &mut [u8]);

    /// Whether `size_of::<Self>()` bytes are a value.
    fn is_valid(bytes: &[u8]) -> bool;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        // SAFETY: a number has no padding and no invalid value.
        unsafe impl DeviceValue for $number {
            const PLAIN: bool = true;

            fn write_bytes(&self, out: &mut [u8]) {
                out.copy_from_slice(&self.to_le_bytes());
            }

            fn is_valid(_: &[u8]) -> bool {
                true
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 f32 f64);
