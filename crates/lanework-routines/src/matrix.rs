//! A matrix in registers or in local memory.

use std::cell::RefCell;

use lanework_ir::{Address, Constant, Memory, MemoryId, Space};
use lanework_math::{Expr, Operand};

use crate::code::{Carried, Code};
use crate::entry::{Entry, Scale};

/// The columns of a product that are summed together.
const TILE_WIDTH: i32 = 4;

/// Its entries lie row by row. A vector is one column.
pub struct Matrix<'c> {
    pub code: &'c Code,
    pub rows: i32,
    pub columns: i32,
    /// It has the type of the entries.
    pub zero: Entry<'c>,
    cells: MatrixCells<'c>,
}

enum MatrixCells<'c> {
    Registers(RefCell<Vec<Entry<'c>>>),
    Local(MemoryId),
}

/// Each row and column, in the order in which a language lists the entries.
pub fn positions(rows: i32, columns: i32, by_columns: bool) -> impl Iterator<Item = (i32, i32)> {
    (0..rows * columns)
        .map(move |at| if by_columns { (at % rows, at / rows) } else { (at / columns, at % columns) })
}

impl<'c> Matrix<'c> {
    /// With unspecified entries of the type of `like`. It is made outside every loop.
    pub fn new(code: &'c Code, rows: i32, columns: i32, like: impl Into<Entry<'c>>) -> Self {
        let zero = like.into().map(|part| code.constant(Constant::from_bits(part.ty(), 0)));
        let length = (rows * columns) as u32;
        let cells = if code.unrolls {
            MatrixCells::Registers(vec![zero; length as usize].into())
        } else {
            MatrixCells::Local(code.declare(|number| Memory {
                name: format!("the workspace {number} of routines"),
                space: Space::Local { length },
                element_size: zero.parts().map(|part| part.ty().size()).sum(),
                align: 16,
            }))
        };
        Self { code, rows, columns, zero, cells }
    }

    /// Another with entries of the same type.
    pub fn sibling(&self, rows: i32, columns: i32) -> Self {
        Self::new(self.code, rows, columns, self.zero)
    }

    /// A vector of real numbers of the same precision.
    pub fn reals(&self, length: i32) -> Self {
        Self::new(self.code, length, 1, self.zero.re)
    }

    pub fn identity(&self, rows: i32, columns: i32) -> Self {
        let identity = self.sibling(rows, columns);
        identity.fill(|i, j| self.zero.unless(i.equals(j), self.zero.literal(1.0)));
        identity
    }

