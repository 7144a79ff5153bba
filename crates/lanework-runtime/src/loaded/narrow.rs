//! The launches that a kernel's narrow code may run.

use std::sync::Arc;

use lanework_ir::{Constant, Module, Type};
use lanework_opt::{LaunchFact, Premises};

use super::Loaded;
use crate::lock::Lock;

/// What loaded code assumes, and what runs the launches that do not meet that.
pub(crate) struct Narrow {
    premises: Premises,
    /// For long premises: what they depend on, and the last launch that met them, which the next is likely to repeat.
    remembered: Option<(Vec<LaunchFact>, Lock<Vec<i128>>)>,
    /// What other forms are made from.
    pub unlowered: Arc<Module>,
    /// How many forms a launch has failed before it gets to this one.
    pub turn: u32,
    /// The next form, and the general code. Each is compiled when it is first needed.
    pub next: Lock<Option<Arc<Loaded>>>,
    pub general: Lock<Option<Arc<Loaded>>>,
}

impl Narrow {
    pub fn new(premises: Premises, unlowered: Arc<Module>, turn: u32) -> Self {
        let remembered = premises.facts_if_long().map(|facts| (facts, Lock::default()));
        Self { premises, remembered, unlowered, turn, next: Lock::default(), general: Lock::default() }
    }

    /// Whether the launch that has these facts meets the premises.
    #[inline]
    pub fn admits(&self, fact: impl Fn(LaunchFact) -> i128) -> bool {
        let Some((facts, last)) = &self.remembered else { return self.premises.hold(fact) };
        // Buffers change places between launches, and only the alignment of an address matters.
        let mattering =
            |&which| if let LaunchFact::Address(_) = which { fact(which) & 0xff } else { fact(which) };
        let mut last = last.lock();
        if !last.is_empty() && facts.iter().map(mattering).eq(last.iter().copied()) {
            return true;
        }
        let holds = self.premises.hold(&fact);
        if holds {
            last.clear();
            last.extend(facts.iter().map(mattering));
        }
        holds
    }
}

impl Loaded {
    /// What a launch with these threads, blocks and parameters has for a fact.
    #[inline]
    pub fn fact(
        &self,
        fact: LaunchFact,
        extent: [u64; 3],
        [grid, block]: [[u32; 3]; 2],
        parameters: &[u8],
    ) -> i128 {
        let number = |argument: usize, offset: usize, ty: Type| {
            let (bytes, mut word) = (&parameters[self.formals[argument].place.offset + offset..], [0; 8]);
            word[..ty.size() as usize].copy_from_slice(&bytes[..ty.size() as usize]);
            Constant::from_bits(ty, u64::from_le_bytes(word)).integer()
        };
        match fact {
            LaunchFact::Address(argument) => number(argument, 0, Type::U64),
            LaunchFact::Length(argument) => number(argument, size_of::<u64>(), Type::U64),
            LaunchFact::Value(argument, offset, ty) => number(argument, offset as usize, ty),
            LaunchFact::BlockSize(axis) => block[axis as usize].into(),
            LaunchFact::BlockCount(axis) => grid[axis as usize].into(),
            LaunchFact::Extent(axis) => extent[axis as usize].into(),
        }
    }
}
