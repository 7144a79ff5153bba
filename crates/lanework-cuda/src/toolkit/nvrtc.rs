//! CUDA C++ to PTX, by NVRTC.

use std::ffi::{CString, c_char, c_int};
use std::ptr::null;
use std::sync::LazyLock;

use lanework_backend::{Error, Result};

use super::library::{Library, ToolkitLibrary, invoke};
use crate::compile::on_large_stack;
use crate::driver::sys::Handle;
use crate::driver::{Driver, string, text_in};

const WANTED: ToolkitLibrary = ToolkitLibrary {
    title: "NVRTC",
    wheel: "nvidia-cuda-nvrtc",
    files: if cfg!(windows) {
        ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"]
    } else {
        ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"]
    },
};

/// Where headers lie, from the folder above the library's. CUDA 13 keeps those of C++ apart, and before it each wheel
/// had a folder of its own.
const INCLUDES: [&str; 5] =
    ["include", "include/cccl", "../cuda_runtime/include", "../cuda_cccl/include", "../cuda_nvcc/include"];

static NVRTC: LazyLock<Option<Library>> = LazyLock::new(|| {
    // A driver refuses the PTX of any later NVRTC, even of its own major version. Such PTX can still be inspected.
    let driver = Driver::installed_version();
    let suitable = WANTED.copies(driver).find(|nvrtc| driver.is_none_or(|newest| version(nvrtc) <= newest));
    let nvrtc = suitable.or_else(|| WANTED.copies(None).next())?.located("nvrtcVersion");
    // NVRTC asks for its built-ins by name, which fails off the library path unless they are loaded already.
    for file in nvrtc.directory.iter().flat_map(std::fs::read_dir).flatten().flatten() {
        if file.file_name().to_string_lossy().starts_with("libnvrtc-builtins.so.") {
            std::mem::forget(Library::open(&file.path()));
        }
    }
    Some(nvrtc)
});

/// Calls a function of NVRTC, and gives whether it succeeded.
macro_rules! nvrtc {
    ($($call:tt)*) => {
        invoke!($($call)*) == 0
    };
}

/// As [`Driver::version`].
fn version(nvrtc: &Library) -> u32 {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the signature is that of `nvrtc.h`, and the pointers are to locals.
    _ = unsafe { invoke!(nvrtc, nvrtcVersion(&mut major => *mut c_int, &mut minor => *mut c_int)) };
    (1000 * major + 10 * minor) as u32
}

/// The PTX of a C++ source.
pub struct Translated {
    /// The text.
    pub ptx: String,
    /// The entry's name for the expression that was asked for.
    pub symbol: Option<String>,
}

/// Compiles `source`, which errors and line information call `file`. `expression` names a kernel as C++ would,
/// such as `norms<float>`, and instantiates it.
pub fn translate(
    source: &str,
    file: &str,
    options: &[String],
    expression: Option<&str>,
) -> Result<Translated> {
    on_large_stack(|| {
        let nvrtc =
            NVRTC.as_ref().ok_or_else(|| WANTED.not_installed("CUDA C++", Driver::installed_version()))?;
        let mut all = vec!["-lineinfo".to_owned()];
        if !options
            .iter()
            .any(|option| option.starts_with("-arch") || option.starts_with("--gpu-architecture"))
        {
            all.push("-arch=compute_75".into());
        }
        all.extend_from_slice(options);
        let includes =
            nvrtc.directory.iter().flat_map(|directory| INCLUDES.map(|to| directory.join("..").join(to)));
        all.extend(includes.filter(|folder| folder.is_dir()).map(|folder| format!("-I{}", folder.display())));
        let all = all.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        NvrtcProgram::new(nvrtc, &c_string(source)?, &c_string(file)?)?
            .compile(&all, expression.map(c_string).transpose()?)
    })
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Invalid("the source or an option has a zero byte in it".into()))
}

struct NvrtcProgram(&'static Library, Handle);

impl NvrtcProgram {
    fn new(nvrtc: &'static Library, source: &CString, file: &CString) -> Result<Self> {
        let mut handle = Handle::default();
        type Names = *const *const c_char;
        // SAFETY: the signature is that of `nvrtc.h`, and the strings are copied.
        let made = unsafe {
            nvrtc!(nvrtc, nvrtcCreateProgram(
                &mut handle => *mut Handle, source.as_ptr() => *const c_char, file.as_ptr() => *const c_char,
                0 => c_int, null() => Names, null() => Names
            ))
        };
        if made { Ok(Self(nvrtc, handle)) } else { Err(Error::Driver("NVRTC cannot start a program".into())) }
    }

    fn compile(&self, options: &[CString], expression: Option<CString>) -> Result<Translated> {
        let Self(nvrtc, program) = *self;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut size, mut symbol) = (0, null());
        // SAFETY: the signatures are those of `nvrtc.h`, each buffer has the size that NVRTC asked for, and the
        // symbol lives as long as the program.
        unsafe {
            let expression = expression.as_ref().map(|expression| expression.as_ptr());
            let compiled = expression.is_none_or(
                |name| nvrtc!(nvrtc, nvrtcAddNameExpression(program => Handle, name => *const c_char)),
            ) && nvrtc!(nvrtc, nvrtcCompileProgram(
                program => Handle, options.len() as c_int => c_int, options.as_ptr() => *const *const c_char
            )) && nvrtc!(nvrtc, nvrtcGetPTXSize(program => Handle, &mut size => *mut usize));
            if !compiled {
                _ = nvrtc!(nvrtc, nvrtcGetProgramLogSize(program => Handle, &mut size => *mut usize));
                let mut log = vec![0; size + 1];
                _ = nvrtc!(nvrtc, nvrtcGetProgramLog(program => Handle, log.as_mut_ptr() => *mut u8));
                return Err(Error::Compile(format!("the CUDA C++ does not compile\n{}", text_in(&log))));
            }
            let mut ptx = vec![0; size + 1];
            _ = nvrtc!(nvrtc, nvrtcGetPTX(program => Handle, ptx.as_mut_ptr() => *mut u8));
            if let Some(name) = expression {
                _ = nvrtc!(nvrtc, nvrtcGetLoweredName(program => Handle, name => *const c_char, &mut symbol => *mut *const c_char));
            }
            Ok(Translated { ptx: text_in(&ptx) + "\n", symbol: string(symbol) })
        }
    }
}

impl Drop for NvrtcProgram {
    fn drop(&mut self) {
        // SAFETY: the signature is that of `nvrtc.h`, and the program is not used again.
        _ = unsafe { nvrtc!(self.0, nvrtcDestroyProgram(&mut self.1 => *mut Handle)) };
    }
}
