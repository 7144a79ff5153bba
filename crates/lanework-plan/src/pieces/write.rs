//! Writes the kernels of the pieces that the search has settled on.

use std::sync::atomic::{AtomicUsize, Ordering};

use lanework_ir::Module;
use rayon::prelude::*;

use super::body::{Action, Ends, Products, StepGraph};
use super::cuts::Piece;
use super::place::{Placement, Room, place};
use super::scratch::ScratchRows;
use super::search::PlacedPiece;
use super::solve::{Operand, SolveCall};
use super::{constants, emit};
use crate::options::{Plan, PlanOptions};
use crate::planned::PlannedKernel;
use crate::products::{ChainRows, Surroundings};
use crate::proposal::in_pool;
use crate::refill::UnevenLoop;
use crate::scratch::ScratchLayout;
use crate::solves::{self, Source};
use crate::target::Target;

/// In a longer kernel, math functions that are used often become calls.
const LONGEST_INLINED: f64 = 20_000.0;
/// Enough points for each thread that a block's last slow ones matter little.
const REFILLED_ROUNDS: u32 = 64;

pub(super) struct KernelWriter<'a> {
    pub body: &'a StepGraph,
    pub scratch: &'a ScratchRows,
    pub layout: ScratchLayout,
    pub target: &'a Target,
}

impl KernelWriter<'_> {
    /// A function that does nothing has no piece, and still gets a kernel.
    pub fn kernels(&self, pieces: &[PlacedPiece], options: &PlanOptions) -> Vec<PlannedKernel> {
        if pieces.is_empty() {
            let nothing = (&Piece::default(), &Placement::default());
            return vec![
                self.lowered(emit::kernel(self.body, nothing, (self.scratch, self.layout), 0), false),
            ];
        }
        let done = AtomicUsize::new(0);
        let kernels_of = |(number, piece)| {
            let kernels = self.kernels_of(piece, number);
            options.report("optimising pieces", done.fetch_add(1, Ordering::Relaxed) + 1, pieces.len());
            kernels
        };
        let together = || pieces.par_iter().enumerate().flat_map_iter(kernels_of).collect();
        let written = (pieces.len() > 1).then(|| in_pool(Plan::Pieces, together).ok()).flatten();
        let mut kernels: Vec<_> =
            written.unwrap_or_else(|| pieces.iter().enumerate().flat_map(kernels_of).collect());
        let count = kernels.len();
        for (kernel, number) in kernels.iter_mut().zip(1..).filter(|_| count > 1) {
            let entry = kernel.module.entry_id();
            kernel.module[entry].name += &format!(" {number} of {count}");
        }
        kernels
    }

    /// One kernel for all the code, which is so long, if it has a loop in which lanes are worth refilling.
    pub fn refilling(&self, length: f64) -> Option<PlannedKernel> {
        let StepGraph { function, frame, shell, .. } = self.body;
        let uneven = self.target.takes_shaped_code().then(|| UnevenLoop::of(function, shell))??;
        let module = uneven.kernel(function, (frame, shell), self.layout.group_points);
        Some(PlannedKernel {
            refills_lanes: true,
            block_rounds: REFILLED_ROUNDS,
            ..self.lowered(module, length <= LONGEST_INLINED)
        })
    }

    fn kernels_of(&self, placed: &PlacedPiece, number: usize) -> Vec<PlannedKernel> {
        let PlacedPiece { piece, placement, description, is_held } = placed;
        match &self.body.steps[piece.steps[0]].action {
            Action::Products(products) => {
                return products.chain.kernels(&self.surroundings(products), self.target);
            }
            Action::Solve(call) => return vec![call.solve.kernel(&self.around_solve(call))],
            _ => {}
        }
        let plain = self.target.uses_shaders.then(|| place(self.body, piece, Room::UNLIMITED));
        let placement = plain.as_ref().unwrap_or(placement);
        let mut module = emit::kernel(self.body, (piece, placement), (self.scratch, self.layout), number);
        // The values in local memory then stay in the cache. A table of the function's should stay there too.
        module.streams_buffers = placement.local_slots > 0 && !self.body.frame.has_tables;
        module.resident_blocks = is_held.then_some(description.blocks);
        vec![self.lowered(module, description.code <= LONGEST_INLINED)]
    }

    fn lowered(&self, mut module: Module, is_short: bool) -> PlannedKernel {
        lanework_opt::remove_dead_code(&mut module);
        lanework_opt::lower_inlining(&mut module, is_short && self.target.takes_shaped_code());
        constants::move_to_table(&mut module, self.target);
        PlannedKernel::new(module, self.layout.group_points, self.layout.group_points)
    }

    fn around_solve(&self, call: &SolveCall) -> solves::Surroundings<'_> {
        let source = |operand: &Operand| match operand {
            Operand::Field(field) => Source::Array(*field),
            Operand::Value(value) => Source::Scratch(self.layout.offset_of(self.scratch.rows[value])),
        };
        let offset =
            |result: &Option<_>| Some(self.layout.offset_of(*self.scratch.rows.get(result.as_ref()?)?));
        solves::Surroundings {
            name: &self.body.function.name,
            frame: &self.body.frame,
            shell: &self.body.shell,
            layout: self.layout,
            operands: call.operands.iter().map(source).collect(),
            results: call.results.iter().map(offset).collect(),
        }
    }

    fn surroundings(&self, products: &Products) -> Surroundings<'_> {
        let rows = |ends: &Ends| match ends {
            Ends::Fields(first) => ChainRows::Array(*first),
            Ends::Values(values) => ChainRows::Scratch(
                values.iter().map(|it| self.layout.offset_of(self.scratch.rows[it])).collect(),
            ),
        };
        let earlier = self.body.chains().take_while(|&chain| !std::ptr::eq(chain, &products.chain));
        Surroundings {
            name: &self.body.function.name,
            frame: &self.body.frame,
            shell: &self.body.shell,
            layout: self.layout,
            table_offset: earlier.map(|chain| chain.scratch_bytes(self.target)).sum::<u64>() as u32,
            inputs: products.inputs.iter().map(rows).collect(),
            outputs: products.outputs.iter().map(rows).collect(),
        }
    }
}
