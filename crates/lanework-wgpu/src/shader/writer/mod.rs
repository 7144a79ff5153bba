//! Writes the functions of a module, one instruction at a time.

mod globals;

use std::cell::RefCell;

use lanework_ir::{
    Binary, Function, FunctionId, List, Module, Op, PrimaryMap, SecondaryMap, Type, Unary, Value,
};
use naga::{Expression, Handle, MathFunction, Span, Statement, StructMember, TypeInner};

use super::arithmetic::{binary, compare, unary};
use super::code::{NagaBuilder, ShaderExpr, add_type, register, scalar_type};
use super::control::Control;
use super::convert::cast;
use super::flow::Flow;
use super::interface::header;
use super::report::FailureVariables;
use super::vector::Vectors;
use super::{Abilities, BlockShape, ENTRY, Interface, ShaderProgram, rounding};
pub use globals::BuiltInput;
use globals::Globals;

/// The state of one function.
pub struct ShaderWriter<'c> {
    pub code: &'c NagaBuilder<'c>,
    pub module: &'c Module,
    pub function: &'c Function,
    pub target: &'c Abilities,
    pub interface: &'c Interface,
    pub globals: &'c Globals,
    pub variant: BlockShape,
    pub flow: Flow,
    pub vectors: Vectors,
    pub control: Control<'c>,
    pub failure: Option<FailureVariables<'c>>,
    /// For the results of regions, the variables that jumps store them in.
    pub variables: SecondaryMap<Value, Option<ShaderExpr<'c>>>,
    /// Each value; or its variable, if it outlives its segment.
    values: SecondaryMap<Value, Option<ShaderExpr<'c>>>,
    callees: &'c PrimaryMap<FunctionId, Handle<naga::Function>>,
    is_entry: bool,
}

pub fn write(program: &ShaderProgram, variant: BlockShape) -> naga::Module {
    let ShaderProgram { module, target, interface } = program;
    let shader = RefCell::new(naga::Module::default());
    let globals = Globals::declare(&shader, program, variant);
    let mut callees = PrimaryMap::new();
    for id in module.function_ids() {
        let (function, code, is_entry) = (&module[id], &NagaBuilder::new(&shader), id == module.entry_id());
        let mut writer = ShaderWriter {
            code,
            module,
            function,
            target,
            interface,
            globals: &globals,
            variant,
            flow: Flow::of(module, function),
            vectors: Vectors::of(module, function),
            control: Control::new(code, function),
            failure: None,
            variables: function.table(None),
            values: function.table(None),
            callees: &callees,
            is_entry,
        };
        code.set_unknown_zero(writer.header_word(header::ZERO).named());
        if is_entry {
            writer.entry()
        } else {
            writer.callee()
        }
        let (function, shader) = (code.finish(), &mut *shader.borrow_mut());
        if is_entry {
            shader.entry_points.push(entry_point(function, variant));
        } else {
            callees.push(shader.functions.append(function, Span::UNDEFINED));
        }
    }
    shader.into_inner()
}

fn entry_point(function: naga::Function, variant: BlockShape) -> naga::EntryPoint {
    naga::EntryPoint {
        name: ENTRY.into(),
        stage: naga::ShaderStage::Compute,
        early_depth_test: None,
        workgroup_size: [variant.block.iter().product(), 1, 1],
        workgroup_size_overrides: None,
        function,
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    }
}

/// Whether a constant operand completes a pattern that NVIDIA's compiler gets wrong: a swap of two bytes, or a
/// product with the lowest bit of a number. Mesa's takes `0 / x` for zero.
fn misleads(operator: Binary, constant: u64, ty: Type) -> bool {
    match operator {
        _ if !ty.is_integer() => operator == Binary::Div && constant == 0,
        Binary::Shl => constant % u64::from(ty.bits()) == 8,
        Binary::Mul => constant == 1 << 8,
        Binary::And => constant == 1,
        _ => false,
    }
}

impl<'c> ShaderWriter<'c> {
    fn entry(&mut self) {
        self.take_inputs();
        self.clear_votes();
        self.open_segment();
        self.function.values().for_each(|value| self.instruction(value));
        self.close_segment();
        self.report_failure();
    }

    fn callee(&mut self) {
        let Function { params, results, .. } = self.function;
        let argument = |&ty| naga::FunctionArgument {
            name: None,
            ty: scalar_type(self.code.module, register(ty)),
            binding: None,
        };
        self.code.function.borrow_mut().arguments = params.iter().map(argument).collect();
        self.function.values().for_each(|value| self.instruction(value));
        let Some(ty) = self.tuple(results) else { return };
        self.code.function.borrow_mut().result = Some(naga::FunctionResult { ty, binding: None });
        if self.function.ops().next_back() == Some(Op::Unreachable) {
            self.code.push(Statement::Return {
                value: Some(self.code.given(Expression::ZeroValue(ty), Type::U32).handle),
            });
        }
    }

    /// The struct in which a function returns its results, if it has any.
    fn tuple(&self, types: &[Type]) -> Option<Handle<naga::Type>> {
        let member = |(index, &ty)| StructMember {
            name: Some(format!("r{index}")),
            ty: scalar_type(self.code.module, register(ty)),
            binding: None,
            offset: 8 * index as u32,
        };
        let members: Vec<_> = types.iter().enumerate().map(member).collect();
        let span = 8 * types.len() as u32;
        (span != 0).then(|| add_type(self.code.module, TypeInner::Struct { members, span }))
    }

