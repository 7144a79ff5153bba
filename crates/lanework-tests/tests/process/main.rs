//! What needs a process of its own: the environment, fork, exit, and the files that processes share.

#[cfg(unix)]
mod cache;
mod checkpoint;
mod environment;
#[cfg(unix)]
mod lifetime;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod memory;
mod profile;
mod transforms;

use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lanework::prelude::*;

const IN_CHILD: &str = "LANEWORK_TEST_CHILD";

#[kernel]
fn saxpy(alpha: f32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let i = grid::index();
    c[i] = alpha * a[i] + b[i];
}

fn run_saxpy(device: &Device) -> lanework::Result<Buffer<f32>> {
    let (a, b) = (device.upload(&[1.0, 2.0, 3.0])?, device.upload(&[4.0, 5.0, 6.0])?);
    let mut c = device.zeros(3)?;
    saxpy::launch(device, 3, 2.0, &a, &b, &mut c).map(|()| c)
}

/// Gives a command that runs the calling test again, up to this call, and then `body` and nothing else.
fn child(body: impl FnOnce() -> lanework::Result<()>) -> impl Fn() -> Command {
    if std::env::var_os(IN_CHILD).is_some() {
        body().unwrap();
        println!("{IN_CHILD} ran");
        std::process::exit(0);
    }
    let test = std::thread::current().name().unwrap().to_owned();
    move || {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([&test, "--exact", "--include-ignored", "--nocapture"]).env(IN_CHILD, "1");
        command.env_remove("LANEWORK_DEVICE").stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

/// Runs a child that must succeed in time, and gives its stdout and stderr.
#[track_caller]
fn output(command: &mut Command) -> (String, String) {
    finish(command.spawn().unwrap())
}

#[track_caller]
fn finish(mut child: Child) -> (String, String) {
    let pipes: [Box<dyn Read + Send>; 2] =
        [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
    let readers = pipes.map(|pipe| std::thread::spawn(|| std::io::read_to_string(pipe).unwrap()));
    let deadline = Instant::now() + Duration::from_secs(120);
    while child.try_wait().unwrap().is_none() {
        if Instant::now() > deadline {
            child.kill().unwrap();
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let (status, [out, err]) = (child.wait().unwrap(), readers.map(|reader| reader.join().unwrap()));
    assert!(status.success() && out.contains(IN_CHILD), "{status}\n{out}\n{err}");
    (out, err)
}

/// Makes a test for the CPU and one for CUDA of a `fn(&str)`, which is given the device's name.
macro_rules! on_cpu_and_cuda {
    ($($scenario:ident),*) => {$(
        mod $scenario {
            #[test]
            fn cpu() {
                super::$scenario("cpu");
            }

            #[test]
            #[ignore = "needs a CUDA device"]
            fn cuda() {
                super::$scenario("cuda");
            }
        }
    )*};
}
use on_cpu_and_cuda;
