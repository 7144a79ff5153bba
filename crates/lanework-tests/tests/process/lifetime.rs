//! Fork, and the end of a thread or of the process.

use std::cell::RefCell;
use std::sync::Mutex;

use lanework::ErrorKind;
use lanework::prelude::*;

use crate::{child, on_cpu_and_cuda, output, run_saxpy, saxpy};

on_cpu_and_cuda!(use_after_fork_is_an_error, a_fork_before_first_use_is_fine, drops_at_exit_are_safe);

/// Runs `body` in a forked copy of the process, and says whether it ended well.
fn forked(body: impl FnOnce() -> bool) -> bool {
    let mut status = 0;
    // SAFETY: the test's process has no other test running, and the copy never returns from here.
    unsafe {
        let pid = libc::fork();
        if pid == 0 {
            libc::alarm(60);
            let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).unwrap_or(false);
            libc::_exit((!passed).into());
        }
        pid > 0 && libc::waitpid(pid, &mut status, 0) == pid && status == 0
    }
}

fn use_after_fork_is_an_error(name: &str) {
    output(&mut child(|| {
        let device = Device::named(name)?;
        let (stream, buffer) = (device.stream()?, run_saxpy(&device)?);
        let graph = device.record(|recorder| recorder.zero(&mut device.zeros::<u8>(1)?))?;
        let transfer = stream.download_async(&buffer, device.pinned(3)?)?;
        let mut inherited = Some((stream.event()?, stream, graph, transfer, run_saxpy(&device)?));
        assert!(forked(|| {
            let (event, stream, graph, transfer, mut out) = inherited.take().unwrap();
            let results = [
                Device::best().map(drop),
                Device::all().map(drop),
                device.upload(&[1u8]).map(drop),
                device.synchronize(),
                device.trim(),
                device.stream().map(drop),
                buffer.to_vec().map(drop),
                out.write(&[0.0; 3]),
                saxpy::launch(&stream, 3, 1.0, &buffer, &buffer, &mut out),
                stream.synchronize(),
                graph.replay(&stream),
                event.wait(),
                transfer.wait().map(drop),
            ];
            let errors = results.map(Result::unwrap_err);
            errors.iter().all(|error| error.kind() == ErrorKind::Forked && error.to_string().contains("fork"))
        }));
        assert_eq!(buffer.to_vec()?, [6.0, 9.0, 12.0]);
        Ok(())
    })());
}

fn a_fork_before_first_use_is_fine(name: &str) {
    output(&mut child(|| {
        assert!(forked(
            || run_saxpy(&Device::named(name).unwrap()).unwrap().to_vec().unwrap() == [6.0, 9.0, 12.0]
        ));
        Ok(())
    })());
}

/// Launches and reads as it is dropped.
struct LastWords(Buffer<f32>);

impl Drop for LastWords {
    fn drop(&mut self) {
        println!("last words: {:?}", run_saxpy(self.0.device()).and_then(|result| result.to_vec()));
    }
}

fn drops_at_exit_are_safe(name: &str) {
    thread_local!(static AT_THREAD_EXIT: RefCell<Option<LastWords>> = const { RefCell::new(None) });
    static AT_EXIT: Mutex<Option<Box<dyn Send>>> = Mutex::new(None);
    extern "C" fn drop_everything() {
        drop(AT_EXIT.lock().unwrap().take());
        println!("dropped at exit");
    }
    let command = child(|| {
        // Registered first, so that it runs after the driver has shut down.
        // SAFETY: the handler is a plain function.
        unsafe { libc::atexit(drop_everything) };
        let device = Device::named(name)?;
        let (stream, words) = (device.stream()?, LastWords(device.zeros(1)?));
        std::thread::spawn(|| AT_THREAD_EXIT.set(Some(words))).join().unwrap();
        let graph = device.record(|recorder| recorder.zero(&mut device.zeros::<u8>(1)?))?;
        let held = (run_saxpy(&device)?, device.pinned::<u8>(1)?, stream.event()?, stream, graph);
        *AT_EXIT.lock().unwrap() = Some(Box::new(held));
        Ok(())
    });
    let (out, _) = output(&mut command());
    assert!(out.contains("last words: Ok([6.0, 9.0, 12.0])") && out.contains("dropped at exit"), "{out}");
}
