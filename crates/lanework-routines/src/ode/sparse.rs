//! Gaussian elimination as straight code, for a matrix whose pattern is known: only what is not zero is computed.
//!
//! The pivots are on the diagonal, in the order that makes the least fill. The matrix is `shift + A`, and a poor pivot shows
//! in the step's error; a shorter step then raises the shift until the diagonal dominates.

use std::collections::{BTreeMap, BTreeSet};

use lanework_math::Expr;
use lanework_record::{Error, Result};

use super::step::Vector;

/// The most multiplications in a factorisation: about those of 200 equations that all depend on each other.
const MAX_UPDATES: usize = 3_000_000;

struct Pivot {
    index: usize,
    /// The later rows that have an entry in its column, and the later columns of its row.
    rows: Vec<usize>,
    columns: Vec<usize>,
}

pub(super) struct PivotOrder(Vec<Pivot>);

/// The multipliers, the rows of the upper factor, and on the diagonal the reciprocals of the pivots.
pub(super) struct Factors<'a, 'c> {
    pivots: &'a [Pivot],
    entries: BTreeMap<(usize, usize), Expr<'c>>,
}

impl PivotOrder {
    /// Takes the pivots by Markowitz's rule.
    pub fn new(size: usize, pattern: impl Iterator<Item = (usize, usize)>) -> Result<Self> {
        let (mut in_row, mut in_column) = (vec![BTreeSet::new(); size], vec![BTreeSet::new(); size]);
        for (row, column) in pattern.filter(|(row, column)| row != column) {
            in_row[row].insert(column);
            in_column[column].insert(row);
        }
        let (mut left, mut pivots, mut updates) = (Vec::from_iter(0..size), Vec::new(), 0);
        while let Some(place) =
            (0..left.len()).min_by_key(|&place| in_row[left[place]].len() * in_column[left[place]].len())
        {
            let index = left.remove(place);
            let [rows, columns] =
                [&mut in_column, &mut in_row].map(|sets| Vec::from_iter(std::mem::take(&mut sets[index])));
            updates += rows.len() * columns.len();
            if updates > MAX_UPDATES {
                return Err(Error::Limit(format!(
                    "the Jacobian of these {size} equations is too dense for the stiff method: its factorisation takes more \
                     than {MAX_UPDATES} multiplications"
                )));
            }
            for (sets, own, other) in [(&mut in_row, &rows, &columns), (&mut in_column, &columns, &rows)] {
                for &line in own {
                    sets[line].remove(&index);
                    sets[line].extend(other.iter().filter(|&&across| across != line));
                }
            }
            pivots.push(Pivot { index, rows, columns });
        }
        Ok(Self(pivots))
    }

    /// `entries` are those of the pattern. `shift` is added to the whole diagonal.
    pub fn factorise<'c>(
        &self,
        entries: Vec<((usize, usize), Expr<'c>)>,
        shift: Expr<'c>,
    ) -> Factors<'_, 'c> {
        let mut entries = BTreeMap::from_iter(entries);
        for index in 0..self.0.len() {
            entries.entry((index, index)).and_modify(|entry| *entry = *entry + shift).or_insert(shift);
        }
        let one = shift.constant(1u32).cast(shift.ty());
        for &Pivot { index, ref rows, ref columns } in &self.0 {
            let reciprocal = one / entries[&(index, index)];
            entries.insert((index, index), reciprocal);
            for &row in rows {
                let multiplier = -(entries[&(row, index)] * reciprocal);
                entries.insert((row, index), multiplier);
                for &column in columns {
                    let upper = entries[&(index, column)];
                    let entry = entries.entry((row, column));
                    entry
                        .and_modify(|entry| *entry = multiplier.mul_add(upper, *entry))
                        .or_insert_with(|| multiplier * upper);
                }
            }
        }
        Factors { pivots: &self.0, entries }
    }
}

impl<'c> Factors<'_, 'c> {
    pub fn solve(&self, mut vector: Vector<'c>) -> Vector<'c> {
        for &Pivot { index, ref rows, .. } in self.pivots {
            rows.iter().for_each(|&row| {
                vector[row] = self.entries[&(row, index)].mul_add(vector[index], vector[row])
            });
        }
        for &Pivot { index, ref columns, .. } in self.pivots.iter().rev() {
            let less =
                |rest, &column: &usize| (-self.entries[&(index, column)]).mul_add(vector[column], rest);
            vector[index] = columns.iter().fold(vector[index], less) * self.entries[&(index, index)];
        }
        vector
    }
}
