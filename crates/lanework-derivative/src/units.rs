//! Derivatives as functions of their own.

use std::rc::Rc;

use lanework_ir::{Builder, Function, Op, Value};

use crate::code::begin;
use crate::normal::{PartForm, PartId};
use crate::packing::Packing;
use crate::term::Terms;
use crate::writer::{DerivativeWriter, DerivedCode, UnitTask};

impl DerivedCode {
    pub fn arguments(&self, all: &[Value]) -> Vec<Value> {
        self.takes.iter().map(|&position| all[position]).collect()
    }
}

impl DerivativeWriter<'_> {
    /// A function of a part's parameters and of some terms. `write` gives its values, and its terms with their packing.
    pub fn derive(
        &mut self,
        id: PartId,
        name: &str,
        takes: &Packing,
        write: impl FnOnce(&mut Self, &mut Builder, &[Value], Terms) -> (Vec<Value>, Terms, Packing),
    ) -> DerivedCode {
        let own = &self.parts[id].params;
        let (mut out, params) = begin(name, &[&own[..], &takes.types()].concat());
        let (arguments, packed) = params.split_at(own.len());
        let (values, terms, gives) = write(self, &mut out, arguments, takes.unpack(packed));
        let results = [&values[..], &gives.pack(&mut out, &terms)].concat();
        let (code, takes) = self.library.trimmed(self.module, &out.finish(&results));
        DerivedCode { code, takes, values: values.len(), gives }
    }

    /// Calls the derivative of a unit, which `write` writes from its body if it is new.
    pub fn call_derived(
        &mut self,
        out: &mut Builder,
        (id, task): (PartId, UnitTask),
        arguments: &[Value],
        mut terms: Terms,
        write: impl FnOnce(&mut Self, &mut Builder, PartId, &[Value], Terms) -> (Vec<Value>, Terms),
    ) -> (Vec<Value>, Terms) {
        let PartForm::Unit { function, body } = self.parts[id].shape else {
            unreachable!("the part is a unit")
        };
        terms.sort_by_key(|&(key, _)| key);
        let key = (id, task, Packing::of(out, &terms));
        if !self.units.contains_key(&key) {
            let direction = if matches!(key.1, UnitTask::Cotangents(_)) { "reverse" } else { "forward" };
            let name = format!("{}.{direction}", self.module[function].name);
            let mut derived = self.derive(id, &name, &key.2, |writer, out, arguments, terms| {
                let (values, terms) = write(writer, out, body, arguments, terms);
                let gives = Packing::of(out, &terms);
                (values, terms, gives)
            });
            derived.code = self.as_call(derived.code);
            self.units.insert(key.clone(), Rc::new(derived));
        }
        let (derived, all) = (&self.units[&key], [arguments, &key.2.pack(out, &terms)].concat());
        let mut values = out.inline(&derived.code, &derived.arguments(&all));
        let terms = derived.gives.unpack(&values.split_off(derived.values));
        (values, terms.into_iter().filter(|(_, term)| term.unless_zero(out).is_some()).collect())
    }

    /// Code that does the same by a call. One that only hands its terms on needs none.
    fn as_call(&mut self, code: Function) -> Function {
        if code.ops().all(|op| matches!(op, Op::Param(_) | Op::Const(_) | Op::Return(_))) {
            return code;
        }
        let (mut caller, params) = begin(&code.name, &code.params);
        let added = self.library.add(self.module, code);
        let results = caller.call(added, &params, &self.module[added].results);
        caller.finish(&results)
    }
}
