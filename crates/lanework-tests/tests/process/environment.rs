//! Choosing a device, and printing.

use lanework::prelude::*;

use crate::{child, on_cpu_and_cuda, output};

#[test]
fn a_named_device_is_given_or_refused() {
    let command = child(|| {
        println!("{:?}", Device::best().map_err(|error| (error.kind(), error)));
        Ok(())
    });
    let chosen = |name| output(command().env("LANEWORK_DEVICE", name).env("CUDA_VISIBLE_DEVICES", "")).0;
    for name in ["cpu", " CPU\r", "cpu:0", ""] {
        assert!(chosen(name).contains("Ok(cpu ("), "{name:?}");
    }
    for name in ["cuda", "cuda:99"] {
        assert!(
            chosen(name).contains(&format!("Err((Unavailable, LANEWORK_DEVICE is \"{name}\", but ")),
            "{}",
            chosen(name)
        );
    }
    for name in ["gpu", "cuda:", "cuda:-1", "cuda:1:2", "cpu:1"] {
        assert!(chosen(name).contains("the names are `cpu`, `cuda` and `cuda:N`"), "{name:?}");
    }
}

#[test]
fn a_broken_driver_is_an_error_and_an_absent_gpu_is_not() {
    let command = child(|| {
        lanework_fake_driver::install_failing(std::env::var("CODE").unwrap().parse().unwrap());
        for found in [Device::best().map(drop), Device::best_with_f64().map(drop), Device::all().map(drop)] {
            println!("{:?}", found.map_err(|error| (error.kind(), error)));
        }
        Device::cpu().map(drop)
    });
    let found =
        |code: i32, name| output(command().env("CODE", code.to_string()).env("LANEWORK_DEVICE", name)).0;
    for (code, cause) in [(802, "fabricmanager"), (803, "differ in version"), (2, ", 2)"), (999, ", 999)")] {
        let said = found(code, "");
        assert_eq!(["Err((Driver, ", cause].map(|part| said.matches(part).count()), [3, 3], "{said}");
    }
    assert_eq!(found(803, "cpu").matches("Ok(())").count(), 2);
    for code in [100, 34, -1] {
        assert_eq!(found(code, "").matches("Ok(())").count(), 3, "{code}");
    }
}

#[test]
fn a_device_is_opened_once() -> lanework::Result<()> {
    assert_eq!(Device::all()?.last(), Some(&Device::named("cpu")?));
    Ok(())
}

#[kernel]
fn chatter(scale: f64, limit: usize) {
    let i = grid::index();
    println!("thread {} has {:>6.2}", i, scale * i as f64);
    assert!(i < limit);
}

on_cpu_and_cuda!(a_kernel_prints_while_another_thread_waits);

fn a_kernel_prints_while_another_thread_waits(name: &str) {
    let command = child(|| {
        let device = Device::named(name)?;
        std::thread::scope(|scope| {
            scope.spawn(|| (0..100).for_each(|_| device.synchronize().unwrap()));
            chatter::launch(&device, 3, 1.5, 2)
        })?;
        assert!(device.synchronize().is_err());
        let graph = device.record(|recorder| chatter::launch(recorder, 2, -7.0, 9))?;
        graph.replay(&device).and(graph.replay(&device))?;
        chatter::launch(&device, 200_000, 1000.0, usize::MAX)
    });
    let (out, err) = output(&mut command());
    let counts = ["thread 1 has   1.50\n", "thread 2 has   3.00\n", "thread 1 has  -7.00\n"]
        .map(|line| out.matches(line).count());
    assert_eq!(counts, [1, 1, 2]);
    assert!(err.contains("kernel `chatter` printed too much; only 87%"), "{err}");
}
