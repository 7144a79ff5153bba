//! The loops over blocks and gangs, and what a thread knows of its place in them.

use lanework_ir::{Axis, Op, Special, Type, Value};

use super::Vectoriser;
use super::forms::ValueForm;
use crate::code::Base::{Control, Frame};
use crate::code::{
    Backup, Base, CodeLabel, ControlStep, Locator, MachineOp, MachineStep, Relation, ScalarOp, ScalarTest,
    Temp, Width,
};
use crate::program::{LaunchConstant, control, header};
use crate::study::WARP_SIZE;
use crate::writer::LoopKind;

/// The positions of the requests that every kernel has.
const BLOCKS: usize = 0;
const PAUSE: usize = 1;

/// The steps in a piece, which a processor's cache of decoded instructions must hold.
const PIECE_STEPS: usize = 1500;

impl Vectoriser<'_> {
    /// Lets other gangs run the code so far while it is in the cache. From farther away, code comes more slowly
    /// than it can run.
    pub(super) fn end_long_piece(&mut self, next: Value) {
        if self.notes.needs.has_pieces
            && matches!(self.function.op(next), Op::Fma(..) | Op::Binary(..))
            && self.out.usual_steps() - self.piece_start >= PIECE_STEPS
        {
            self.out.control(ControlStep::GiveWay);
            self.piece_start = self.out.usual_steps();
        }
    }

    pub(super) fn read_word(&mut self, base: Base, position: usize) -> Temp {
        let at = self.out.word(base, position);
        self.out.load(MachineOp::LoadScalar(Type::U64), at)
    }

    pub(super) fn write_word(&mut self, base: Base, position: usize, value: Temp) {
        let at = self.out.word(base, position);
        self.out.store(MachineOp::StoreScalar(Type::U64), at, &[value]);
    }

    /// Gives the sum.
    fn add_to_word(&mut self, position: usize, amount: i64) -> Temp {
        let old = self.read_word(Control, position);
        let new = self.out.scalar_with(ScalarOp::Add, old, amount);
        self.write_word(Control, position, new);
        new
    }

    pub(super) fn branch_with(&mut self, relation: Relation, a: Temp, b: i64, label: CodeLabel) {
        let test = self.out.against(relation, a, b);
        self.out.branch(test, label);
    }

    pub(super) fn ask_host(&mut self, request: usize) {
        let request = self.out.number(request as i64);
        self.write_word(Control, control::REQUEST, request);
        self.out.control(ControlStep::AskHost);
    }

    /// Gives the host a turn now and then, so that it can stop code that never ends.
    pub(super) fn spend(&mut self, instructions: usize) {
        let (empty, after) = (self.out.label(), self.out.label());
        let before = self.out.take(self.fuel);
        let left = self.out.scalar_with(ScalarOp::Add, before, -(instructions as i64));
        self.out.assign(self.fuel, left);
        self.branch_with(Relation::Less, self.fuel, 0, empty);
        self.seldom(empty, after, |this| {
            this.ask_host(PAUSE);
            this.fetch_fuel();
        });
    }

    /// A routine keeps the count in a variable while it runs.
    pub(super) fn fetch_fuel(&mut self) {
        let fuel = self.read_word(Control, control::FUEL);
        self.out.assign(self.fuel, fuel);
    }

    /// The code of the first frame.
    pub(super) fn hand_out_blocks(&mut self, label: CodeLabel) {
        self.out.routine(label);
        let next_block = self.out.begin_loop(LoopKind::Plain);
        let frames = self.fact(LaunchConstant::Frames);
        self.write_word(Control, control::RUNNING, frames);
        let next_turn = self.out.begin_loop(LoopKind::Plain);
        self.out.control(ControlStep::GiveWay);
        let running = self.read_word(Control, control::RUNNING);
        self.branch_with(Relation::Unequal, running, 0, next_turn);
        self.out.end_loop();

        let (counted, zero) = (self.out.label(), self.out.number(0));
        self.add_to_word(control::BLOCK, 1);
        for &axis in Axis::ALL {
            let position = self.add_to_word(control::POSITION + axis as usize, 1);
            let count = self.fact(LaunchConstant::BlockCount(axis));
            self.out.branch(ScalarTest(Relation::Below, position, count), counted);
            self.write_word(Control, control::POSITION + axis as usize, zero);
        }
        self.out.bind(counted);
        let left = self.add_to_word(control::BLOCKS_LEFT, -1);
        self.branch_with(Relation::Unequal, left, 0, next_block);
        self.ask_host(BLOCKS);
        self.out.jump(next_block);
        self.out.end_loop();
    }

    /// The code of the other frames.
    pub(super) fn run_gangs(&mut self, label: CodeLabel) {
        self.out.routine(label);
        let next_block = self.out.begin_loop(LoopKind::Plain);
        let first = self.read_word(Frame, header::FIRST_THREAD);
        let next = self.out.variable_from(first);
        self.fetch_fuel();
        // With barriers a frame has one gang.
        let next_gang = self.out.begin_loop(if self.source.has_barriers() {
            LoopKind::Plain
        } else {
            LoopKind::Worthwhile
        });
        let (first, end) =
            (self.out.take(next), self.out.fixed(Backup::Memory(Frame, 8 * header::END_THREAD as i32)));
        self.start_gang(first, end);
        self.open_function(&[]);
        self.body();
        self.close_function();
        let later = self.out.scalar_with(ScalarOp::Add, first, self.gang.lanes as i64);
        self.out.assign(next, later);
        self.out.branch(ScalarTest(Relation::Below, next, end), next_gang);
        self.out.end_loop();

        if self.source.repeats() {
            self.write_word(Control, control::FUEL, self.fuel);
        }
        self.add_to_word(control::RUNNING, -1);
        let finished = self.read_word(Control, control::BLOCK);
        let idle = self.out.begin_loop(LoopKind::Plain);
        self.out.control(ControlStep::GiveWay);
        let block = self.read_word(Control, control::BLOCK);
        self.out.branch(ScalarTest(Relation::Equal, block, finished), idle);
        self.out.end_loop();
        self.out.jump(next_block);
        self.out.end_loop();
    }

    fn start_gang(&mut self, first: Temp, end: Temp) {
        self.first_thread = Some(first);
        if self.source.routines().nth(1).is_some() {
            self.write_word(Frame, header::GANG, first);
        }
        let all = self.out.number(self.all_lanes());
        self.out.assign(self.active, all);
        if !self.gang.is_whole {
            let (partial, after) = (self.out.label(), self.out.label());
            let threads = self.out.scalar(ScalarOp::Sub, end, first);
            self.branch_with(Relation::Below, threads, self.gang.lanes as i64, partial);
            self.seldom(partial, after, |this| {
                let absent = this.out.scalar(ScalarOp::Shl, all, threads);
                let present = this.out.scalar(ScalarOp::Without, all, absent);
                this.out.assign(this.active, present);
            });
        }
    }

    pub(super) fn all_lanes(&self) -> i64 {
        (1 << self.gang.lanes) - 1
    }

    pub(super) fn first_thread(&mut self) -> Temp {
        self.first_thread.unwrap_or_else(|| self.read_word(Frame, header::GANG))
    }

    pub(super) fn special(&mut self, special: Special) -> ValueForm {
        let one = self.out.number(1);
        ValueForm::Scalar(match special {
            Special::BlockIndex(axis) => {
                self.out.fixed(Backup::Memory(Control, 8 * (control::POSITION + axis as usize) as i32))
            }
            Special::BlockSize(axis) => self.fact(LaunchConstant::BlockSize(axis)),
            Special::BlockCount(axis) => self.fact(LaunchConstant::BlockCount(axis)),
            Special::Extent(axis) => self.fact(LaunchConstant::Extent(axis)),
            Special::WarpSize => self.out.number(WARP_SIZE.into()),
            Special::Lane => return ValueForm::Line { first: self.out.number(0), step: one },
            Special::ThreadIndex(axis) => {
                let (positions, thread) = (self.fact(LaunchConstant::Positions(axis)), self.first_thread());
                let at = self.out.indexed(Locator::at(positions, 0), thread, 4);
                if !self.gang.is_in_rows {
                    return ValueForm::Lanes(self.load_vectors(at, Width::Word));
                }
                let first = self.out.merged(MachineStep::at(MachineOp::LoadScalar(Type::U32), at, &[]));
                if axis == Axis::X {
                    return ValueForm::Line { first, step: one };
                }
                first
            }
        })
    }
}
