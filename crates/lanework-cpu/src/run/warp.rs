//! Shuffles and votes.

use lanework_ir::{Shuffle, Vote};

use super::gang::Gang;
use crate::lanes::{LaneBits, LaneWidth, MAX_LANES, Mask, Register, WARP_SIZE};
use crate::program::Collective;

/// What the lanes at one collective have offered. They may be spread over the parts of a split gang.
pub(super) struct WarpExchange {
    present: Mask,
    votes: Mask,
    values: [u64; MAX_LANES],
}

impl WarpExchange {
    pub fn new() -> Self {
        Self { present: Mask::NONE, votes: Mask::NONE, values: [0; MAX_LANES] }
    }

    #[inline(never)]
    pub fn within(gang: &mut Gang, collective: &Collective) {
        let mut exchange = Self::new();
        exchange.offer(gang, collective);
        exchange.answer(gang, collective);
    }

    pub fn offer(&mut self, gang: &mut Gang, collective: &Collective) {
        self.present = self.present | gang.active;
        match *collective {
            Collective::Vote { value, .. } => {
                self.votes = self.votes | gang.active & gang.registers.mask(value)
            }
            Collective::Shuffle { value, .. } => match LaneWidth::of(value.ty) {
                LaneWidth::Wide => self.offer_values::<u64>(gang, value.register),
                _ => self.offer_values::<u32>(gang, value.register),
            },
        }
    }

    fn offer_values<T: LaneBits>(&mut self, gang: &mut Gang, value: Register) {
        let values = gang.registers.read::<T>(value);
        gang.active.for_each(|lane| self.values[lane] = values[lane].into());
    }

    pub fn answer(&self, gang: &mut Gang, collective: &Collective) {
        let registers = &mut gang.registers;
        match *collective {
            Collective::Vote { kind: Vote::Any, out, .. } => {
                registers.set_mask(out, self.votes.whole_warps())
            }
            Collective::Vote { kind: Vote::All, out, .. } => {
                registers.set_mask(out, !(self.present & !self.votes).whole_warps());
            }
            Collective::Vote { kind: Vote::Ballot, out, .. } => {
                let ballots = registers.write::<u64>(out).iter_mut().enumerate();
                ballots.for_each(|(lane, ballot)| *ballot = self.votes.warp_of(lane).into());
            }
            Collective::Shuffle { kind, out, value, operand } => match LaneWidth::of(value.ty) {
                LaneWidth::Wide => self.shuffle::<u64>(gang, kind, out, operand),
                _ => self.shuffle::<u32>(gang, kind, out, operand),
            },
        }
    }

    fn shuffle<T: LaneBits>(&self, gang: &mut Gang, kind: Shuffle, out: Register, operand: Register) {
        let (operands, results) = gang.registers.read_and_write::<u32, T>(operand, out);
        gang.active.for_each(|lane| {
            let (own, operand) = (lane as u32 % WARP_SIZE, operands[lane]);
            let wanted = match kind {
                Shuffle::Index => operand % WARP_SIZE,
                Shuffle::Up => own.checked_sub(operand).unwrap_or(own),
                Shuffle::Down => own.saturating_add(operand),
                Shuffle::Xor => own ^ operand,
            };
            let source = lane - own as usize + if wanted < WARP_SIZE { wanted } else { own } as usize;
            results[lane] =
                T::truncate(self.values[if self.present.contains(source) { source } else { lane }]);
        });
    }
}
