//! How every collective call begins and ends: the ranks find out whether all are well, and doing the same thing.

use std::cell::OnceCell;
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::panic::Location;
use std::time::Duration;

use lanework::__private::Combine;
use lanework::{Error, ErrorKind, Fault, Result};
use rustc_hash::FxBuildHasher;

use crate::link::{Link, WaitReason};

/// How long a rank that has failed waits for the others to reach a collective call.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// A failure as it travels: its kind, its fault or else its text, and the device.
type Report = (ErrorKind, Option<Fault>, String, String);

pub struct Meetings {
    pub link: Link,
    /// This rank's device, for reports.
    pub device: String,
    /// The first failure, on which all ranks agree. No meeting follows it.
    pub failure: OnceCell<Error>,
}

pub fn fingerprint(value: &(impl Hash + ?Sized)) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Tells apart any two closures or functions of one build, though not the values that a closure has captured.
pub fn function_name<F>(_: &F) -> String {
    format!("`{}` ({:016x})", std::any::type_name::<F>(), fingerprint(&typeid::of::<F>()))
}

impl Meetings {
    pub fn in_order(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    /// Gives `outcome` back if every rank's is a success and all have the same `purpose`, and otherwise the same
    /// error on every rank.
    pub fn meet<T>(
        &self,
        purpose: fmt::Arguments<'_>,
        site: Option<&Location<'_>>,
        outcome: Result<T>,
    ) -> Result<T> {
        self.in_order()?;
        let (link, purpose) = (&self.link, purpose.to_string());
        *link.activity.borrow_mut() =
            site.map_or_else(|| purpose.clone(), |site| format!("{purpose} at {site}"));
        let mark = fingerprint(&purpose) as i64;
        let own = outcome.as_ref().err().map(|error| self.located(error.clone(), link.rank, &self.device));
        // The greatest of each gives the lowest rank that failed, and the greatest and least mark.
        let mut found = [if own.is_some() { !(link.rank as i64) } else { i64::MIN }, mark, !mark];
        link.all_reduce(
            &mut found,
            Combine::Max,
            own.as_ref().map_or(WaitReason::Arrival, |own| WaitReason::LastWords(LAST_WORDS, own)),
        );
        let failure = match found {
            [i64::MIN, greatest, least] if greatest == !least => return outcome,
            [i64::MIN, ..] => self.disagreement(mark),
            [first, ..] => self.hear_from(!first as usize, outcome.err()),
        };
        Err(self.failure.get_or_init(|| failure).clone())
    }

    fn located(&self, error: Error, rank: usize, device: &str) -> Error {
        error.on_rank(rank, format!("host {}, {device}", self.link.host(rank)))
    }

    fn hear_from(&self, rank: usize, own: Option<Error>) -> Error {
        let report =
            own.map(|error| (error.kind(), error.fault().cloned(), error.to_string(), self.device.clone()));
        let bytes = self.link.share(rank, serde_json::to_vec(&report).unwrap_or_default());
        let (kind, fault, text, device) = serde_json::from_slice::<Report>(&bytes).unwrap_or_else(|_| {
            (ErrorKind::Cluster, None, String::from_utf8_lossy(&bytes).into_owned(), "unknown device".into())
        });
        self.located(fault.map_or_else(|| Error::new(kind, text), Error::from), rank, &device)
    }

    /// Says what rank 0 is doing, and what the first rank that differs from it is.
    fn disagreement(&self, mark: i64) -> Error {
        let link = &self.link;
        let differs = link.share(0, mark.to_le_bytes().into()) != mark.to_le_bytes();
        let mut first = [if differs { !(link.rank as i64) } else { i64::MIN }];
        link.all_reduce(&mut first, Combine::Max, WaitReason::Data);
        let [zero, other] = [0, !first[0] as usize].map(|rank| {
            let activity = link.activity.borrow().clone();
            let activity = link.share(rank, activity.into_bytes());
            format!("rank {rank} (host {}) is in {}", link.host(rank), String::from_utf8_lossy(&activity))
        });
        Error::new(ErrorKind::Cluster, format!("the ranks disagree:\n  {zero}\n  {other}"))
    }
}
