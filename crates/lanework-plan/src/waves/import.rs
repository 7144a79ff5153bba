//! Turns the entry of a function of one point into a [`Graph`].
//!
//! Nodes run in any order that their operands allow. A check inside a call or a region stays with what it
//! guards. A loose check does not, so a loose load tests its own address.

use lanework_ir::{
    Address, Binary, Builder, Check, CheckId, Compare, Constant, FloatMode, Function, FunctionId, MemoryId,
    Module, Op, SiteId, Space, Type, Unary, Value,
};
use rustc_hash::FxHashMap;

use super::graph::{Graph, Library, Operand, Role};
use crate::frame::{Field, Frame};

/// What stands for a value of the entry.
#[derive(Clone, Copy)]
enum Name {
    Operand(Operand),
    /// A [`Role::Leaf`] action and its operand, if any. Each use makes a node.
    Leaf(u32, Option<Operand>),
}

/// What makes two actions the same.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Call(FunctionId),
    /// The instruction with numbered operands, its type, and the type of its first operand.
    Loose(Op, Option<Type>, Option<Type>),
    Load {
        shape: Address,
        ty: Type,
        index_type: Type,
        is_leaf: bool,
        tested: bool,
    },
    Region(Box<Function>),
    Port(MemoryId, Type),
}

struct Importer<'a> {
    entry: &'a Function,
    /// The kernel's module, with the function's callees.
    module: &'a Module,
    effects: Vec<bool>,
    library: Library,
    graph: Graph,
    names: Vec<Name>,
    actions: FxHashMap<Key, u32>,
    checks: FxHashMap<&'a Check, CheckId>,
}

/// `module` has the function's code, with its entry last, and the memories of `frame`.
pub(super) fn import(module: &Module, frame: &Frame) -> (Library, Graph) {
    let entry = module.entry();
    let mut importer = Importer {
        entry,
        module,
        effects: lanework_opt::functions_with_effects(module),
        library: Library::default(),
        graph: Graph::default(),
        names: vec![Name::Operand(Operand::of(0)); entry.len()],
        actions: FxHashMap::default(),
        checks: FxHashMap::default(),
    };
    for (index, &field) in frame.inputs.iter().enumerate() {
        importer.names[index] = Name::Operand(Operand::of(importer.port(field, None)));
    }
    let results = if can_reorder(module) { importer.body() } else { importer.whole() };
    for (&field, result) in frame.outputs.iter().zip(results) {
        importer.port(field, Some(result));
    }
    let graph = importer.graph.pruned(&mut importer.library);
    (importer.library, graph)
}

/// Gives `shell`, which has their memories, the functions tidied and with their repeats merged.
pub(super) fn prepare(functions: &[Function], shell: &mut Module) {
    // One thread runs a task, so what a unit calls is part of it.
    let mut units = lanework_opt::inline_nested_calls(functions);
    let entry = units.pop().expect("a module has an entry function");
    shell.functions = units.into_iter().map(|unit| tidied(unit, shell)).collect();
    shell.add_function(entry);
    if can_reorder(shell) {
        lanework_opt::merge_repeats(shell);
    }
}

/// A callee with its constants folded, so that its work and its constant results show.
fn tidied(callee: Function, shell: &mut Module) -> Function {
    shell.functions.push(callee);
    lanework_opt::simplify(shell);
    lanework_opt::branches_to_selects(shell);
    lanework_opt::remove_dead_code(shell);
    shell.functions.pop().expect("the entry is kept")
}

/// Whether the entry's instructions depend on each other through their operands alone.
fn can_reorder(module: &Module) -> bool {
    let entry = module.entry();
    let is_local = |address: Address| matches!(module[address.memory].space, Space::Local { .. });
    let is_private = |op: Op| match op.address() {
        Some(address) => is_local(address) || module[address.memory].is_read_only(),
        None => !matches!(op, Op::Print(..)),
    };
    let ops = || entry.values().map(|value| entry.op(value));
    module.functions.iter().all(|function| function.values().all(|value| is_private(function.op(value))))
        && !ops().filter_map(|op| op.address()).any(is_local)
        && ops().filter(|op| matches!(op, Op::Return(_))).count() == 1
        && matches!(ops().next_back(), Some(Op::Return(_)))
}

