//! Finding and calling the toolkit's shared libraries.

use std::path::{Path, PathBuf};

use lanework_backend::Error;

use super::tool::program_directories;
use crate::driver::Driver;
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

/// A library of the toolkit, and how to get it.
pub(crate) struct ToolkitLibrary {
    pub title: &'static str,
    /// The Python wheel for CUDA 13. Those before it have the major version after their names.
    pub wheel: &'static str,
    /// The file's name in each of [`MAJOR_VERSIONS`].
    pub files: [&'static str; 3],
}

const MAJOR_VERSIONS: [u32; 3] = [13, 12, 11];

impl ToolkitLibrary {
    /// The files that work with a driver, newest first. A library needs one of at least its own major version.
    fn files_for(&self, driver: Option<u32>) -> &[&'static str] {
        let too_new = |&&major: &&u32| driver.is_some_and(|version| 1000 * major > version);
        &self.files[MAJOR_VERSIONS.iter().take_while(too_new).count()..]
    }

    /// Each installed copy that works with a driver: those in the toolkit, then those on the library path.
    pub fn copies(&self, driver: Option<u32>) -> impl Iterator<Item = Library> {
        let files = self.files_for(driver);
        // A wheel that holds only libraries has no `bin` to go through.
        let toolkits = program_directories()
            .into_iter()
            .filter_map(|programs| Some(programs.canonicalize().unwrap_or(programs).parent()?.to_owned()));
        let directories = toolkits.flat_map(|toolkit| ["lib64", "lib", "bin"].map(|name| toolkit.join(name)));
        let in_toolkit =
            directories.flat_map(move |directory| files.iter().map(move |file| directory.join(file)));
        in_toolkit.chain(files.iter().map(PathBuf::from)).filter_map(|path| Library::open(&path))
    }

    /// The first copy that works with this machine's driver, of a library that is called under [`turns::for_library`].
    pub fn find_in_turn(&self) -> Option<Library> {
        let _turn = turns::for_library();
        self.copies(Driver::installed_version()).next()
    }

    /// The error for when there is no copy that works with a driver.
    pub fn not_installed(&self, need: &str, driver: Option<u32>) -> Error {
        let (version, suffix) = match driver.map(|version| version / 1000) {
            Some(major) if major < MAJOR_VERSIONS[0] => {
                (format!(" for CUDA {major}, the newest that this driver runs"), format!("-cu{major}"))
            }
            _ => Default::default(),
        };
        let Self { title, wheel, .. } = self;
        Error::Unavailable(format!(
            "{need} needs {title}, which is not installed{version}; it comes with the CUDA toolkit, and with the Python \
             wheel `{wheel}{suffix}`. Set CUDA_HOME to the folder that holds its `lib`, or put that on the library path"
        ))
    }
}

impl Library {
    pub fn open(path: &Path) -> Option<Self> {
        // SAFETY: the initialisers of NVIDIA's libraries have no preconditions.
        let symbols = unsafe { libloading::Library::new(path) }.ok()?;
        Some(Self {
            symbols,
            directory: path.parent().filter(|parent| parent.is_absolute()).map(Path::to_owned),
        })
    }

    /// The same library, with its directory even if the system found it. `function` is any that it exports.
    #[cfg(unix)]
    pub fn located(self, function: &str) -> Self {
        use std::os::unix::ffi::OsStrExt;
        // SAFETY: the symbol is only read as an address, `Dl_info` may be all zeros, and after a success its name is a
        // string that lives as long as the library.
        let directory = self.directory.or_else(|| unsafe {
            let address = *self.symbols.get::<*const std::ffi::c_void>(function.as_bytes()).ok()?;
            let mut found: libc::Dl_info = std::mem::zeroed();
            let name = (libc::dladdr(address, &mut found) != 0)
                .then(|| std::ffi::CStr::from_ptr(found.dli_fname))?;
            Some(Path::new(std::ffi::OsStr::from_bytes(name.to_bytes())).parent()?.to_owned())
        });
        Self { directory, ..self }
    }

    #[cfg(not(unix))]
    pub fn located(self, _: &str) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ABSENT: ToolkitLibrary = ToolkitLibrary {
        title: "cuFFT",
        wheel: "nvidia-cufft",
        files: ["absent.so.12", "absent.so.11", "absent.so.10"],
    };

    #[test]
    fn a_library_that_is_newer_than_the_driver_is_passed_over() {
        let drivers = [None, Some(14_000), Some(13_000), Some(12_090), Some(12_000), Some(11_040)];
        assert_eq!(drivers.map(|driver| ABSENT.files_for(driver).len()), [3, 3, 3, 2, 2, 1]);
        assert_eq!(ABSENT.files_for(Some(12_040)), ["absent.so.11", "absent.so.10"]);
    }

    #[test]
    fn a_missing_library_is_not_found_and_its_error_says_where_to_get_it() {
        assert!(ABSENT.find_in_turn().is_none());
        for (driver, wheel) in [(13_000, "wheel `nvidia-cufft`"), (12_040, "wheel `nvidia-cufft-cu12`")] {
            let Error::Unavailable(text) = ABSENT.not_installed("an FFT", Some(driver)) else {
                panic!("it is not `Unavailable`")
            };
            for part in ["an FFT needs cuFFT", "CUDA toolkit", wheel, "CUDA_HOME"] {
                assert!(text.contains(part), "{text}");
            }
        }
    }
}
