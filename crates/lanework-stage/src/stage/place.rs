//! Places: what an expression like `grid[i].velocity[k]` names, before it is read or written.

use std::marker::PhantomData;
use std::ops::Index;
use std::rc::Rc;

use lanework_ir::{Address, Atomic, Binary, CheckKind, MemoryId, Op, Type, Value};

use crate::trace::{Node, Trace, record, with};
use crate::value::{Compares, Layout, Symbolic, assemble, convert, leaves};
use crate::{DeviceValue, Val};

/// A constant index is folded into an address's offset up to this many bytes.
const MAX_FOLDED_OFFSET: u64 = 1 << 28;

/// An index that is known only at run time.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub index: Val<usize>,
    pub array: Extent,
}

/// The array that an index moves in.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    /// Its elements; unused for a buffer.
    pub count: usize,
    /// Scalars in an element.
    pub leaves: usize,
    /// Bytes in an element, if it is in memory.
    pub bytes: u64,
}

/// A place without its type.
#[derive(Clone)]
pub(super) struct Path {
    pub name: Rc<str>,
    /// The memory and the layout of its elements; `None` for scalars that a variable holds.
    pub memory: Option<(MemoryId, Rc<Layout>)>,
    /// The position of the first scalar when every term is 0.
    pub first: usize,
    pub terms: Vec<Term>,
}

/// The part of an array that a slice covers.
#[derive(Clone, Copy, Default)]
struct Window {
    array: Extent,
    start: Val<usize>,
    length: Val<usize>,
}

/// Where a `T` lies, in a memory or in a variable. It holds no value, and borrows nothing.
pub struct Place<T: ?Sized> {
    pub(super) path: Path,
    window: Window,
    ty: PhantomData<T>,
}

impl<T: ?Sized> Clone for Place<T> {
    fn clone(&self) -> Self {
        Self { path: self.path.clone(), window: self.window, ty: PhantomData }
    }
}

impl<T: ?Sized> Place<T> {
    fn new(path: Path) -> Self {
        Self { path, window: Window::default(), ty: PhantomData }
    }

    /// Gives a variable that has none the name that faults report.
    pub fn named(mut self, name: &str) -> Self {
        if self.path.name.is_empty() {
            self.path.name = name.into();
        }
        self
    }
}

impl<T: DeviceValue> Place<T> {
    /// All that a variable holds.
    pub(super) fn in_variable(name: &str) -> Self {
        Self::new(Path { name: name.into(), memory: None, first: 0, terms: Vec::new() })
    }

    /// The start of a memory.
    pub(crate) fn in_memory(name: &str, memory: MemoryId, element: Layout) -> Self {
        Self::new(Path {
            name: name.into(),
            memory: Some((memory, element.into())),
            first: 0,
            terms: Vec::new(),
        })
    }

    /// The part that `project` picks, found by numbering the scalars of a `T`.
    pub fn field<F: DeviceValue>(&self, project: impl FnOnce(&T) -> &F) -> Place<F> {
        let numbered =
            (0..).map(|leaf| Node::Computed { function: u32::MAX, value: Value::new(leaf), ty: Type::U64 });
        let offset = match leaves(*project(&assemble(numbered))).first() {
            Some(Node::Computed { value, .. }) => value.index(),
            Some(Node::Constant(_)) => {
                crate::trace::fail("`index` must return a part of the value that it indexes")
            }
            None => 0,
        };
        Place::new(Path { first: self.path.first + offset, ..self.path.clone() })
    }

    #[track_caller]
    fn update(&self, operands: &[T], op: impl FnOnce(Address, &[Value]) -> Op) -> T {
        let operands: Vec<_> = operands.iter().flat_map(|&operand| leaves(operand)).collect();
        let index = self.path.index();
        let old = record(|trace| {
            let is_shared = |(memory, _): &(MemoryId, _)| {
                !matches!(trace.module[*memory].space, lanework_ir::Space::Local { .. })
            };
            if !self.path.memory.as_ref().is_some_and(is_shared) {
                trace.fail(format_args!(
                    "an atomic operation needs an element of a buffer or of shared memory, but `{}` is a local",
                    self.path.name
                ));
            }
            if T::LEAVES != 1 || operands[0].ty().size() < 4 {
                trace.fail("an atomic operation needs a number of 32 or 64 bits");
            }
            trace.synchronises = true;
            let (address, ty) = self.path.address(trace, index, 0);
            let operands = trace.values(&operands);
            trace.push(op(address, &operands), ty)
        });
        assemble([old])
    }

    /// Applies an atomic operation, and gives the old value.
    #[track_caller]
    pub fn atomic(&self, operator: Atomic, operand: T) -> T {
        self.update(&[operand], |address, operands| Op::Atomic(operator, address, operands[0]))
    }

    /// Writes `new` if the place has the bits of `expected`, and gives the old value.
    #[track_caller]
    pub fn compare_exchange(&self, expected: T, new: T) -> T {
        self.update(&[expected, new], |address, operands| {
            Op::CompareExchange(address, operands[0], operands[1])
        })
    }
}

/// Indexing through a type's own `Index`, which is run on the host and so needs a constant.
pub trait CustomIndex<T> {
    /// The place of `value[index]`.
    fn at<I: Symbolic, F: DeviceValue>(&self, index: I) -> Place<F>
    where
        T: Index<I::Plain, Output = F>;
}

impl<T: DeviceValue> CustomIndex<T> for Place<T> {
    #[track_caller]
    fn at<I: Symbolic, F: DeviceValue>(&self, index: I) -> Place<F>
    where
        T: Index<I::Plain, Output = F>,
    {
        if leaves(index).iter().any(|node| node.constant().is_none()) {
            crate::trace::fail(
                "a type's own `Index` needs a constant here; index the array inside it instead",
            );
        }
        self.field(|value| &value[convert(index)])
    }
}

