//! Enums without fields, as the integer that tells their variants apart.

use std::marker::PhantomData;

use lanework_ir::{Compare, Constant, Type};

use crate::DeviceValue;
use crate::trace::{Node, decide};

/// An enum without fields. The derive implements it.
pub trait Variants: Copy + Send + Sync + 'static {
    /// Every variant.
    const ALL: &'static [Self];

    /// Whether a discriminant is negative.
    const SIGNED: bool;

    /// The variant `as i128`.
    fn discriminant(self) -> i128;
}

/// A variant of `E` that may be known only at run time.
#[derive(Clone, Copy, Debug)]
pub struct Tag<E>(Node, PhantomData<E>);

impl<E: Variants> Tag<E> {
    const TYPE: Type = match (size_of::<E>(), E::SIGNED) {
        (1, true) => Type::I8,
        (1, false) => Type::U8,
        (2, true) => Type::I16,
        (2, false) => Type::U16,
        (4, true) => Type::I32,
        (4, false) => Type::U32,
        (0 | 8, true) => Type::I64,
        (0 | 8, false) => Type::U64,
        _ => panic!("an enum of a kernel has at most 64 bits"),
    };

    fn constant(variant: E) -> Constant {
        Constant::from_bits(Self::TYPE, variant.discriminant() as u64)
    }

    /// The discriminant.
    pub fn node(self) -> Node {
        self.0
    }

    /// [`DeviceValue::write_bytes`] of `E`.
    pub fn write_variant(variant: E, out: &mut [u8]) {
        out.copy_from_slice(&variant.discriminant().to_le_bytes()[..size_of::<E>()]);
    }

    /// [`DeviceValue::is_valid`] of `E`.
    pub fn is_variant(bytes: &[u8]) -> bool {
        E::ALL.iter().any(|variant| variant.discriminant().to_le_bytes()[..size_of::<E>()] == *bytes)
    }

    /// [`DeviceValue::visit`] of `E`.
    pub fn visit_variant(variant: &mut E, visit: &mut dyn FnMut(&mut Node)) {
        let mut tag = Self(Node::Constant(Self::constant(*variant)), PhantomData);
        tag.visit(visit);
        let constant = tag.0.demand_constant(std::any::type_name::<E>());
        *variant =
            E::ALL.iter().copied().find(|&other| Self::constant(other) == constant).unwrap_or(*variant);
    }
}

impl<E> PartialEq for Tag<E> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        decide(self.0.compare(Compare::Eq, other.0))
    }
}

// SAFETY: it is not `PLAIN` and no bytes are valid, so one is never read from a buffer.
unsafe impl<E: Variants> DeviceValue for Tag<E> {
    type Staged = Self;
    const SYMBOLIC: bool = true;
    const PLAIN: bool = false;
    const LEAVES: usize = (size_of::<E>() > 0) as usize;

    fn write_bytes(&self, _: &mut [u8]) {}

    fn is_valid(_: &[u8]) -> bool {
        false
    }

    fn fields(base: usize, out: &mut Vec<(u32, Type)>) {
        out.extend((Self::LEAVES > 0).then_some((base as u32, Self::TYPE)));
    }

    fn blank() -> Self {
        Self(Node::Constant(Self::constant(E::ALL[0])), PhantomData)
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        if Self::LEAVES > 0 {
            visit(&mut self.0);
        }
    }
}
