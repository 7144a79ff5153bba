//! Asks for memory before it is needed. A processor does so by itself only within a page, and for a few streams.

use super::Vectoriser;
use super::access::{EvenIndices, GangAccess};
use crate::code::{Locator, MachineOp};
use crate::program::LINE;

/// How far a stream of accesses is fetched ahead, unless one gang takes more.
const AHEAD_BYTES: usize = 2048;

impl Vectoriser<'_> {
    fn prefetch(&mut self, access: &GangAccess, at: Locator, bytes: usize) {
        if self.is_buffer(access) {
            (0..bytes).step_by(LINE).for_each(|line| self.out.store(MachineOp::Prefetch, at.plus(line), &[]));
        }
    }

    /// The lanes use neighbours from `at` on, so later gangs or rounds are likely to use what follows.
    pub(super) fn prefetch_run(&mut self, access: &GangAccess, at: Locator) {
        self.prefetch(access, at.plus(AHEAD_BYTES), self.gang.lanes * access.size() as usize);
    }

    /// The rows of a later gang are one run of bytes. Each tile asks for its share, which spreads the requests over the code.
    pub(super) fn prefetch_rows(&mut self, tile: &GangAccess, even: EvenIndices, tile_bytes: usize) {
        let (lanes, row) = (self.gang.lanes, (even.step * tile.stride) as usize);
        if (tile.offset as usize) < row {
            let at = self.locate(&GangAccess { offset: 0, ..*tile }, even.first);
            let ahead = AHEAD_BYTES.max(lanes * row) + lanes * tile.offset as usize;
            self.prefetch(tile, at.plus(ahead), lanes * tile_bytes);
        }
    }

    /// A loop that stores one value at a time is likely to go on from there, though it may serve many places in turn.
    pub(super) fn prefetch_next_line(&mut self, access: &GangAccess, at: Locator) {
        if self.is_in_loop() {
            self.prefetch(access, at.plus(LINE), LINE);
        }
    }
}
