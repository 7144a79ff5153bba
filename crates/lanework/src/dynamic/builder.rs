//! Recording a function, one operation at a time.

use std::hash::BuildHasher;
use std::sync::Arc;

use lanework_ir::{
    self as ir, Address, Binary, Check, CheckId, CheckKind, Compare, Constant, Format, FormatPiece,
    FunctionId, MAX_CALL_DEPTH, Memory, MemoryId, Module, Op, SiteId, Space, Type,
};
use lanework_plan::MAX_OPERATIONS;
use lanework_stage::trace::{MAX_INSTRUCTIONS, Node};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::operation::listed;
use super::{Graph, Operation, guards};
use crate::runtime::process;
use crate::{Error, ErrorKind, Result};

/// Bytes in a look-up table.
const MAX_TABLE_BYTES: usize = 1 << 30;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(u64);

        impl $name {
            /// The handle as a number, which is never 0.
            pub fn to_bits(self) -> u64 {
                self.0
            }

            /// Any number will do: a builder refuses what it did not make.
            pub fn from_bits(bits: u64) -> Self {
                Self(bits)
            }
        }
    )*};
}

handles! {
    /// A scalar. A constant is valid throughout its builder; any other only in the function that computed it.
    Value
    /// A finished function that later ones may call.
    Unit
    /// A line of the host language's source, with the calls that led to it.
    Site
}

/// A function under construction.
struct Body {
    code: ir::Builder,
    serial: u32,
    calls: Calls,
}

/// The calls that start in one function.
#[derive(Clone, Copy, Default)]
struct Calls {
    /// The longest chain of them.
    depth: usize,
    /// How many there are once all are inlined.
    count: u64,
}

/// A function of one point under construction. It belongs to no thread.
pub struct Builder {
    /// The upper half of each handle.
    tag: u64,
    module: Module,
    body: Body,
    /// The bodies that wait for a unit to end.
    callers: Vec<Body>,
    serials: u32,
    /// [`Body::calls`] of each function of the module.
    calls: Vec<Calls>,
    /// The functions of the module, by their hash.
    units: FxHashMap<u64, FunctionId>,
    checks: FxHashMap<Check, CheckId>,
    /// What each [`Value`] stands for.
    nodes: Vec<Node>,
    parameters: Vec<Value>,
    site: SiteId,
    sites: FxHashMap<ir::Site, SiteId>,
    tables: FxHashMap<(Arc<[u8]>, Type), MemoryId>,
    result_types: FxHashMap<(Operation, [Type; Operation::MAX_ARITY]), Type>,
}

impl Builder {
    /// Starts a function of these scalars.
    pub fn new(parameters: &[Type]) -> Self {
        let mut builder = Self {
            tag: (process::unique() % u64::from(u32::MAX) + 1) << 32,
            module: Module::default(),
            body: Body { code: ir::Builder::new("", &[]), serial: 0, calls: Calls::default() },
            callers: Vec::new(),
            serials: 0,
            calls: Vec::new(),
            units: FxHashMap::default(),
            checks: FxHashMap::default(),
            nodes: Vec::new(),
            parameters: Vec::new(),
            site: SiteId::UNKNOWN,
            sites: FxHashMap::default(),
            tables: FxHashMap::default(),
            result_types: FxHashMap::default(),
        };
        parameters.iter().for_each(|&ty| _ = builder.declare(ty));
        builder
    }

    /// The parameters so far.
    pub fn parameters(&self) -> &[Value] {
        &self.parameters
    }

    /// Adds a parameter after the others.
    pub fn add_parameter(&mut self, ty: Type) -> Result<Value> {
        self.advance()?;
        self.outside_units().map(|()| self.declare(ty))
    }

    fn declare(&mut self, ty: Type) -> Value {
        let declared = self.body.code.push(Op::Param(self.parameters.len() as u32), Some(ty));
        let value = self.handle(declared);
        self.parameters.push(value);
        value
    }

