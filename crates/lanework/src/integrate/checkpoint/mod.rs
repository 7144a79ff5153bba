//! The state of a run, and its file.
//!
//! The file is text: a line with the format's name and version, a line for each field, and the SHA-256 of those.
//! Numbers are written in the shortest form that reads back exactly.
//!
//! A function is known by the hash of its IR. That may change with any release, so the file also has what the
//! function gave at points all over the box, by which a later release knows it.

mod file;
mod recognise;

use std::fmt::{Debug, Write as _};
use std::str::FromStr;

use lanework_ir::Site;
use lanework_plan::{PointFunction, WaveSettings};
use sha2::{Digest, Sha256};

pub(super) use self::file::Checkpoint;
use super::estimate::Totals;
use super::quality::{FEWEST_EFFECTIVE_POINTS, Tails};
use super::schedule::{self, FEWEST_POINTS, RunPhase, Schedule};
use super::settings::SamplingSettings;
use super::strata::Strata;
use crate::Plan;
use crate::function::PlanChoice;

const MAGIC: &str = "lanework-integration";
/// It also stands for the grid, the strata and the random numbers: a change to those is a new version.
const VERSION: &str = "2";
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// What makes a run this run: names, each with its exact value.
pub(super) type Identity = Vec<(&'static str, String)>;

/// A run between two iterations.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct RunState {
    /// The plan, and the kind of device that it was made for.
    pub plan: Option<(String, PlanChoice)>,
    pub schedule: Schedule,
    pub iterations: u64,
    pub points: u64,
    pub evaluations: u64,
    pub non_finite: u64,
    pub edges: Vec<f64>,
    pub strata: Strata,
    /// See [`rescale`](super::quality::rescale).
    pub scales: Vec<f64>,
    pub tails: Tails,
    pub totals: Totals,
    /// The cells of some points all over the box.
    pub probe: Vec<f64>,
    pub origin: IntegrandOrigin,
}

/// What is known of the functions that a state was made with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum IntegrandOrigin {
    SameFunctions,
    /// Their hashes differ from this run's, which they may for the same source.
    OtherRelease,
    /// The same, and its probe covers only a part of the box.
    Version1,
}

