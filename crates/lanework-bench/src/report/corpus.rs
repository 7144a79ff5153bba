//! The corpus's rows taken together: a line for each function, and a summary.

use super::{Row, figure, markdown};

/// Which of a function's rows.
#[derive(Clone, Copy)]
pub enum Figure {
    Speed,
    Nvcc,
    Jax,
    Choice,
    Cold,
    Copy,
}

impl Figure {
    pub fn row_name(self, function: &str) -> String {
        let kind = match self {
            Self::Speed => "speed",
            Self::Nvcc => "nvcc",
            Self::Jax => "jax",
            Self::Choice => "choice",
            Self::Cold => "cold",
            Self::Copy => "copy",
        };
        format!("corpus/{kind}/{function}")
    }

    fn find<'a>(self, rows: &'a [Row], function: &str) -> Option<&'a Row> {
        let name = self.row_name(function);
        rows.iter().find(|row| row.name == name)
    }
}

/// Each with its row of [`Figure::Speed`].
fn functions(rows: &[Row]) -> impl Iterator<Item = (&str, &Row)> {
    let start = Figure::Speed.row_name("");
    rows.iter().filter_map(move |row| Some((row.name.strip_prefix(&start)?, row)))
}

fn over_faster_peer(rows: &[Row], function: &str) -> Option<f64> {
    [Figure::Nvcc, Figure::Jax].iter().filter_map(|peer| peer.find(rows, function)?.ratio()).reduce(f64::min)
}

/// Our rate over the faster peer's, on the functions that a peer ran.
pub struct Summary<'a> {
    pub functions: usize,
    pub mean: f64,
    pub worst: (&'a str, f64),
}

impl<'a> Summary<'a> {
    pub fn of(rows: &'a [Row]) -> Option<Self> {
        let ratios: Vec<_> =
            functions(rows).filter_map(|(name, _)| Some((name, over_faster_peer(rows, name)?))).collect();
        let worst = *ratios.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let mean = (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        Some(Self { functions: ratios.len(), mean, worst })
    }
}

/// `None` if no function was measured.
pub fn table(rows: &[Row]) -> Option<String> {
    let line = |(name, speed): (&str, &Row)| {
        let peer = |peer: Figure| {
            let row = peer.find(rows, name)?;
            let absence = || Some(row.notes.first()?.split_once(": ")?.1.to_owned());
            row.baseline.as_ref().map(|it| figure(it.value)).or_else(absence)
        };
        let cells = [
            Some(speed.work.clone()),
            speed.operations.map(|count| count.to_string()),
            speed.plan.clone(),
            Some(figure(speed.ours)),
            peer(Figure::Nvcc),
            peer(Figure::Jax),
            over_faster_peer(rows, name).map(figure),
            Figure::Cold.find(rows, name).map(|cold| format!("{} s", figure(cold.ours))),
        ];
        cells.map(Option::unwrap_or_default).to_vec()
    };
    functions(rows).next()?;
    let header = ["function", "operations", "plan", "Lanework", "nvcc", "JAX", "ratio", "cold start"];
    let mut text = markdown(&header, functions(rows).map(line));
    if let Some(Summary { functions, mean, worst: (name, least) }) = Summary::of(rows) {
        let (mean, least) = (figure(mean), figure(least));
        text += &format!(
            "\nThe geometric mean of the {functions} ratios is {mean}. The least is {least}, on {name}.\n"
        );
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_set_beside_its_faster_peer_and_left_out_of_the_mean_if_it_has_none() {
        let row = |figure: Figure, name| Row::new(figure.row_name(name), name, 8.0, "");
        let rows = [
            Row { operations: Some(12), plan: Some("thread".into()), ..row(Figure::Speed, "a") },
            row(Figure::Nvcc, "a").beside("nvcc", 2.0),
            row(Figure::Jax, "a").beside("JAX", 16.0),
            row(Figure::Cold, "a"),
            row(Figure::Speed, "b"),
            row(Figure::Nvcc, "b").beside("nvcc", 1.0),
            row(Figure::Jax, "b").note("JAX: over 80 s"),
            row(Figure::Speed, "c"),
        ];
        let expected = "\
            | function | operations | plan   | Lanework | nvcc | JAX       | ratio | cold start |\n\
            | -------- | ---------- | ------ | -------- | ---- | --------- | ----- | ---------- |\n\
            | a        | 12         | thread | 8.00     | 2.00 | 16.0      | 0.500 | 8.00 s     |\n\
            | b        |            |        | 8.00     | 1.00 | over 80 s | 8.00  |            |\n\
            | c        |            |        | 8.00     |      |           |       |            |\n\
            \nThe geometric mean of the 2 ratios is 2.00. The least is 0.500, on a.\n";
        assert_eq!(table(&rows).unwrap(), expected);
        assert_eq!(table(&[]), None);
    }
}
