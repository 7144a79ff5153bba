//! The kernels of sparse products. An element is `PARTS` numbers: a real one, or the two of a complex one.

use super::CsrMatrix;
use crate::linalg::{Element, kernel_for};
use crate::runtime::{Argument, LibraryQueue, Mode, Span, by_value, read, write};
use crate::{Buffer, Call, Real, Result, Shape, block, device, grid, kernel};

const THREADS: usize = 256;
const ITEMS: usize = 4;
/// The most entries, and the most rows, of a block. Their products fit the shared memory of any device.
pub(super) const TILE: usize = THREADS * ITEMS;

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

/// A block for each tile, which is its first row and its first entry. The block reads its entries side by side,
/// whatever rows they are of, and then adds up each row with as many threads as there are to spare.
#[kernel(block = 256)]
fn sparse_by_tiles<R: Real, const PARTS: usize>(
    tiles: &[[u32; 2]],
    row_starts: &[u32],
    columns: &[u32],
    values: &[[R; PARTS]],
    x: &[[R; PARTS]],
    result: &mut [[R; PARTS]],
) {
    let mut products = block::shared::<[[R; PARTS]; TILE]>();
    let (thread, first, next) = (block::thread() as u32, tiles[block::index()], tiles[block::index() + 1]);
    let (rows, zero) = (next[0] - first[0], [R::of(0.0); PARTS]);
    // A thread past the end repeats an entry, so that no load waits behind a branch.
    let last = next[1].max(1) - 1;
    let (mut factors, mut places) = ([zero; ITEMS], [0u32; ITEMS]);
    for item in 0..ITEMS {
        let entry = (first[1] as usize + item * THREADS + thread as usize).min(last as usize);
        factors[item] = values[entry];
        places[item] = columns[entry];
    }
    let lanes_log = (THREADS as u32).trailing_zeros().saturating_sub(u32::BITS - (rows - 1).leading_zeros());
    let (lanes, mut row) = (1u32 << lanes_log, thread >> lanes_log);
    let own = (first[0] + row.min(rows - 1)) as usize;
    let (mut start, mut end) = (row_starts[own], row_starts[own + 1]);
    for item in 0..ITEMS {
        products[item * THREADS + thread as usize] = times(factors[item], x[places[item] as usize]);
    }
    block::barrier();

    let (lane, mut sum) = (thread & (lanes - 1), zero);
    loop {
        let mut at = start - first[1] + lane;
        while at < end - first[1] {
            sum = plus(sum, products[at as usize % TILE]);
            at += lanes;
        }
        if lanes > 1 || row >= rows {
            break;
        }
        result[(first[0] + row) as usize] = sum;
        row += THREADS as u32;
        if row >= rows {
            break;
        }
        sum = zero;
        start = row_starts[(first[0] + row) as usize];
        end = row_starts[(first[0] + row) as usize + 1];
    }
    for level in 0..lanes_log {
        block::barrier();
        products[thread as usize] = sum;
        block::barrier();
        sum = plus(sum, products[(thread ^ 1 << level) as usize % TILE]);
    }
    if lanes > 1 && lane == 0 && row < rows {
        result[(first[0] + row) as usize] = sum;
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

/// The product with the entries of `matrix`, cut into rows by `row_starts`.
#[track_caller]
pub(super) fn by_tiles<T: Element>(
    queue: LibraryQueue,
    (tiles, row_starts): (&Buffer<[u32; 2]>, &Buffer<u32>),
    matrix: &CsrMatrix<T>,
    x: Span,
) -> Result<Buffer<T>> {
    let result = queue.allocate::<T>(row_starts.len() - 1)?;
    let [x, out] = [Argument::span(x, Mode::Read), Argument::span(result.span(), Mode::Overwrite)];
    let arguments =
        (read(tiles), (read(row_starts), (read(&matrix.columns), (read(&matrix.values), (x, (out, ()))))));
    let kernel = kernel_for!(sparse_by_tiles, T::DOUBLE, T::COMPLEX);
    Call::new(kernel, arguments).launch(&queue, Shape::blocks(tiles.len() - 1, THREADS))?;
    Ok(result)
}
