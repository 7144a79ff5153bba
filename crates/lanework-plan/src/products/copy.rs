//! Copies vectors between shared memory and the device's, with all threads of a block.

use lanework_ir::{Address, Axis, Binary, Builder, Compare, Special, Type, Value};

use super::kernel::{ChainWriter, NumberList};
use crate::code::{count_up, divide, is_below, only_if, scale_and_add, with};
use crate::frame::PortField;

/// The loads that a thread has under way.
const LOADS_AT_ONCE: usize = 16;

/// Where the numbers of a load or a store are.
pub(crate) enum ChainRows {
    /// Side by side in a row of an array, from this field on.
    Array(PortField),
    /// At these offsets in scratch memory.
    Scratch(Vec<u32>),
}

/// One load or store.
struct VectorCopy<'a> {
    outside: &'a ChainRows,
    count: u32,
    /// In shared memory, and in entries of scratch memory.
    rows: NumberList,
    offsets: NumberList,
}

impl ChainWriter<'_> {
    pub fn load(&mut self, out: &mut Builder, from: &ChainRows, rows: Vec<u32>) {
        let copy = self.copy(from, rows);
        let (accesses, threads) = (copy.count * self.block.points, self.block.threads());
        for rounds in Vec::from_iter((0..accesses).step_by(threads as usize)).chunks(LOADS_AT_ONCE) {
            let loaded = rounds.iter().map(|&start| {
                let access = with(out, Binary::Add, self.thread, start);
                let is_needed = (start + threads > accesses).then(|| is_below(out, access, accesses));
                let access =
                    if is_needed.is_some() { with(out, Binary::Min, access, accesses - 1) } else { access };
                let (inside, outside, _) = self.ends(out, &copy, access);
                (inside, out.load(outside, self.ty), is_needed)
            });
            for (inside, value, is_needed) in loaded.collect::<Vec<_>>() {
                only_if(out, is_needed, |out| out.store(inside, value));
            }
        }
    }

    pub fn store(&mut self, out: &mut Builder, rows: Vec<u32>, to: &ChainRows) {
        let copy = self.copy(to, rows);
        let all = (self.thread, out.constant(copy.count * self.block.points), self.block.threads());
        count_up(out, all, &[], |out, access, _| {
            let (inside, outside, has_point) = self.ends(out, &copy, access);
            let value = out.load(inside, self.ty);
            only_if(out, Some(has_point), |out| out.store(outside, value));
            Vec::new()
        });
    }

    fn copy<'a>(&mut self, outside: &'a ChainRows, rows: Vec<u32>) -> VectorCopy<'a> {
        let offsets = match outside {
            ChainRows::Array(_) => NumberList::From(0),
            ChainRows::Scratch(offsets) => self.list(offsets.iter().map(|it| it / self.ty.size()).collect()),
        };
        VectorCopy { outside, count: rows.len() as u32, rows: self.list(rows), offsets }
    }

    /// The two addresses of the block's access `access`, and whether it has a point. Points past the last stand for the last.
    fn ends(&self, out: &mut Builder, copy: &VectorCopy, access: Value) -> (Address, Address, Value) {
        let (block, frame, size) = (&self.block, self.around.frame, self.ty.size());
        let (point, position) = match copy.outside {
            ChainRows::Array(_) => divide(out, access, copy.count),
            ChainRows::Scratch(_) => {
                let (position, point) = divide(out, access, block.points);
                (point, position)
            }
        };
        let row = self.entry(out, copy.rows, position, 0);
        let index = scale_and_add(out, row, block.pitch / size, point);
        let inside = Address { memory: self.shared, index, stride: size, offset: 0 };

        let (number, (first, last)) = (out.special(Special::BlockIndex(Axis::X)), self.batch);
        let wanted = scale_and_add(out, number, block.points, point);
        let point = out.binary(Binary::Min, wanted, last);
        let outside = match copy.outside {
            ChainRows::Array(field) => {
                let [point, position] = [point, position].map(|index| out.cast(index, Type::U64));
                let point = out.binary(Binary::Add, first, point);
                let index = scale_and_add(out, point, field.stride / size, position);
                Address { memory: field.memory, index, stride: size, offset: field.offset }
            }
            ChainRows::Scratch(_) => {
                let (offset, layout) = (self.entry(out, copy.offsets, position, 0), self.around.layout);
                let (group, within) = divide(out, point, layout.group_points);
                let within = out.binary(Binary::Add, offset, within);
                Address {
                    memory: frame.scratch,
                    index: layout.index(out, group, within, size),
                    stride: size,
                    offset: 0,
                }
            }
        };
        (inside, outside, out.compare(Compare::Le, wanted, last))
    }
}
