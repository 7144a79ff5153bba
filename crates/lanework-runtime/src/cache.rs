//! Compiled code on disk.
//!
//! An entry is a file named by the SHA-256 of its key. It holds the SHA-256 of that name and the product, and then
//! the product. It is written under another name and renamed, so no reader sees half of one, and no lock is needed.
//! Whatever goes wrong, the code is compiled again.
//!
//! Listing the entries is heavy on a network's disk, where every rank of a job may write at once. So once there are
//! many, only a few writes, drawn by lot, evict, and they leave room for the writes in between.

use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use sha2::{Digest, Sha256};

/// The folder's name has the version of the entries' form.
const FOLDER: &str = "kernels-1";
const DEFAULT_MEBIBYTES: u64 = 1024;
const MOST_ENTRIES: usize = 4096;
/// Up to this many files, every write evicts.
const FEW_FILES: usize = 64;
/// With more, this many writes evict, on average, in the time that it takes to fill the cache.
const SWEEPS_A_FILL: f64 = 64.0;
/// Such a write frees one part in this many.
const HEADROOM: usize = 8;
/// A read does not renew a time that is this recent.
const FRESH: Duration = Duration::from_secs(60);
/// A temporary file of this age was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(600);
const DIGEST_BYTES: usize = 32;

/// The compile cache of this user.
pub struct DiskCache {
    directory: Option<PathBuf>,
    limit: u64,
}

struct CachedFile {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
    temporary: bool,
}

impl DiskCache {
    /// The cache that `LANEWORK_CACHE_DIR` and `LANEWORK_CACHE_MB` describe.
    pub fn from_environment() -> Self {
        let named = std::env::var_os("LANEWORK_CACHE_DIR").filter(|path| !path.is_empty());
        let usual = || Some(choose_native_strategy().ok()?.cache_dir().join("lanework"));
        let base = named.map(PathBuf::from).or_else(usual);
        let mebibytes = std::env::var("LANEWORK_CACHE_MB").ok().and_then(|text| {
            let parsed = text.trim().parse::<u64>();
            parsed
                .inspect_err(
                    |error| tracing::warn!(target: "lanework", "LANEWORK_CACHE_MB is {text:?}: {error}"),
                )
                .ok()
        });
        Self::under(base, mebibytes.unwrap_or(DEFAULT_MEBIBYTES).saturating_mul(1 << 20))
    }

    pub(crate) fn under(base: Option<PathBuf>, limit: u64) -> Self {
        Self { directory: base.map(|base| base.join(FOLDER)), limit }
    }

    /// Where the entries are, unless the user has no home.
    pub fn directory(&self) -> Option<&Path> {
        self.directory.as_deref()
    }

    /// The most bytes that it keeps.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// The number of entries, and their bytes.
    pub fn usage(&self) -> io::Result<(usize, u64)> {
        let entries = self.list()?.into_iter().filter(|stored| !stored.temporary);
        Ok(entries.fold((0, 0), |(count, bytes), stored| (count + 1, bytes + stored.bytes)))
    }

    /// Deletes every entry, and no other file.
    pub fn clear(&self) -> io::Result<()> {
        self.list()?.iter().try_for_each(|stored| match fs::remove_file(&stored.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        })
    }

    fn list(&self) -> io::Result<Vec<CachedFile>> {
        let Some(directory) = self.directory().filter(|directory| directory.exists()) else {
            return Ok(Vec::new());
        };
        let stored = fs::read_dir(directory)?.filter_map(|file| {
            let file = file.ok()?;
            let (name, metadata) = (file.file_name().into_string().ok()?, file.metadata().ok()?);
            let (stem, rest) = name.split_at_checked(2 * DIGEST_BYTES)?;
            let temporary = rest.ends_with(".partial");
            let ours = stem.bytes().all(|digit| digit.is_ascii_hexdigit()) && (temporary || rest.is_empty());
            let stored = CachedFile {
                path: file.path(),
                bytes: metadata.len(),
                used: metadata.modified().ok()?,
                temporary,
            };
            (ours && !metadata.is_dir()).then_some(stored)
        });
        Ok(stored.collect())
    }

