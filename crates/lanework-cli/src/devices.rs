//! `lanework devices`. It opens no GPU, so it takes no memory from the jobs that run on them.

use anyhow::Result;
use lanework::Device;
use lanework_backend::Error;
use serde_json::{Value, json};

use crate::Answer;

const GIB: f64 = (1 << 30) as f64;

/// The families of the portable back end that this system could have.
const PORTABLE: &[&str] = match std::env::consts::OS.as_bytes() {
    b"macos" => &["metal"],
    b"windows" => &["vulkan", "dx12"],
    _ => &["vulkan"],
};

#[derive(Default)]
struct DeviceList {
    /// Each device's fields, and what the text says in brackets after its name.
    present: Vec<(Value, String)>,
    /// Each id, and the reason.
    absent: Vec<(String, String)>,
    /// Why a driver that is installed does not work.
    failure: Option<String>,
}

pub fn list() -> Result<Answer> {
    let mut listing = DeviceList::default();
    listing.add_cuda();
    PORTABLE.iter().for_each(|family| listing.add_portable(family));
    let cpu = Device::cpu()?;
    let fields =
        json!({ "id": "cpu", "name": cpu.name(), "architecture": cpu.architecture(), "has_f64": true });
    listing.present.push((fields, cpu.architecture().to_owned()));
    Ok(listing.answer())
}

impl DeviceList {
    fn add_cuda(&mut self) {
        let count = lanework_cuda::device_count();
        match &count {
            Ok(0) => self.absent.push(("cuda".into(), "NVIDIA's driver finds no GPU".into())),
            Ok(_) => {}
            Err(reason) => self.absent.push(("cuda".into(), reason.to_string())),
        }
        let is_broken = |error: &&Error| !matches!(error, Error::Unavailable(_));
        self.failure = count.as_ref().err().filter(is_broken).map(ToString::to_string);
        for ordinal in 0..count.unwrap_or(0) {
            let id = format!("cuda:{ordinal}");
            match lanework_cuda::describe(ordinal) {
                Ok(gpu) => {
                    let (multiprocessors, memory) =
                        (gpu.limits.multiprocessors, gpu.memory_bytes as f64 / GIB);
                    let fields = json!({
                        "id": id,
                        "name": gpu.name,
                        "architecture": gpu.architecture,
                        "has_f64": true,
                        "multiprocessors": multiprocessors,
                        "memory_bytes": gpu.memory_bytes,
                    });
                    let remarks =
                        format!("{}, {multiprocessors} multiprocessors, {memory:.1} GiB", gpu.architecture);
                    self.present.push((fields, remarks));
                }
                Err(reason) => self.absent.push((id, reason.to_string())),
            }
        }
    }

    #[cfg(any(feature = "wgpu", target_os = "macos"))]
    fn add_portable(&mut self, family: &str) {
        let before = self.present.len();
        for gpu in lanework_wgpu::adapters().iter().filter(|gpu| gpu.kind().to_string() == family) {
            let fields = json!({
                "id": format!("{family}:{}", gpu.ordinal()),
                "name": gpu.name(),
                "has_f64": gpu.has_f64(),
                "software": gpu.is_software(),
            });
            let software = if gpu.is_software() { "software, " } else { "" };
            self.present
                .push((fields, format!("{software}{} f64", if gpu.has_f64() { "with" } else { "no" })));
        }
        // There is nothing to open, and the library's error says what to install.
        if self.present.len() == before
            && let Err(reason) = Device::named(family)
        {
            self.absent.push((family.into(), reason.to_string()));
        }
    }

    #[cfg(not(any(feature = "wgpu", target_os = "macos")))]
    fn add_portable(&mut self, family: &str) {
        let reason =
            "this build of the command cannot look for it; install the command with `--features wgpu`";
        self.absent.push((family.into(), reason.into()));
    }

    fn answer(self) -> Answer {
        let present = self.present.iter().map(|(fields, remarks)| {
            let [id, name] = ["id", "name"].map(|key| fields[key].as_str().unwrap_or_default());
            format!("{id:<10}{name} ({remarks})\n")
        });
        let absent = self.absent.iter().map(|(id, reason)| format!("{id:<10}not available: {reason}\n"));
        let text = present.chain(absent).collect();
        let devices: Vec<_> = self.present.into_iter().map(|(fields, _)| fields).collect();
        let absent: Vec<_> =
            self.absent.iter().map(|(id, reason)| json!({ "id": id, "reason": reason })).collect();
        let mut json = json!({ "devices": devices, "absent": absent });
        if let Some(failure) = self.failure {
            json["error"] = failure.into();
        }
        Answer { text, json }
    }
}
