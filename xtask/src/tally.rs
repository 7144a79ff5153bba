//! Counts tests from the output of Rust's test harness.

use std::fmt;

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    /// The name of each test that was ignored, and the reason that its attribute gives.
    pub ignored: Vec<(String, String)>,
}

impl Tally {
    pub fn read(&mut self, line: &str) {
        if let Some(summary) = line.strip_prefix("test result: ") {
            let count = |what| {
                summary.split(['.', ';']).find_map(|part| part.strip_suffix(what)?.trim().parse().ok())
            };
            self.passed += count("passed").unwrap_or(0);
            self.failed += count("failed").unwrap_or(0);
        } else if let Some((name, reason)) =
            line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... ignored"))
        {
            let name = name.trim_end_matches(" - should panic");
            self.ignored.push((name.into(), reason.trim_start_matches(", ").into()));
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.ignored.len())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn programs_add_up_and_reasons_are_kept() {
        let output = "\
            test a::adds ... ok\n\
            test cuda::runs ... ignored, needs a CUDA device\n\
            test result: ok. 12 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.10s\n\
            test src/lib.rs - f (line 3) ... ignored\n\
            test result: FAILED. 3 passed; 2 failed; 1 ignored; 0 measured; 0 filtered out; finished in 1.00s";
        let mut tally = super::Tally::default();
        output.lines().for_each(|line| tally.read(line));
        assert_eq!(tally.to_string(), "15 passed, 2 failed, 2 skipped");
        assert_eq!(tally.ignored[0], ("cuda::runs".into(), "needs a CUDA device".into()));
    }
}