    fn flat(&self, i: impl Operand<'c>, j: impl Operand<'c>) -> Expr<'c> {
        self.code.index(i) * self.columns + j
    }

    fn address(&self, memory: MemoryId, flat: Expr<'c>, ahead: i32, part: u32) -> Address {
        let size = self.zero.re.ty().size();
        let stride = size * self.zero.parts().count() as u32;
        Address { memory, index: flat.value, stride, offset: ahead as u32 * stride + part * size }
    }

    fn read(&self, flat: Expr<'c>, ahead: i32) -> Entry<'c> {
        match &self.cells {
            MatrixCells::Registers(cells) => cells.borrow()[known(flat) + ahead as usize],
            &MatrixCells::Local(memory) => {
                let load = |part| {
                    let (address, ty) = (self.address(memory, flat, ahead, part), self.zero.re.ty());
                    flat.build(|builder| builder.load(address, ty))
                };
                Entry { re: load(0), im: self.zero.im.map(|_| load(1)) }
            }
        }
    }

    fn write(&self, flat: Expr<'c>, ahead: i32, entry: Entry<'c>) {
        debug_assert_eq!(entry.im.is_some(), self.zero.im.is_some());
        match &self.cells {
            MatrixCells::Registers(cells) => cells.borrow_mut()[known(flat) + ahead as usize] = entry,
            &MatrixCells::Local(memory) => {
                for (part, number) in entry.parts().zip(0..) {
                    let address = self.address(memory, flat, ahead, number);
                    flat.builder.borrow_mut().store(address, part.value);
                }
            }
        }
    }

    pub fn get(&self, i: impl Operand<'c>, j: impl Operand<'c>) -> Entry<'c> {
        self.read(self.flat(i, j), 0)
    }

    pub fn set(&self, i: impl Operand<'c>, j: impl Operand<'c>, entry: impl Into<Entry<'c>>) {
        self.write(self.flat(i, j), 0, entry.into());
    }

    /// An entry of a real vector.
    pub fn at(&self, i: impl Operand<'c>) -> Expr<'c> {
        self.get(i, 0).re
    }

    /// So many entries of row `i`, from column `j` on.
    pub fn run(&self, i: Expr<'c>, j: Expr<'c>, length: i32) -> Vec<Entry<'c>> {
        let flat = self.flat(i, j);
        (0..length).map(|ahead| self.read(flat, ahead)).collect()
    }

    pub fn set_run(&self, i: Expr<'c>, j: Expr<'c>, entries: &[Entry<'c>]) {
        let flat = self.flat(i, j);
        entries.iter().zip(0..).for_each(|(&entry, ahead)| self.write(flat, ahead, entry));
    }

    /// Swaps a [run](Self::run) of row `i` with that of a row that is not before it, and gives the new one of row `i`.
    pub fn exchange(&self, i: Expr<'c>, other: Expr<'c>, j: Expr<'c>, length: i32) -> Vec<Entry<'c>> {
        let own = self.run(i, j, length);
        let new = if self.code.unrolls {
            self.code.fold(i + 1, self.rows, own.clone(), |chosen, row| {
                let (is_it, entries) = (other.equals(row), self.run(row, j, length));
                let pick = |usual: &[Entry<'c>], rare: &[Entry<'c>]| -> Vec<_> {
                    usual.iter().zip(rare).map(|(usual, &rare)| usual.unless(is_it, rare)).collect()
                };
                self.set_run(row, j, &pick(&entries, &own));
                pick(&chosen, &entries)
            })
        } else {
            let chosen = self.run(other, j, length);
            self.set_run(other, j, &own);
            chosen
        };
        self.set_run(i, j, &new);
        new
    }

    /// Replaces two columns by what `mix` makes of their entries in each row.
    pub fn mix_columns(
        &self,
        p: Expr<'c>,
        q: Expr<'c>,
        mix: impl Fn(Entry<'c>, Entry<'c>) -> [Entry<'c>; 2],
    ) {
        self.code.each(0, self.rows, |i| {
            let [first, second] = mix(self.get(i, p), self.get(i, q));
            self.set(i, p, first);
            self.set(i, q, second);
        });
    }

    /// Sets every entry, row by row.
    pub fn fill(&self, entry: impl Fn(Expr<'c>, Expr<'c>) -> Entry<'c>) {
        self.code.each(0, self.rows, |i| self.code.each(0, self.columns, |j| self.set(i, j, entry(i, j))));
    }

    pub fn multiply_by(&self, factor: Expr<'c>) {
        self.fill(|i, j| self.get(i, j) * factor);
    }

    /// Neither factor is this matrix.
    pub fn set_to_product(&self, a: &Self, b: &Self) {
        let code = self.code;
        code.each(0, a.rows, |i| {
            code.blocks(0, b.columns, TILE_WIDTH, |j, length| {
                let terms = |k| {
                    let factor = a.get(i, k);
                    b.run(k, j, length).into_iter().map(move |entry| factor * entry)
                };
                let add =
                    |sums: Vec<Entry<'c>>, k| terms(k).zip(sums).map(|(term, sum)| sum + term).collect();
                self.set_run(i, j, &code.fold(1, a.columns, terms(code.index(0)).collect(), add));
            });
        });
    }

    /// The size of the largest part of an entry, and whether all are finite.
    pub fn largest(&self) -> (Expr<'c>, Expr<'c>) {
        let code = self.code;
        code.fold(0, self.rows, (self.zero.re, code.constant(true)), |found, i| {
            code.fold(0, self.columns, found, |(largest, is_finite), j| {
                let entry = self.get(i, j);
                (largest.max(entry.extent()), is_finite & entry.is_finite())
            })
        })
    }

    /// Brings the largest entry to about 1. Gives the factor that undoes it, or NaN if an entry is not finite.
    pub fn normalise(&self) -> Expr<'c> {
        let (largest, is_finite) = self.largest();
        let scale = Scale::of(largest);
        self.multiply_by(scale.down);
        scale.up.unless(!is_finite, f64::NAN)
    }

    /// A scale for column `j` from row `top` down, and the sum of the scaled squares from row `first` down.
    pub fn scaled_squares(&self, j: Expr<'c>, top: Expr<'c>, first: Expr<'c>) -> (Scale<'c>, Expr<'c>) {
        let (code, zero) = (self.code, self.zero.re);
        let scale = Scale::of(code.fold(top, self.rows, zero, |most, i| most.max(self.get(i, j).extent())));
        (scale, code.fold(first, self.rows, zero, |sum, i| sum + (self.get(i, j) * scale.down).square()))
    }
}

fn known(index: Expr<'_>) -> usize {
    index.known().expect("an index into registers is a constant").bits() as usize
}

/// A loop carries the entries that lie in registers.
impl<'c> Carried<'c> for &Matrix<'c> {
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Expr<'c>)) {
        if let MatrixCells::Registers(cells) = &self.cells {
            cells.borrow_mut().visit(visit);
        }
    }
}
