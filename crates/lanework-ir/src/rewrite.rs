//! Copies a function, or a part of one, into a [`Builder`].

use std::borrow::BorrowMut;

use rustc_hash::FxHashMap;

use crate::{Builder, Function, List, Op, PrimaryMap, Type, Value};

/// Stands for an instruction that has no copy.
const MISSING: Value = Value::new(u32::MAX as usize);

/// A copy in progress. It knows what stands for each instruction of the source, and carries source positions over.
///
/// The pass drives it. It visits instructions in any order that their operands allow, and for each it
/// [copies](Self::copy) it, [replaces](Self::replace) it, builds other code in [`out`](Self::out) and
/// [names](Self::set) the result, or leaves it out. `B` is a [`Builder`], or a `&mut Builder`.
///
/// | to copy | into a new function | into a builder |
/// |---|---|---|
/// | a function | [`new`](Self::new), or [`Builder::edited`] | [`whole`](Self::whole), or [`Builder::inline`] |
/// | a part, at the cost of that part | [`extracting`](Self::extracting) | [`part`](Self::part) |
///
/// ```
/// use lanework_ir::{Binary, Builder, Op, Rewriter, Type, Value};
///
/// let mut builder = Builder::new("double", &[Type::U32]);
/// let sum = builder.binary(Binary::Add, Value::new(0), Value::new(0));
/// let double = builder.finish(&[sum]);
///
/// let mut rewriter = Rewriter::new(&double);
/// for value in rewriter.body() {
///     match rewriter.import(value) {
///         Op::Binary(Binary::Add, a, b) if a == b => {
///             let one = rewriter.out.constant(1u32);
///             rewriter.replace(value, Op::Binary(Binary::Shl, a, one));
///         }
///         op => rewriter.replace(value, op),
///     }
/// }
/// let shifted = rewriter.finish();
/// assert_eq!(shifted.op(Value::new(2)), Op::Binary(Binary::Shl, Value::new(0), Value::new(1)));
/// ```
pub struct Rewriter<'a, B = Builder> {
    /// What is copied.
    pub source: &'a Function,
    /// Where the copy goes.
    pub out: B,
    pub(crate) copies: Copies,
}

/// What stands for each instruction. A whole function uses `dense`, and a part `sparse`.
#[derive(Default)]
pub(crate) struct Copies {
    dense: PrimaryMap<Value, Value>,
    sparse: FxHashMap<Value, Value>,
}

impl Copies {
    pub fn dense(source: &Function) -> Self {
        Self { dense: vec![MISSING; source.len()].into(), ..Self::default() }
    }

    #[inline]
    fn get(&self, value: Value) -> Value {
        match self.dense.get(value) {
            Some(&copy) => copy,
            None => self.sparse.get(&value).copied().unwrap_or(MISSING),
        }
    }
}

impl<'a> Rewriter<'a> {
    /// Starts a function with the name and the parameters of `source`.
    pub fn new(source: &'a Function) -> Self {
        let mut out = Builder::new(source.name.clone(), &source.params);
        out.reserve(source.len());
        Self::whole(source, out, source.parameters())
    }

    /// Starts a function, named as `source`, whose parameters stand for any of its values.
    pub fn extracting(source: &'a Function, inputs: &[Value]) -> Self {
        let params: Vec<Type> = inputs.iter().map(|&input| source.ty(input)).collect();
        let mut rewriter = Self::part(source, Builder::new(source.name.clone(), &params));
        inputs.iter().enumerate().for_each(|(index, &input)| rewriter.set(input, Value::new(index)));
        rewriter
    }

    /// Ends a function that has its last terminator, and the result types of the source.
    pub fn finish(self) -> Function {
        self.out.into_function(self.source.results.clone())
    }

    /// Ends the function by returning what stands for some values of the source.
    pub fn finish_with(self, results: &[Value]) -> Function {
        let results: Vec<_> = results.iter().map(|&result| self.get(result)).collect();
        self.out.finish(&results)
    }
}

