//! An integration that is killed.

use std::io::{BufRead, BufReader};

use lanework::prelude::*;

use crate::{child, on_cpu_and_cuda, output};

on_cpu_and_cuda!(a_killed_run_resumes_to_the_same_answer);

/// Prints each iteration's number, and then the result's bits. From `STALL_AT` on it waits to be killed.
fn integrate() -> lanework::Result<()> {
    let stall_at = std::env::var("STALL_AT").ok().map(|text| text.parse().unwrap());
    let integrator = Device::best()?.integrator().budget(1 << 19).histogram(|x| x[1], 0.0..1.0, 4);
    let integrator = integrator.checkpoint(std::env::var("CHECKPOINT").unwrap()).progress(|so_far| {
        println!("\niteration {}", so_far.iterations);
        if Some(so_far.iterations) == stall_at {
            std::thread::sleep(std::time::Duration::from_secs(120));
        }
    });
    let integral = integrator.integrate(|x| (x[0] * x[1] + 0.01).recip(), &[(0.0, 1.0); 2])?;
    println!("\nresult {:?} of {} points", integral.estimates, integral.points);
    Ok(())
}

fn a_killed_run_resumes_to_the_same_answer(device: &str) {
    let (program, folder) = (child(integrate), tempfile::tempdir().unwrap());
    let run = |file: &str| {
        let mut command = program();
        command.env("LANEWORK_DEVICE", device).env("CHECKPOINT", folder.path().join(file));
        command
    };
    // Each kill lands wherever the run has got to after that line: in an iteration, or in a write.
    for heard in [1, 4] {
        let mut victim = run("killed").env("STALL_AT", (heard + 2).to_string()).spawn().unwrap();
        let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == format!("iteration {heard}")));
        victim.kill().unwrap();
        assert!(!victim.wait().unwrap().success());
    }
    let [resumed, whole] = ["killed", "whole"].map(|file| output(&mut run(file)).0);
    let result = |out: &str| out.lines().find(|line| line.starts_with("result ")).unwrap().to_owned();
    assert_eq!(result(&resumed), result(&whole));
    assert!(!resumed.contains("iteration 4\n") && resumed.contains("iteration 7\n"), "{resumed}");
}
