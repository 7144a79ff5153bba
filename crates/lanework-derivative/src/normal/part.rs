//! Parts, and what is known of each.

use std::collections::BTreeSet;

use lanework_ir::{Function, FunctionId, MemoryId, Op, PrimaryMap, Type, Value, entities};

entities! {
    /// An entry of [`PartTable`].
    pub struct PartId;
}

impl PartId {
    /// What a call of it names.
    pub fn as_callee(self) -> FunctionId {
        FunctionId::new(self.index())
    }

    /// The part that an instruction of a straight part calls.
    pub fn called_by(code: &Function, value: Value) -> Option<Self> {
        if let Op::Call(callee, _) = code.op(value) { Some(Self::new(callee.index())) } else { None }
    }
}

/// How much of a function a straight part is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PartExtent {
    /// An arm, or the body of a loop.
    Piece,
    Whole,
    /// All of one that keeps nothing in local arrays between calls.
    SelfContained,
}

pub enum PartForm {
    /// Code with no region.
    Straight { code: Function, extent: PartExtent },
    /// A function of the module, which stays a call.
    Unit { function: FunctionId, body: PartId },
    /// Runs a part if its own first parameter holds. Otherwise its results are zeros, which no result depends on.
    Guarded(PartId),
    /// The first parameters are the state, which `body` advances while `test` holds, and which is the result. Both take
    /// all the parameters. `test` is pure.
    While { test: Function, body: PartId },
    /// A unit that has a rule of its own.
    Ruled { unit: PartId, rules: RuleParts },
}

/// See [`OwnRule`](crate::OwnRule).
#[derive(Clone, Copy)]
pub struct RuleParts {
    pub forward: Option<PartId>,
    pub reverse: Option<PartId>,
}

pub struct NormalPart {
    pub shape: PartForm,
    pub params: Vec<Type>,
    pub results: Vec<Type>,
    pub facts: PartFacts,
}

/// All of them hold for what the part calls too.
#[derive(Default)]
pub struct PartFacts {
    /// The local arrays and traced buffers that it reads, and that outlast it.
    pub reads: BTreeSet<MemoryId>,
    /// Those that it writes.
    pub writes: BTreeSet<MemoryId>,
    /// The local arrays that live only while it runs, and not only in one of its callees.
    pub owns: Vec<MemoryId>,
    /// Whether it prints or writes a buffer, which must not be done twice.
    pub is_loud: bool,
    /// Whether it has a branch, a loop or a store, so that two copies of it would not merge.
    pub has_structure: bool,
    /// Whether it has a choice, or an operation whose slope may be infinite.
    pub needs_masks: bool,
    /// Its operations, with a guess for the rounds of each loop.
    pub size: f64,
}

/// Each part comes after those that it calls.
#[derive(Default)]
pub struct PartTable(pub(super) PrimaryMap<PartId, NormalPart>);

impl PartTable {
    /// The rounds that a loop is taken to have.
    pub const ROUNDS: f64 = 16.0;

    pub(super) fn add(&mut self, shape: PartForm) -> PartId {
        let of = |id: PartId| (self[id].params.clone(), self[id].results.clone());
        let (params, results) = match shape {
            PartForm::Straight { ref code, .. } => (code.params.clone(), code.results.clone()),
            PartForm::Guarded(inner) => ([&[Type::Bool], &self[inner].params[..]].concat(), of(inner).1),
            PartForm::Unit { body: inner, .. }
            | PartForm::While { body: inner, .. }
            | PartForm::Ruled { unit: inner, .. } => of(inner),
        };
        self.0.push(NormalPart { shape, params, results, facts: PartFacts::default() })
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = PartId> + use<> {
        (0..self.0.len()).map(PartId::new)
    }

    pub fn root(&self) -> PartId {
        PartId::new(self.0.len() - 1)
    }

    /// The code of a straight part.
    pub fn code(&self, id: PartId) -> &Function {
        let PartForm::Straight { code, .. } = &self[id].shape else { unreachable!("the part is straight") };
        code
    }

    /// What a straight part returns.
    pub fn returned(&self, id: PartId) -> &[Value] {
        self.code(id).listed(Value::new(self.code(id).len() - 1))
    }

    /// The parts that it calls, once for each call.
    pub fn callees(&self, id: PartId) -> Vec<PartId> {
        match self[id].shape {
            PartForm::Straight { ref code, .. } => {
                code.values().filter_map(|it| PartId::called_by(code, it)).collect()
            }
            PartForm::Unit { body: inner, .. }
            | PartForm::Guarded(inner)
            | PartForm::While { body: inner, .. } => {
                vec![inner]
            }
            PartForm::Ruled { unit, rules } => {
                [unit].into_iter().chain(rules.forward).chain(rules.reverse).collect()
            }
        }
    }
}

impl std::ops::Index<PartId> for PartTable {
    type Output = NormalPart;

    fn index(&self, id: PartId) -> &NormalPart {
        &self.0[id]
    }
}
