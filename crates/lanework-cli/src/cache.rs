//! `lanework cache`.

use anyhow::{Context, Result};
use lanework::__private::DiskCache;
use serde_json::json;

use crate::Answer;

const MIB: f64 = (1 << 20) as f64;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum CacheAction {
    /// Print its place and size
    Show,
    /// Delete every entry
    Clear,
}

impl CacheAction {
    pub fn apply(self) -> Result<Answer> {
        let cache = DiskCache::from_environment();
        let Some(directory) = cache.directory().map(|directory| directory.display().to_string()) else {
            let text = "The cache is off: LANEWORK_CACHE_MB is 0, or there is no home directory and no LANEWORK_CACHE_DIR.\n";
            return Ok(Answer {
                text: text.into(),
                json: json!({ "directory": null, "entries": 0, "bytes": 0, "limit_bytes": 0 }),
            });
        };
        if self == Self::Clear {
            cache.clear().with_context(|| format!("cannot clear {directory}"))?;
        }
        let (entries, bytes) = cache.usage().with_context(|| format!("cannot read {directory}"))?;
        let (used, limit) = (bytes as f64 / MIB, cache.limit() as f64 / MIB);
        Ok(Answer {
            text: format!("{directory}: {entries} entries, {used:.1} MiB of at most {limit:.0} MiB\n"),
            json: json!({ "directory": directory, "entries": entries, "bytes": bytes, "limit_bytes": cache.limit() }),
        })
    }
}