impl<'a, B: BorrowMut<Builder>> Rewriter<'a, B> {
    /// Copies into `out`, whose `arguments` stand for the parameters.
    pub fn whole(source: &'a Function, out: B, arguments: impl IntoIterator<Item = Value>) -> Self {
        let mut rewriter = Self { source, out, copies: Copies::dense(source) };
        source
            .parameters()
            .zip(arguments)
            .for_each(|(parameter, argument)| rewriter.set(parameter, argument));
        rewriter
    }

    /// Copies some instructions into `out`. The caller [sets](Self::set) the values that they use from elsewhere.
    pub fn part(source: &'a Function, out: B) -> Self {
        Self { source, out, copies: Copies::default() }
    }

    /// The instructions of the source but for its parameters.
    pub fn body(&self) -> impl Iterator<Item = Value> + use<B> {
        self.source.values().skip(self.source.params.len())
    }

    /// What stands for an instruction of the source. If nothing does, it is a value that no function has.
    #[inline]
    pub fn get(&self, value: Value) -> Value {
        self.copies.get(value)
    }

    /// What stands for an instruction of the source, if anything does.
    #[inline]
    pub fn try_get(&self, value: Value) -> Option<Value> {
        Some(self.get(value)).filter(|&copy| copy != MISSING)
    }

    /// What stands for each operand in a list of the source.
    pub fn get_list(&self, list: List) -> Vec<Value> {
        self.source.list(list).iter().map(|&operand| self.get(operand)).collect()
    }

    /// What stands for each operand in the list of an instruction of the source.
    pub fn get_listed(&self, value: Value) -> Vec<Value> {
        self.source.listed(value).iter().map(|&operand| self.get(operand)).collect()
    }

    /// Makes `new` stand for `value` from now on.
    #[inline]
    pub fn set(&mut self, value: Value, new: Value) {
        match self.copies.dense.get_mut(value) {
            Some(copy) => *copy = new,
            None => _ = self.copies.sparse.insert(value, new),
        }
    }

    /// Makes each of `new` stand for that result of a `Call`, `End` or `Loop`.
    pub fn set_results(&mut self, anchor: Value, new: &[Value]) {
        self.source.results_of(anchor).for_each(|(index, result)| self.set(result, new[index]));
    }

    /// An instruction with its operands renamed. What is pushed next has its source position.
    #[inline]
    pub fn import(&mut self, value: Value) -> Op {
        self.import_with(value, |_| None)
    }

    /// As [`import`](Self::import), but `other` may give an operand another name.
    #[inline]
    pub fn import_with(&mut self, value: Value, other: impl Fn(Value) -> Option<Value>) -> Op {
        let out = self.out.borrow_mut();
        out.site = self.source.site(value);
        out.import(self.source, value, |operand| other(operand).unwrap_or_else(|| self.copies.get(operand)))
    }

    /// Pushes `op`, whose operands are the copy's, to stand for `value`. It may fold or merge.
    #[inline]
    pub fn replace(&mut self, value: Value, op: Op) {
        let new = self.out.borrow_mut().push(op, self.source.try_ty(value));
        self.set(value, new);
    }

    /// As [`replace`](Self::replace), with no folding or merging, for passes that only drop or move instructions.
    #[inline]
    pub fn replace_verbatim(&mut self, value: Value, op: Op) {
        let new = self.out.borrow_mut().push_verbatim(op, self.source.try_ty(value));
        self.set(value, new);
    }

    /// Imports an instruction and pushes it.
    #[inline]
    pub fn copy(&mut self, value: Value) {
        let op = self.import(value);
        self.replace(value, op);
    }

    /// As [`copy`](Self::copy), with no folding or merging.
    #[inline]
    pub fn copy_verbatim(&mut self, value: Value) {
        let op = self.import(value);
        self.replace_verbatim(value, op);
    }
}

impl Builder {
    /// A copy of `source` in which `edit` replaces each instruction, and may add others before it. It may leave out
    /// one whose value nothing uses.
    pub fn edited(source: &Function, mut edit: impl FnMut(&mut Self, Op) -> Option<Op>) -> Function {
        let mut rewriter = Rewriter::new(source);
        for value in rewriter.body() {
            let op = rewriter.import(value);
            if let Some(op) = edit(&mut rewriter.out, op) {
                rewriter.replace(value, op);
            }
        }
        rewriter.finish()
    }
}
