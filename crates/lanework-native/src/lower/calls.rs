//! Calls. They form no cycle, so each function has a fixed place in the frame for what it is given and gives back.

use lanework_ir::{FunctionId, List, Type, Value};

use super::Vectoriser;
use crate::code::Base::{Control, Frame};
use crate::code::{CodeLabel, ControlStep, RegisterClass, Temps, Width};
use crate::program::control;
use crate::study::{Traits, Variation};

/// A function's label, and the positions in the frame of its words.
#[derive(Clone)]
pub(super) struct RoutineFrame {
    label: CodeLabel,
    link: usize,
    /// The running lanes: at its start, and then at its end.
    lanes: usize,
    params: Vec<usize>,
    results: Vec<usize>,
}

impl Vectoriser<'_> {
    fn reserve(&mut self, ty: Type) -> usize {
        let (unit, bytes) = match ty {
            Type::Bool => (8, 8),
            _ => (self.out.machine.vector_bytes, self.gang.lanes * Width::of(ty).bytes()),
        };
        let start = self.notes.needs.fixed_bytes.next_multiple_of(unit);
        self.notes.needs.fixed_bytes = start + bytes;
        start / 8
    }

    fn send(&mut self, position: usize, temps: &[crate::code::Temp], ty: Type) {
        let at = self.out.word(Frame, position);
        match self.out.class(temps[0]) {
            RegisterClass::Scalar => self.write_word(Frame, position, temps[0]),
            _ => self.store_vectors(at, Width::of(ty), temps),
        }
    }

    fn receive(&mut self, position: usize, value: Value) {
        let (at, ty) = (self.out.word(Frame, position), self.function.ty(value));
        let temps = match ty {
            Type::Bool => Temps::from_elem(self.read_word(Frame, position), 1),
            _ => self.load_vectors(at, Width::of(ty)),
        };
        self.forms[value] = Some(self.unflatten(temps, ty, Variation::Scattered));
    }

    /// Lowers a function other than the entry.
    pub(super) fn callee(mut self) -> RoutineFrame {
        let function = self.function;
        let [params, results] = [&function.params, &function.results]
            .map(|types| types.iter().map(|&ty| self.reserve(ty)).collect::<Vec<_>>());
        let (label, [link, lanes]) = (self.out.label(), [Type::Bool; 2].map(|word| self.reserve(word)));
        self.out.routine(label);
        self.fetch_fuel();
        self.spend(function.len());
        let active = self.read_word(Frame, lanes);
        self.out.assign(self.active, active);
        function
            .parameters()
            .zip(&params)
            .for_each(|(parameter, &position)| self.receive(position, parameter));
        self.open_function(&function.results);
        self.body();
        let end = self.close_function();
        end.values
            .iter()
            .zip(&results)
            .for_each(|(joined, &position)| self.send(position, &joined.variables, joined.ty));
        self.write_word(Frame, lanes, end.arrived.expect("a callee notes the lanes that return"));
        self.write_word(Control, control::FUEL, self.fuel);
        self.out.control(ControlStep::Return { link: 8 * link as i32 });
        RoutineFrame { label, link, lanes, params, results }
    }

    pub(super) fn call(&mut self, call: Value, callee: FunctionId, arguments: List) {
        let frame = self.notes.frames[callee].clone().expect("a callee comes before its callers");
        for (&argument, &position) in self.function.list(arguments).iter().zip(&frame.params) {
            let temps = self.flatten(argument, Variation::Scattered);
            self.send(position, &temps, self.function.ty(argument));
        }
        self.write_word(Frame, frame.lanes, self.active);
        self.write_word(Control, control::FUEL, self.fuel);
        self.out.control(ControlStep::Call { routine: frame.label, link: 8 * frame.link as i32 });
        self.fetch_fuel();
        if self.source.regions(callee).whole.has(Traits::STOPS) {
            let returned = self.read_word(Frame, frame.lanes);
            self.go_on_with(returned);
        }
        self.function.results_of(call).for_each(|(index, result)| self.receive(frame.results[index], result));
    }
}