impl<T: DeviceValue, const N: usize> Place<[T; N]> {
    /// The array as a slice.
    pub fn slice(&self) -> Place<[T]> {
        let bytes = match &self.path.memory {
            Some((_, layout)) if N > 1 && T::LEAVES > 0 => {
                layout.locate(self.path.first + T::LEAVES).0 - layout.locate(self.path.first).0
            }
            _ => 0,
        };
        let array = Extent { count: N, leaves: T::LEAVES, bytes };
        Place { window: Window { array, start: 0.into(), length: N.into() }, ..Place::new(self.path.clone()) }
    }

    /// The place of an element.
    #[track_caller]
    pub fn at(&self, index: Val<usize>) -> Place<T> {
        self.slice().at(index)
    }

    /// The place of an element that a pattern names.
    pub fn nth_element(&self, position: usize) -> Place<T> {
        self.slice().at_unchecked(position.into())
    }

    /// As [`nth_element`](Self::nth_element), counted from the end.
    pub fn nth_element_back(&self, position: usize) -> Place<T> {
        self.nth_element(N - 1 - position)
    }
}

impl<T: DeviceValue> Place<[T]> {
    /// Every element of a memory.
    pub fn whole_memory(name: &str, memory: MemoryId, element: Layout) -> Self {
        let length = with(|trace| match trace.module[memory].fixed_length() {
            Some(length) => Node::of(length),
            None => trace.push(Op::Length(memory), Type::U64),
        });
        let array = Extent { count: usize::MAX, leaves: T::LEAVES, bytes: element.size as u64 };
        let window = Window { array, start: 0.into(), length: Val::new(length) };
        Self { window, ..Self::new(Place::<T>::in_memory(name, memory, element).path) }
    }

    /// A variable that holds `count` elements.
    pub(super) fn in_variables(count: usize) -> Self {
        let array = Extent { count, leaves: T::LEAVES, bytes: 0 };
        Self {
            window: Window { array, start: 0.into(), length: count.into() },
            ..Self::new(Place::<T>::in_variable("").path)
        }
    }

    /// The slice itself.
    pub fn slice(&self) -> Self {
        self.clone()
    }

    /// The number of elements.
    pub fn length(&self) -> Val<usize> {
        self.window.length
    }

    /// What faults call it.
    pub fn name(&self) -> String {
        if self.path.name.is_empty() { "array".into() } else { self.path.name.to_string() }
    }

    /// The place of an element.
    #[track_caller]
    pub fn at(&self, index: Val<usize>) -> Place<T> {
        let ok = index.below(self.length());
        record(|trace| {
            trace.check(ok.0, [index.0, self.length().0], || CheckKind::Index { name: self.name() })
        });
        self.at_unchecked(index)
    }

    #[track_caller]
    pub(super) fn at_unchecked(&self, index: Val<usize>) -> Place<T> {
        let Window { array, start, .. } = self.window;
        let index = if start.constant() == Some(0) { index } else { start + index };
        let mut path = self.path.clone();
        match index.constant() {
            // No thread gets past the check of such an index.
            Some(known) if known >= array.count => {}
            Some(known) if (known as u64).saturating_mul(array.bytes) < MAX_FOLDED_OFFSET => {
                path.first += known * array.leaves;
            }
            _ if array.count > 1 => path.terms.push(Term { index, array }),
            _ => {}
        }
        Place::new(path)
    }

    /// The place of `start..end`.
    #[track_caller]
    pub fn range(&self, start: Option<Val<usize>>, end: Option<Val<usize>>) -> Self {
        let (start, end) = (start.unwrap_or_default(), end.unwrap_or(self.length()));
        for (bound, limit) in [(start, end), (end, self.length())] {
            if bound.0 != limit.0 && bound.constant() != Some(0) {
                let ok = bound.at_most(limit);
                record(|trace| {
                    trace.check(ok.0, [bound.0, limit.0], || CheckKind::Range { name: self.name() })
                });
            }
        }
        Self {
            window: Window { start: self.window.start + start, length: end - start, ..self.window },
            ..self.clone()
        }
    }
}

impl Path {
    /// The terms of a place in memory as one index, and the bytes for each step of it.
    #[track_caller]
    pub(super) fn index(&self) -> (Node, u32) {
        let Some(stride) = self.terms.iter().map(|term| term.array.bytes).reduce(num_integer::gcd) else {
            return (Node::of(0u32), self.memory.as_ref().map_or(0, |(_, layout)| layout.size as u32));
        };
        let mut total: Option<Node> = None;
        for Term { index, array } in &self.terms {
            let steps = array.bytes / stride.max(1);
            let scaled = if steps == 1 { index.0 } else { index.0.binary(Binary::Mul, Node::of(steps)) };
            total = Some(total.map_or(scaled, |total| total.binary(Binary::Add, scaled)));
        }
        (total.unwrap_or(Node::of(0u32)), stride as u32)
    }

    /// The address and type of scalar `leaf` of a place in memory.
    pub(super) fn address(
        &self,
        trace: &mut Trace,
        (index, stride): (Node, u32),
        leaf: usize,
    ) -> (Address, Type) {
        let (memory, layout) = self.memory.as_ref().expect("the place is in memory");
        let (offset, ty) = layout.locate(self.first + leaf);
        (Address { memory: *memory, index: trace.value(index), stride, offset: offset as u32 }, ty)
    }
}
