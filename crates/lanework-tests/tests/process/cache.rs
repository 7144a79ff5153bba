//! The disk cache, shared by processes that race, die and run out of room.

use std::io::{BufRead, BufReader};
use std::path::Path;

use lanework::__private::DiskCache;
use lanework::prelude::*;
use lanework_backend::Cache;

use crate::{child, finish, output};

const PRODUCT_BYTES: usize = 40_000;

fn files(base: &Path) -> Vec<std::fs::Metadata> {
    std::fs::read_dir(base.join("kernels-1")).unwrap().map(|file| file.unwrap().metadata().unwrap()).collect()
}

#[test]
fn racing_and_killed_writers_never_give_a_wrong_product() {
    let command = child(|| {
        let (cache, mut dice, mut hits) = (DiskCache::from_environment(), fastrand::Rng::new(), 0);
        let endless = std::env::var_os("ENDLESS").is_some();
        for round in (0..).take_while(|&round| endless || round < 60) {
            let key = dice.u8(..32);
            cache.put(&[&[key]], &[key; PRODUCT_BYTES]);
            for key in [key, dice.u8(..32)] {
                hits += cache
                    .get(&[&[key]])
                    .inspect(|product| assert!(*product == [key; PRODUCT_BYTES]))
                    .iter()
                    .count();
            }
            if round == 3 {
                eprintln!("writing");
            }
        }
        assert!(hits > 0);
        Ok(())
    });
    let folder = tempfile::tempdir().unwrap();
    let start = |more: &[(&str, &str)]| {
        command()
            .env("LANEWORK_CACHE_DIR", folder.path())
            .env("LANEWORK_CACHE_MB", "1")
            .envs(more.iter().copied())
            .spawn()
            .unwrap()
    };
    let survivors = [start(&[]), start(&[]), start(&[])];
    for _ in 0..5 {
        let mut victim = start(&[("ENDLESS", "1")]);
        let mut said = String::new();
        BufReader::new(victim.stderr.as_mut().unwrap()).read_line(&mut said).unwrap();
        victim.kill().unwrap();
        victim.wait().unwrap();
        assert_eq!(said, "writing\n");
    }
    for survivor in survivors {
        finish(survivor);
    }
    finish(start(&[]));
    assert!(files(folder.path()).iter().map(|file| file.len()).sum::<u64>() <= 1 << 20);
}

#[test]
fn a_full_disk_keeps_old_entries_and_no_half_of_a_new_one() {
    let command = child(|| {
        let cache = DiskCache::from_environment();
        cache.put(&[b"old"], &[1; PRODUCT_BYTES]);
        // SAFETY: both calls only change this process's own settings.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 1000, rlim_max: 1000 });
        }
        cache.put(&[b"old"], &[1; PRODUCT_BYTES]);
        cache.put(&[b"new"], &[2; PRODUCT_BYTES]);
        assert!(cache.get(&[b"old"]) == Some(vec![1; PRODUCT_BYTES]) && cache.get(&[b"new"]).is_none());
        Ok(())
    });
    let folder = tempfile::tempdir().unwrap();
    output(command().env("LANEWORK_CACHE_DIR", folder.path()).env_remove("LANEWORK_CACHE_MB"));
    assert_eq!(files(folder.path()).len(), 1);
}

#[device]
fn constant() -> f32 {
    host!(std::env::var("CONSTANT").unwrap().parse::<f32>().unwrap())
}

#[kernel]
fn store_constant(out: &mut [f32]) {
    out[0] = constant();
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_code_is_reused_only_while_it_is_the_same() {
    let command = child(|| {
        let (device, mut out) = (Device::cuda(0)?, Device::cuda(0)?.zeros(1)?);
        store_constant::launch(&device, 1, &mut out)?;
        println!("{:?}", out.to_vec()?);
        Ok(())
    });
    let folder = tempfile::tempdir().unwrap();
    for (constant, entries) in [("1.0", 1), ("1.0", 1), ("2.0", 2), ("0.0", 3), ("-0.0", 4), ("1.0", 4)] {
        let mut command = command();
        let (out, _) = output(
            command
                .env("LANEWORK_CACHE_DIR", folder.path())
                .env_remove("LANEWORK_CACHE_MB")
                .env("CONSTANT", constant),
        );
        assert!(out.contains(&format!("[{constant}]")), "{out}");
        assert_eq!(files(folder.path()).len(), entries);
    }
}