    pub fn get(&self, value: Value) -> ShaderExpr<'c> {
        if let Some(constant) = self.function.constant(value) {
            // NVIDIA's compiler folds `x + NaN` to something that equals itself.
            let is_special = constant.ty().is_float() && !constant.to_f64().is_finite();
            let write = if is_special { NagaBuilder::unknown } else { NagaBuilder::literal };
            return write(self.code, register(constant.ty()), constant.bits());
        }
        let known = self.values[value].expect("an operand comes before its use");
        if self.flow.outlives_segment[value] { known.load() } else { known }
    }

    fn handles(&self, list: List) -> Vec<Handle<Expression>> {
        self.function.list(list).iter().map(|&value| self.get(value).handle).collect()
    }

    fn instruction(&mut self, value: Value) {
        match self.function.op(value) {
            Op::Const(_) | Op::Unreachable => {}
            Op::Load(at) | Op::Store(at, _)
                if self.interface.has_vectors(at.memory) && self.vectors.covers(value) =>
            {
                self.access_vector(value, at)
            }
            Op::Store(at, stored) => self.store(at, self.get(stored), self.function.ty(stored)),
            Op::Barrier => self.barrier(),
            Op::Fence => self.fence(),
            Op::Check { ok, check, details, point } => self.check(ok, check, details, point),
            Op::StopIfFaulted => self.stop_if_faulted(),
            Op::Print(format, values) => self.print(format, self.function.list(values)),
            Op::Call(callee, arguments) => self.values[value] = self.call(callee, arguments),
            Op::Block | Op::If(_) | Op::Loop(_) => self.open_region(value),
            Op::Else(region) => self.second_arm(region),
            Op::End(_) => self.close_region(),
            Op::Break(region, results) => self.leave(region, results),
            Op::Continue(region, next) => self.go_round(region, next),
            Op::Return(_) if self.is_entry => self.end_thread(),
            Op::Return(results) => {
                let compose = |ty| {
                    self.code.emit(Expression::Compose { ty, components: self.handles(results) }, Type::U32)
                };
                self.code.push(Statement::Return {
                    value: self.tuple(&self.function.results).map(|ty| compose(ty).handle),
                });
            }
            _ => self.define(value, self.compute(value)),
        }
    }

    pub fn define(&mut self, value: Value, result: ShaderExpr<'c>) {
        let mut result = result.named();
        if self.flow.outlives_segment[value] {
            let variable = self.code.variable(result.ty);
            variable.store(std::mem::replace(&mut result, variable));
        }
        self.values[value] = Some(result);
    }

    fn call(&self, callee: FunctionId, arguments: List) -> Option<ShaderExpr<'c>> {
        let (function, arguments) = (self.callees[callee], self.handles(arguments));
        let has_results = !self.module[callee].results.is_empty();
        let result = has_results.then(|| self.code.given(Expression::CallResult(function), Type::U32));
        self.code.push(Statement::Call { function, arguments, result: result.map(|result| result.handle) });
        result
    }

    fn compute(&self, value: Value) -> ShaderExpr<'c> {
        let (function, ty) = (self.function, self.function.ty(value));
        let get = |operand| self.get(operand);
        match function.op(value) {
            Op::Param(index) => self.code.given(Expression::FunctionArgument(index), register(ty)),
            Op::Special(special) => self.special(special),
            Op::Length(memory) => self.length(memory),
            op @ Op::Unary(_, a) if rounding::corrects(self.target, op, ty) => rounding::sqrt(get(a)),
            op @ Op::Binary(_, a, b) if rounding::corrects(self.target, op, ty) => {
                rounding::divide(get(a), get(b))
            }
            Op::Unary(operator, a) => unary(operator, get(a), function.ty(a)),
            // naga refuses these, and the IR lets them be anything.
            Op::Binary(Binary::Div | Binary::Rem, a, b)
                if function.op(b) == Op::Const(0) && ty.is_integer() =>
            {
                get(a)
            }
            Op::Binary(Binary::Sub, a, b) if ty.is_integer() && function.op(a) == Op::Const(0) => {
                unary(Unary::Neg, get(b), ty)
            }
            Op::Binary(operator, a, b) => {
                let operator = operator.plain();
                let operand = |value| match function.op(value) {
                    Op::Const(bits) if misleads(operator, bits, ty) => get(value).with_unknown_bits(bits),
                    _ => get(value),
                };
                binary(operator, operand(a), operand(b), ty)
            }
            Op::Compare(operator, a, b) => compare(operator, get(a), get(b), function.ty(a)),
            Op::Fma(a, b, c) => get(a).math(MathFunction::Fma, &[get(b), get(c)]),
            Op::Select(condition, a, b) => get(condition).select(get(a), get(b)),
            // If Mesa found another cast behind this one, it would make one of the two, and so round once.
            Op::Cast(a) if function.ty(a).is_float() && !matches!(function.op(a), Op::Load(_)) => {
                cast(get(a).hidden(), function.ty(a), ty)
            }
            Op::Cast(a) => cast(get(a), function.ty(a), ty),
            Op::Bitcast(a) => get(a).bitcast(register(ty)),
            Op::Load(at) => self.load(at, ty),
            Op::Atomic(operator, at, a) => self.atomic(operator, at, get(a), ty),
            Op::CompareExchange(at, expected, new) => self.compare_exchange(at, get(expected), get(new), ty),
            Op::Shuffle(shuffle, a, operand) => self.shuffle(shuffle, get(a), get(operand)),
            Op::Vote(vote, a) => self.vote(vote, get(a)),
            Op::Result { of, index } => match self.variables[value] {
                Some(variable) => variable.load(),
                None => get(of).member(index, register(ty)),
            },
            op => unreachable!("an optimised module has no {op:?} that defines a value"),
        }
    }
}
