//! Writes a piece as a kernel.

use std::ops::Range;

use lanework_ir::{
    Address, Axis, Binary, Builder, Compare, Module, Op, Rewriter, Space, Special, Type, Unary, Value,
};

use super::body::FlatBody;
use super::recompute::Piece;
use super::scratch::{PROGRESS, ScratchRows};

/// The kernel, ordered for registers but not lowered, given the layout and the piece's number. Without those it
/// only serves to tell the piece's cost.
pub(super) fn kernel(body: &FlatBody, piece: &Piece, layout: Option<(&ScratchRows, usize)>) -> Module {
    let mut out = Builder::new(body.function.name.clone(), &[]);
    let (_, point) = body.frame.begin_thread_per_point(&mut out, body.block_threads());
    let nowhere = ScratchRows::default();
    let (scratch, number) = layout.unwrap_or((&nowhere, 0));
    let mut writer = PieceWriter { body, scratch, copy: Rewriter::part(body.function, out), point };
    writer.begin(number);
    writer.piece(piece);
    if scratch.fallible.binary_search(&number).is_ok() {
        writer.record_progress(number + 1);
    }

    let mut module = Module { functions: vec![writer.copy.finish_with(&[])], ..body.shell.clone() };
    // No piece writes a row that it reads values from, so those loads may move like loads of inputs. The progress
    // is read before a branch, and cannot move.
    let writable = !scratch.arrays.is_empty();
    module[body.frame.scratch].space = Space::Buffer { writable };
    lanework_opt::order_for_registers(&mut module);
    module[body.frame.scratch].space = Space::Buffer { writable: true };
    module
}

struct PieceWriter<'a> {
    body: &'a FlatBody<'a>,
    scratch: &'a ScratchRows,
    copy: Rewriter<'a>,
    point: Value,
}

impl PieceWriter<'_> {
    /// Stops the threads that faulted in an earlier piece.
    fn begin(&mut self, number: usize) {
        let fallible = &self.scratch.fallible;
        if let Some(earlier) = fallible[..fallible.partition_point(|&other| other < number)].last() {
            let at = self.entry(self.scratch.progress, PROGRESS);
            let (found, expected) =
                (self.copy.out.load(at, PROGRESS), self.copy.out.constant(*earlier as u32 + 1));
            let faulted = self.copy.out.compare(Compare::Ne, found, expected);
            self.copy.out.jump_if(faulted, |out| _ = out.push_listed(&[], Op::Return));
        } else if fallible.first() == Some(&number) {
            self.record_progress(0);
        }
    }

    fn record_progress(&mut self, pieces: usize) {
        let (at, pieces) =
            (self.entry(self.scratch.progress, PROGRESS), self.copy.out.constant(pieces as u32));
        self.copy.out.store(at, pieces);
    }

    fn piece(&mut self, piece: &Piece) {
        let body = self.body;
        let mut outputs = body.outputs(piece.own.clone()).iter().peekable();
        let mut stores = piece.stores.iter().peekable();
        // Inputs are read together, so that neighbours make one access. The ordering moves them down.
        for (position, &step) in piece.steps.iter().enumerate() {
            self.step(step);
            if piece
                .steps
                .get(position + 1)
                .is_some_and(|&next| matches!(body.function.op(next), Op::Result { .. } | Op::Param(_)))
            {
                continue;
            }
            while let Some(&value) = stores.next_if(|&&value| value <= step) {
                let at = self.row(value);
                self.copy.out.store(at, self.copy.get(value));
            }
            while let Some((_, run)) = outputs.next_if(|&&(last, _)| last <= step) {
                self.output(run.clone());
            }
        }
        outputs.for_each(|(_, run)| self.output(run.clone()));
    }

    fn output(&mut self, run: Range<usize>) {
        let body = self.body;
        let values: Vec<_> = body.results[run.clone()].iter().map(|&result| self.result(result)).collect();
        for (field, value) in body.frame.outputs[run].iter().zip(values) {
            self.copy.out.store(field.at(self.point), value);
        }
    }

    fn result(&mut self, result: Value) -> Value {
        match self.body.function.op(result) {
            op @ Op::Const(_) => self.copy.out.push(op, self.body.function.try_ty(result)),
            Op::Unary(Unary::Neg, magnitude) => {
                self.fetch(magnitude);
                self.copy.out.unary(Unary::Neg, self.copy.get(magnitude))
            }
            _ => {
                self.fetch(result);
                self.copy.get(result)
            }
        }
    }

    /// Loads a value of an earlier piece, unless it is here already.
    fn fetch(&mut self, value: Value) {
        if let Some(ty) = self.body.function.try_ty(value).filter(|_| self.copy.try_get(value).is_none()) {
            let at = self.row(value);
            let loaded = self.copy.out.load(at, ty);
            self.copy.set(value, loaded);
        }
    }

    fn step(&mut self, step: Value) {
        let (body, function) = (self.body, self.body.function);
        body.for_each_operand(step, |operand| self.fetch(operand));
        for value in body.instructions(step) {
            let mut op = self.copy.import(value);
            match &mut op {
                Op::Param(index) => op = Op::Load(body.frame.inputs[*index as usize].at(self.point)),
                Op::Load(at) => *at = self.relocated(*at, function.ty(value)),
                Op::Store(at, stored) => *at = self.relocated(*at, self.copy.out.function().ty(*stored)),
                _ => {}
            }
            self.copy.replace(value, op);
        }
    }

    fn row(&mut self, value: Value) -> Address {
        self.entry(self.scratch.rows.get(&value).copied().unwrap_or(0), self.body.function.ty(value))
    }

    fn entry(&mut self, row: u64, ty: Type) -> Address {
        self.in_row(row, ty.size().into(), ty)
    }

    /// The start of this thread's `bytes` in a row, for an access of type `ty`.
    fn in_row(&mut self, row: u64, bytes: u64, ty: Type) -> Address {
        let size = u64::from(ty.size());
        let [block, thread] = [Special::BlockIndex(Axis::X), Special::ThreadIndex(Axis::X)]
            .map(|special| self.copy.out.special(special));
        let (block, thread) =
            (self.scaled(block, self.scratch.block_bytes() / size), self.scaled(thread, bytes / size));
        let index = self.copy.out.binary(Binary::Add, block, thread);
        let offset = (row * u64::from(self.body.block_threads())) as u32;
        Address { memory: self.body.frame.scratch, index, stride: ty.size(), offset }
    }

    fn scaled(&mut self, index: Value, factor: u64) -> Value {
        let (index, factor) = (self.copy.out.cast(index, Type::U64), self.copy.out.constant(factor));
        self.copy.out.binary(Binary::Mul, index, factor)
    }

    /// Moves an access to scratch memory if it is of a local array that outlives a piece.
    fn relocated(&mut self, at: Address, ty: Type) -> Address {
        let Some(&(row, bytes)) = self.scratch.arrays.get(&at.memory) else { return at };
        let start = self.in_row(row, bytes, ty);
        let within = self.scaled(at.index, (at.stride / ty.size()).into());
        Address {
            index: self.copy.out.binary(Binary::Add, start.index, within),
            offset: start.offset + at.offset,
            ..start
        }
    }
}
