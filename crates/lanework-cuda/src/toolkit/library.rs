//! Finding and calling the toolkit's shared libraries.

use std::path::{Path, PathBuf};

use lanework_backend::Error;

use super::tool::program_directories;
use crate::turns;

/// What a call gives if the library lacks the function.
pub(crate) const NO_SUCH_FUNCTION: i32 = -1;

/// Calls a function of a [`Library`] whose parameters have the given types, and gives its status.
macro_rules! invoke {
    ($library:expr, $name:ident $arguments:tt) => {
        invoke!($library, [stringify!($name)] $arguments)
    };
    ($library:expr, [$name:expr] ($($argument:expr => $ty:ty),*)) => {
        $library
            .symbols
            .get::<unsafe extern "system" fn($($ty),*) -> std::ffi::c_int>($name.as_bytes())
            .map_or($crate::toolkit::library::NO_SUCH_FUNCTION, |function| function($($argument),*))
    };
}
pub(crate) use invoke;

pub(crate) struct Library {
    pub symbols: libloading::Library,
    /// Where it lies, unless the system found it.
    pub directory: Option<PathBuf>,
}

impl Library {
    /// The first of `names` in the toolkit, or else on the library path.
    pub fn find(names: &[&str]) -> Option<Self> {
        let directories = program_directories().into_iter();
        let mut directories =
            directories.flat_map(|programs| ["../lib64", "../lib", "../bin"].map(|to| programs.join(to)));
        let in_toolkit =
            directories.find_map(|directory| names.iter().find_map(|name| Self::open(&directory.join(name))));
        in_toolkit.or_else(|| names.iter().find_map(|name| Self::open(name.as_ref())))
    }

    /// As [`find`](Self::find), for a library that is called under [`turns::for_library`].
    pub fn find_in_turn(names: &[&str]) -> Option<Self> {
        let _turn = turns::for_library();
        Self::find(names)
    }

    pub fn open(path: &Path) -> Option<Self> {
        // SAFETY: the initialisers of NVIDIA's libraries have no preconditions.
        let symbols = unsafe { libloading::Library::new(path) }.ok()?;
        Some(Self {
            symbols,
            directory: path.parent().filter(|parent| parent.is_absolute()).map(Path::to_owned),
        })
    }
}

/// The error for a library that [`Library::find`] does not find.
pub(crate) fn not_installed(need: &str, library: &str, wheel: &str) -> Error {
    Error::Unavailable(format!(
        "{need} needs {library}, which is not installed; it comes with the CUDA toolkit, and with the Python wheel \
         `{wheel}`, and is looked for under CUDA_HOME and on the library path"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_library_is_not_found_and_its_error_says_where_to_get_it() {
        assert!(Library::find_in_turn(&["liblanework-absent.so.1"]).is_none());
        let Error::Unavailable(text) = not_installed("an FFT", "cuFFT", "nvidia-cufft") else {
            panic!("it is not `Unavailable`")
        };
        for part in ["an FFT needs cuFFT", "CUDA toolkit", "wheel `nvidia-cufft`", "CUDA_HOME"] {
            assert!(text.contains(part), "{text}");
        }
    }
}
