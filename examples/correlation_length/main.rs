//! The correlation length of 2- and 3-dimensional fields, each analysed on its own thread. See [`USAGE`].

mod correlation;
mod field;
mod plot;
mod radial;
mod svg;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use lanework::{Philox, prelude::*};
use lexopt::prelude::*;

use field::Field;
use radial::Analysis;

const USAGE: &str = "\
usage: correlation_length [--size 256x256] [--length 6] [--fields 3] [--plot FILE.svg]
       correlation_length --input FILE.npy [--input FILE.npy ...] [--periodic] [--plot FILE.svg]

Computes each field's radial correlation function by FFT and by a direct sum, plots it, and ends with the distance,
in cells, at which it falls to 1/e. The plots are text; --plot also draws all fields in one SVG.

The first form makes periodic Gaussian fields of a known length. The second reads 2- or 3-dimensional arrays of
real numbers; with --periodic their opposite edges are neighbours. LANEWORK_DEVICE chooses the device.";

const MOST_FIELDS: u64 = 64;

enum Source {
    File { path: PathBuf, periodic: bool },
    Made { shape: [usize; 3], length: f32, seed: u64 },
}

impl Source {
    fn name(&self) -> String {
        match self {
            Self::File { path, .. } => path.display().to_string(),
            Self::Made { length, seed, .. } => format!("field {seed} (made with {length})"),
        }
    }

    fn analyse(&self, device: &Device) -> Result<Analysis> {
        let stream = device.stream()?;
        let field = match *self {
            Self::File { ref path, periodic } => Field::read(path, periodic)?,
            Self::Made { shape, length, seed } => Field::gaussian(&stream, shape, length, Philox::new(seed))?,
        };
        radial::analyse(&stream, &field)
    }
}

fn main() -> ExitCode {
    match run() {
        Err(error)
            if error.downcast_ref::<io::Error>().is_none_or(|e| e.kind() != io::ErrorKind::BrokenPipe) =>
        {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run() -> Result<()> {
    let (mut paths, mut periodic, mut plot) = (Vec::new(), false, None);
    let (mut shape, mut length, mut count) = (None, None, None);
    let mut arguments = lexopt::Parser::from_env();
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("input") => paths.extend(arguments.values()?.map(PathBuf::from)),
            Long("periodic") => periodic = true,
            Long("plot") => plot = Some(PathBuf::from(arguments.value()?)),
            Long("size") => shape = Some(parse_shape(&arguments.value()?.string()?).context("--size")?),
            Long("length") => length = Some(arguments.value()?.parse().context("--length")?),
            Long("fields") => count = Some(arguments.value()?.parse().context("--fields")?),
            Short('h') | Long("help") => return Ok(writeln!(io::stdout(), "{USAGE}")?),
            _ => bail!("{}\n\n{USAGE}", argument.unexpected()),
        }
    }
    let sources: Vec<_> = if paths.is_empty() {
        let (shape, length, count) =
            (shape.unwrap_or([1, 256, 256]), length.unwrap_or(6.0), count.unwrap_or(3));
        ensure!((1..=MOST_FIELDS).contains(&count), "--fields must be between 1 and {MOST_FIELDS}");
        (1..=count).map(|seed| Source::Made { shape, length, seed }).collect()
    } else {
        ensure!(
            (shape, length, count) == (None, None, None),
            "--size, --length and --fields do not go with --input"
        );
        paths.into_iter().map(|path| Source::File { path, periodic }).collect()
    };
    report(&Device::best()?, &sources, plot.as_deref(), &mut io::stdout())
}

fn parse_shape(text: &str) -> Result<[usize; 3]> {
    field::three_axes(
        &text.split(['x', 'X', '×', ',']).map(|part| part.trim().parse()).collect::<Result<Vec<_>, _>>()?,
    )
}

/// A field that fails is reported last, and does not keep the others from being printed.
fn report(device: &Device, sources: &[Source], svg_path: Option<&Path>, out: &mut impl Write) -> Result<()> {
    let mut outcomes = Vec::new();
    for batch in sources.chunks(MOST_FIELDS as usize) {
        thread::scope(|scope| {
            let threads: Vec<_> = batch.iter().map(|source| scope.spawn(|| source.analyse(device))).collect();
            outcomes
                .extend(threads.into_iter().map(|thread| thread.join().expect("an analysis does not panic")));
        });
    }
    writeln!(out, "device: {device}")?;
    let (mut fields, mut failures) = (Vec::new(), Vec::new());
    for (name, outcome) in sources.iter().map(Source::name).zip(outcomes) {
        match outcome {
            Ok(analysis) => {
                writeln!(out, "\n{name}\n{}", plot::draw(&analysis))?;
                fields.push((name, analysis));
            }
            Err(error) => failures.push(format!("{name}: {error:#}")),
        }
    }
    if let Some(path) = svg_path.filter(|_| !fields.is_empty()) {
        let written = std::fs::write(path, svg::draw(&fields)?);
        failures.extend(written.err().map(|error| format!("cannot write {}: {error}", path.display())));
    }
    writeln!(out)?;
    for (name, analysis) in &fields {
        writeln!(out, "correlation length in cells of {name}: {:.2}", analysis.length)?;
    }
    ensure!(failures.is_empty(), "{}", failures.join("\nerror: "));
    Ok(())
}
