//! The places in a frame for values that have no register.

use crate::code::{RegisterClass, Temp};

const UNPLACED: i32 = -1;

pub(super) struct SpillSlots {
    offsets: Vec<i32>,
    /// Of 8 bytes, and of a vector. The last one freed is the likeliest to be in the cache.
    free: [Vec<i32>; 2],
    end: usize,
    vector_bytes: usize,
}

impl SpillSlots {
    pub fn new(temps: usize, start: usize, vector_bytes: usize) -> Self {
        Self {
            offsets: vec![UNPLACED; temps],
            free: Default::default(),
            end: start.next_multiple_of(vector_bytes),
            vector_bytes,
        }
    }

    pub fn end(&self) -> usize {
        self.end
    }

    /// A value keeps its slot until it dies.
    pub fn of(&mut self, temp: Temp, class: RegisterClass) -> i32 {
        if self.offsets[temp.index()] == UNPLACED {
            let is_vector = class == RegisterClass::Vector;
            let free = &mut self.free[usize::from(is_vector)];
            if free.is_empty() {
                let size = if is_vector { self.vector_bytes } else { 8 };
                free.extend(
                    (self.end..self.end + self.vector_bytes).step_by(size).map(|offset| offset as i32),
                );
                self.end += self.vector_bytes;
            }
            self.offsets[temp.index()] = free.pop().expect("one was added");
        }
        self.offsets[temp.index()]
    }

    pub fn free(&mut self, temp: Temp, class: RegisterClass) {
        let offset = std::mem::replace(&mut self.offsets[temp.index()], UNPLACED);
        self.free[usize::from(class == RegisterClass::Vector)].extend((offset != UNPLACED).then_some(offset));
    }

    /// Keeps the slots so far for the routines that have used them, which later ones call.
    pub fn start_routine(&mut self) {
        self.free = Default::default();
    }
}
