//! Reads a table of numbers, however a spreadsheet or an editor saved it.

use anyhow::{Context, Result, bail, ensure};

/// In order of preference, where several would do. A space stands for any run of blanks.
const SEPARATORS: [char; 5] = [';', '\t', '|', ',', ' '];

/// How many lines are looked at to find the separator.
const SAMPLE_LINES: usize = 100;

#[derive(Debug, PartialEq)]
pub struct Row {
    /// The line of the file, from 1.
    pub line: usize,
    pub numbers: Vec<f64>,
}

/// The first `width` numbers of each row. Titles and a header above the rows, empty rows and `#` comments are
/// passed over; any other line must be a row.
pub fn read(bytes: &[u8], width: usize) -> Result<Vec<Row>> {
    let text = decode(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !is_blank(line));
    let separator = separator(lines.clone().map(|(_, line)| line).take(SAMPLE_LINES).collect(), width);

    let mut rows = Vec::new();
    let mut in_heading = true;
    for (line, text) in lines {
        let cells: Vec<_> = cells(text, separator).take(width).collect();
        if in_heading {
            let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
            let numbers = cells.iter().filter(|cell| number(cell).is_some()).count();
            // A line of mostly numbers is a row, so that a slip in the first row is not taken for a title.
            let is_heading = 2 * numbers <= filled;
            let is_header = numbers == 0 && filled == width;
            in_heading = is_heading && !is_header;
            if is_header || is_heading && numbers < width / 4 {
                continue;
            }
        }
        rows.push(Row { line, numbers: row(&cells, width).with_context(|| format!("line {line}"))? });
    }
    ensure!(!rows.is_empty(), "there is no row of numbers");
    Ok(rows)
}

fn decode(bytes: &[u8]) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [_, 0, _, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, _, 0, _, ..] => utf16(bytes, u16::from_be_bytes),
        // Digits are the same in every 8-bit encoding, and no other text is used.
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    ensure!(!text.contains('\0'), "this is not a text file; save the table as CSV");
    Ok(text.replace(['\u{feff}', '\u{200b}', '\u{1a}'], ""))
}

/// Whether it is an empty row or a comment. A spreadsheet's `#N/A` is no comment.
fn is_blank(line: &str) -> bool {
    let content = line.trim_start_matches(|c: char| c.is_whitespace() || c == '"' || SEPARATORS.contains(&c));
    let is_failed_cell = |rest: &str| {
        ["N/A", "DIV/", "NUM!", "NAME?", "NULL!", "REF!", "VALUE!"].iter().any(|e| rest.starts_with(e))
    };
    content.is_empty() || line.trim_start().strip_prefix('#').is_some_and(|rest| !is_failed_cell(rest))
}

/// The separator that makes the most numbers of the sample.
fn separator(sample: Vec<&str>, width: usize) -> char {
    let numbers = |&separator: &char| {
        sample.iter().flat_map(|line| cells(line, separator).take(width).filter_map(number)).count()
    };
    SEPARATORS.into_iter().rev().max_by_key(numbers).expect("there are separators")
}

fn cells(line: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let ends_cell = move |c: char| {
        quoted ^= c == '"';
        !quoted && (c == separator || separator == ' ' && c.is_whitespace())
    };
    line.split(ends_cell)
        .filter(move |cell| separator != ' ' || !cell.is_empty())
        .map(|cell| cell.trim_matches(|c: char| c.is_whitespace() || c == '"'))
}

/// Takes a decimal comma, a typographic minus and Fortran's exponent too.
fn number(cell: &str) -> Option<f64> {
    let plain = || cell.replace(',', ".").replace(['−', '–'], "-").replace(['D', 'd'], "e");
    cell.parse().or_else(|_| plain().parse()).ok()
}

fn row(cells: &[&str], width: usize) -> Result<Vec<f64>> {
    let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    let numbers = (1..).zip(&cells[..filled]).map(|(column, cell)| match number(cell) {
        Some(number) if number.is_finite() => Ok(number),
        _ if cell.is_empty() => bail!("column {column} is empty"),
        _ => bail!("column {column} is not a finite number: {:?}", cell.chars().take(40).collect::<String>()),
    });
    let numbers = numbers.collect::<Result<Vec<_>>>()?;
    ensure!(numbers.len() == width, "the row is short: it has {filled} numbers, and needs {width}");
    Ok(numbers)
}
