//! Splits each address into a computed row and a constant offset, and finds the neighbouring loads or stores
//! that one vector instruction can make.

use lanework_ir::{
    Address, Binary, Function, Memory, MemoryId, Module, Op, PrimaryMap, SecondaryMap, Space, Type, Value,
};
use rustc_hash::FxHashMap;

/// The widest access, in bytes, and the alignment of every memory that the module itself declares.
pub const VECTOR_BYTES: u32 = 16;
/// How many instructions an access may move to join others; a longer way would hold registers too long.
const REACH: usize = 256;
/// How many steps of an index's arithmetic are searched for constants.
const DEPTH: usize = 8;
/// The most low zero bits that are counted, and the most passes over a function to count them.
const MOST_ZEROS: u8 = 8;
const MAX_ROUNDS: usize = 4;

/// The address `index * scale` bytes into a memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AddressRow {
    /// The memory.
    pub memory: MemoryId,
    /// `None` stands for 0.
    pub index: Option<Value>,
    /// Bytes for each step of the index.
    pub scale: u32,
}

/// Whether addresses in a memory have 32 bits.
pub fn has_short_addresses(memory: &Memory) -> bool {
    matches!(memory.space, Space::Shared { .. } | Space::DynamicShared | Space::Local { .. })
}

/// An address as a row and an offset from it, with the constants of its index moved into those two.
pub fn split(module: &Module, function: &Function, address: Address) -> (AddressRow, i64) {
    let Address { memory, mut index, stride: mut scale, offset } = address;
    let mut offset = i64::from(offset);
    let short = has_short_addresses(&module[memory]);
    for _ in 0..DEPTH {
        if let Some(constant) = function.constant(index) {
            let bytes = (constant.bits() as i64).wrapping_mul(scale.into());
            return (AddressRow { memory, index: None, scale: 0 }, offset.wrapping_add(bytes));
        }
        // The index wraps at its own width, which is harmless only if the address wraps there too.
        if !short && function.ty(index).size() < 8 {
            break;
        }
        let Some((inner, factor, addend)) = affine_step(function, index) else { break };
        let moved = addend.checked_mul(scale.into()).and_then(|bytes| offset.checked_add(bytes));
        let scaled = factor.checked_mul(scale.into()).and_then(|scale| u32::try_from(scale).ok());
        match (moved, scaled) {
            (Some(moved), Some(scaled)) if i32::try_from(moved).is_ok() => {
                (index, scale, offset) = (inner, scaled, moved);
            }
            _ => break,
        }
    }
    (AddressRow { memory, index: Some(index), scale }, offset)
}

/// `value` as `inner * factor + addend`.
fn affine_step(function: &Function, value: Value) -> Option<(Value, i64, i64)> {
    let signed = |value| {
        let constant = function.constant(value)?;
        let unused = 64 - constant.ty().bits();
        Some((constant.bits() << unused) as i64 >> unused)
    };
    match function.op(value) {
        Op::Cast(a) if matches!(function.ty(a), Type::U32 | Type::U64) => Some((a, 1, 0)),
        Op::Binary(operator, a, b) => {
            let (a, b) = if operator.commutes() && signed(a).is_some() { (b, a) } else { (a, b) };
            match (operator, signed(b)?) {
                (Binary::Add, constant) => Some((a, 1, constant)),
                (Binary::Sub, constant) => Some((a, 1, constant.checked_neg()?)),
                (Binary::Mul, constant) => Some((a, constant, 0)),
                (Binary::Shl, count @ 0..32) => Some((a, 1 << count, 0)),
                _ => None,
            }
        }
        _ => None,
    }
}

/// How many low bits of each value are known to be zero.
fn low_zeros(function: &Function) -> PrimaryMap<Value, u8> {
    let mut carried = function.table(MOST_ZEROS);
    // A value that regions carry is taken to have the zeros of what it is given, until that no longer changes.
    for round in 1.. {
        let (zeros, mut is_settled) = (zeros_given(function, &mut carried, round <= MAX_ROUNDS), true);
        for jump in function.values() {
            let Op::Continue(start, next) = function.op(jump) else { continue };
            for (index, current) in function.results_of(start) {
                let given = zeros[function.list(next)[index]];
                is_settled &= given >= zeros[current];
                carried[current] = given.min(carried[current]);
            }
        }
        if is_settled {
            return zeros;
        }
    }
    unreachable!("with no hope for loop values, one round settles them")
}

fn zeros_given(
    function: &Function,
    carried: &mut SecondaryMap<Value, u8>,
    is_hopeful: bool,
) -> PrimaryMap<Value, u8> {
    let (mut zeros, ends) = (PrimaryMap::<Value, u8>::with_capacity(function.len()), function.region_ends());
    for value in function.values() {
        let of = |operand: Value| zeros[operand];
        if let Op::Loop(list) | Op::Break(_, list) = function.op(value) {
            let anchor = if let Op::Break(start, _) = function.op(value) { ends[start] } else { value };
            for (index, result) in function.results_of(anchor) {
                carried[result] = of(function.list(list)[index]).min(carried[result]);
            }
        }
        let known = match function.op(value) {
            _ if !function.try_ty(value).is_some_and(Type::is_integer) => 0,
            Op::Const(bits) => bits.trailing_zeros() as u8,
            Op::Cast(a) => of(a),
            Op::Result { of, .. } if is_hopeful && !matches!(function.op(of), Op::Call(..)) => carried[value],
            Op::Binary(Binary::Add | Binary::Sub | Binary::Or | Binary::Xor | Binary::Min, a, b)
            | Op::Select(_, a, b) => of(a).min(of(b)),
            Op::Binary(Binary::And, a, b) => of(a).max(of(b)),
            Op::Binary(Binary::Mul, a, b) => of(a) + of(b),
            Op::Binary(Binary::Shl, a, b) => {
                let width = u64::from(function.ty(a).bits());
                of(a) + function.constant(b).map_or(0, |count| (count.bits() % width) as u8)
            }
            _ => 0,
        };
        zeros.push(known.min(MOST_ZEROS));
    }
    zeros
}

