//! From PTX to machine code, by the driver's own compiler.

use std::ffi::{CString, c_int, c_uint, c_void};
use std::ptr::{null_mut, without_provenance_mut};

use lanework_backend::{Error, Result};

use crate::context::Context;
use crate::driver::sys::{self, Handle, Status, status};
use crate::driver::{Driver, call, text_in};

/// The compiler recurses over large functions, and the caller's stack may be small. Untouched pages are free.
const COMPILER_STACK_BYTES: usize = 256 << 20;
const LOG_BYTES: usize = 16 << 10;

/// Runs `work`, and meanwhile reads the driver's compiler from disk. On a machine that has not used it yet, the
/// first compile would otherwise spend most of its time on that.
pub(crate) fn fetch_compiler_during<T>(work: impl FnOnce() -> T) -> T {
    let fetch = || {
        let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
        let driver = maps.lines().find(|line| line.contains("/libcuda.so."))?;
        let compiler = driver[driver.find('/')?..].replace("/libcuda.so.", "/libnvidia-ptxjitcompiler.so.");
        let mut file = std::io::BufReader::with_capacity(1 << 20, std::fs::File::open(compiler).ok()?);
        std::io::copy(&mut file, &mut std::io::sink()).ok()
    };
    std::thread::scope(|scope| {
        _ = std::thread::Builder::new().spawn_scoped(scope, fetch);
        work()
    })
}

pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let builder =
            std::thread::Builder::new().name("lanework-compile".into()).stack_size(COMPILER_STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).map_err(|error| {
            Error::Compile(format!("no thread could be started for the compiler: {error}"))
        })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Options for the driver's compiler, with a place for its complaints.
pub(crate) struct JitOptions {
    pub names: [c_int; 3],
    pub values: [*mut c_void; 3],
    log: Vec<u8>,
}

impl JitOptions {
    pub const COUNT: c_uint = 3;

    pub fn new() -> Self {
        let mut log = vec![0; LOG_BYTES];
        Self {
            names: [
                sys::JIT_ERROR_LOG_BUFFER,
                sys::JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                sys::JIT_GENERATE_LINE_INFO,
            ],
            values: [log.as_mut_ptr().cast(), without_provenance_mut(LOG_BYTES), without_provenance_mut(1)],
            log,
        }
    }

    /// What a status of the compiler or the loader means, with the log.
    pub fn check(&self, driver: &Driver, function: &'static str, code: Status) -> Result<()> {
        let cause = match (code, driver.check(function, code)) {
            (status::UNSUPPORTED_PTX_VERSION, _) => format!(
                "its PTX version is newer than this driver, which is for CUDA {}; update the driver, or build with \
                 that toolkit",
                driver.cuda_version()
            ),
            (status::NO_BINARY_FOR_GPU, _) => "it has no code that this GPU can run".to_owned(),
            (status::JIT_COMPILER_NOT_FOUND, _) => {
                "the driver's compiler, libnvidia-ptxjitcompiler, is not installed".to_owned()
            }
            (_, Err(Error::Driver(_))) => driver.describe(code),
            (_, other) => return other,
        };
        let log = text_in(&self.log);
        Err(Error::Compile(if log.is_empty() { cause } else { format!("{cause}\n{log}") }))
    }
}

/// Goes through the linker, because loading PTX directly takes a lock that lets only one thread compile.
pub(crate) fn assemble(context: &Context, ptx: &str) -> Result<Vec<u8>> {
    let text = CString::new(ptx).map_err(|_| Error::Invalid("the PTX has a zero byte in it".into()))?;
    let (driver, _entered) = (context.driver, context.enter()?);
    let (mut options, mut link) = (JitOptions::new(), Handle::default());
    let (mut cubin, mut bytes) = (null_mut(), 0);
    // SAFETY: the options outlive the link, and the cubin is copied before the link, which owns it, is destroyed.
    unsafe {
        let (names, values) = (options.names.as_mut_ptr(), options.values.as_mut_ptr());
        call!(driver, cuLinkCreate_v2(JitOptions::COUNT, names, values, &mut link))?;
        let (data, size) = (text.as_ptr().cast(), text.as_bytes_with_nul().len());
        let add = driver.functions.cuLinkAddData_v2;
        let mut code = add(link, sys::JIT_INPUT_PTX, data, size, c"PTX".as_ptr(), 0, null_mut(), null_mut());
        if code == status::SUCCESS {
            code = (driver.functions.cuLinkComplete)(link, &mut cubin, &mut bytes);
        }
        let outcome = options.check(driver, "cuLinkComplete", code);
        let cubin = outcome.map(|()| std::slice::from_raw_parts(cubin.cast::<u8>(), bytes).to_vec());
        (driver.functions.cuLinkDestroy)(link);
        cubin
    }
}
