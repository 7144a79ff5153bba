//! Look-up tables.

use std::ops::Index;
use std::sync::Arc;

use lanework_ir::MemoryId;

use crate::Val;
use crate::stage::place::TypedPlace;
use crate::stage::storage::{PlaceAccess, Root, ScalarStorage, Slice};
use crate::trace::{fail, with};
use crate::{DeviceValue, Staged};

/// A read-only array that a function reads at an index known only at run time.
///
/// One made by [`Table::new`] is compiled into the function, and can be indexed on the host too. A `#[device]`
/// function takes a `&Table<T>` and indexes it; other code calls [`get`](Self::get) or
/// [`Real::lookup`](crate::Real::lookup). An index past the end is a fault.
#[derive(Clone, Debug)]
pub struct Table<T>(TableContents<T>);

#[derive(Clone, Debug)]
enum TableContents<T> {
    Fixed { values: Arc<[T]>, bytes: Arc<[u8]> },
    Argument { name: Arc<str>, trace: u32, memory: MemoryId },
}

impl<T: DeviceValue> Table<T> {
    /// A table of `values`.
    pub fn new(values: impl IntoIterator<Item = T>) -> Self {
        let values: Arc<[T]> = values.into_iter().collect();
        let mut bytes = vec![0; values.len() * T::SIZE];
        for (value, out) in values.iter().zip(bytes.chunks_mut(T::SIZE.max(1))) {
            value.write_bytes(out);
        }
        Self(TableContents::Fixed { values, bytes: bytes.into() })
    }

    /// A buffer that each call supplies, given as its trace and its memory there.
    pub(crate) fn argument(name: &str, (trace, memory): (u32, MemoryId)) -> Self {
        Self(TableContents::Argument { name: name.into(), trace, memory })
    }

    /// The entry at `index`.
    #[track_caller]
    pub fn get(&self, index: Val<usize>) -> Staged<T> {
        match (&self.0, index.constant()) {
            (TableContents::Fixed { values, .. }, Some(at)) if at < values.len() => {
                crate::value::convert(values[at])
            }
            _ => self.load_from(&self.elements().at(index)),
        }
    }

    /// The number of entries, which for a table that each call supplies is known only at run time.
    pub fn length(&self) -> Val<usize> {
        match &self.0 {
            TableContents::Fixed { values, .. } => values.len().into(),
            TableContents::Argument { .. } => self.elements().length(),
        }
    }

    /// The table's name and memory in the current trace.
    fn memory(&self) -> (&str, MemoryId) {
        with(|current| match &self.0 {
            _ if T::SYMBOLIC => current.fail("a `Table` holds plain numbers; pass symbolic ones as a slice"),
            TableContents::Fixed { bytes, .. } => {
                ("table", current.step(|recorder| recorder.table("table", bytes, &T::layout())))
            }
            TableContents::Argument { name, trace, memory } if *trace == current.recorder.serial() => {
                (&**name, *memory)
            }
            TableContents::Argument { name, .. } => current
                .fail(format_args!("the table `{name}` was used outside the call of `compile` that made it")),
        })
    }

    #[doc(hidden)]
    pub fn place_named(&self, _name: &'static str) -> TypedPlace<[Staged<T>]> {
        self.elements()
    }
}

impl<T: DeviceValue> Index<usize> for Table<T> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: usize) -> &T {
        match &self.0 {
            TableContents::Fixed { values, .. } => &values[index],
            TableContents::Argument { name, .. } => {
                fail(format_args!("the table `{name}` is known only at run time; read it with `get`"))
            }
        }
    }
}

impl<T: DeviceValue> ScalarStorage for Table<T> {
    fn shape(&self) -> usize {
        self.memory().1.index()
    }
}

impl<T: DeviceValue> Root for Table<T> {}

impl<T: DeviceValue> Slice<Staged<T>> for Table<T> {
    fn elements(&self) -> TypedPlace<[Staged<T>]> {
        let (name, memory) = self.memory();
        TypedPlace::whole_memory(name, memory, T::layout())
    }
}
