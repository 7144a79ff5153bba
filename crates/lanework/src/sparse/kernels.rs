//! The kernels of sparse products. An element is `PARTS` numbers: a real one, or the two of a complex one.

use super::{CsrMatrix, Tiling};
use crate::linalg::{Element, kernel_for};
use crate::runtime::{Argument, LibraryQueue, Mode, Span, by_value, read, write};
use crate::{Buffer, Call, DeviceValue, Real, Result, Shape, block, device, grid, kernel};

const THREADS: usize = 256;
const ITEMS: usize = 4;
/// The most entries, and the most rows, of a block.
pub(super) const TILE: usize = THREADS * ITEMS;
/// So many neighbouring products are added beforehand, which shortens the sum of a long row.
pub(super) const GROUP: usize = THREADS.isqrt();
const GROUPS: usize = TILE / GROUP;
/// One thread joins a row that is cut so many times.
pub(super) const FEW_PIECES: u32 = 8;

/// The entries of one block. They end where the next tile's begin.
#[derive(Clone, Copy, DeviceValue)]
#[repr(C, align(16))]
pub(super) struct EntryTile {
    /// The first row, which an earlier tile may have begun, and the first entry.
    pub row: u32,
    pub entry: u32,
    /// 1 if its last row goes on in the next tile, and else 0.
    pub open_rows: u32,
    /// 0 only if no row has more than two groups of entries.
    pub has_groups: u32,
}

/// A row, and the tiles in which it is open.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct CutRow {
    pub row: u32,
    pub start: u32,
    pub end: u32,
}

#[device]
fn times<R: Real, const PARTS: usize>(a: [R; PARTS], b: [R; PARTS]) -> [R; PARTS] {
    let mut product = [a[0] * b[0]; PARTS];
    if PARTS == 2 {
        product[0] -= a[PARTS - 1] * b[PARTS - 1];
        product[PARTS - 1] = a[0] * b[PARTS - 1] + a[PARTS - 1] * b[0];
    }
    product
}

#[device]
fn plus<R: Real, const PARTS: usize>(mut sum: [R; PARTS], term: [R; PARTS]) -> [R; PARTS] {
    for part in 0..PARTS {
        sum[part] += term[part];
    }
    sum
}

/// A thread for each element of the result, which like `x` is row-major with `width` columns.
#[kernel]
fn sparse_by_rows<R: Real, const PARTS: usize>(
    row_starts: &[u32],
    columns: &[u32],
    values: &[[R; PARTS]],
    x: &[[R; PARTS]],
    width: usize,
    result: &mut [[R; PARTS]],
) {
    let (row, across) = (grid::index() / width, grid::index() % width);
    let mut sum = [R::of(0.0); PARTS];
    for entry in row_starts[row] as usize..row_starts[row + 1] as usize {
        sum = plus(sum, times(values[entry], x[columns[entry] as usize * width + across]));
    }
    result[grid::index()] = sum;
}

/// A block for each tile. It reads its entries side by side, whatever rows they are of, and then a thread adds up each
/// row. The sum of an open row goes to the tile's place in `pieces`.
#[kernel(block = 256)]
fn sparse_by_tiles<R: Real, const PARTS: usize>(
    tiles: &[EntryTile],
    row_starts: &[u32],
    columns: &[u32],
    values: &[[R; PARTS]],
    x: &[[R; PARTS]],
    pieces: &mut [[R; PARTS]],
    result: &mut [[R; PARTS]],
) {
    let mut products = block::shared::<[[R; PARTS]; TILE]>();
    let mut groups = block::shared::<[[R; PARTS]; GROUPS]>();
    let (thread, tile, next) = (block::thread(), tiles[block::index()], tiles[block::index() + 1]);
    let (ended, zero) = (next.row - tile.row, [R::of(0.0); PARTS]);
    let rows = ended + tile.open_rows;
    // A thread past the end repeats an entry, so that no load waits behind a branch.
    let last = next.entry.max(1) - 1;
    let (mut factors, mut places) = ([zero; ITEMS], [0u32; ITEMS]);
    for item in 0..ITEMS {
        let ahead = ((item * THREADS + thread) as u32).min(last.saturating_sub(tile.entry));
        let entry = (tile.entry.min(last) + ahead) as usize;
        factors[item] = values[entry];
        places[item] = columns[entry];
    }
    let own = (tile.row + (thread as u32).min(rows - 1)) as usize;
    let (mut start, mut end) = (row_starts[own], row_starts[own + 1]);
    for item in 0..ITEMS {
        products[item * THREADS + thread] = times(factors[item], x[places[item] as usize]);
    }
    block::barrier();

    if tile.has_groups != 0 {
        if thread < GROUPS {
            let mut sum = zero;
            // Each thread starts on a bank of its own.
            for step in 0..GROUP {
                sum = plus(sum, products[thread * GROUP + (thread + step) % GROUP]);
            }
            groups[thread] = sum;
        }
        block::barrier();
    }
    #[unroll(never)]
    for item in 0..ITEMS {
        let row = (item * THREADS + thread) as u32;
        if row >= rows {
            break;
        }
        if item > 0 {
            start = row_starts[(tile.row + row) as usize];
            end = row_starts[(tile.row + row) as usize + 1];
        }
        let (mut first, stop) = (start.max(tile.entry) - tile.entry, end.min(next.entry) - tile.entry);
        let (mut sum, group) = (zero, GROUP as u32);
        if stop - first > 2 * group {
            let whole = first.div_ceil(group);
            for at in first..whole * group {
                sum = plus(sum, products[at as usize]);
            }
            for at in whole..stop / group {
                sum = plus(sum, groups[at as usize]);
            }
            first = stop / group * group;
        }
        for at in first..stop {
            sum = plus(sum, products[at as usize]);
        }
        if row < ended {
            result[(tile.row + row) as usize] = sum;
        } else {
            pieces[block::index()] = sum;
        }
    }
}

