//! The derivatives of a function.

use lanework_ir::{Function, Module, Type};

use crate::activity::Activity;
use crate::choose::{Mode, cheaper_mode};
use crate::code::begin;
use crate::library::Differentiator;
use crate::normal::{AllowedWrites, PartTable};
use crate::refusal::Refusal;
use crate::repeats::without_repeats;
use crate::term::{Key, Term};
use crate::writer::DerivativeWriter;

/// Which derivatives to take. The results and the parameters that it names are floats, and the latter are distinct.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The positions of some results: the rows.
    pub of: &'a [usize],
    /// The positions of some parameters: the columns.
    pub by: &'a [usize],
    /// What is made of the matrix.
    pub wanted: Wanted,
}

/// The Jacobian, or a product with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Its entries, by the given mode or else the cheaper one.
    Jacobian(Option<Mode>),
    /// The entries of a square matrix that is known to be symmetric, of which one triangle is computed.
    Symmetric,
    /// One column: its product with a vector that has a number for each column.
    TimesVector,
    /// One row: the product of a vector that has a number for each row with it.
    VectorTimes,
}

impl std::str::FromStr for Wanted {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Ok(match name {
            "jacobian" => Self::Jacobian(None),
            "forward" => Self::Jacobian(Some(Mode::Forward)),
            "reverse" => Self::Jacobian(Some(Mode::Reverse)),
            "symmetric" => Self::Symmetric,
            "jvp" => Self::TimesVector,
            "vjp" => Self::VectorTimes,
            _ => {
                return Err(format!(
                    "a derivative is jacobian, forward, reverse, symmetric, jvp or vjp, not `{name}`"
                ));
            }
        })
    }
}

/// A function with some of its derivatives.
#[derive(Clone, Debug)]
pub struct Derivative {
    /// It takes the function's parameters and then the vector, if there is one. It gives the function's results, and
    /// then the entries: in the types of the rows by forward mode, and of the columns by reverse mode. In a
    /// symmetric matrix they may have either.
    pub function: Function,
    /// The row and the column of each entry that is not known to be zero, in order.
    pub pattern: Vec<(usize, usize)>,
}

impl Differentiator {
    /// Differentiates a function that may call those of `module`, to which it adds what the derivative needs. The
    /// local arrays that the function writes must be its own.
    pub fn differentiate(
        &mut self,
        module: &mut Module,
        function: &Function,
        request: Request,
    ) -> Result<Derivative, Refusal> {
        let parts = PartTable::of(module, self, function, AllowedWrites::None)?;
        let Some(merged) = without_repeats(module, self, function, &parts) else {
            return self.differentiate_parts(module, function, &parts, request);
        };
        let parts = PartTable::of(module, self, &merged, AllowedWrites::None)?;
        let Derivative { function: derivative, pattern } =
            self.differentiate_parts(module, &merged, &parts, request)?;
        // The values themselves stay as they were written.
        let (mut out, params) = begin(&function.name, &derivative.params);
        let mut results = out.inline(function, &params);
        results.extend(&out.inline(&derivative, &params)[function.results.len()..]);
        Ok(Derivative { function: out.finish(&results), pattern })
    }

    fn differentiate_parts(
        &mut self,
        module: &mut Module,
        function: &Function,
        parts: &PartTable,
        Request { of, by, wanted }: Request,
    ) -> Result<Derivative, Refusal> {
        let flags = |positions: &[usize], count| {
            let mut flags = vec![false; count];
            positions.iter().for_each(|&position| flags[position] = true);
            flags
        };
        let (is_row, is_column) = (flags(of, function.results.len()), flags(by, function.params.len()));
        let types =
            |positions: &[usize], all: &[Type]| positions.iter().map(|&position| all[position]).collect();
        let activity = Activity::new(parts, &is_column, &[]);
        let cheaper = || cheaper_mode(parts, &activity, of, by);
        let (mode, vector): (_, Vec<_>) = match wanted {
            Wanted::Jacobian(mode) => (mode.unwrap_or_else(cheaper), Vec::new()),
            Wanted::Symmetric => (cheaper(), Vec::new()),
            Wanted::TimesVector => (Mode::Forward, types(by, &function.params)),
            Wanted::VectorTimes => (Mode::Reverse, types(of, &function.results)),
        };
        let (mut out, params) = begin(&function.name, &[&function.params[..], &vector].concat());
        let (arguments, vector) = params.split_at(function.params.len());

        let is_whole = matches!(wanted, Wanted::Jacobian(_) | Wanted::Symmetric);
        let (seeded, seed_types) =
            if mode == Mode::Forward { (by, &function.params) } else { (of, &function.results) };
        let seed = |(index, &position): (usize, &usize)| match is_whole {
            true => (Key { position, direction: index }, Term::constant(&mut out, seed_types[position], 1.0)),
            false => (Key::at(position), Term::of(vector[index])),
        };
        let seeds: Vec<_> = seeded.iter().enumerate().map(seed).collect();
        let mut writer = DerivativeWriter::new(module, self, parts, activity);
        let mut entries = Vec::new();
        let mut results = if mode == Mode::Forward {
            let directions = if is_whole { by.len() } else { 1 };
            let (results, found) =
                writer.forward_straight(&mut out, (parts.root(), &is_row), arguments, seeds, directions);
            for (row, &position) in of.iter().enumerate() {
                let own = &found[found.partition_point(|(key, _)| key.position < position)..];
                let own = own.iter().take_while(|(key, _)| key.position == position);
                entries.extend(own.map(|&(key, term)| ((row, key.direction), term)));
            }
            results
        } else {
            let mut columns = vec![0; arguments.len()];
            by.iter().enumerate().for_each(|(column, &position)| columns[position] = column);
            let mut run =
                writer.replay(&mut out, parts.root(), arguments, &is_column, is_whole && of.len() > 1);
            for (row, seeds) in crate::term::by_direction(seeds) {
                let found = writer.sweep(&mut run, seeds, Vec::new());
                entries.extend(found.into_iter().map(|(key, term)| ((row, columns[key.position]), term)));
            }
            run.results
        };
        writer.refusal.map_or(Ok(()), Err)?;

        entries.retain(|(_, term)| term.unless_zero(&out).is_some());
        if wanted == Wanted::Symmetric {
            entries.retain(|&((row, column), _)| column <= row);
            let above = entries.iter().filter(|((row, column), _)| column < row);
            entries.extend(Vec::from_iter(above.map(|&((row, column), term)| ((column, row), term))));
        }
        entries.sort_by_key(|&(place, _)| place);
        results.extend(entries.iter().map(|(_, term)| term.number(&mut out)));
        let function = self.without_dead_code(module, &out.finish(&results));
        Ok(Derivative { function, pattern: entries.into_iter().map(|(place, _)| place).collect() })
    }
}
