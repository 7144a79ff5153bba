//! The two curves, as text.

use crate::radial::{Analysis, ONE_OVER_E};

const COLUMNS: usize = 64;
/// Each row is a step of a tenth, down from 1.
const ROWS: usize = 14;

pub fn draw(analysis: &Analysis) -> String {
    let reach = analysis.by_fft.iter().chain(&analysis.direct).fold(0.0, |most, point| point.0.max(most));
    let row_of = |correlation: f64| (((1.0 - correlation) * 10.0).round() as usize).min(ROWS - 1);
    let mut cells = [[' '; COLUMNS + 1]; ROWS];
    cells[row_of(ONE_OVER_E)] = ['-'; COLUMNS + 1];
    for (curve, mark) in [(&analysis.by_fft, 'o'), (&analysis.direct, '+')] {
        for &(distance, correlation) in curve {
            let cell = &mut cells[row_of(correlation)][(distance / reach * COLUMNS as f64).round() as usize];
            *cell = if mark == '+' && matches!(*cell, 'o' | '*') { '*' } else { mark };
        }
    }
    let line = |(row, cells): (usize, &[char; COLUMNS + 1])| {
        format!("{:5.1} |{}\n", 1.0 - row as f64 / 10.0, String::from_iter(cells).trim_end())
    };
    let (plot, (lags, difference)) =
        (String::from_iter(cells.iter().enumerate().map(line)), analysis.agreement);
    format!(
        "{plot}       0{reach:>COLUMNS$.1} cells\n\
         o FFT, + direct, * both, - 1/e; at {lags} lags the methods differ by at most {difference:.1e}"
    )
}
