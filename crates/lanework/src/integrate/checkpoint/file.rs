//! The checkpoint's file, which one run at a time holds.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::runtime::files;
use crate::{Error, Result};

/// Several times the largest that the limits on dimensions and bins allow.
const MOST_BYTES: u64 = 64 << 20;

pub(in crate::integrate) struct Checkpoint<'a> {
    /// As the user wrote it.
    name: &'a Path,
    /// With links followed, so that all its names share one lock.
    target: PathBuf,
    /// A file beside it, because each write replaces the checkpoint. The system unlocks it if the process dies.
    lock: File,
}

fn lock_path(target: &Path) -> PathBuf {
    target.with_added_extension("lanework-lock")
}

fn failed(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::of_file(format_args!("cannot {verb} the checkpoint {}", path.display()), error)
}

/// Whether this run now holds the lock, or has to do without.
fn acquire(lock: &File, name: &Path) -> io::Result<bool> {
    match lock.try_lock() {
        // One that is not empty has been removed since it was opened, and another run may hold its successor.
        Ok(()) => Ok(lock.metadata()?.len() == 0),
        Err(TryLockError::WouldBlock) => Ok(false),
        // Some file systems of clusters are mounted without locks.
        Err(TryLockError::Error(error)) => {
            tracing::warn!(target: "lanework", "the checkpoint {} is not locked: {error}", name.display());
            Ok(true)
        }
    }
}

impl<'a> Checkpoint<'a> {
    /// Locks it, whether or not it exists yet.
    pub fn open(name: &'a Path) -> Result<Self> {
        if fs::metadata(name).is_ok_and(|metadata| !metadata.is_file()) {
            let error = io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file");
            return Err(failed("read", name, &error));
        }
        let unwritable = |error| failed("write", name, &error);
        let target = fs::canonicalize(name).or_else(|_| std::path::absolute(name)).map_err(unwritable)?;
        let lock = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(lock_path(&target))
            .map_err(unwritable)?;
        if !acquire(&lock, name).map_err(unwritable)? {
            return Err(Error::invalid(format!(
                "the checkpoint {} is in use by another run; wait for that to end, or name another",
                name.display()
            )));
        }
        files::remove_leftovers(&target);
        Ok(Self { name, target, lock })
    }

    /// The bytes of the file; none if it does not exist.
    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match File::open(&self.target).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(failed("read", self.name, &error)),
            _ => Ok(bytes),
        }
    }

    /// Replaces the file in one step, so that a kill leaves the old text or the new.
    pub fn write(&self, text: &str) -> Result<()> {
        files::replace(&self.target, |file| file.write_all(text.as_bytes()))
            .map_err(|error| failed("write", self.name, &error))
    }

    /// `problem` ends a sentence.
    pub fn refusal(&self, problem: &str) -> Error {
        let name = self.name.display();
        Error::invalid(format!("the checkpoint {name} {problem}; to start afresh, remove it or name another"))
    }
}

impl Drop for Checkpoint<'_> {
    fn drop(&mut self) {
        if fs::remove_file(lock_path(&self.target)).is_ok() {
            // For a run that has opened it already: see `acquire`.
            self.lock.set_len(1).ok();
        }
    }
}
