//! Matrix products by cuBLAS, in the full precision of their elements.

use std::ffi::{c_int, c_void};
use std::sync::{Arc, LazyLock};

use lanework_backend::{Address, Error, Result, Stream};

use crate::compile::on_large_stack;
use crate::context::Context;
use crate::driver::sys::Handle;
use crate::toolkit::library::{Library, ToolkitLibrary, invoke};
use crate::{CudaStream, own, turns};

const WANTED: ToolkitLibrary = ToolkitLibrary {
    title: "cuBLAS",
    wheel: "nvidia-cublas",
    files: if cfg!(windows) {
        ["cublas64_13.dll", "cublas64_12.dll", "cublas64_11.dll"]
    } else {
        ["libcublas.so.13", "libcublas.so.12", "libcublas.so.11"]
    },
};
const ALLOC_FAILED: c_int = 3;

static CUBLAS: LazyLock<Option<Library>> = LazyLock::new(|| WANTED.find_in_turn());

/// A batch of matrices.
#[derive(Clone, Copy, Debug)]
pub struct BlasMatrix {
    /// Its first element.
    pub address: Address,
    /// Whether it is stored by rows.
    pub row_major: bool,
    /// The elements from one of the rows or columns that it is stored by to the next; at least their length.
    pub leading: usize,
    /// The elements from one matrix to the next; may be 0.
    pub batch_step: usize,
}

/// `result = left × right`, where the result is packed, by rows. No length is 0.
#[derive(Clone, Copy, Debug)]
pub struct BlasProduct {
    /// How many products there are.
    pub batch: usize,
    /// The rows of `left`, its columns, and the columns of `right`.
    pub lengths: [usize; 3],
    /// The first factor.
    pub left: BlasMatrix,
    /// The second.
    pub right: BlasMatrix,
    /// The result's first element.
    pub result: Address,
    /// Whether the numbers are `f64`.
    pub double: bool,
    /// Whether they are complex.
    pub complex: bool,
}

/// A device's handle of cuBLAS.
pub struct Blas {
    context: Arc<Context>,
    library: &'static Library,
    handle: Handle,
}

/// 1 or 0, which read as a real or as a complex number.
#[repr(C, align(16))]
struct BlasScalar<T>([T; 2]);

/// What stands for the type of the numbers in the name of a function of BLAS or LAPACK.
pub(crate) fn type_letter(double: bool, complex: bool) -> char {
    [['S', 'C'], ['D', 'Z']][usize::from(double)][usize::from(complex)]
}

fn check(context: &Context, function: &str, status: c_int) -> Result<()> {
    context.library_status(function, status, ALLOC_FAILED)
}

impl Blas {
    pub(crate) fn start(context: &Arc<Context>) -> Result<Self> {
        let missing =
            || WANTED.not_installed("a matrix product on a CUDA device", Some(context.driver.version));
        let library = CUBLAS.as_ref().ok_or_else(missing)?;
        let handle = on_large_stack(|| {
            let (_entered, mut handle, _turn) = (context.enter()?, Handle::default(), turns::for_library());
            // SAFETY: the signature is that of `cublas_api.h`, and the pointer is to a local.
            let status = unsafe { invoke!(library, cublasCreate_v2(&mut handle => *mut Handle)) };
            check(context, "cublasCreate", status).map(|()| handle)
        })?;
        Ok(Self { context: context.clone(), library, handle })
    }

    /// The work area that each product is lent.
    pub const WORK_BYTES: usize = 32 << 20;

    /// Queues a product.
    ///
    /// # Safety
    /// The matrices and `work` are of this device and of their sizes, and valid until it has run. The result and
    /// `work` overlap nothing.
    pub unsafe fn queue(&self, stream: &dyn Stream, product: &BlasProduct, work: Address) -> Result<()> {
        let BlasProduct { batch, lengths: [rows, inner, columns], left, right, result, double, complex } =
            *product;
        let lengths = [batch, rows, inner, columns, left.leading, right.leading];
        let [Ok(batch), Ok(rows), Ok(inner), Ok(columns), Ok(left_step), Ok(right_step)] =
            lengths.map(c_int::try_from)
        else {
            return Err(Error::Limit(format!(
                "the product has the batch, lengths and strides {lengths:?}, and cuBLAS takes at most {}",
                c_int::MAX
            )));
        };
        // cuBLAS stores by columns, so it is asked for the transpose: rightᵀ × leftᵀ.
        let [turn_left, turn_right] = [left, right].map(|factor| c_int::from(!factor.row_major));
        let (single, wide, zero) = (BlasScalar([1f32, 0.0]), BlasScalar([1f64, 0.0]), BlasScalar([0f64; 2]));
        let one: *const c_void = if double { wide.0.as_ptr().cast() } else { single.0.as_ptr().cast() };
        let letter = type_letter(double, complex);
        let gemm = format!("cublas{letter}gemm{}", if batch == 1 { "_v2" } else { "StridedBatched" });

        let (stream, _entered) = (own::<CudaStream>(stream)?.raw(), self.context.enter()?);
        let (library, handle, _turn) = (self.library, self.handle, turns::for_library());
        // SAFETY: the signatures are those of `cublas_api.h`, the factors are read before the call returns, and
        // the caller vouches for the addresses. Setting the stream forgets the work area, so it comes first.
        unsafe {
            let status = invoke!(library, cublasSetStream_v2(handle => Handle, stream => *mut c_void));
            check(&self.context, "cublasSetStream", status)?;
            let status = invoke!(library, cublasSetWorkspace_v2(handle => Handle, work => Address, Self::WORK_BYTES => usize));
            check(&self.context, "cublasSetWorkspace", status)?;
            let status = if batch == 1 {
                invoke!(library, [gemm](
                    handle => Handle, turn_right => c_int, turn_left => c_int, columns => c_int, rows => c_int, inner => c_int,
                    one => *const c_void, right.address => Address, right_step => c_int, left.address => Address,
                    left_step => c_int, zero.0.as_ptr() => *const f64, result => Address, columns => c_int
                ))
            } else {
                invoke!(library, [gemm](
                    handle => Handle, turn_right => c_int, turn_left => c_int, columns => c_int, rows => c_int, inner => c_int,
                    one => *const c_void, right.address => Address, right_step => c_int, right.batch_step as i64 => i64,
                    left.address => Address, left_step => c_int, left.batch_step as i64 => i64, zero.0.as_ptr() => *const f64,
                    result => Address, columns => c_int, i64::from(rows) * i64::from(columns) => i64, batch => c_int
                ))
            };
            check(&self.context, &gemm, status)
        }
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        let _turn = turns::for_library();
        // SAFETY: the signature is that of `cublas_api.h`, and the handle is ours.
        unsafe {
            if let Ok(destroy) = self.library.symbols.get(b"cublasDestroy_v2") {
                self.context.release::<Handle>(*destroy, self.handle);
            }
        }
    }
}
