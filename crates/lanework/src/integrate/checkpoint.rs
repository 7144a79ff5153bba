//! The state of a run, and its file.
//!
//! The file is text: a line with the format's name and version, a line for each field, and the SHA-256 of those.
//! Numbers are written in the shortest form that reads back exactly.
//!
//! A function is known by the hash of its IR. That may change with any release, so the file also has what the
//! function gave at the run's first points, by which a later release knows it.

use std::fmt::{Debug, Write as _};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::str::FromStr;

use lanework_ir::Site;
use lanework_plan::{PointFunction, WaveSettings};
use sha2::{Digest, Sha256};

use super::estimate::Totals;
use crate::function::Choice;
use crate::text::decode;
use crate::{Error, Plan, Result};

const MAGIC: &str = "lanework-integration";
/// It also stands for the schedule, the grid and the random numbers: a change to those is a new version.
const VERSION: &str = "1";
const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// How far two releases' roundings may move the sums of the same function.
const PROBE_TOLERANCE: f64 = 1e-6;
/// Several times the largest that the limits on dimensions and bins allow.
const MOST_BYTES: u64 = 64 << 20;

/// What makes a run this run: names, each with its exact value.
pub(super) type Identity = Vec<(&'static str, String)>;

/// A run between two iterations.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct State {
    /// The plan, and the kind of device that it was made for.
    pub plan: Option<(String, Choice)>,
    pub first_points: u64,
    pub iterations: u64,
    pub points: u64,
    pub evaluations: u64,
    pub non_finite: u64,
    pub edges: Vec<f64>,
    pub totals: Totals,
    /// The cells of the run's first chunk.
    pub probe: Vec<f64>,
    /// Whether it comes from another release, so that its functions have not been compared yet.
    pub is_from_other_release: bool,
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

impl State {
    pub fn to_text(&self, identity: &Identity) -> String {
        let plan = self.plan.as_ref().map_or("none".into(), |(device, Choice { strategy, waves })| {
            let settings = [waves.points, waves.warps, waves.groups, waves.merges, waves.blocks];
            let settings = settings.map(|setting| setting.map_or("-".into(), |number| number.to_string()));
            format!("{strategy} {} {device}", settings.join(" "))
        });
        let Self { first_points, iterations, points, evaluations, non_finite, ref totals, .. } = *self;
        let fields = [
            ("release", RELEASE.to_owned()),
            ("probe", words(&self.probe)),
            ("plan", plan),
            (
                "counts",
                words(&[first_points, iterations, points, evaluations, non_finite, totals.iterations]),
            ),
            ("weight", words(&[totals.weight])),
            ("edges", words(&self.edges)),
            ("cells", words(&totals.cells)),
            ("scatter", words(&totals.scatter)),
        ];
        let mut text = format!("{MAGIC} {VERSION}\n");
        for (name, value) in identity.iter().chain(&fields) {
            writeln!(text, "{name} {value}").ok();
        }
        format!("{text}sha256 {}\n", sha256(&text))
    }

    /// The state in `saved`, which must have the identity and the sizes of this one. An error ends a sentence.
    pub fn read_like(&self, saved: &[u8], identity: &Identity) -> Result<Self, String> {
        let text = decode(saved);
        let lines: Vec<&str> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
        match lines.first().and_then(|line| line.split_once(' ')) {
            Some((MAGIC, VERSION)) => {}
            Some((MAGIC, version)) => {
                return Err(format!("has version {version:.20}, and this Lanework reads {VERSION}"));
            }
            _ => return Err("is not a checkpoint of an integration".into()),
        }
        let damaged = || "is damaged".to_owned();
        let field = |name: &str| lines.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        if field("sha256") != Some(&sha256(&(lines[..lines.len() - 1].join("\n") + "\n"))) {
            return Err(damaged());
        }
        let is_from_other_release = field("release").ok_or_else(damaged)? != RELEASE;
        for (name, ours) in identity {
            match field(name).ok_or_else(damaged)? {
                theirs if theirs == ours => {}
                _ if name.ends_with("function") && is_from_other_release => {}
                _ if name.ends_with("function") => {
                    return Err(format!("is of another {}", name.replace('_', " ")));
                }
                theirs => return Err(format!("has {name} {theirs:.200}, where this run has {ours:.200}")),
            }
        }
        Ok(Self { is_from_other_release, ..self.with_fields(&field).ok_or_else(damaged)? })
    }

    /// Whether this run's functions, which gave `probe`, are those of the state.
    pub fn admits(&self, probe: &[f64]) -> bool {
        let is_near = |([sum, variance], [other, _]): (&[f64; 2], &[f64; 2])| {
            (sum - other).abs() <= PROBE_TOLERANCE * (sum.abs() + variance.sqrt())
        };
        !self.is_from_other_release || self.probe.as_chunks().0.iter().zip(probe.as_chunks().0).all(is_near)
    }

    fn with_fields<'a>(&self, field: &dyn Fn(&str) -> Option<&'a str>) -> Option<Self> {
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
        let totals = Totals {
            iterations: counted,
            weight: floats("weight", &[0.0])?[0],
            cells: floats("cells", &self.totals.cells)?,
            scatter: floats("scatter", &self.totals.scatter)?,
        };
        let edges = floats("edges", &self.edges)?;
        let is_possible = first_points == super::schedule::first_points(first_points.checked_mul(32)?)
            && counted <= iterations
            && [iterations, evaluations, non_finite].iter().all(|&count| count <= points);
        is_possible.then_some(Self {
            plan,
            first_points,
            iterations,
            points,
            evaluations,
            non_finite,
            edges,
            totals,
            probe: numbers(field("probe")?).filter(|probe| probe.len() == self.probe.len())?,
            is_from_other_release: false,
        })
    }
}

fn numbers<T: FromStr>(text: &str) -> Option<Vec<T>> {
    text.split(' ').map(|word| word.parse().ok()).collect()
}

fn read_plan(text: &str) -> Option<(String, Choice)> {
    let mut words = text.splitn(7, ' ');
    let name = words.next()?;
    let strategy = Plan::ALL.iter().find(|plan| plan.to_string() == name)?.strategy();
    let [points, warps, groups, merges, blocks] =
        [(); 5].map(|()| words.next().and_then(|word| word.parse().ok()));
    Some((
        words.next()?.to_owned(),
        Choice { strategy, waves: WaveSettings { points, warps, groups, merges, blocks } },
    ))
}

fn failed(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::of_file(format_args!("cannot {verb} the checkpoint {}", path.display()), error)
}

/// `problem` is an error of [`State::read_like`].
pub(super) fn refusal(path: &Path, problem: &str) -> Error {
    let path = path.display();
    Error::invalid(format!("the checkpoint {path} {problem}; to start afresh, remove it or name another"))
}

/// The bytes of the file; none if it does not exist.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = fs::metadata(path).and_then(|metadata| match metadata.is_file() {
        true => File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes),
        false => Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
    });
    match read {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(failed("read", path, &error)),
        _ => Ok(bytes),
    }
}

/// Replaces the file in one step, so that a kill leaves the old text or the new.
pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    // Renaming over a link would replace the link.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut partial = target.clone().into_os_string();
    partial.push(format!(".{}-{}.partial", std::process::id(), crate::runtime::process::unique()));
    let written = File::create(&partial).and_then(|mut file| {
        file.write_all(text.as_bytes())?;
        file.sync_all()
    });
    written.and_then(|()| fs::rename(&partial, target)).map_err(|error| {
        fs::remove_file(&partial).ok();
        failed("write", path, &error)
    })
}
