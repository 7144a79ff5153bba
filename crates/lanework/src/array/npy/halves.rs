//! Floats of 16 bits in `.npy` files, read and written as their bits.

use std::io::{self, Read, Write};

use half::{bf16, f16};
use npyz::{AutoSerialize, DType, DTypeError, Deserialize, Serialize, TypeRead, TypeWrite};

use super::{NpyElement, sealed};

/// The bits of a float whose kind has the letter `KIND` in NumPy.
pub struct HalfBits<const KIND: char>(u16);

/// Reads and writes them.
pub struct HalfCodec<const KIND: char> {
    is_big_endian: bool,
}

impl<const KIND: char> HalfCodec<KIND> {
    fn of(dtype: &DType) -> Result<Self, DTypeError> {
        match dtype {
            DType::Plain(element) if element.to_string()[1..] == format!("{KIND}2") => {
                Ok(Self { is_big_endian: element.endianness() == npyz::Endianness::Big })
            }
            _ => Err(DTypeError::custom("the elements have another type")),
        }
    }
}

impl<const KIND: char> TypeRead for HalfCodec<KIND> {
    type Value = HalfBits<KIND>;

    fn read_one<R: Read>(&self, mut file: R) -> io::Result<Self::Value> {
        let mut bytes = [0; 2];
        file.read_exact(&mut bytes)?;
        Ok(HalfBits(if self.is_big_endian { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) }))
    }
}

impl<const KIND: char> TypeWrite for HalfCodec<KIND> {
    type Value = HalfBits<KIND>;

    fn write_one<W: Write>(&self, mut file: W, value: &Self::Value) -> io::Result<()> {
        file.write_all(&if self.is_big_endian { value.0.to_be_bytes() } else { value.0.to_le_bytes() })
    }
}

impl<const KIND: char> Deserialize for HalfBits<KIND> {
    type TypeReader = HalfCodec<KIND>;

    fn reader(dtype: &DType) -> Result<Self::TypeReader, DTypeError> {
        HalfCodec::of(dtype)
    }
}

impl<const KIND: char> Serialize for HalfBits<KIND> {
    type TypeWriter = HalfCodec<KIND>;

    fn writer(dtype: &DType) -> Result<Self::TypeWriter, DTypeError> {
        HalfCodec::of(dtype)
    }
}

impl<const KIND: char> AutoSerialize for HalfBits<KIND> {
    fn default_dtype() -> DType {
        DType::Plain(format!("<{KIND}2").parse().expect("it is one of NumPy's types"))
    }
}

macro_rules! halves {
    ($($half:ident: $kind:literal),*) => {$(
        impl sealed::Sealed for $half {
            type InFile = HalfBits<$kind>;
        }

        impl NpyElement for $half {}

        impl From<$half> for HalfBits<$kind> {
            fn from(half: $half) -> Self {
                Self(half.to_bits())
            }
        }

        impl From<HalfBits<$kind>> for $half {
            fn from(bits: HalfBits<$kind>) -> Self {
                Self::from_bits(bits.0)
            }
        }
    )*};
}

halves!(f16: 'f', bf16: 'V');
