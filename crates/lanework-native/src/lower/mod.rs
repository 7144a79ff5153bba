//! Writes a kernel as steps, in one pass over each function.
//!
//! The lanes that are running are the bits of a scalar, `active`. Code runs only while some are. Arithmetic is done in
//! all lanes; only memory, and the values that meet at the end of a region, heed `active`.

mod access;
mod arithmetic;
mod atomics;
mod calls;
mod checks;
mod control;
mod forms;
mod idioms;
mod lane_by_lane;
mod launch;
mod logic;
mod prefetch;
mod rows;
mod scattered;
mod warps;

use lanework_ir::{Function, FunctionId, MemoryId, Module, Op, PrimaryMap, SecondaryMap, Space, Value};
use rustc_hash::FxHashMap;

use self::calls::RoutineFrame;
use self::control::MaskedRegion;
use self::forms::ValueForm;
use self::rows::{DelayedRow, TileKey};
use crate::code::{
    Backup, Base, CodeLabel, ControlStep, MachineCode, MachineOp, MachineStep, RegisterClass, Temp, Temps,
    Width,
};
use crate::program::{LINE, LaunchConstant, Needs, Reason, control as word};
use crate::scoped::ScopedMap;
use crate::study::{GangShape, NativeSource, RegionMap, Variations};
use crate::writer::StepWriter;

const BUSIEST_CONSTANTS: usize = 96;

/// Gangs that take turns each have local memories of their own, which must share the cache.
const MOST_LOCAL_BYTES_FOR_TURNS: usize = 16 << 10;

/// What the functions of a kernel share.
struct KernelNotes {
    needs: Needs,
    facts: FxHashMap<LaunchConstant, Temp>,
    frames: PrimaryMap<FunctionId, Option<RoutineFrame>>,
    /// Where each local memory starts among a gang's.
    locals: Vec<usize>,
    /// The code that reports an access outside each memory.
    outside: Vec<Option<CodeLabel>>,
}

/// Lowers one function.
struct Vectoriser<'a> {
    out: &'a mut StepWriter,
    notes: &'a mut KernelNotes,
    source: &'a NativeSource,
    module: &'a Module,
    gang: GangShape,
    function: &'a Function,
    regions: &'a RegionMap,
    variations: Variations,
    forms: SecondaryMap<Value, Option<ValueForm>>,
    active: Temp,
    /// The instructions that may still run before the host is given a turn.
    fuel: Temp,
    /// The thread in lane 0, once it is known.
    first_thread: Option<Temp>,
    /// The function itself, and then the regions around the instruction.
    open: Vec<MaskedRegion>,
    /// The position of each open loop that has checks, with the count of its rounds.
    rounds: Vec<(Value, Temp)>,
    /// For an index, a memory whose length it is known to be below.
    inside: ScopedMap<(Value, MemoryId), ()>,
    tiles: ScopedMap<TileKey, Temps>,
    delayed: Vec<DelayedRow>,
    /// The usual steps before this piece.
    piece_start: usize,
}

pub(crate) fn lower(source: &NativeSource, gang: GangShape) -> (MachineCode, Needs) {
    let module = &*source.module;
    let mut needs = Needs {
        requests: vec![Reason::Blocks, Reason::Pause],
        fixed_bytes: lane_by_lane::areas_end(gang),
        has_barriers: source.has_barriers(),
        ..Needs::default()
    };
    let place_local = |memory: &lanework_ir::Memory| {
        let bytes = if let Space::Local { .. } = memory.space { memory.fixed_bytes() as usize } else { 0 };
        let start = needs.local_bytes;
        needs.local_bytes += (bytes * gang.lanes).next_multiple_of(LINE);
        start
    };
    let locals = module.memories.iter().map(place_local).collect();
    needs.has_pieces = source.has_pieces && needs.local_bytes <= MOST_LOCAL_BYTES_FOR_TURNS;
    let (frames, outside) =
        (module.functions.iter().map(|_| None).collect(), vec![None; module.memories.len()]);
    let mut notes = KernelNotes { needs, facts: FxHashMap::default(), frames, locals, outside };
    let mut out = StepWriter::new(source.machine);
    busiest_constants(source).into_iter().for_each(|(width, bits)| _ = out.repeated(width, bits));
    let routines = [out.label(), out.label()];
    for id in source.routines() {
        let mut vectoriser = Vectoriser::new(&mut out, &mut notes, source, gang, id);
        if id == module.entry_id() {
            vectoriser.run_gangs(routines[1]);
            vectoriser.hand_out_blocks(routines[0]);
            vectoriser.report_outside_accesses();
        } else {
            notes.frames[id] = Some(vectoriser.callee());
        }
    }
    (out.finish(routines), notes.needs)
}

/// The floats that are used often, most first. Those that are stored first are the cheapest to use.
fn busiest_constants(source: &NativeSource) -> Vec<(Width, u64)> {
    const OFTEN: usize = 4;
    let mut uses = FxHashMap::<_, usize>::default();
    for function in source.routines().map(|id| source.function(id)) {
        for value in function.values() {
            function.for_each_operand(value, |operand| {
                if let Some(float) = function.constant(operand).filter(|it| it.ty().is_float()) {
                    *uses.entry((Width::of(float.ty()), float.bits())).or_default() += 1;
                }
            });
        }
    }
    let mut busiest: Vec<_> = uses.into_iter().filter(|&(_, uses)| uses >= OFTEN).collect();
    busiest.sort_by_key(|&((width, bits), uses)| (std::cmp::Reverse(uses), width.bytes(), bits));
    busiest.into_iter().map(|(constant, _)| constant).take(BUSIEST_CONSTANTS).collect()
}

