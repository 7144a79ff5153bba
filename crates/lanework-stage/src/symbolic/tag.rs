//! Enums without fields, as the integer that tells their variants apart.

use std::cmp::Ordering;
use std::fmt;
use std::marker::PhantomData;

use lanework_ir::{Compare, Constant, Type};

use crate::trace::{Compute, Node, decide};
use crate::value::{ByValue, Stageable};

/// An enum without fields. The derive implements it.
pub trait Variants: Sized + Send + Sync + 'static {
    /// Every variant.
    const ALL: &'static [Self];

    /// Whether a discriminant is negative.
    const SIGNED: bool;

    /// The variant `as i128`.
    fn discriminant(&self) -> i128;

    /// A copy, for which it need not be `Copy`.
    fn same_variant(&self) -> Self;
}

/// A variant of `E` that may be known only at run time.
pub struct Tag<E>(Node, PhantomData<E>);

// Derived traits would ask the user's enum for its own.
impl<E> Clone for Tag<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Tag<E> {}

impl<E> fmt::Debug for Tag<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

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

    fn constant(variant: &E) -> Constant {
        Constant::from_bits(Self::TYPE, variant.discriminant() as u64)
    }

    /// The discriminant.
    pub fn node(self) -> Node {
        self.0
    }

    /// [`Stageable::write_bytes`] of `E`.
    pub fn write_variant(variant: &E, out: &mut [u8]) {
        out.copy_from_slice(&variant.discriminant().to_le_bytes()[..size_of::<E>()]);
    }

    /// [`Stageable::is_valid`] of `E`.
    pub fn is_variant(bytes: &[u8]) -> bool {
        E::ALL.iter().any(|variant| variant.discriminant().to_le_bytes()[..size_of::<E>()] == *bytes)
    }

    /// [`Stageable::visit`] of `E`.
    pub fn visit_variant(variant: &mut E, visit: &mut dyn FnMut(&mut Node)) {
        let mut tag = Self(Node::Constant(Self::constant(variant)), PhantomData);
        tag.visit(visit);
        let constant = tag.0.demand_constant(std::any::type_name::<E>());
        if let Some(found) = E::ALL.iter().find(|other| Self::constant(other) == constant) {
            *variant = found.same_variant();
        }
    }
}

/// The user's own `Clone`, `PartialEq` and `PartialOrd` run on the host, once for each variant or pair of them.
impl<E: Variants> Tag<E> {
    #[track_caller]
    fn is(self, variant: &E) -> Node {
        self.0.compare(Compare::Eq, Node::Constant(Self::constant(variant)))
    }

    /// The variant that `function` gives for this one.
    #[track_caller]
    pub fn mapped(self, function: fn(&E) -> E) -> Self {
        let mut image = self.0;
        for variant in
            E::ALL.iter().filter(|variant| function(variant).discriminant() != variant.discriminant())
        {
            image = self.is(variant).select(Node::Constant(Self::constant(&function(variant))), image);
        }
        Self(image, PhantomData)
    }

    /// The way to take at a branch on `relation`.
    #[track_caller]
    pub fn relates(self, other: Self, relation: impl Fn(&E, &E) -> bool) -> bool {
        let pairs = || E::ALL.iter().flat_map(|a| E::ALL.iter().map(move |b| (a, b)));
        let is = |on_numbers: fn(&i128, &i128) -> bool| {
            pairs().all(|(a, b)| relation(a, b) == on_numbers(&a.discriminant(), &b.discriminant()))
        };
        decide(match () {
            () if is(i128::eq) => self.0.compare(Compare::Eq, other.0),
            () if is(i128::ne) => self.0.compare(Compare::Ne, other.0),
            () if is(i128::lt) => self.0.compare(Compare::Lt, other.0),
            () if is(i128::le) => self.0.compare(Compare::Le, other.0),
            () if is(i128::gt) => other.0.compare(Compare::Lt, self.0),
            () if is(i128::ge) => other.0.compare(Compare::Le, self.0),
            () => pairs().filter(|(a, b)| relation(a, b)).fold(Node::of(false), |found, (a, b)| {
                found.select(Node::of(true), self.is(a).select(other.is(b), Node::of(false)))
            }),
        })
    }

    /// What `order`, the `partial_cmp` or the `cmp` of `E`, gives.
    #[track_caller]
    pub fn ordering(self, other: Self, order: fn(&E, &E) -> Option<Ordering>) -> Option<Ordering> {
        match () {
            () if self.relates(other, |a, b| order(a, b) == Some(Ordering::Less)) => Some(Ordering::Less),
            () if self.relates(other, |a, b| order(a, b) == Some(Ordering::Equal)) => Some(Ordering::Equal),
            () => self.relates(other, |a, b| order(a, b).is_some()).then_some(Ordering::Greater),
        }
    }
}

// SAFETY: it is not `PLAIN` and no bytes are valid, so one is never read from a buffer.
unsafe impl<E: Variants> Stageable for Tag<E> {
    type Staged = Self;
    type Reach = ByValue;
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
        Self(Node::Constant(Self::constant(&E::ALL[0])), PhantomData)
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        if Self::LEAVES > 0 {
            visit(&mut self.0);
        }
    }
}
