//! Sharing out a product among a GPU's blocks, so that each has about as many entries, however long the rows are.

use super::assemble::HostMatrix;
use super::{CsrMatrix, kernels, kernels::TILE};
use crate::linalg::Element;
use crate::runtime::{LibraryQueue, Span};
use crate::{Array, Buffer, Device, Order, Result};

pub(super) struct Tiling<T> {
    /// The first row and the first entry of each tile, and then the ends of the last.
    tiles: Buffer<[u32; 2]>,
    cut: Option<Box<CutRows<T>>>,
}

/// Where some rows are longer than a tile, the tiles hold pieces of rows.
struct CutRows<T> {
    piece_starts: Buffer<u32>,
    /// A matrix of ones, which adds up the pieces of each row.
    rejoin: CsrMatrix<T>,
}

/// No row is longer than a tile.
fn tiles_of(row_starts: &[u32]) -> Vec<[u32; 2]> {
    let (mut tiles, mut row) = (vec![[0, 0]], 0);
    while row + 1 < row_starts.len() {
        let ends = &row_starts[row + 1..row_starts.len().min(row + 1 + TILE)];
        row += ends.partition_point(|&end| (end - row_starts[row]) as usize <= TILE);
        tiles.push([row as u32, row_starts[row]]);
    }
    tiles
}

impl<T: Element> Tiling<T> {
    #[track_caller]
    pub fn new(device: &Device, row_starts: &[u32]) -> Result<Self> {
        if row_starts.windows(2).all(|row| (row[1] - row[0]) as usize <= TILE) {
            return Ok(Self { tiles: device.upload(&tiles_of(row_starts))?, cut: None });
        }
        let (mut piece_starts, mut first_pieces) = (Vec::new(), vec![0]);
        for row in row_starts.windows(2) {
            piece_starts.extend((row[0]..row[1]).step_by(TILE));
            first_pieces.push(piece_starts.len() as u32);
        }
        let (rows, pieces) = (row_starts.len() - 1, piece_starts.len());
        piece_starts.push(row_starts[rows]);
        let (columns, values) = ((0..pieces as u32).collect(), vec![T::one(); pieces]);
        let rejoin = CsrMatrix::upload(
            device,
            &HostMatrix { shape: [rows, pieces], row_starts: first_pieces, columns, values },
        )?;
        let cut = CutRows { piece_starts: device.upload(&piece_starts)?, rejoin };
        Ok(Self { tiles: device.upload(&tiles_of(&piece_starts))?, cut: Some(cut.into()) })
    }

    /// The product of `matrix`, which it was made for and which has an entry, with a vector.
    #[track_caller]
    pub fn multiply(&self, queue: LibraryQueue, matrix: &CsrMatrix<T>, x: Span) -> Result<Buffer<T>> {
        let Some(cut) = &self.cut else {
            return kernels::by_tiles(queue, (&self.tiles, &matrix.row_starts), matrix, x);
        };
        let pieces = kernels::by_tiles(queue, (&self.tiles, &cut.piece_starts), matrix, x)?;
        let pieces = Array::from_buffer(pieces, [cut.rejoin.shape[1]], Order::RowMajor)?;
        cut.rejoin.matmul(&queue, &pieces).map(Array::into_buffer)
    }
}