impl<'a> Vectoriser<'a> {
    fn new(
        out: &'a mut StepWriter,
        notes: &'a mut KernelNotes,
        source: &'a NativeSource,
        gang: GangShape,
        id: FunctionId,
    ) -> Self {
        let (module, function, regions) = (&*source.module, source.function(id), source.regions(id));
        Self {
            active: out.variable(RegisterClass::Scalar),
            fuel: out.variable(RegisterClass::Scalar),
            piece_start: out.usual_steps(),
            out,
            notes,
            source,
            module,
            gang,
            function,
            regions,
            variations: Variations::of(module, function, regions, gang),
            forms: function.table(None),
            first_thread: None,
            open: Vec::new(),
            rounds: Vec::new(),
            inside: ScopedMap::default(),
            tiles: ScopedMap::default(),
            delayed: Vec::new(),
        }
    }

    fn body(&mut self) {
        let (mut next, mut quiet_until) = (0, 0);
        while next < self.function.len() {
            let value = Value::new(next);
            if next >= quiet_until {
                quiet_until = self.store_rows_before(value);
            }
            self.end_long_piece(value);
            next = self.instruction(value).unwrap_or(value).index() + 1;
        }
    }

    /// Gives the last instruction that it has dealt with, if that is a later one.
    fn instruction(&mut self, value: Value) -> Option<Value> {
        match self.function.op(value) {
            Op::Const(_) | Op::Param(_) | Op::Result { .. } => {}
            op if op.is_pure() => self.forms[value] = Some(self.pure(value, op)),
            Op::Load(at) => self.forms[value] = Some(self.load(at, self.function.ty(value))),
            Op::Store(at, stored) => self.store(at, stored),
            Op::Atomic(operator, at, operand) => self.atomic(value, at, operand, Ok(operator)),
            Op::CompareExchange(at, expected, new) => self.atomic(value, at, new, Err(expected)),
            Op::Barrier => self.out.control(ControlStep::GiveWay),
            Op::Fence => self.out.effect(MachineStep::new(MachineOp::Fence, &[])),
            Op::Shuffle(kind, shuffled, operand) => {
                self.forms[value] = Some(self.shuffle(kind, shuffled, operand))
            }
            Op::Vote(kind, vote) => self.forms[value] = Some(self.vote(kind, vote)),
            Op::Check { ok, check, details, point } => self.check(value, ok, check, details, point),
            Op::StopIfFaulted => self.stop_if_faulted(),
            Op::Call(callee, arguments) => self.call(value, callee, arguments),
            Op::Block => self.open_block(value),
            Op::If(condition) => return self.open_if(value, condition),
            Op::Else(region) => return self.second_arm(region),
            Op::Loop(first) => self.open_loop(value, first),
            Op::End(_) => self.close(),
            Op::Break(region, results) => self.leave(Some(region), results),
            Op::Continue(region, next) => self.next_round(region, next),
            Op::Return(results) => self.leave(None, results),
            Op::Unreachable => self.resume_others(),
            op => unreachable!("the interpreter runs kernels with {op:?}"),
        }
        None
    }

    fn begin_scope(&mut self) {
        self.out.begin_scope();
        self.inside.begin();
        self.tiles.begin();
    }

    fn end_scope(&mut self) {
        self.out.end_scope();
        self.inside.end();
        self.tiles.end();
    }

    /// What `usual` gives, unless it jumps to the label that it is given; then what `rare` gives.
    fn either(
        &mut self,
        usual: impl FnOnce(&mut Self, CodeLabel) -> Temps,
        rare: impl FnOnce(&mut Self) -> Temps,
    ) -> Temps {
        let (otherwise, after) = (self.out.label(), self.out.label());
        self.begin_scope();
        let results: Temps =
            usual(self, otherwise).into_iter().map(|it| self.out.variable_from(it)).collect();
        self.end_scope();
        self.seldom(otherwise, after, |this| {
            rare(this).into_iter().zip(&results).for_each(|(value, &result)| this.out.assign(result, value));
        });
        results.iter().for_each(|&result| self.out.freeze(result));
        results
    }

    /// As [`Self::either`], for code that gives nothing.
    fn do_either(&mut self, usual: impl FnOnce(&mut Self, CodeLabel), rare: impl FnOnce(&mut Self)) {
        let (otherwise, after) = (self.out.label(), self.out.label());
        self.begin_scope();
        usual(self, otherwise);
        self.end_scope();
        self.seldom(otherwise, after, rare);
    }

    /// Code that is out of the way at `label`, and goes on at `after`, which is here.
    fn seldom(&mut self, label: CodeLabel, after: CodeLabel, code: impl FnOnce(&mut Self)) {
        self.out.begin_rare(label, after);
        self.begin_scope();
        code(self);
        self.end_scope();
        self.out.end_rare(after);
    }

    fn fact(&mut self, fact: LaunchConstant) -> Temp {
        let KernelNotes { needs, facts, .. } = &mut *self.notes;
        *facts.entry(fact).or_insert_with(|| {
            needs.facts.push(fact);
            self.out.fixed(Backup::Memory(Base::Control, 8 * (word::FACTS + needs.facts.len() - 1) as i32))
        })
    }
}