/// Adds their earlier pieces to the rows that were cut. Each of the first `long_rows` has a block, and each other a thread.
#[kernel(block = 256)]
fn sparse_join<R: Real, const PARTS: usize>(
    cut_rows: &[CutRow],
    long_rows: usize,
    pieces: &[[R; PARTS]],
    result: &mut [[R; PARTS]],
) {
    let mut sums = block::shared::<[[R; PARTS]; THREADS]>();
    let (thread, zero) = (block::thread(), [R::of(0.0); PARTS]);
    if block::index() >= long_rows {
        let number = long_rows + (block::index() - long_rows) * THREADS + thread;
        if number < cut_rows.len() {
            let cut = cut_rows[number];
            let mut sum = result[cut.row as usize];
            for ahead in 0..FEW_PIECES {
                let piece = pieces[(cut.start + ahead).min(cut.end - 1) as usize];
                sum = if cut.start + ahead < cut.end { plus(sum, piece) } else { sum };
            }
            result[cut.row as usize] = sum;
        }
    } else {
        let (cut, mut sum) = (cut_rows[block::index()], zero);
        for at in (cut.start as usize + thread..cut.end as usize).step_by(THREADS) {
            sum = plus(sum, pieces[at]);
        }
        for stride in [GROUP, 1] {
            sums[thread] = sum;
            block::barrier();
            if thread < stride {
                for step in 1..GROUP {
                    sum = plus(sum, sums[thread + step * stride]);
                }
            }
            block::barrier();
        }
        if thread == 0 {
            result[cut.row as usize] = plus(result[cut.row as usize], sum);
        }
    }
}

#[track_caller]
pub(super) fn by_rows<T: Element>(
    queue: LibraryQueue,
    matrix: &CsrMatrix<T>,
    x: Span,
    width: usize,
) -> Result<Buffer<T>> {
    let mut result = queue.allocate::<T>(matrix.shape[0] * width)?;
    let (threads, x) = (result.len(), Argument::span(x, Mode::Read));
    let rest = (read(&matrix.values), (x, (by_value(width), (write(&mut result), ()))));
    let kernel = kernel_for!(sparse_by_rows, T::DOUBLE, T::COMPLEX);
    Call::new(kernel, (read(&matrix.row_starts), (read(&matrix.columns), rest))).launch(&queue, threads)?;
    Ok(result)
}

/// The product of a matrix that has an entry with a vector.
#[track_caller]
pub(super) fn by_tiles<T: Element>(
    queue: LibraryQueue,
    Tiling { tiles, cut_rows, long_rows }: &Tiling,
    matrix: &CsrMatrix<T>,
    x: Span,
) -> Result<Buffer<T>> {
    assert_eq!(x.len, matrix.shape[1], "the caller has compared the shapes");
    let result = queue.allocate::<T>(matrix.shape[0])?;
    let pieces = queue.allocate::<T>(if cut_rows.is_empty() { 0 } else { tiles.len() })?;
    let [to_pieces, to_result] =
        [&pieces, &result].map(|buffer| Argument::span(buffer.span(), Mode::Overwrite));
    let rest = (read(&matrix.values), (Argument::span(x, Mode::Read), (to_pieces, (to_result, ()))));
    let arguments = (read(tiles), (read(&matrix.row_starts), (read(&matrix.columns), rest)));
    // A check of each column would make a thread's loads wait for each other.
    // SAFETY: the matrix was checked when it was made, its tiles follow from it, and `x` has an element for each column.
    let kernel = unsafe { kernel_for!(sparse_by_tiles, T::DOUBLE, T::COMPLEX).unchecked() }?;
    Call::new(kernel, arguments).launch(&queue, Shape::blocks(tiles.len() - 1, THREADS))?;
    if !cut_rows.is_empty() {
        let rest = (read(&pieces), (Argument::span(result.span(), Mode::Update), ()));
        let blocks = long_rows + (cut_rows.len() - long_rows).div_ceil(THREADS);
        // SAFETY: likewise, and `pieces` has a place for each tile.
        let kernel = unsafe { kernel_for!(sparse_join, T::DOUBLE, T::COMPLEX).unchecked() }?;
        Call::new(kernel, (read(cut_rows), (by_value(*long_rows), rest)))
            .launch(&queue, Shape::blocks(blocks, THREADS))?;
    }
    Ok(result)
}