impl Importer<'_> {
    fn operand(&mut self, value: Value) -> Operand {
        match self.names[value.index()] {
            Name::Operand(operand) => operand,
            Name::Leaf(action, operand) => {
                Operand::of(self.graph.push(&self.library, action, operand.as_slice()).start)
            }
        }
    }

    fn apply(&mut self, action: u32, arguments: &[Value]) -> std::ops::Range<usize> {
        let operands: Vec<_> = arguments.iter().map(|&argument| self.operand(argument)).collect();
        self.graph.push(&self.library, action, &operands)
    }

    fn action(&mut self, key: Key, role: Role, has_effect: bool, build: impl FnOnce() -> Function) -> u32 {
        *self.actions.entry(key).or_insert_with(|| self.library.add(build(), role, has_effect, self.module))
    }

    /// Reads a field of the point, or writes it. The field's place is an operand, so that one kind serves all.
    fn port(&mut self, field: Field, written: Option<Operand>) -> usize {
        let size = field.ty.size();
        let action = self.action(Key::Port(field.memory, field.ty), Role::Port, written.is_some(), || {
            let params = &[field.ty, Type::U32, Type::U64][usize::from(written.is_none())..];
            let mut builder = Builder::new("", params);
            let place = builder.cast(Value::new(params.len() - 2), Type::U64);
            let stride = builder.constant(u64::from(field.stride / size));
            let start = builder.binary(Binary::Mul, Value::new(params.len() - 1), stride);
            let index = builder.binary(Binary::Add, start, place);
            let address = Address { memory: field.memory, index, stride: size, offset: 0 };
            if written.is_some() {
                builder.store(address, Value::new(0));
                return builder.finish(&[]);
            }
            let value = builder.load(address, field.ty);
            builder.finish(&[value])
        });
        let place = self.library.operand((field.offset / size).into());
        let operands: Vec<_> = written.into_iter().chain([place]).collect();
        self.graph.push(&self.library, action, &operands).start
    }

    /// The entry as a single node.
    fn whole(&mut self) -> Vec<Operand> {
        let action = self.library.add(self.entry.clone(), Role::Plain, true, self.module);
        let params: Vec<_> = self.entry.values().take(self.entry.params.len()).collect();
        self.apply(action, &params).map(Operand::of).collect()
    }

    fn body(&mut self) -> Vec<Operand> {
        let entry = self.entry;
        let mut next = entry.params.len();
        loop {
            let value = Value::new(next);
            next += 1;
            match entry.op(value) {
                Op::Return(list) => {
                    return entry.list(list).iter().map(|&result| self.operand(result)).collect();
                }
                Op::Result { .. } | Op::StopIfFaulted => {}
                Op::Call(callee, list) => {
                    let (module, has_effect) = (self.module, self.effects[callee.index()]);
                    let action =
                        self.action(Key::Call(callee), Role::Plain, has_effect, || module[callee].clone());
                    let first = self.apply(action, entry.list(list)).start;
                    for (index, result) in entry.results_of(value) {
                        self.names[result.index()] = Name::Operand(Operand::of(first + index));
                    }
                }
                op if op.opens_region() => next = self.region(value),
                _ => self.names[value.index()] = self.loose(value),
            }
        }
    }

    fn loose(&mut self, value: Value) -> Name {
        let (entry, ty) = (self.entry, self.entry.try_ty(value));
        let float = ty.filter(|ty| ty.is_float());
        let (action, arguments) = match (entry.op(value), float) {
            (Op::Const(bits), _) => {
                return Name::Operand(self.library.operand(Constant::from_bits(entry.ty(value), bits)));
            }
            (Op::Unary(Unary::Neg, a), Some(_)) => {
                let operand = self.operand(a);
                return Name::Operand(self.library.signed(operand, true));
            }
            (Op::Load(address), _) => return self.load(address, entry.ty(value)),
            (Op::Binary(Binary::AddAnyOrder, a, b), Some(ty))
                if self.module.float_mode != FloatMode::Algebra =>
            {
                (self.library.helper(Role::AddAnyOrder, ty), vec![a, b])
            }
            (Op::Binary(Binary::Add | Binary::AddAnyOrder, a, b), Some(ty)) => {
                (self.library.helper(Role::Add, ty), vec![a, b])
            }
            (Op::Binary(Binary::Sub, a, b), Some(ty)) => {
                (self.library.helper(Role::Subtract, ty), vec![a, b])
            }
            (Op::Binary(Binary::Mul, a, b), Some(ty)) => {
                (self.library.helper(Role::Multiply, ty), vec![a, b])
            }
            _ => self.wrap(value),
        };
        if arguments.is_empty() {
            return Name::Leaf(action, None);
        }
        Name::Operand(Operand::of(self.apply(action, &arguments).start))
    }

    /// One instruction as an action, and its operands.
    fn wrap(&mut self, value: Value) -> (u32, Vec<Value>) {
        let (entry, mut arguments) = (self.entry, Vec::new());
        let (mut op, ty) = (entry.op(value), entry.try_ty(value));
        op.for_each_fixed_operand(|operand| {
            arguments.push(std::mem::replace(operand, Value::new(arguments.len())));
        });
        if let Op::Check { check, .. } = &mut op {
            *check = *self.checks.entry(&self.module[*check]).or_insert(*check);
        }
        let key = Key::Loose(op, ty, arguments.first().map(|&first| entry.ty(first)));
        let role = if arguments.is_empty() { Role::Leaf } else { Role::Plain };
        let action = self.action(key, role, !op.is_pure(), || {
            let params: Vec<_> = arguments.iter().map(|&argument| entry.ty(argument)).collect();
            let mut builder = Builder::new("", &params);
            builder.site = entry.site(value);
            let result = builder.push(op, ty);
            builder.finish(ty.map(|_| result).as_slice())
        });
        (action, arguments)
    }

    /// A load from a fixed place is a leaf whose operand is that place.
    fn load(&mut self, address: Address, ty: Type) -> Name {
        let (module, size) = (self.module, ty.size());
        let memory = &module[address.memory];
        let place = self.entry.constant(address.index).map(|index| {
            index.bits().saturating_mul(address.stride.into()).saturating_add(address.offset.into())
        });
        let bytes = memory.fixed_length().map(|length| length * u64::from(memory.element_size));
        let tested = place.zip(bytes).is_none_or(|(place, bytes)| place >= bytes);
        let (shape, index_type) = match place {
            Some(_) => (Address { stride: size, offset: 0, ..address }, Type::U64),
            None => (address, self.entry.ty(address.index)),
        };
        let shape = Address { index: Value::new(0), ..shape };
        let role = if place.is_some() { Role::Leaf } else { Role::Plain };
        let key = Key::Load { shape, ty, index_type, is_leaf: place.is_some(), tested };
        let action = self.action(key, role, false, || {
            let mut builder = Builder::new("", &[index_type]);
            let value = if tested {
                load_or_zero(&mut builder, shape, ty, memory.element_size)
            } else {
                builder.load(shape, ty)
            };
            builder.finish(&[value])
        });
        match place {
            Some(place) => Name::Leaf(action, Some(self.library.operand((place / u64::from(size)).into()))),
            None => Name::Operand(Operand::of(self.apply(action, &[address.index]).start)),
        }
    }

    /// A region as an action that it shares with its like. Gives the position after its `End`.
    fn region(&mut self, start: Value) -> usize {
        let entry = self.entry;
        let closes = |&index: &usize| entry.op(Value::new(index)) == Op::End(start);
        let end = (start.index()..entry.len()).find(closes).expect("a region is closed");
        let results: Vec<_> = entry.results_of(Value::new(end)).map(|(_, result)| result).collect();
        let inside = || (start.index()..=end + results.len()).map(Value::new);

        let (mut arguments, mut renamed) = (Vec::new(), FxHashMap::default());
        for value in inside() {
            entry.for_each_operand(value, |operand| {
                if operand < start {
                    renamed.entry(operand).or_insert_with(|| {
                        arguments.push(operand);
                        Value::new(arguments.len() - 1)
                    });
                }
            });
        }
        let params: Vec<_> = arguments.iter().map(|&argument| entry.ty(argument)).collect();
        let mut builder = Builder::new("", &params);
        let mut has_effect = false;
        for value in inside() {
            let op = builder.import(entry, value, |operand| renamed[&operand]);
            has_effect |= match op {
                Op::Call(callee, _) => self.effects[callee.index()],
                _ => matches!(op, Op::Check { .. }),
            };
            builder.site = if op.is_pure() { SiteId::UNKNOWN } else { entry.site(value) };
            renamed.insert(value, builder.push(op, entry.try_ty(value)));
        }
        let function = builder.finish(&results.iter().map(|result| renamed[result]).collect::<Vec<_>>());
        let action = self.action(Key::Region(function.clone().into()), Role::Plain, has_effect, || function);
        for (result, value) in results.into_iter().zip(self.apply(action, &arguments)) {
            self.names[result.index()] = Name::Operand(Operand::of(value));
        }
        end + 1
    }
}

/// Loads from an address that may be outside its memory, where a check fails somewhere else.
fn load_or_zero(builder: &mut Builder, address: Address, ty: Type, element_size: u32) -> Value {
    let length = builder.push(Op::Length(address.memory), Some(Type::U64));
    let [element_size, stride, end] = [element_size, address.stride, address.offset + ty.size()]
        .map(|bytes| builder.constant(u64::from(bytes)));
    let bytes = builder.binary(Binary::Mul, length, element_size);
    let index = builder.cast(address.index, Type::U64);
    let limit = builder.constant(u64::MAX / 2 / u64::from(address.stride.max(1)));
    let index = builder.binary(Binary::Min, index, limit);
    let start = builder.binary(Binary::Mul, index, stride);
    let end = builder.binary(Binary::Add, start, end);
    let inside = builder.compare(Compare::Le, end, bytes);
    let load = |builder: &mut Builder| vec![builder.load(address, ty)];
    builder.if_else(inside, load, |builder| vec![builder.constant(Constant::from_bits(ty, 0))])[0]
}
