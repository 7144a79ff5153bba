//! The state of one derivative that is being written, and the code of the values themselves.

use std::fmt::Display;

use lanework_ir::{Builder, Function, MemoryId, Module, Op, Rewriter, SiteId, Space, Type, Value};
use rustc_hash::FxHashMap;

use crate::activity::Activity;
use crate::code::{repeat_while, when, with};
use crate::library::Differentiator;
use crate::normal::{PartForm, PartId, PartTable};
use crate::packing::Packing;
use crate::refusal::Refusal;
use crate::share::Share;
use crate::slopes::{for_each_source, power, slope};

/// A copy of a straight part.
pub type Copier<'a, 'b> = Rewriter<'a, &'b mut Builder>;

/// What a unit's derivative does.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum UnitTask {
    /// It gives the tangents of one direction.
    Tangents,
    /// It gives the results, and the tangents of so many directions.
    ValuesAndTangents(usize),
    /// It gives the cotangents of these parameters.
    Cotangents(Vec<bool>),
}

/// Code that takes some of a part's arguments and of some packed terms, and gives values and packed terms.
pub struct DerivedCode {
    pub code: Function,
    /// The positions of what it takes.
    pub takes: Vec<usize>,
    pub values: usize,
    pub gives: Packing,
}

pub struct DerivativeWriter<'a> {
    pub module: &'a mut Module,
    pub library: &'a mut Differentiator,
    pub parts: &'a PartTable,
    pub activity: Activity<'a>,
    /// Whether the code has run before, so that it must not print or write a buffer.
    pub is_replay: bool,
    /// Whether the code is part of a loop that one thread will run.
    pub is_in_short_loop: bool,
    /// The memory that has the derivatives of one type in another: for a direction, or with none for reverse mode.
    pub shadows: FxHashMap<(MemoryId, Type, Option<usize>), MemoryId>,
    /// The types that each local array is accessed as.
    pub element_types: FxHashMap<MemoryId, Vec<Type>>,
    pub units: FxHashMap<(PartId, UnitTask, Packing), std::rc::Rc<DerivedCode>>,
    /// The first one. The code goes on without the derivative that was refused.
    pub refusal: Option<Refusal>,
}

impl<'a> DerivativeWriter<'a> {
    pub fn new(
        module: &'a mut Module,
        library: &'a mut Differentiator,
        parts: &'a PartTable,
        activity: Activity<'a>,
    ) -> Self {
        let mut element_types = FxHashMap::<_, Vec<_>>::default();
        for id in parts.ids() {
            let PartForm::Straight { code, .. } = &parts[id].shape else { continue };
            for value in code.values() {
                let (at, ty) = match code.op(value) {
                    Op::Load(at) => (at, code.ty(value)),
                    Op::Store(at, stored) | Op::Atomic(_, at, stored) => (at, code.ty(stored)),
                    _ => continue,
                };
                let types = element_types.entry(at.memory).or_default();
                types.extend((!types.contains(&ty)).then_some(ty));
            }
        }
        let (shadows, units) = Default::default();
        Self {
            module,
            library,
            parts,
            activity,
            is_replay: false,
            is_in_short_loop: false,
            shadows,
            element_types,
            units,
            refusal: None,
        }
    }

    pub fn refuse(&mut self, site: SiteId, reason: impl Display) {
        self.refusal.get_or_insert_with(|| Refusal::at(self.module, site, reason));
    }

    pub fn is_local(&self, memory: MemoryId) -> bool {
        matches!(self.module[memory].space, Space::Local { .. })
    }

    /// See [`slope`].
    pub fn slope(&mut self, copier: &mut Copier, value: Value, position: usize) -> Option<Share> {
        let mut copies = vec![(value, copier.get(value))];
        copier.source.for_each_operand(value, |operand| copies.push((operand, copier.get(operand))));
        copies.extend(power(copier.source, value).map(|(base, _)| (base, copier.get(base))));
        for_each_source(copier.source, value, |_, source| copies.push((source, copier.get(source))));
        let copy = |value| {
            copies.iter().find(|(own, _)| *own == value).expect("a slope needs only operands and sources").1
        };
        let found = slope(copier.out, copier.source, value, position, copy);
        found.map_err(|reason| self.refuse(copier.source.site(value), reason)).ok()?
    }