    fn outside_units(&self) -> Result<()> {
        if self.callers.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(format!("the unit `{}` was not ended", self.body.code.function().name)))
    }

    fn index(&self, bits: u64, count: usize, what: &str) -> Result<usize> {
        let index = bits ^ self.tag;
        if index < count as u64 {
            return Ok(index as usize);
        }
        Err(Error::trace(format!("a {what} was used outside the function that it was made for")))
    }

    fn node(&self, value: Value) -> Result<Node> {
        Ok(self.nodes[self.index(value.0, self.nodes.len(), "symbolic value")?])
    }

    fn operand(&mut self, value: Value) -> Result<ir::Value> {
        match self.node(value)? {
            Node::Constant(constant) => Ok(self.body.code.constant(constant)),
            Node::Computed { function, value, .. } if function == self.body.serial => Ok(value),
            Node::Computed { .. } => Err(Error::trace(
                "a symbolic value crossed the border of a unit; pass it as an argument, or return it".into(),
            )),
        }
    }

    fn operands(&mut self, values: &[Value]) -> Result<Vec<ir::Value>> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    fn keep(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value(self.tag | (self.nodes.len() - 1) as u64)
    }

    fn handle(&mut self, value: ir::Value) -> Value {
        let code = self.body.code.function();
        let computed = Node::Computed { function: self.body.serial, value, ty: code.ty(value) };
        self.keep(code.constant(value).map_or(computed, Node::Constant))
    }

    fn handles(&mut self, values: impl IntoIterator<Item = ir::Value>) -> Vec<Value> {
        values.into_iter().map(|value| self.handle(value)).collect()
    }

    /// Starts each step that adds code.
    fn advance(&mut self) -> Result<()> {
        self.body.code.site = self.site;
        if self.nodes.len() < MAX_INSTRUCTIONS {
            return Ok(());
        }
        let message = format!("the function is too large: the limit is {MAX_OPERATIONS} operations");
        Err(Error::new(ErrorKind::Limit, message))
    }

    /// The type of a value.
    pub fn type_of(&self, value: Value) -> Result<Type> {
        self.node(value).map(Node::ty)
    }

    /// The value, if it is known already.
    pub fn known(&self, value: Value) -> Result<Option<Constant>> {
        self.node(value).map(Node::constant)
    }

    /// Fails unless the value can be used in the function or unit that is open.
    pub fn check_scope(&mut self, value: Value) -> Result<()> {
        self.operand(value).map(drop)
    }

    /// How many results a unit has.
    pub fn result_count(&self, unit: Unit) -> Result<usize> {
        self.index(unit.0, self.calls.len(), "unit").map(|index| self.module.functions[index].results.len())
    }

    /// A constant.
    pub fn constant(&mut self, constant: Constant) -> Result<Value> {
        self.advance()?;
        Ok(self.keep(Node::Constant(constant)))
    }

    /// Records an operation. Constants fold, and equal operations are one. An integer division faults only if a
    /// result depends on it, and so not in the arm that a `select` does not pick.
    pub fn apply(&mut self, operation: Operation, operands: &[Value]) -> Result<Value> {
        self.advance()?;
        let (arity, given) = (operation.arity(), operands.len());
        if given != arity {
            return Err(Error::invalid(format!(
                "`{}` takes {arity} operands, not {given}",
                operation.name()
            )));
        }
        let (mut values, mut types) = ([ir::Value::new(0); _], [Type::Bool; _]);
        for (position, &operand) in operands.iter().enumerate() {
            (values[position], types[position]) = (self.operand(operand)?, self.type_of(operand)?);
        }
        let ty = match self.result_types.get(&(operation, types)) {
            Some(&ty) => ty,
            None => operation.result(&types[..arity])?,
        };
        self.result_types.insert((operation, types), ty);
        if matches!(operation, Operation::Binary(Binary::Div | Binary::Rem)) && ty.is_integer() {
            values[1] = self.guard_divisor(values[0], values[1], ty);
        }
        let result = operation.record(&mut self.body.code, values, ty);
        Ok(self.handle(result))
    }

    fn guard_divisor(&mut self, dividend: ir::Value, divisor: ir::Value, ty: Type) -> ir::Value {
        let mut differs = |value, bits| {
            let constant = self.body.code.constant(Constant::from_bits(ty, bits));
            self.body.code.compare(Compare::Ne, value, constant)
        };
        let [not_zero, not_minus_one, not_least] =
            [differs(divisor, 0), differs(divisor, u64::MAX), differs(dividend, 1 << (ty.bits() - 1))];
        let divisor = self.guarded(divisor, not_zero, 0, CheckKind::DivisionByZero);
        if !ty.is_signed() {
            return divisor;
        }
        let always = self.body.code.constant(true);
        let fits = self.body.code.select(not_minus_one, always, not_least);
        self.guarded(divisor, fits, 0, CheckKind::DivisionOverflow)
    }

    /// `value` behind a [guard](guards). `length` is that of the table, if it is an index.
    fn guarded(&mut self, value: ir::Value, ok: ir::Value, length: usize, kind: CheckKind) -> ir::Value {
        let code = &mut self.body.code;
        if code.function().constant(ok) == Some(true.into()) {
            return value;
        }
        let check = self.checks.entry(Check { kind, site: self.site });
        let check = *check.or_insert_with_key(|check| self.module.add_check(check.clone()));
        let details = [value, code.constant(length)];
        code.merge(Op::Check { ok, check, details }, code.function().ty(value))
    }

    /// Rust's `as`. A number becomes a `Bool` by being compared with zero.
    pub fn cast(&mut self, value: Value, to: Type) -> Result<Value> {
        self.advance()?;
        let (from, operand) = (self.type_of(value)?, self.operand(value)?);
        let code = &mut self.body.code;
        let result = if to == Type::Bool && from != to {
            let zero = code.constant(Constant::from_bits(from, 0));
            code.compare(Compare::Ne, operand, zero)
        } else {
            code.cast(operand, to)
        };
        Ok(self.handle(result))
    }

    /// The same value, whose use is a fault with `message` unless `ok` holds.
    pub fn guard(&mut self, value: Value, ok: Value, message: &str) -> Result<Value> {
        self.advance()?;
        let (value, ty, ok) = (self.operand(value)?, self.type_of(ok)?, self.operand(ok)?);
        if ty != Type::Bool {
            return Err(Error::invalid(format!("a condition is a bool, not a {ty}")));
        }
        let kind = CheckKind::Panic(Format { pieces: vec![FormatPiece::Text(message.into())] });
        let guarded = self.guarded(value, ok, 0, kind);
        Ok(self.handle(guarded))
    }

    /// Entry `index` of a table that is compiled into the function. To use one that is out of bounds is a fault
    /// that has `name`.
    pub fn lookup(&mut self, name: &str, ty: Type, bytes: &[u8], index: Value) -> Result<Value> {
        self.advance()?;
        let (index_type, index, size) = (self.type_of(index)?, self.operand(index)?, ty.size());
        if !index_type.is_integer() {
            return Err(Error::invalid(format!("an index is an integer, not a {index_type}")));
        }
        if !(1..=MAX_TABLE_BYTES).contains(&bytes.len()) || !bytes.len().is_multiple_of(size as usize) {
            return Err(Error::invalid(format!(
                "a table has whole entries of {ty}, from one up to {} GiB of them, not {} bytes",
                MAX_TABLE_BYTES >> 30,
                bytes.len()
            )));
        }
        let memory = *self.tables.entry((bytes.into(), ty)).or_insert_with_key(|(bytes, _)| {
            let space = Space::Table(bytes.clone());
            self.module.add_memory(Memory { name: name.into(), space, element_size: size, align: 16 })
        });
        let (code, length) = (&mut self.body.code, bytes.len() / size as usize);
        let (index, limit) = (code.cast(index, Type::U64), code.constant(length));
        let fits = code.compare(Compare::Lt, index, limit);
        let index = self.guarded(index, fits, length, CheckKind::Index { name: name.into() });
        let entry = self.body.code.load(Address { memory, index, stride: size, offset: 0 }, ty);
        Ok(self.handle(entry))
    }

    /// A source position, for [`Builder::move_to`]. Equal ones are one.
    pub fn site(&mut self, file: &str, line: u32, function: &str, caller: Option<Site>) -> Result<Site> {
        let caller = caller.map(|caller| self.site_id(caller)).transpose()?;
        let (file, function) = (file.to_owned().into(), function.to_owned().into());
        let entry = self.sites.entry(ir::Site { file, line, column: 0, function, caller });
        let id = entry.or_insert_with_key(|site| self.module.add_site(site.clone()));
        Ok(Site(self.tag | id.index() as u64))
    }

    fn site_id(&self, site: Site) -> Result<SiteId> {
        self.index(site.0, self.module.sites.len(), "source position").map(SiteId::new)
    }

    /// Places the next operations at `site`, which their faults name.
    pub fn move_to(&mut self, site: Option<Site>) -> Result<()> {
        self.site = site.map_or(Ok(SiteId::UNKNOWN), |site| self.site_id(site))?;
        Ok(())
    }

    /// Starts a unit, and gives its parameters. Operations go into it until it is ended or abandoned.
    pub fn begin_unit(&mut self, name: &str, parameters: &[Type]) -> Result<Vec<Value>> {
        self.advance()?;
        within_call_depth(self.callers.len() + 1, name)?;
        self.serials += 1;
        let unit =
            Body { code: ir::Builder::new(name, parameters), serial: self.serials, calls: Calls::default() };
        self.callers.push(std::mem::replace(&mut self.body, unit));
        Ok(self.handles((0..parameters.len()).map(ir::Value::new)))
    }

    fn leave_unit(&mut self) -> Result<Body> {
        let caller = self.callers.pop().ok_or_else(|| Error::invalid("no unit has been begun"))?;
        Ok(std::mem::replace(&mut self.body, caller))
    }

    /// Ends the innermost unit. Equal ones are one. After an error it is still open.
    pub fn end_unit(&mut self, results: &[Value]) -> Result<Unit> {
        let results = self.operands(results)?;
        let Body { code, calls, .. } = self.leave_unit()?;
        let function = code.finish(&results);
        let hash = FxBuildHasher.hash_one(&function);
        let same = self.units.get(&hash).copied().filter(|&id| self.module[id] == function);
        let id = same.unwrap_or_else(|| {
            self.calls.push(calls);
            self.module.add_function(function)
        });
        self.units.insert(hash, id);
        Ok(Unit(self.tag | id.index() as u64))
    }

    /// Forgets the innermost unit.
    pub fn abandon_unit(&mut self) -> Result<()> {
        self.leave_unit().map(drop)
    }

    /// Calls a unit. The planner may inline the call, or run many at once.
    pub fn call(&mut self, unit: Unit, arguments: &[Value]) -> Result<Vec<Value>> {
        self.advance()?;
        let id = FunctionId::new(self.index(unit.0, self.calls.len(), "unit")?);
        let arguments = self.operands(arguments)?;
        let (callee, code) = (&self.module[id], &mut self.body.code);
        let types: Vec<_> = arguments.iter().map(|&argument| code.function().ty(argument)).collect();
        if types != callee.params {
            let (name, expected, given) = (&callee.name, listed(&callee.params), listed(&types));
            return Err(Error::invalid(format!("`{name}` takes ({expected}), but was given ({given})")));
        }
        if let Some(results) = forward(callee, &arguments, code) {
            return Ok(self.handles(results));
        }
        self.body.calls = self.body.calls.with(self.calls[id.index()], &callee.name)?;
        let results = code.call(id, &arguments, &callee.results);
        Ok(self.handles(results))
    }

    /// The function from the parameters to `results`. The builder can still be used.
    pub fn finish(&mut self, results: &[Value]) -> Result<Graph> {
        self.outside_units()?;
        let returned = self.operands(results)?;
        let types = |values: &[Value]| values.iter().map(|&value| self.type_of(value)).collect::<Result<_>>();
        let mut entry = self.body.code.function().clone();
        (entry.params, entry.results) = (types(&self.parameters)?, types(results)?);
        let list = entry.push_list(returned);
        entry.push(Op::Return(list), None, SiteId::UNKNOWN);
        if self.module.checks.is_empty() {
            return Ok(Graph { entry, library: self.module.clone() });
        }
        Ok(guards::resolve(&self.module, &entry))
    }
}

