//! The launches that a kernel's narrow code may run.

use std::cell::RefCell;
use std::sync::Arc;

use lanework_ir::{Constant, Module, Type};
use lanework_opt::{LaunchFact, Premises};

use super::LoadedKernel;
use crate::lock::Lock;

/// What loaded code assumes, and what runs the launches that do not meet that.
pub(crate) struct Narrow {
    premises: Premises,
    /// The last launch that met them, which the next is likely to repeat.
    admitted: Lock<Admitted>,
    /// What other forms are made from.
    pub unlowered: Arc<Module>,
    /// How many forms a launch has failed before it gets to this one.
    pub turn: u32,
    /// The next form, and the general code. Each is compiled when it is first needed.
    pub next: Lock<Option<Arc<LoadedKernel>>>,
    pub general: Lock<Option<Arc<LoadedKernel>>>,
}

/// The threads of a launch, its blocks, and the threads of each.
type Sizes = ([u64; 3], [[u32; 3]; 2]);

/// All that the premises have asked of a launch.
#[derive(Default)]
struct Admitted {
    sizes: Option<Sizes>,
    /// Of its parameters: the offset of a word, the bits that matter, and what they were.
    words: Vec<(usize, u64, u64)>,
}

impl Narrow {
    pub fn new(premises: Premises, unlowered: Arc<Module>, turn: u32) -> Self {
        let (admitted, next, general) = Default::default();
        Self { premises, admitted, unlowered, turn, next, general }
    }
}

/// The launch's context follows every argument, so there is a whole word at each.
#[inline]
fn word(parameters: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(*parameters[offset..].first_chunk().expect("a context ends the parameters"))
}

impl LoadedKernel {
    /// Whether this code is right for a launch.
    #[inline]
    pub fn admits(&self, sizes: Sizes, parameters: &[u8]) -> bool {
        let Some(Narrow { premises, admitted, .. }) = &self.narrow else { return true };
        // Threads that launch one kernel do not wait for each other.
        let Some(mut last) = admitted.try_lock() else {
            return premises.hold(|fact| self.fact(fact, sizes, parameters));
        };
        let is_unchanged =
            |&(offset, mask, bits): &(usize, u64, u64)| word(parameters, offset) & mask == bits;
        last.sizes == Some(sizes) && last.words.iter().all(is_unchanged)
            || self.admits_anew(premises, &mut last, sizes, parameters)
    }

    #[inline(never)]
    fn admits_anew(&self, premises: &Premises, last: &mut Admitted, sizes: Sizes, parameters: &[u8]) -> bool {
        last.sizes = None;
        last.words.clear();
        let words = RefCell::new(&mut last.words);
        let holds = premises.hold(|fact| {
            if let Some((offset, ty)) = self.place_of_fact(fact) {
                // Buffers change places between launches, and only the alignment of an address matters.
                let mask =
                    if let LaunchFact::Address(_) = fact { 0xff } else { u64::MAX >> (64 - 8 * ty.size()) };
                words.borrow_mut().push((offset, mask, word(parameters, offset) & mask));
            }
            self.fact(fact, sizes, parameters)
        });
        last.sizes = holds.then_some(sizes);
        holds
    }

    /// The offset and the type of a fact that is in the parameters.
    #[inline]
    fn place_of_fact(&self, fact: LaunchFact) -> Option<(usize, Type)> {
        let (argument, offset, ty) = match fact {
            LaunchFact::Address(argument) => (argument, 0, Type::U64),
            LaunchFact::Length(argument) => (argument, size_of::<u64>(), Type::U64),
            LaunchFact::Value(argument, offset, ty) => (argument, offset as usize, ty),
            LaunchFact::BlockSize(_) | LaunchFact::BlockCount(_) | LaunchFact::Extent(_) => return None,
        };
        Some((self.formals[argument].place.offset + offset, ty))
    }

    /// What a launch has for a fact.
    #[inline]
    pub fn fact(&self, fact: LaunchFact, (extent, [grid, block]): Sizes, parameters: &[u8]) -> i128 {
        match fact {
            LaunchFact::BlockSize(axis) => block[axis as usize].into(),
            LaunchFact::BlockCount(axis) => grid[axis as usize].into(),
            LaunchFact::Extent(axis) => extent[axis as usize].into(),
            _ => self.place_of_fact(fact).map_or(0, |(offset, ty)| {
                Constant::from_bits(ty, word(parameters, offset) & u64::MAX >> (64 - 8 * ty.size())).integer()
            }),
        }
    }
}