    /// The folder, if the cache is on and only this user can use it. Its files become running code.
    fn private_directory(&self) -> io::Result<&Path> {
        let directory = self.directory().filter(|_| self.limit > 0).ok_or(io::ErrorKind::NotFound)?;
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(directory)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let metadata = fs::symlink_metadata(directory)?;
            // SAFETY: the call has no precondition.
            if metadata.uid() != unsafe { libc::geteuid() } || metadata.mode() & 0o077 != 0 {
                let message = format!("{} is not private to this user", directory.display());
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
            }
        }
        Ok(directory)
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let path = self.private_directory()?.join(name);
        let metadata = fs::symlink_metadata(&path)?;
        if !metadata.is_file() || metadata.len() > self.limit {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut bytes = fs::read(&path)?;
        match bytes.split_at_checked(DIGEST_BYTES) {
            Some((sum, product)) if sum == digest(&[name.as_bytes(), product]) => bytes.drain(..DIGEST_BYTES),
            _ => return Err(io::ErrorKind::InvalidData.into()),
        };
        // Eviction goes by this time. On a read-only disk it stays as it is.
        if !metadata.modified().is_ok_and(|used| used.elapsed().is_ok_and(|age| age < FRESH)) {
            File::options()
                .append(true)
                .open(path)
                .and_then(|file| file.set_modified(SystemTime::now()))
                .ok();
        }
        Ok(bytes)
    }

    fn write(&self, name: &str, product: &[u8]) -> io::Result<()> {
        let directory = self.private_directory()?;
        let bytes = (DIGEST_BYTES + product.len()) as u64;
        if bytes > self.limit {
            return Ok(());
        }
        let mut file = tempfile::Builder::new().prefix(name).suffix(".partial").tempfile_in(directory)?;
        // The file's name is random.
        let drawn = digest(&[file.path().as_os_str().as_encoded_bytes()]);
        let lot = f64::from(u16::from_le_bytes([drawn[0], drawn[1]])) / f64::from(u16::MAX);
        let written =
            file.write_all(&digest(&[name.as_bytes(), product])).and_then(|()| file.write_all(product));
        let stored = written.and_then(|()| Ok(file.into_temp_path().persist(directory.join(name))?));
        stored.and(self.make_room(directory, bytes, lot))
    }

    /// Follows a write of `bytes`. Its `lot` is from 0 to 1, and differs from write to write and from rank to rank.
    fn make_room(&self, directory: &Path, bytes: u64, lot: f64) -> io::Result<()> {
        if fs::read_dir(directory)?.nth(FEW_FILES).is_none() {
            return self.evict(self.limit, MOST_ENTRIES);
        }
        let share = (bytes as f64 / self.limit as f64).max(1.0 / MOST_ENTRIES as f64);
        if lot > SWEEPS_A_FILL * share {
            return Ok(());
        }
        self.evict(
            (self.limit - self.limit / HEADROOM as u64).max(bytes),
            MOST_ENTRIES - MOST_ENTRIES / HEADROOM,
        )
    }

    /// Deletes what was used longest ago, until the rest fits.
    fn evict(&self, most_bytes: u64, most_entries: usize) -> io::Result<()> {
        let mut files = self.list()?;
        files.sort_by_key(|stored| std::cmp::Reverse(stored.used));
        let mut total = 0;
        for (index, stored) in files.iter().enumerate() {
            total += stored.bytes;
            let abandoned = stored.temporary && stored.used.elapsed().is_ok_and(|age| age > ABANDONED);
            if abandoned || total > most_bytes || index >= most_entries {
                fs::remove_file(&stored.path).ok();
                total -= if abandoned { stored.bytes } else { 0 };
            }
        }
        Ok(())
    }
}

pub(crate) fn digest(parts: &[&[u8]]) -> [u8; DIGEST_BYTES] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn note(action: &str, error: &io::Error) {
    if error.kind() != io::ErrorKind::NotFound {
        tracing::warn!(target: "lanework", "cannot {action} the compile cache: {error}");
    }
}

impl lanework_backend::Cache for DiskCache {
    fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        let product = self.read(&hex(&digest(key))).inspect_err(|error| note("read", error)).ok();
        tracing::debug!(target: "lanework", hit = product.is_some(), "compile cache");
        product
    }

    fn put(&self, key: &[&[u8]], product: &[u8]) {
        self.write(&hex(&digest(key)), product).inspect_err(|error| note("write", error)).ok();
    }
}