fn sha256(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

/// The same for the same arithmetic, wherever its source lies and whatever it is called.
pub(super) fn fingerprint(function: &PointFunction) -> String {
    let mut module = function.module.clone();
    module.sites.fill(Site::default());
    module.functions.iter_mut().for_each(|function| function.name.clear());
    let text = module.to_string();
    let code = text.lines().filter(|line| !line.starts_with("site "));
    sha256(
        &code
            .flat_map(|line| line.split(' ').filter(|word| !word.starts_with('@')).chain(["\n"]))
            .collect::<Vec<_>>()
            .join(" "),
    )
}

fn words(numbers: &[impl Debug]) -> String {
    numbers.iter().map(|number| format!("{number:?}")).collect::<Vec<_>>().join(" ")
}

impl RunState {
    pub fn to_text(&self, identity: &Identity) -> String {
        let plan = self.plan.as_ref().map_or("none".into(), |(device, PlanChoice { plan, waves })| {
            let settings = [waves.points, waves.warps, waves.groups, waves.merges, waves.blocks];
            let settings = settings.map(|setting| setting.map_or("-".into(), |number| number.to_string()));
            format!("{plan} {} {device}", settings.join(" "))
        });
        let Self { schedule, iterations, points, evaluations, non_finite, ref totals, .. } = *self;
        let stage = match schedule.stage {
            RunPhase::Searching { roots } => format!("searching {roots}"),
            RunPhase::Training { done, widened, stalls, best } => {
                format!("training {done} {widened} {stalls} {best:?}")
            }
            RunPhase::Counting { done } => format!("counting {done}"),
        };
        let fields = [
            ("release", RELEASE.to_owned()),
            ("probe", words(&self.probe)),
            ("plan", plan),
            (
                "counts",
                words(&[
                    schedule.first_points,
                    iterations,
                    points,
                    evaluations,
                    non_finite,
                    totals.iterations,
                ]),
            ),
            ("next", format!("{} {stage}", schedule.points)),
            ("weight", words(&[totals.weight])),
            ("edges", words(&self.edges)),
            ("strata", words(self.strata.depths())),
            ("scales", words(&self.scales)),
            ("tails", words(&self.tails.0)),
            ("cells", words(&totals.cells)),
            ("evidence", words(&totals.evidence)),
        ];
        let mut text = format!("{MAGIC} {VERSION}\n");
        for (name, value) in identity.iter().chain(&fields) {
            writeln!(text, "{name} {value}").ok();
        }
        format!("{text}sha256 {}\n", sha256(&text))
    }

    /// The state in `saved`, which must have the identity and the sizes of this one. An error ends a sentence.
    pub fn read_like(
        &self,
        saved: &[u8],
        identity: &Identity,
        settings: &SamplingSettings,
    ) -> Result<Self, String> {
        let text = String::from_utf8_lossy(saved);
        let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']);
        let lines: Vec<&str> = lines.map(str::trim_end).filter(|line| !line.is_empty()).collect();
        let is_version_1 = match lines.first().and_then(|line| line.split_once(' ')) {
            Some((MAGIC, version @ ("1" | VERSION))) => version == "1",
            Some((MAGIC, version)) => {
                return Err(format!("has version {version:.20}, and this Lanework reads up to {VERSION}"));
            }
            _ => return Err("is not a checkpoint of an integration".into()),
        };
        let damaged = || "is damaged".to_owned();
        let field = |name: &str| lines.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        if field("sha256") != Some(&sha256(&(lines[..lines.len() - 1].join("\n") + "\n"))) {
            return Err(damaged());
        }
        let is_from_other_release = field("release").ok_or_else(damaged)? != RELEASE;
        let mut origin = IntegrandOrigin::SameFunctions;
        for (name, ours) in identity {
            match field(name).ok_or_else(damaged)? {
                theirs if theirs == ours => {}
                _ if name.ends_with("function") && is_version_1 => origin = IntegrandOrigin::Version1,
                _ if name.ends_with("function") && is_from_other_release => {
                    origin = IntegrandOrigin::OtherRelease
                }
                _ if name.ends_with("function") => {
                    return Err(format!("is of another {}", name.replace('_', " ")));
                }
                theirs => return Err(format!("has {name} {theirs:.200}, where this run has {ours:.200}")),
            }
        }
        Ok(Self { origin, ..self.with_fields(&field, settings, is_version_1).ok_or_else(damaged)? })
    }

    fn with_fields<'a>(
        &self,
        field: &dyn Fn(&str) -> Option<&'a str>,
        settings: &SamplingSettings,
        is_version_1: bool,
    ) -> Option<Self> {
        let floats = |name, like: &[f64]| {
            numbers::<f64>(field(name)?)
                .filter(|all| all.len() == like.len() && all.iter().all(|x| x.is_finite()))
        };
        let [first_points, iterations, points, evaluations, non_finite, counted] =
            numbers::<u64>(field("counts")?)?.try_into().ok()?;
        let plan = match field("plan")? {
            "none" => None,
            text => Some(read_plan(text)?),
        };
        let is_possible = first_points == schedule::first_points(first_points.checked_mul(32)?)
            && counted <= iterations
            && [iterations, evaluations, non_finite].iter().all(|&count| count <= points);
        is_possible.then_some(())?;
        let (schedule, strata, tails, evidence) = if is_version_1 {
            let schedule = match counted {
                0 => Schedule::new(settings, first_points),
                _ => Schedule::counting(settings, first_points, counted),
            };
            // It has χ² in the same place, and no record of single points.
            let scatter = floats("scatter", &self.totals.evidence)?;
            let evidence = scatter.chunks(3).flat_map(|sums| [FEWEST_EFFECTIVE_POINTS, 0.0, sums[2]]);
            (schedule, Strata::even(schedule.points), self.tails.clone(), evidence.collect())
        } else {
            let schedule = read_schedule(field("next")?, settings, first_points)?;
            let strata = Strata::from_depths(numbers(field("strata")?)?, schedule.points)?;
            (
                schedule,
                strata,
                Tails(floats("tails", &self.tails.0)?),
                floats("evidence", &self.totals.evidence)?,
            )
        };
        let (weight, cells) = (floats("weight", &[0.0])?[0], floats("cells", &self.totals.cells)?);
        Some(Self {
            plan,
            schedule,
            iterations,
            points,
            evaluations,
            non_finite,
            edges: floats("edges", &self.edges)?,
            strata,
            scales: if is_version_1 { self.scales.clone() } else { floats("scales", &self.scales)? },
            tails,
            totals: Totals { iterations: counted, weight, cells, evidence },
            probe: numbers(field("probe")?).filter(|probe| probe.len() == self.probe.len())?,
            origin: IntegrandOrigin::SameFunctions,
        })
    }
}

fn read_schedule(text: &str, settings: &SamplingSettings, first_points: u64) -> Option<Schedule> {
    let small = |word: &str| word.parse::<u8>().ok().map(u32::from);
    let (points, stage) = text.split_once(' ')?;
    let stage = match stage.split(' ').collect::<Vec<_>>()[..] {
        ["searching", roots] => RunPhase::Searching { roots: small(roots)? },
        ["training", done, widened, stalls, best] => RunPhase::Training {
            done: small(done)?,
            widened: small(widened)?,
            stalls: small(stalls)?,
            best: best.parse().ok()?,
        },
        ["counting", done] => RunPhase::Counting { done: done.parse().ok().filter(|&done| done < u64::MAX)? },
        _ => return None,
    };
    let points: u64 = points.parse().ok()?;
    (points.is_power_of_two() && points >= FEWEST_POINTS && points == schedule::allowed(settings, points))
        .then_some(Schedule { first_points, points, stage })
}

fn numbers<T: FromStr>(text: &str) -> Option<Vec<T>> {
    text.split(' ').map(|word| word.parse().ok()).collect()
}

fn read_plan(text: &str) -> Option<(String, PlanChoice)> {
    let mut words = text.splitn(7, ' ');
    let name = words.next()?;
    let &plan = Plan::ALL.iter().find(|plan| plan.to_string() == name)?;
    let [points, warps, groups, merges, blocks] =
        [(); 5].map(|()| words.next().and_then(|word| word.parse().ok()));
    // The overlap changes no bit of a result.
    let waves = WaveSettings { points, warps, groups, merges, blocks, overlap: None };
    Some((words.next()?.to_owned(), PlanChoice { plan, waves }))
}
