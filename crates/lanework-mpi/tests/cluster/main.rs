//! Each test starts its own program under `mpirun` (or `MPIRUN`), which runs that one test as a rank.
#![cfg(unix)]

mod arrays;
mod equations;
mod failures;
mod integration;
mod start;

use std::ffi::OsString;
use std::io::Read;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use lanework_mpi::{Cluster, Outcome};

const AS_RANK: &str = "LANEWORK_TEST_RANK";

/// A way to start the calling test again.
#[derive(Clone)]
struct Program {
    test: String,
    variables: Vec<(String, String)>,
}

/// What a job printed, and whether it succeeded.
#[derive(Debug)]
struct Ended {
    success: bool,
    out: String,
    err: String,
}

/// In a rank, runs `main` and exits. In the test itself, gives the means to start the ranks.
fn program_with_main(main: impl FnOnce() -> ExitCode) -> Program {
    if std::env::var_os(AS_RANK).is_some() {
        std::process::exit((main() != ExitCode::SUCCESS).into());
    }
    let program = Program { test: std::thread::current().name().unwrap().to_owned(), variables: Vec::new() };
    program.with(AS_RANK, 1).with("LANEWORK_DEVICE", "cpu").with("RAYON_NUM_THREADS", 1)
}

fn program(body: impl FnOnce(&Cluster) -> Outcome) -> Program {
    program_with_main(|| {
        lanework_mpi::run(|cluster| {
            body(cluster)?;
            say(format!("rank {} is done", cluster.rank()));
            Ok(())
        })
    })
}

/// Prints a line of its own in one write.
fn say(line: impl std::fmt::Display) {
    std::io::Write::write_all(&mut std::io::stdout(), format!("\n{line}\n").as_bytes()).unwrap();
}

/// A variable that the test set for its ranks.
fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    std::env::var(name).ok()?.parse().ok()
}

impl Program {
    fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut program = self.clone();
        program.variables.push((name.into(), value.to_string()));
        program
    }

    fn arguments(&self) -> [&str; 4] {
        [&self.test, "--exact", "--include-ignored", "--nocapture"]
    }

    fn alone(&self) -> Ended {
        self.finish(Command::new(std::env::current_exe().unwrap()).args(self.arguments()))
    }

    fn on(&self, ranks: usize) -> Ended {
        self.on_each(&[(ranks, vec![std::env::current_exe().unwrap().into()])])
    }

    /// Starts one rank on each device.
    fn on_devices(&self, devices: &[&str]) -> Ended {
        let file = std::env::current_exe().unwrap();
        let rank =
            |device| (1, vec!["env".into(), format!("LANEWORK_DEVICE={device}").into(), file.clone().into()]);
        self.on_each(&devices.iter().map(rank).collect::<Vec<_>>())
    }

    /// Starts some ranks with each command line.
    fn on_each(&self, groups: &[(usize, Vec<OsString>)]) -> Ended {
        let mut command = Command::new(std::env::var_os("MPIRUN").unwrap_or("mpirun".into()));
        command.args(["--oversubscribe", "--bind-to", "none"]);
        for (index, (ranks, line)) in groups.iter().enumerate() {
            command
                .args((index > 0).then_some(":"))
                .args(["-n", &ranks.to_string()])
                .args(line)
                .args(self.arguments());
        }
        self.finish(&mut command)
    }

    fn finish(&self, command: &mut Command) -> Ended {
        // Containers run tests as root. Shared memory is all the network that a test needs.
        command.envs([
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("OMPI_MCA_pml", "ob1"),
        ]);
        // Jobs that start together race to make a shared session folder.
        let session = tempfile::tempdir().unwrap();
        command
            .env("OMPI_MCA_btl", "self,vader")
            .env("TMPDIR", session.path())
            .envs(self.variables.iter().cloned());
        let mut job =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let pipes: [Box<dyn Read + Send>; 2] =
            [Box::new(job.stdout.take().unwrap()), Box::new(job.stderr.take().unwrap())];
        let readers = pipes.map(|pipe| std::thread::spawn(|| std::io::read_to_string(pipe).unwrap()));
        let deadline = Instant::now() + Duration::from_secs(200);
        while job.try_wait().unwrap().is_none() {
            if Instant::now() > deadline {
                // SAFETY: it is our child, and has not been reaped. On this signal the launcher ends its ranks.
                unsafe { libc::kill(job.id() as i32, libc::SIGTERM) };
                job.wait().unwrap();
                panic!("the job hangs");
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let [out, err] = readers.map(|reader| reader.join().unwrap());
        Ended { success: job.wait().unwrap().success(), out, err }
    }
}

impl Ended {
    /// The rest of each line of stdout that starts with `prefix`, sorted.
    fn lines(&self, prefix: &str) -> Vec<&str> {
        let mut lines: Vec<_> = self.out.lines().filter_map(|line| line.strip_prefix(prefix)).collect();
        lines.sort_unstable();
        lines
    }

    #[track_caller]
    fn succeeded(self, ranks: usize) -> Self {
        assert!(self.success && self.out.matches(" is done").count() == ranks, "{}\n{}", self.out, self.err);
        self
    }

    /// Asserts that the job failed, with one report that has each of `words`.
    #[track_caller]
    fn failed(self, words: &[&str]) -> Self {
        // The launcher ends its own messages with a NUL, which may land before ours.
        let reports = self.err.split(['\n', '\0']).filter(|line| line.starts_with("error: ")).count();
        assert!(!self.success && reports == 1, "{}\n{}", self.out, self.err);
        let report = &self.err[self.err.find("error: ").unwrap()..];
        for word in words {
            assert!(report.contains(word), "`{word}` is not in: {report}");
        }
        self
    }
}
