//! Writing a user's file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::cache::{digest, hex};

/// Gives `path` what `write` writes, in one step: after a failure or a kill, the old file is still there.
///
/// A file keeps its permissions, and a symbolic link stays one. A pipe or a device is just written to.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &File| {
        let mut buffered = BufWriter::new(file);
        write(&mut buffered).and_then(|()| buffered.flush())
    };
    // Opened to be written, since a rename would replace a read-only file too.
    let (target, permissions) = match File::options().write(true).open(path) {
        Ok(old) if !old.metadata()?.is_file() => return fill(&old),
        Ok(old) => (fs::canonicalize(path)?, Some(old.metadata()?.permissions())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => (behind_links(path), None),
        Err(error) => return Err(error),
    };
    // With `create_new` it gets the permissions of any new file, and not those of a temporary one.
    let new = tempfile::Builder::new()
        .prefix(&temporary_prefix(&target))
        .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
    permissions.map_or(Ok(()), |permissions| new.as_file().set_permissions(permissions))?;
    fill(new.as_file())?;
    new.as_file().sync_all()?;
    new.persist(target).map(drop).map_err(|failure| failure.error)
}

/// Removes what killed processes have left of their attempts to [`replace`] a file that the caller has locked.
pub fn remove_leftovers(path: &Path) {
    let target = behind_links(path);
    let prefix = temporary_prefix(&target);
    for entry in target.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten()
    {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

/// It has a hash of the target's name, which may be too long to add to.
fn temporary_prefix(target: &Path) -> String {
    let name = target.file_name().unwrap_or_default().as_encoded_bytes();
    format!(".lanework-{}-", hex(&digest(&[name])[..8]))
}

/// Where a file that does not exist yet would be made.
fn behind_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while let Ok(next) = fs::read_link(&path) {
        path.pop();
        path.push(next);
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_part_way_leaves_the_old_file_and_no_other() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("data");
        replace(&path, |out| out.write_all(b"old"))?;
        let full =
            replace(&path, |out| out.write_all(&[7; 100_000]).and(Err(io::ErrorKind::StorageFull.into())));
        assert_eq!(full.unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert_eq!((fs::read(&path)?, fs::read_dir(&folder)?.count()), (b"old".to_vec(), 1));
        Ok(())
    }

    #[test]
    #[cfg(unix)]
    fn links_permissions_and_pipes_stay_what_they_are() -> io::Result<()> {
        use std::os::fd::AsRawFd;
        use std::os::unix::fs::{PermissionsExt, symlink};

        let folder = tempfile::tempdir()?;
        let [link, data, plain] = ["link", "data", "plain"].map(|name| folder.path().join(name));
        let mode = |path| fs::metadata(path).map(|metadata| metadata.permissions().mode() & 0o777);
        symlink("data", &link)?;
        replace(&link, |out| out.write_all(b"first"))?;
        fs::write(&plain, "")?;
        assert_eq!(mode(&data)?, mode(&plain)?);
        fs::set_permissions(&data, fs::Permissions::from_mode(0o640))?;
        replace(&link, |out| out.write_all(b"new"))?;
        assert_eq!((link.is_symlink(), fs::read(&data)?, mode(&data)?), (true, b"new".to_vec(), 0o640));

        let (reader, writer) = io::pipe()?;
        replace(format!("/dev/fd/{}", writer.as_raw_fd()).as_ref(), |out| out.write_all(b"piped"))?;
        drop(writer);
        assert_eq!(io::read_to_string(reader)?, "piped");
        Ok(())
    }
}
