//! What a solve gives.

use std::fmt;

use super::PathStatus;
use crate::Report;

/// The paths of an ensemble, from [`Ode::solve`](super::Ode::solve). `Display` says how many failed, and why.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<T, const N: usize> {
    /// How each has ended.
    pub paths: Vec<Outcome<T, N>>,
    /// The [times](super::Ode::times) that were asked for.
    pub times: Vec<f64>,
    /// The states then: by path, by equation, and by time. They are NaN at times that a path did not reach.
    pub y: Vec<T>,
    /// How the solver was compiled.
    pub report: Report,
}

/// The end of one path.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome<T, const N: usize> {
    /// Why it ended.
    pub status: PathStatus,
    /// The position of the event that stopped it, if one did.
    pub event: Option<usize>,
    /// The time that it reached.
    pub time: T,
    /// The state there, or NaN if it has failed.
    pub state: [T; N],
    /// The steps that it took.
    pub steps: u32,
    /// Those that it tried besides, and found too long.
    pub rejected: u32,
}

impl<T, const N: usize> Solution<T, N> {
    /// One equation's values on one path, at each of the times.
    pub fn series(&self, path: usize, equation: usize) -> &[T] {
        assert!(equation < N, "there are {N} equations, so there is none at position {equation}");
        &self.y[(path * N + equation) * self.times.len()..][..self.times.len()]
    }

    /// How many paths have failed.
    pub fn failed(&self) -> usize {
        self.paths.iter().filter(|path| !path.status.is_success()).count()
    }
}

impl<T: fmt::Debug, const N: usize> fmt::Display for Solution<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} paths failed", self.failed(), self.paths.len())?;
        match self.paths.iter().enumerate().find(|(_, path)| !path.status.is_success()) {
            Some((index, Outcome { status, time, .. })) => {
                write!(f, "; at t = {time:?}, path {index} {status}")
            }
            None => Ok(()),
        }
    }
}
