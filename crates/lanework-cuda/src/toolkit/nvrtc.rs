//! CUDA C++ to PTX, by NVRTC.

use std::ffi::{CString, c_char, c_int};
use std::path::{Path, PathBuf};
use std::ptr::null;
use std::sync::LazyLock;

use lanework_backend::{Error, Result};
use libloading::Library;

use super::tool::program_directories;
use crate::compile::on_large_stack;
use crate::driver::sys::Handle;
use crate::driver::{string, text_in};

const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"]
};

/// A loaded NVRTC, and the headers of its toolkit.
struct Nvrtc {
    library: Library,
    headers: Option<PathBuf>,
}

static NVRTC: LazyLock<Option<Nvrtc>> = LazyLock::new(|| {
    let in_toolkit = program_directories().into_iter().find_map(|programs| {
        let library =
            ["../lib64", "../lib", "."].iter().find_map(|relative| open_in(&programs.join(relative)))?;
        Some(Nvrtc { library, headers: Some(programs.join("../include")).filter(|headers| headers.is_dir()) })
    });
    in_toolkit.or_else(|| {
        Some(Nvrtc { library: NAMES.iter().find_map(|name| open(name.as_ref()))?, headers: None })
    })
});

fn open(path: &Path) -> Option<Library> {
    // SAFETY: NVRTC's initialisers have no preconditions.
    unsafe { Library::new(path) }.ok()
}

fn open_in(directory: &Path) -> Option<Library> {
    let library = NAMES.iter().find_map(|name| open(&directory.join(name)))?;
    // NVRTC asks for its built-ins by name, which fails off the library path unless they are loaded already.
    for file in std::fs::read_dir(directory).into_iter().flatten().flatten() {
        if file.file_name().to_string_lossy().starts_with("libnvrtc-builtins.so.") {
            std::mem::forget(open(&file.path()));
        }
    }
    Some(library)
}

/// Calls a function of NVRTC whose parameters have the types of the arguments, and gives whether it succeeded.
macro_rules! nvrtc {
    ($nvrtc:expr, $name:ident($($argument:expr => $ty:ty),*)) => {
        $nvrtc.library
            .get::<unsafe extern "C" fn($($ty),*) -> c_int>(stringify!($name).as_bytes())
            .is_ok_and(|function| function($($argument),*) == 0)
    };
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
        let nvrtc = NVRTC.as_ref().ok_or_else(|| {
            Error::Unavailable(
                "CUDA C++ needs NVRTC, which is not installed; it comes with the CUDA toolkit, and with the Python \
                 wheel `nvidia-cuda-nvrtc`, and is looked for under CUDA_HOME and on the library path"
                    .into(),
            )
        })?;
        let mut all = vec!["-lineinfo".to_owned()];
        if !options
            .iter()
            .any(|option| option.starts_with("-arch") || option.starts_with("--gpu-architecture"))
        {
            all.push("-arch=compute_75".into());
        }
        all.extend_from_slice(options);
        all.extend(nvrtc.headers.iter().map(|headers| format!("-I{}", headers.display())));
        let all = all.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        Program::new(nvrtc, &c_string(source)?, &c_string(file)?)?
            .compile(&all, expression.map(c_string).transpose()?)
    })
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Invalid("the source or an option has a zero byte in it".into()))
}

struct Program(&'static Nvrtc, Handle);

impl Program {
    fn new(nvrtc: &'static Nvrtc, source: &CString, file: &CString) -> Result<Self> {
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
            nvrtc!(nvrtc, nvrtcGetPTX(program => Handle, ptx.as_mut_ptr() => *mut u8));
            if let Some(name) = expression {
                _ = nvrtc!(nvrtc, nvrtcGetLoweredName(program => Handle, name => *const c_char, &mut symbol => *mut *const c_char));
            }
            Ok(Translated { ptx: text_in(&ptx) + "\n", symbol: string(symbol) })
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the signature is that of `nvrtc.h`, and the program is not used again.
        _ = unsafe { nvrtc!(self.0, nvrtcDestroyProgram(&mut self.1 => *mut Handle)) };
    }
}