    /// Appends a part as it is, and gives its results.
    pub fn run(&mut self, out: &mut Builder, id: PartId, arguments: &[Value]) -> Vec<Value> {
        let part = &self.parts[id];
        match part.shape {
            PartForm::Straight { ref code, .. } => {
                let mut copier = Rewriter::whole(code, out, arguments.iter().copied());
                copier.body().for_each(|value| self.copy(&mut copier, value));
                copier.get_listed(Value::new(code.len() - 1))
            }
            PartForm::Unit { body, .. } if self.is_replay && part.facts.is_loud => {
                self.run(out, body, arguments)
            }
            PartForm::Unit { function, .. } => out.call(function, arguments, &part.results),
            PartForm::Guarded(inner) => when(out, arguments[0], |out| self.run(out, inner, &arguments[1..])),
            PartForm::While { .. } => self.run_loop(out, id, arguments).1,
            PartForm::Ruled { unit, .. } => self.run(out, unit, arguments),
        }
    }

    /// Gives the number of rounds, as a `U64`, and the last state.
    pub fn run_loop(&mut self, out: &mut Builder, id: PartId, arguments: &[Value]) -> (Value, Vec<Value>) {
        let none = out.constant(0u64);
        let (last, rounds) =
            self.along_loop(out, id, arguments, &[none], |writer, out, body, arguments, rounds| {
                (writer.run(out, body, arguments), vec![with(out, lanework_ir::Binary::Add, rounds[0], 1)])
            });
        (rounds[0], last)
    }

    /// A loop that carries more values beside its state. `round` takes the body, its arguments and those values, and
    /// gives the next state and the next of them.
    pub fn along_loop(
        &mut self,
        out: &mut Builder,
        id: PartId,
        arguments: &[Value],
        beside: &[Value],
        round: impl FnOnce(&mut Self, &mut Builder, PartId, &[Value], &[Value]) -> (Vec<Value>, Vec<Value>),
    ) -> (Vec<Value>, Vec<Value>) {
        let PartForm::While { test, body } = &self.parts[id].shape else {
            unreachable!("the part is a loop")
        };
        let (first, fixed) = arguments.split_at(self.parts[id].results.len());
        let all = |carried: &[Value]| [&carried[..first.len()], fixed].concat();
        let goes_on = |out: &mut Builder, carried: &[Value]| out.inline(test, &all(carried))[0];
        let mut last = repeat_while(out, &[first, beside].concat(), goes_on, |out, carried| {
            let (state, beside) = round(self, out, *body, &all(carried), &carried[first.len()..]);
            [state, beside].concat()
        });
        let beside = last.split_off(first.len());
        (last, beside)
    }

    /// Copies an instruction of a straight part. A call brings its results along.
    pub fn copy(&mut self, copier: &mut Copier, value: Value) {
        let code = copier.source;
        match code.op(value) {
            Op::Result { .. } | Op::Return(_) => {}
            _ if let Some(callee) = PartId::called_by(code, value) => {
                copier.out.site = code.site(value);
                let arguments = copier.get_listed(value);
                let results = self.run(copier.out, callee, &arguments);
                copier.set_results(value, &results);
            }
            Op::Print(..) if self.is_replay => {}
            Op::Store(at, _) if self.is_replay && !self.is_local(at.memory) => {}
            // If anything needs the old value, the kernel is refused for reading what it writes.
            Op::Atomic(..) if self.is_replay => {
                let at = copier.import(value).address().expect("an atomic operation has an address");
                copier.replace(value, Op::Load(at));
            }
            _ => copier.copy(value),
        }
    }
}
