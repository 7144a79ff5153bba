//! Builds a function, folding constants and merging equal pure instructions on the way.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::{
    Address, Binary, Compare, Constant, Function, FunctionId, List, Op, SiteId, Special, Type, Unary, Value,
    eval,
};

/// A function under construction.
pub struct Builder {
    function: Function,
    /// The source position given to new instructions.
    pub site: SiteId,
    /// The mergeable instructions that are in scope.
    available: HashTable<Value>,
    /// Those of them that stand inside a region, in order, so that closing an arm can forget its own.
    scoped: Vec<Value>,
    open: Vec<Value>,
}

fn hash(op: Op, ty: Type) -> u64 {
    FxBuildHasher.hash_one((op, ty))
}

impl Builder {
    /// Starts a function. Parameter `i` is `Value::new(i)`.
    pub fn new(name: impl Into<String>, params: &[Type]) -> Self {
        Self {
            function: Function::new(name, params),
            site: SiteId::UNKNOWN,
            available: HashTable::new(),
            scoped: Vec::new(),
            open: Vec::new(),
        }
    }

    /// Makes room for more instructions at once, which spares rehashing those that may merge.
    pub(crate) fn reserve(&mut self, instructions: usize) {
        let Self { function, available, .. } = self;
        function.reserve(instructions);
        available.reserve(instructions, |&v| hash(function.op(v), function.ty(v)));
    }

    /// What has been built so far.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The regions that are open, outermost first.
    pub fn open_regions(&self) -> &[Value] {
        &self.open
    }

    /// Whether the current arm has its terminator.
    pub fn is_terminated(&self) -> bool {
        self.function.values().next_back().is_some_and(|last| self.function.op(last).is_terminator())
    }

    /// Returns `results` and ends the function.
    pub fn finish(mut self, results: &[Value]) -> Function {
        let types = results.iter().map(|&value| self.function.ty(value)).collect();
        self.push_listed(results, Op::Return);
        self.into_function(types)
    }

    /// Ends a function that has its last terminator already.
    pub fn into_function(mut self, results: Vec<Type>) -> Function {
        debug_assert!(self.open.is_empty() && self.is_terminated());
        self.function.results = results;
        self.function
    }

    /// Appends any instruction whose list, if it has one, is this function's. A pure one may fold or merge,
    /// and then an earlier value stands for it.
    #[inline]
    pub fn push(&mut self, op: Op, ty: Option<Type>) -> Value {
        match (op, ty) {
            (Op::Select(_, a, b), _) if a == b => return a,
            (Op::Select(condition, a, b), _) if let Some(known) = self.function.constant(condition) => {
                return if known.bits() != 0 { a } else { b };
            }
            (Op::Cast(a) | Op::Bitcast(a), _) if self.function.try_ty(a) == ty => return a,
            (_, Some(ty)) if op.is_pure() => {
                let folded = eval::fold(op, ty, |operand| self.function.constant(operand));
                return self.merge(folded.map_or(op, |constant| Op::Const(constant.bits())), ty);
            }
            _ => {}
        }
        self.push_verbatim(op, ty)
    }

    /// Appends an instruction as it is. Nothing will merge with it.
    #[inline]
    pub(crate) fn push_verbatim(&mut self, op: Op, ty: Option<Type>) -> Value {
        if matches!(op, Op::Else(_) | Op::End(_)) {
            self.close_arm();
        }
        let value = self.function.push(op, ty, self.site);
        if op.opens_region() {
            self.open.push(value);
        } else if matches!(op, Op::End(_)) {
            self.open.pop();
        }
        value
    }

    /// Appends an instruction that defines no value and takes a list.
    pub fn push_listed(&mut self, values: &[Value], op: impl FnOnce(List) -> Op) -> Value {
        let list = self.function.push_list(values.iter().copied());
        self.push(op(list), None)
    }

    /// Shortens the list of an instruction that is not pushed yet to the positions that `keep` accepts.
    pub fn retain(&mut self, list: &mut List, keep: impl Fn(usize) -> bool) {
        self.function.retain(list, keep);
    }

    /// Instruction `value` of `source`, ready to be pushed here: `map` renames its operands and its anchor.
    #[inline]
    pub fn import(&mut self, source: &Function, value: Value, map: impl Fn(Value) -> Value) -> Op {
        let mut op = source.op(value);
        op.for_each_fixed_operand(|operand| *operand = map(*operand));
        if let Some(anchor) = op.anchor_mut() {
            *anchor = map(*anchor);
        }
        if let Some(list) = op.list_mut() {
            *list = self.function.push_list(source.list(*list).iter().map(|&operand| map(operand)));
        }
        op
    }

    /// Appends an instruction unless an equal one is in scope. The caller knows that both give one value, as
    /// two loads of read-only memory do.
    pub fn merge(&mut self, op: Op, ty: Type) -> Value {
        let Self { function, available, .. } = self;
        let key = hash(op, ty);
        if let Some(&earlier) = available.find(key, |&v| function.op(v) == op && function.ty(v) == ty) {
            return earlier;
        }
        let value = function.push(op, Some(ty), self.site);
        available.insert_unique(key, value, |&v| hash(function.op(v), function.ty(v)));
        if !self.open.is_empty() {
            self.scoped.push(value);
        }
        value
    }