/// The results of a unit that computes nothing, and so needs no call.
fn forward(unit: &ir::Function, arguments: &[ir::Value], code: &mut ir::Builder) -> Option<Vec<ir::Value>> {
    let work =
        unit.values().map(|value| unit.op(value)).find(|op| !matches!(op, Op::Param(_) | Op::Const(_)));
    let Some(Op::Return(results)) = work else { return None };
    let outside = |&result: &ir::Value| match unit.constant(result) {
        Some(constant) => code.constant(constant),
        None => arguments[result.index()],
    };
    Some(unit.list(results).iter().map(outside).collect())
}

impl Calls {
    /// With one more, to the unit `name`. The planner counts only operations, and a unit need not have any of its own.
    fn with(self, callee: Self, name: &str) -> Result<Self> {
        let depth = self.depth.max(within_call_depth(callee.depth + 1, name)?);
        let count = self.count + callee.count + 1;
        if count <= MAX_OPERATIONS {
            return Ok(Self { depth, count });
        }
        let message =
            format!("the function is too large: with `{name}` it has over {MAX_OPERATIONS} calls of units");
        Err(Error::new(ErrorKind::Limit, message))
    }
}

fn within_call_depth(depth: usize, name: &str) -> Result<usize> {
    // A planned kernel may add a call of its own.
    if depth < MAX_CALL_DEPTH {
        return Ok(depth);
    }
    let message = format!("`{name}` is nested in units {MAX_CALL_DEPTH} deep; the limit is {}", depth - 1);
    Err(Error::new(ErrorKind::Limit, message))
}
