//! The trace file, in the JSON form that Perfetto reads, and the summary table.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::io::{self, Write as _};
use std::path::Path;
use std::time::Duration;

/// Later slices count in the summary, and are left out of the file.
const MOST_SLICES: usize = 1_000_000;

/// A row of the trace.
#[derive(Clone, Copy)]
pub(super) enum TraceRow {
    Host(u64),
    Stream(usize),
}

pub(super) struct TraceSlice {
    pub row: TraceRow,
    pub category: &'static str,
    pub name: String,
    pub detail: String,
    pub start: Duration,
    pub duration: Duration,
}

#[derive(Default)]
pub(super) struct TraceFile {
    /// The device of each stream.
    streams: Vec<String>,
    slices: Vec<TraceSlice>,
    totals: BTreeMap<(&'static str, String), TotalTime>,
}

#[derive(Default)]
struct TotalTime {
    count: u64,
    time: Duration,
    longest: Duration,
}

/// Shows text as a JSON string.
struct JsonString<'a>(&'a str);

impl fmt::Display for JsonString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|letter| match letter {
            '"' | '\\' | '\0'..' ' => write!(f, "\\u{:04x}", u32::from(letter)),
            _ => f.write_char(letter),
        })?;
        f.write_char('"')
    }
}

impl TraceFile {
    pub fn add_stream(&mut self, device: String) -> TraceRow {
        self.streams.push(device);
        TraceRow::Stream(self.streams.len() - 1)
    }

    pub fn add(&mut self, slice: TraceSlice) {
        let total = self.totals.entry((slice.category, slice.name.clone())).or_default();
        total.count += 1;
        total.time += slice.duration;
        total.longest = total.longest.max(slice.duration);
        if self.slices.len() < MOST_SLICES {
            self.slices.push(slice);
        }
    }

    /// Writes the file, and prints the summary.
    pub fn publish(&self, path: &Path) {
        let outcome = match crate::files::replace(path, |out| self.write_trace(out)) {
            Ok(()) if self.slices.len() == MOST_SLICES => {
                format!("its first {MOST_SLICES} events are in {}", path.display())
            }
            Ok(()) => format!("open {} in Perfetto", path.display()),
            Err(error) => format!("cannot write {}: {error}", path.display()),
        };
        write!(io::stderr(), "Lanework's profile ({outcome})\n{}", self.summary()).ok();
    }

    fn write_trace(&self, out: &mut dyn io::Write) -> io::Result<()> {
        write!(
            out,
            r#"{{"traceEvents":[{{"ph":"M","name":"process_name","pid":1,"args":{{"name":"host"}}}},"#
        )?;
        write!(out, r#"{{"ph":"M","name":"process_name","pid":2,"args":{{"name":"devices"}}}}"#)?;
        for (index, device) in self.streams.iter().enumerate() {
            let (name, row) = (JsonString(&format!("{device}, stream {index}")).to_string(), index + 1);
            write!(
                out,
                ",\n{{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":2,\"tid\":{row},\"args\":{{\"name\":{name}}}}}"
            )?;
        }
        for slice in &self.slices {
            let (group, row) = match slice.row {
                TraceRow::Host(thread) => (1, thread),
                TraceRow::Stream(index) => (2, index as u64 + 1),
            };
            let [start, duration] = [slice.start, slice.duration].map(|time| time.as_nanos() as f64 / 1e3);
            let (name, category, detail) =
                (JsonString(&slice.name), slice.category, JsonString(&slice.detail));
            write!(
                out,
                ",\n{{\"ph\":\"X\",\"pid\":{group},\"tid\":{row},\"ts\":{start},\"dur\":{duration},"
            )?;
            write!(out, r#""cat":"{category}","name":{name},"args":{{"detail":{detail}}}}}"#)?;
        }
        writeln!(out, "]}}")
    }

    fn summary(&self) -> String {
        let mut rows: Vec<_> = self.totals.iter().collect();
        rows.sort_by_key(|(_, total)| std::cmp::Reverse(total.time));
        let mut text =
            format!("{:>11} {:>9} {:>11} {:>11}  {:<8} name\n", "total", "count", "mean", "longest", "kind");
        for ((category, name), TotalTime { count, time, longest }) in rows {
            let (mean, name) = (time.div_f64(*count as f64), name.escape_debug());
            writeln!(text, "{time:>11.2?} {count:>9} {mean:>11.2?} {longest:>11.2?}  {category:<8} {name}")
                .ok();
        }
        text
    }
}