/// What to write for a load or a store.
pub enum VectorRole {
    /// One instruction for these accesses, in order of address.
    Leads(Vec<Value>),
    /// Nothing: another instruction covers it.
    Follows,
}

/// The accesses of a function that are part of a vector.
pub struct Accesses(FxHashMap<Value, VectorRole>);

impl Accesses {
    /// Finds them.
    pub fn of(module: &Module, function: &Function) -> Self {
        let mut search = VectorSearch {
            module,
            function,
            zeros: low_zeros(function),
            boundary: 0,
            last_check: 0,
            history: FxHashMap::default(),
            open: FxHashMap::default(),
            groups: Vec::new(),
        };
        function.values().for_each(|value| search.visit(value));
        let mut accesses = Self(FxHashMap::default());
        for Group { slots, .. } in &search.groups {
            if !accesses.combine(function, slots) {
                slots.chunks(2).for_each(|pair| _ = accesses.combine(function, pair));
            }
        }
        accesses
    }

    /// Takes the role of an access out, if it has one.
    pub fn role(&mut self, access: Value) -> Option<VectorRole> {
        self.0.remove(&access)
    }

    /// Loads move up to the first of them, and stores down to the last.
    fn combine(&mut self, function: &Function, slots: &[Option<Value>]) -> bool {
        if slots.contains(&None) {
            return false;
        }
        let members: Vec<Value> = slots.iter().flatten().copied().collect();
        let loads = matches!(function.op(members[0]), Op::Load(_));
        let leader = members.iter().copied().reduce(if loads { Ord::min } else { Ord::max });
        self.0.extend(members.iter().map(|&member| (member, VectorRole::Follows)));
        self.0.extend(leader.map(|leader| (leader, VectorRole::Leads(members))));
        true
    }
}

/// An aligned run of up to four scalars.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Chunk {
    row: AddressRow,
    start: i64,
    ty: Type,
    stores: bool,
}

struct Group {
    first: usize,
    slots: [Option<Value>; 4],
}

/// For one memory, the earliest positions to which a later access may be joined.
#[derive(Default)]
struct JoinLimits {
    loads_from: usize,
    stores_from: usize,
    /// The row and type of the latest store. Stores that share both can overlap only by being in one slot.
    last_store: Option<(AddressRow, Type)>,
}

struct VectorSearch<'a> {
    module: &'a Module,
    function: &'a Function,
    zeros: PrimaryMap<Value, u8>,
    /// The latest instruction that no access may cross.
    boundary: usize,
    last_check: usize,
    history: FxHashMap<MemoryId, JoinLimits>,
    open: FxHashMap<Chunk, usize>,
    groups: Vec<Group>,
}

impl VectorSearch<'_> {
    fn visit(&mut self, value: Value) {
        match self.function.op(value) {
            Op::Load(address) => self.access(value, address, self.function.ty(value), false),
            Op::Store(address, stored) => self.access(value, address, self.function.ty(stored), true),
            Op::Check { .. } => self.last_check = value.index(),
            op if op.is_pure() => {}
            _ => self.boundary = value.index(),
        }
    }

    fn access(&mut self, value: Value, address: Address, ty: Type, stores: bool) {
        let (row, offset) = split(self.module, self.function, address);
        let position = value.index();
        let history = self.history.entry(row.memory).or_default();
        if stores {
            history.loads_from = position;
        }
        if !stores || history.last_store.replace((row, ty)) != Some((row, ty)) {
            history.stores_from = position;
        }
        let unhindered = if stores { history.stores_from } else { history.loads_from };

        let bytes = self.alignment(row).min(4 * ty.size());
        if bytes <= ty.size() || ty == Type::Bool {
            return;
        }
        let within = offset.rem_euclid(bytes.into());
        let chunk = Chunk { row, start: offset - within, ty, stores };
        let slot = within as usize / ty.size() as usize;
        let checked = if stores || !self.fits_an_element(row.memory, bytes) { self.last_check } else { 0 };
        let earliest = unhindered.max(self.boundary).max(checked).max(position.saturating_sub(REACH));

        match self.open.get(&chunk).map(|&group| &mut self.groups[group]) {
            Some(group) if group.first >= earliest && group.slots[slot].is_none() => {
                group.slots[slot] = Some(value);
            }
            _ => {
                let mut slots = [None; 4];
                slots[slot] = Some(value);
                self.open.insert(chunk, self.groups.len());
                self.groups.push(Group { first: position, slots });
            }
        }
    }

    fn alignment(&self, row: AddressRow) -> u32 {
        let memory = &self.module[row.memory];
        let of_memory = match memory.space {
            Space::Argument => 1,
            Space::Buffer { .. } => memory.align.min(VECTOR_BYTES),
            _ => VECTOR_BYTES,
        };
        row.index.map_or(of_memory, |index| {
            let zeros = row.scale.trailing_zeros() + u32::from(self.zeros[index]);
            of_memory.min(1 << zeros.min(VECTOR_BYTES.ilog2()))
        })
    }

    /// Whether the check that lets one part of a chunk be read vouches for all of it.
    fn fits_an_element(&self, memory: MemoryId, bytes: u32) -> bool {
        let element = self.module[memory].element_size;
        element.is_multiple_of(bytes) && element > 0
    }
}
