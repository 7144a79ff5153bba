//! Which chunks of an iteration each rank gets.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::ranks::{Combine, Ranks};
use crate::runtime::cuda;
use crate::{Device, DeviceKind, Result};

/// Every rank keeps the same one.
///
/// Ranks on one GPU take turns, an iteration each. One of them fills the GPU, and while several have work queued, the
/// driver spends much of its time on switching between them.
pub(super) struct Shares {
    members: Vec<RankShare>,
    iteration: usize,
}

struct RankShare {
    /// Points a second; 0 until it has had some.
    speed: i64,
    /// Its place among the ranks on its GPU, and their number.
    turn: usize,
    turns: usize,
}

impl RankShare {
    fn is_due(&self, iteration: usize) -> bool {
        iteration % self.turns == self.turn
    }
}

impl Shares {
    /// Every rank makes this call.
    pub fn agree(ranks: &dyn Ranks, device: &Device) -> Result<Self> {
        let mut halves = vec![0; 2 * ranks.size()];
        if device.kind() == DeviceKind::Cuda && ranks.size() > 1 {
            let uuid =
                i128::from_le_bytes(cuda::backend(device)?.uuid().map_err(|error| device.explain(error))?);
            halves[2 * ranks.rank()..][..2].copy_from_slice(&[uuid as i64, (uuid >> 64) as i64]);
        }
        ranks.all_reduce(&mut halves, Combine::Sum)?;
        Ok(Self::new(halves.as_chunks().0))
    }

    /// Takes each rank's GPU, or zeros for a device that is its own.
    fn new(gpus: &[[i64; 2]]) -> Self {
        let mut users = FxHashMap::<[i64; 2], usize>::default();
        let arrive = |gpu: &[i64; 2]| {
            let count = users.entry(*gpu).or_default();
            std::mem::replace(count, *count + 1)
        };
        let turns: Vec<_> = gpus.iter().map(arrive).collect();
        let member = |(&gpu, turn): (&[i64; 2], usize)| match gpu {
            [0, 0] => RankShare { speed: 0, turn: 0, turns: 1 },
            _ => RankShare { speed: 0, turn, turns: users[&gpu] },
        };
        Self { members: gpus.iter().zip(turns).map(member).collect(), iteration: 0 }
    }

    /// The chunks of one rank. One that has had none counts as the fastest, so that it is soon measured.
    pub fn of(&self, rank: usize, chunks: u64) -> Range<u64> {
        let fastest = self.members.iter().map(|member| member.speed).fold(1, i64::max);
        let before = |end: usize| -> u128 {
            let due = self.members[..end].iter().filter(|member| member.is_due(self.iteration));
            due.map(|member| if member.speed == 0 { fastest } else { member.speed } as u128).sum()
        };
        let total = before(self.members.len());
        let boundary = |rank| ((before(rank) * u128::from(chunks) + total / 2) / total) as u64;
        boundary(rank)..boundary(rank + 1)
    }

    /// Takes in an iteration's speeds. A rank that had no chunk in its turn is forgotten: it may have been slow only
    /// once.
    pub fn advance(&mut self, measured: &[i64]) {
        for (member, &new) in self.members.iter_mut().zip(measured) {
            if member.is_due(self.iteration) {
                member.speed = if member.speed == 0 || new == 0 { new } else { member.speed.midpoint(new) };
            }
        }
        self.iteration += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_follows_speed_and_ranks_on_one_gpu_take_turns() {
        let mut shares = Shares::new(&[[7, 7], [0, 0], [7, 7], [0, 0]]);
        let mut next = |speeds: [i64; 4]| {
            let chunks = [0, 1, 2, 3].map(|rank| shares.of(rank, 60));
            shares.advance(&speeds);
            chunks
        };
        assert_eq!(next([400, 100, 0, 100]), [0..20, 20..40, 40..40, 40..60]);
        assert_eq!(next([0, 100, 400, 100]), [0..0, 0..10, 10..50, 50..60]);
        assert_eq!(next([400, 100, 0, 100]), [0..40, 40..50, 50..50, 50..60]);
    }
}
