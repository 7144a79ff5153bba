//! Reading foreign code, and finding an entry in it.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use lanework_cuda::toolkit;
use lanework_ptx::read::{self, Entry, Program};
use rustc_hash::FxHashMap;

use crate::Lock;
use crate::text::decode;
use crate::{Error, ErrorKind, Result};

/// The largest module that is read.
const MOST_BYTES: usize = 256 << 20;
const MOST_NAMES_LISTED: usize = 40;

/// What the driver is given.
pub(super) enum ForeignCode {
    Ptx { text: String, program: Program },
    Machine(Vec<u8>),
}

/// All the code of a module.
pub(super) struct ModuleCode {
    pub name: String,
    pub code: Arc<ForeignCode>,
    source: Option<CppSource>,
}

/// CUDA C++, which is compiled again for each entry that is named as C++ names it.
struct CppSource {
    text: String,
    options: Vec<String>,
    /// For each such name, the code and the entry's name there.
    instances: Lock<FxHashMap<String, (Arc<ForeignCode>, String)>>,
}

impl ForeignCode {
    fn from_ptx(text: &str) -> Result<Self> {
        if let Some((before, _)) = text.split_once('\0') {
            let line = before.matches('\n').count() + 1;
            return Err(Error::invalid(format!(
                "this is not PTX, a cubin or a fatbin: line {line} has a zero byte"
            )));
        }
        // The assembler refuses anything but ASCII, even in a comment.
        let ascii = |c: char| {
            if c.is_ascii() {
                c
            } else if c.is_whitespace() {
                ' '
            } else {
                '?'
            }
        };
        let text: String = text.chars().map(ascii).collect();
        let program =
            read::parse(&text).map_err(|error| Error::new(ErrorKind::Compile, error.to_string()))?;
        Ok(Self::Ptx { text, program })
    }

    /// What the PTX says of an entry.
    pub fn entry(&self, symbol: &str) -> Option<&Entry> {
        let Self::Ptx { program, .. } = self else { return None };
        program.entries.iter().find(|entry| entry.name == symbol)
    }
}

fn blame(name: &str, error: &Error) -> Error {
    Error::new(error.kind(), format!("{name}: {error}"))
}

fn within_limit(bytes: &[u8]) -> Result<&[u8]> {
    if bytes.len() > MOST_BYTES {
        return Err(Error::new(
            ErrorKind::Limit,
            format!("a module may have at most {} MiB", MOST_BYTES >> 20),
        ));
    }
    Ok(bytes)
}

impl ModuleCode {
    pub fn from_file(path: &Path) -> Result<Self> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::invalid(format!("cannot read {name}: {error}")))?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cu")) {
            let beside =
                path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(".".as_ref());
            return Self::from_source(&name, &bytes, vec![format!("-I{}", beside.display())]);
        }
        Self::from_bytes(&name, &bytes)
    }

    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let read = || match toolkit::format_of(within_limit(bytes)?).map_err(Error::backend)? {
            Some(_) => Ok(ForeignCode::Machine(bytes.to_vec())),
            None => ForeignCode::from_ptx(&decode(bytes)),
        };
        let code = read().map_err(|error| blame(name, &error))?;
        Ok(Self { name: name.to_owned(), code: Arc::new(code), source: None })
    }

    pub fn from_source(name: &str, bytes: &[u8], options: Vec<String>) -> Result<Self> {
        let compile = || {
            let source =
                CppSource { text: decode(within_limit(bytes)?), options, instances: Lock::default() };
            let (code, _) = source.compile(name, None)?;
            Ok(Self { name: name.to_owned(), code, source: Some(source) })
        };
        compile().map_err(|error| blame(name, &error))
    }

    /// The code that holds an entry, and the entry's name there. Machine code is taken at its word.
    pub fn find(&self, entry: &str) -> Result<(Arc<ForeignCode>, String)> {
        let ForeignCode::Ptx { program, .. } = &*self.code else {
            return Ok((self.code.clone(), entry.to_owned()));
        };
        if self.code.entry(entry).is_some() {
            return Ok((self.code.clone(), entry.to_owned()));
        }
        let missing = self.missing(entry, program.entries.iter().map(|entry| &*entry.name));
        let Some(source) = self.source.as_ref().filter(|_| is_name_expression(entry)) else {
            return Err(missing);
        };
        let (instance, symbol) = source
            .instance(&self.name, entry)
            .map_err(|error| Error::invalid(format!("{missing}\nAs a C++ name: {error}")))?;
        // Entries share `__device__` variables only if they run from the same code.
        Ok((if self.code.entry(&symbol).is_some() { self.code.clone() } else { instance }, symbol))
    }

    pub fn missing<'a>(&self, entry: &str, present: impl ExactSizeIterator<Item = &'a str>) -> Error {
        let unlisted = present.len().saturating_sub(MOST_NAMES_LISTED);
        let mut names: Vec<_> = present.take(MOST_NAMES_LISTED).map(|name| format!("`{name}`")).collect();
        names.extend((unlisted > 0).then(|| format!("and {unlisted} more")));
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        Error::invalid(format!("{} has no entry `{entry}`; it has {names}", self.name))
    }

    /// What line numbers in the PTX refer to.
    pub fn ptx_name(&self) -> String {
        if self.source.is_some() { format!("{} (as PTX)", self.name) } else { self.name.clone() }
    }

    /// An error with the module's name in it. That of a lost device stays as it is.
    pub fn blame(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::DeviceLost { error } else { blame(&self.name, &error) }
    }
}

/// Whether `name` can only be a qualified name with template arguments: NVRTC pastes it into the source.
fn is_name_expression(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:<>, *-".contains(c))
}

impl CppSource {
    fn compile(&self, name: &str, expression: Option<&str>) -> Result<(Arc<ForeignCode>, String)> {
        let translated =
            toolkit::translate(&self.text, name, &self.options, expression).map_err(Error::backend)?;
        Ok((Arc::new(ForeignCode::from_ptx(&translated.ptx)?), translated.symbol.unwrap_or_default()))
    }

    fn instance(&self, name: &str, expression: &str) -> Result<(Arc<ForeignCode>, String)> {
        let mut instances = self.instances.lock();
        if !instances.contains_key(expression) {
            instances.insert(expression.to_owned(), self.compile(name, Some(expression))?);
        }
        Ok(instances[expression].clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs ptxas"]
    fn kernels_that_the_source_defines_share_its_variables() {
        let source = "__device__ int level;
            namespace tank { __global__ void fill(int to) { level = to; } }
            template <class T> __global__ void gauge(T* out) { *out = level; }
            template __global__ void gauge(float*);";
        let library = ModuleCode::from_source("tank.cu", source.as_bytes(), Vec::new()).unwrap();
        let shares = |entry| Arc::ptr_eq(&library.find(entry).unwrap().0, &library.code);
        assert_eq!(["tank::fill", "gauge<float>", "gauge<double>"].map(shares), [true, true, false]);
    }
}
