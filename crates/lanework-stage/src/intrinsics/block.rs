//! The thread's block: threads that share memory and can wait for each other.

use lanework_ir::{Axis, Space, Special};

use super::{per_axis, special};
use crate::stage::place::TypedPlace;
use crate::stage::storage::StoredValue;
use crate::symbolic::staged_twin;
use crate::trace::{fail, record, with};
use crate::{DeviceValue, Val};

per_axis! {
    /// The thread's position in its block.
    thread thread_xy thread_xyz = 0, |axis| special(Special::ThreadIndex(axis));
    /// The block's position in the launch.
    index index_xy index_xyz = 0, |axis| special(Special::BlockIndex(axis));
    /// The number of threads in a block.
    size size_xy size_xyz = 1, |axis| special(Special::BlockSize(axis));
    /// The number of blocks in the launch.
    count count_xy count_xyz = 1, |axis| special(Special::BlockCount(axis));
}

/// Waits for every thread of the block that is still running, and makes their writes visible to each other.
pub fn barrier() {}

staged_twin!(
    fn barrier() -> () {
        if with(|trace| trace.loans > 0) {
            fail("a barrier cannot stand in a call that takes `&mut` of one element; pass the whole slice");
        }
        record(|recorder| recorder.barrier())
    }
);

/// Memory that the threads of a block share. Its contents are unspecified until written.
///
/// It must be the whole right side of a `let`: `let mut tile = block::shared::<[[f32; 16]; 16]>();`.
pub fn shared<T: DeviceValue>() -> T {
    T::blank()
}

staged_twin!(
    fn shared<T: DeviceValue>(name: &str) -> StoredValue<T> {
        StoredValue::allocate(name, |length| Space::Shared { length })
    },
    <T: DeviceValue> Fn(&str) -> StoredValue<T> => Fn() -> T
);

/// As [`shared`], with as many elements as fit the bytes that the launch gives. A kernel may have one.
pub fn dynamic_shared<'a, T: DeviceValue>() -> &'a mut [T] {
    &mut []
}

staged_twin!(
    fn dynamic_shared<T: DeviceValue>(name: &str) -> StoredValue<[T]> {
        let element = T::layout().packed();
        let memory = record(|recorder| recorder.declare(name, Space::DynamicShared, &element));
        StoredValue::in_memory(TypedPlace::whole_memory(name, memory, element))
    },
    <T: DeviceValue> Fn(&str) -> StoredValue<[T]> => Fn() -> &'static mut [T]
);