    fn close_arm(&mut self) {
        let start = self.innermost();
        while let Some(value) = self.scoped.pop_if(|value| *value > start) {
            let key = hash(self.function.op(value), self.function.ty(value));
            if let Ok(entry) = self.available.find_entry(key, |&other| other == value) {
                entry.remove();
            }
        }
    }

    fn innermost(&self) -> Value {
        *self.open.last().expect("a region is open")
    }

    fn results(&mut self, of: Value, types: impl IntoIterator<Item = Type>) -> Vec<Value> {
        (0..).zip(types).map(|(index, ty)| self.push(Op::Result { of, index }, Some(ty))).collect()
    }

    /// A constant.
    pub fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        let constant = constant.into();
        self.merge(Op::Const(constant.bits()), constant.ty())
    }

    /// See [`Op::Special`].
    pub fn special(&mut self, special: Special) -> Value {
        self.merge(Op::Special(special), special.ty())
    }

    /// See [`Op::Unary`].
    pub fn unary(&mut self, operator: Unary, a: Value) -> Value {
        let counts = matches!(operator, Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros);
        self.push(Op::Unary(operator, a), Some(if counts { Type::U32 } else { self.function.ty(a) }))
    }

    /// See [`Op::Binary`].
    pub fn binary(&mut self, operator: Binary, a: Value, b: Value) -> Value {
        self.push(Op::Binary(operator, a, b), self.function.try_ty(a))
    }

    /// See [`Op::Compare`].
    pub fn compare(&mut self, operator: Compare, a: Value, b: Value) -> Value {
        self.push(Op::Compare(operator, a, b), Some(Type::Bool))
    }

    /// See [`Op::Fma`].
    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.push(Op::Fma(a, b, c), self.function.try_ty(a))
    }

    /// See [`Op::Select`].
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.push(Op::Select(condition, a, b), self.function.try_ty(a))
    }

    /// See [`Op::Cast`].
    pub fn cast(&mut self, a: Value, to: Type) -> Value {
        self.push(Op::Cast(a), Some(to))
    }

    /// See [`Op::Bitcast`].
    pub fn bitcast(&mut self, a: Value, to: Type) -> Value {
        self.push(Op::Bitcast(a), Some(to))
    }

    /// See [`Op::Load`].
    pub fn load(&mut self, address: Address, ty: Type) -> Value {
        self.push(Op::Load(address), Some(ty))
    }

    /// See [`Op::Store`].
    pub fn store(&mut self, address: Address, value: Value) {
        self.push(Op::Store(address, value), None);
    }

    /// Calls a function whose results have the given types.
    pub fn call(&mut self, function: FunctionId, arguments: &[Value], results: &[Type]) -> Vec<Value> {
        let call = self.push_listed(arguments, |list| Op::Call(function, list));
        self.results(call, results.iter().copied())
    }

    /// Opens a `Block`.
    pub fn begin_block(&mut self) -> Value {
        self.push(Op::Block, None)
    }

    /// Opens an `If`.
    pub fn begin_if(&mut self, condition: Value) -> Value {
        self.push(Op::If(condition), None)
    }

    /// Starts the second arm of the innermost region, an `If`.
    pub fn begin_else(&mut self) {
        self.push(Op::Else(self.innermost()), None);
    }

    /// Opens a `Loop`, and gives it with its current values.
    pub fn begin_loop(&mut self, first: &[Value]) -> (Value, Vec<Value>) {
        let types: Vec<_> = first.iter().map(|&value| self.function.ty(value)).collect();
        let region = self.push_listed(first, Op::Loop);
        (region, self.results(region, types))
    }

    /// Ends the arm by leaving `region`.
    pub fn break_to(&mut self, region: Value, results: &[Value]) {
        self.push_listed(results, |list| Op::Break(region, list));
    }

    /// Ends the arm by starting the next round of the loop `region`.
    pub fn continue_to(&mut self, region: Value, next: &[Value]) {
        self.push_listed(next, |list| Op::Continue(region, list));
    }

    /// Closes the innermost region, and gives its results.
    pub fn end(&mut self, results: &[Type]) -> Vec<Value> {
        let end = self.push(Op::End(self.innermost()), None);
        self.results(end, results.iter().copied())
    }

    /// A whole `If` whose arms both yield values of the same types.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let region = self.begin_if(condition);
        let results = then(self);
        self.break_to(region, &results);
        self.begin_else();
        let results = otherwise(self);
        self.break_to(region, &results);
        let types: Vec<_> = results.iter().map(|&value| self.function.ty(value)).collect();
        self.end(&types)
    }

    /// A whole `If` that ends the arm with `jump` if `condition` holds, and otherwise goes on.
    pub fn jump_if(&mut self, condition: Value, jump: impl FnOnce(&mut Self)) {
        let region = self.begin_if(condition);
        jump(self);
        self.begin_else();
        self.break_to(region, &[]);
        self.end(&[]);
    }
}
