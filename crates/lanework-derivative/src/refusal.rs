//! Why a derivative cannot be taken.

use std::fmt::{Display, Write};

use lanework_ir::{Module, SiteId};

/// The reason, with the user's line where that is known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot differentiate: {0}")]
pub struct Refusal(String);

impl Refusal {
    pub(crate) fn at(module: &Module, site: SiteId, reason: impl Display) -> Self {
        let mut text = reason.to_string();
        let chain = std::iter::successors(Some(site), |&site| module[site].caller);
        for (depth, site) in chain.filter(|&site| site != SiteId::UNKNOWN).enumerate() {
            let relation = if depth == 0 { "at" } else { "called from" };
            let _ = write!(text, "\n  {relation} {}:{}", module[site].file, module[site].line);
        }
        Self(text)
    }
}
