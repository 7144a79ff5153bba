//! Ranges for Nsight and other NVTX tools.
//!
//! NVTX has no library to call. A tool names its own in an environment variable, and that library, once started,
//! writes its functions into tables that the program lends it.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The functions in each of NVTX 3's modules, which count from 1. The first function of each is never used.
const MODULE_SIZES: [usize; 6] = [16, 9, 15, 7, 16, 7];
const ROW: usize = 17;
/// Places in the first module.
const RANGE_PUSH_A: usize = 9;
const RANGE_POP: usize = 11;

type Function = AtomicPtr<c_void>;
static FUNCTIONS: [[Function; ROW]; MODULE_SIZES.len()] =
    [const { [const { AtomicPtr::new(ptr::null_mut()) }; ROW] }; _];
/// What the tool is given: a pointer to each function's place.
static TABLES: [[AtomicPtr<Function>; ROW]; MODULE_SIZES.len()] =
    [const { [const { AtomicPtr::new(ptr::null_mut()) }; ROW] }; _];

#[repr(C)]
struct Callbacks {
    size: usize,
    function_table: unsafe extern "system" fn(c_int, *mut *const AtomicPtr<Function>, *mut c_uint) -> c_int,
}

#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_tool_version: extern "system" fn(u32),
}

/// # Safety
/// Each pointer is null, or may be written.
unsafe extern "system" fn function_table(
    module: c_int,
    table: *mut *const AtomicPtr<Function>,
    size: *mut c_uint,
) -> c_int {
    let index = (module as usize).wrapping_sub(1);
    let Some(&functions) = MODULE_SIZES.get(index) else { return 0 };
    for (entry, function) in TABLES[index].iter().zip(&FUNCTIONS[index]).take(functions).skip(1) {
        entry.store(ptr::from_ref(function).cast_mut(), Ordering::Relaxed);
    }
    // SAFETY: the caller's promise.
    unsafe {
        if !table.is_null() {
            table.write(TABLES[index].as_ptr());
        }
        if !size.is_null() {
            size.write(functions as c_uint);
        }
    }
    1
}

extern "system" fn export_table(id: u32) -> *const c_void {
    extern "system" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { size: size_of::<Callbacks>(), function_table };
    static VERSION: VersionInfo =
        VersionInfo { size: size_of::<VersionInfo>(), version: 3, reserved: 0, set_tool_version: ignore };
    match id {
        1 => ptr::from_ref(&CALLBACKS).cast(),
        3 => ptr::from_ref(&VERSION).cast(),
        _ => ptr::null(),
    }
}

struct Tool {
    push: unsafe extern "system" fn(*const c_char) -> c_int,
    pop: unsafe extern "system" fn() -> c_int,
}

fn attach() -> Option<Tool> {
    type Start = unsafe extern "system" fn(extern "system" fn(u32) -> *const c_void) -> c_int;
    let path = std::env::var_os("NVTX_INJECTION64_PATH").filter(|path| !path.is_empty())?;
    let complain =
        |error: &libloading::Error| tracing::warn!(target: "lanework", "cannot start the NVTX tool: {error}");
    // SAFETY: whoever set the variable asks for this library to run, and NVTX fixes the types of its functions.
    // It is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(path).inspect_err(complain).ok()?));
        let start = library.get::<Start>(b"InitializeInjectionNvtx2\0").inspect_err(complain).ok()?;
        if start(export_table) == 0 {
            return None;
        }
        let [push, pop] = [RANGE_PUSH_A, RANGE_POP].map(|index| FUNCTIONS[0][index].load(Ordering::Acquire));
        Some(Tool {
            push: std::mem::transmute::<
                *mut c_void,
                Option<unsafe extern "system" fn(*const c_char) -> c_int>,
            >(push)?,
            pop: std::mem::transmute::<*mut c_void, Option<unsafe extern "system" fn() -> c_int>>(pop)?,
        })
    }
}

/// A range on this thread, which ends when it is dropped.
pub(crate) struct Range(&'static Tool);

impl Range {
    /// Opens a range, if a tool is attached.
    #[inline]
    pub fn open(name: impl FnOnce() -> String) -> Option<Self> {
        static TOOL: OnceLock<Option<Tool>> = OnceLock::new();
        let tool = TOOL.get_or_init(attach).as_ref()?;
        let name = CString::new(name().replace('\0', " ")).ok()?;
        // SAFETY: the tool copies the text.
        unsafe { (tool.push)(name.as_ptr()) };
        Some(Self(tool))
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        // SAFETY: this ends the range that `open` began.
        unsafe { (self.0.pop)() };
    }
}
