//! The disk cache, under all that can happen to a disk.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use lanework_backend::Cache;
use tempfile::{TempDir, tempdir};

use crate::DiskCache;

fn cache(limit: u64) -> (TempDir, DiskCache) {
    let home = tempdir().unwrap();
    let cache = DiskCache::under(Some(home.path().join("new/lanework")), limit);
    (home, cache)
}

fn files(cache: &DiskCache) -> Vec<PathBuf> {
    fs::read_dir(cache.directory().unwrap()).unwrap().map(|file| file.unwrap().path()).collect()
}

fn age(path: &PathBuf, seconds: u64) {
    let file = File::options().append(true).open(path).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
}

#[test]
fn every_part_of_a_key_counts() {
    let (_home, cache) = cache(1 << 20);
    cache.put(&[b"driver 580", b"source"], b"code");
    assert_eq!(cache.get(&[b"driver 580", b"source"]).unwrap(), b"code");
    assert_eq!(cache.get(&[b"driver 590", b"source"]), None);
    assert_eq!(cache.get(&[b"driver 58", b"0source"]), None);
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let (_home, cache) = cache(1 << 20);
    cache.put(&[b"other"], b"other code");
    let other = fs::read(&files(&cache)[0]).unwrap();
    cache.clear().unwrap();
    cache.put(&[b"key"], b"code");
    let path = &files(&cache)[0];
    let whole = fs::read(path).unwrap();
    let cut = (0..whole.len()).map(|length| whole[..length].to_vec());
    let flipped = (0..whole.len()).map(|at| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat());
    for damaged in cut.chain(flipped).chain([other]) {
        fs::write(path, damaged).unwrap();
        assert_eq!(cache.get(&[b"key"]), None);
    }
    cache.put(&[b"key"], b"code");
    assert_eq!(cache.get(&[b"key"]).unwrap(), b"code");
}

#[test]
fn what_was_used_longest_ago_makes_room() {
    let (_home, cache) = cache(3500);
    for key in 0..3 {
        cache.put(&[&[key]], &[key; 1000]);
    }
    files(&cache).iter().for_each(|path| age(path, 100 - u64::from(fs::read(path).unwrap()[500])));
    assert!(cache.get(&[&[0]]).is_some());
    cache.put(&[&[3]], &[3; 1000]);
    cache.put(&[&[4]], &[4; 4000]);
    assert_eq!([0, 1, 2, 3, 4].map(|key| cache.get(&[&[key]]).is_some()), [true, false, true, true, false]);
    assert_eq!(cache.usage().unwrap(), (3, 3 * 1032));
}

#[test]
fn few_writes_list_a_large_cache() {
    let (_home, cache) = cache(1 << 30);
    (0..100).for_each(|key| cache.put(&[&[key]], b"code"));
    // Only a listing finds this.
    let abandoned = files(&cache)[0].with_extension("1.partial");
    let lists = |&key: &u8| {
        fs::write(&abandoned, b"half").unwrap();
        age(&abandoned, 3600);
        cache.put(&[&[key]], b"code");
        !abandoned.exists()
    };
    // Four are expected.
    assert!((0..=255).filter(lists).count() < 32);
    assert_eq!(cache.usage().unwrap().0, 256);
}

#[test]
fn a_cache_of_many_entries_keeps_near_its_limit() {
    let (_home, cache) = cache(128 * 100);
    for key in 0..400u32 {
        cache.put(&[&key.to_le_bytes()], &[0; 68]);
    }
    assert!((112..=144).contains(&cache.usage().unwrap().0), "{:?}", cache.usage());
}

#[test]
fn a_killed_writer_is_cleared_up_and_other_files_are_left() {
    let (_home, cache) = cache(1 << 20);
    cache.put(&[b"key"], b"code");
    let (partial, notes) =
        (files(&cache)[0].with_extension("1.partial"), files(&cache)[0].with_file_name("notes"));
    for path in [&partial, &notes] {
        fs::write(path, b"half").unwrap();
        age(path, 3600);
    }
    assert_eq!(cache.get(&[b"key"]).unwrap(), b"code");
    cache.put(&[b"next"], b"code");
    assert!(!partial.exists());
    cache.clear().unwrap();
    assert_eq!(files(&cache), [notes]);
}

#[test]
fn a_place_that_cannot_be_written_keeps_nothing() {
    let home = tempdir().unwrap();
    fs::write(home.path().join("file"), b"").unwrap();
    for (base, limit) in
        [(Some(home.path().join("file")), 1 << 20), (None, 1 << 20), (Some(home.path().into()), 0)]
    {
        let cache = DiskCache::under(base, limit);
        cache.put(&[b"key"], b"code");
        assert_eq!((cache.get(&[b"key"]), cache.usage().unwrap()), (None, (0, 0)));
    }
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
}

#[test]
#[cfg(unix)]
fn a_folder_that_others_can_use_is_not_trusted() {
    use std::os::unix::fs::PermissionsExt;
    let (_home, cache) = cache(1 << 20);
    cache.put(&[b"key"], b"code");
    let directory = cache.directory().unwrap();
    assert_eq!(fs::metadata(directory).unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(directory, fs::Permissions::from_mode(0o777)).unwrap();
    cache.put(&[b"next"], b"code");
    assert_eq!((cache.get(&[b"key"]), files(&cache).len()), (None, 1));
}
