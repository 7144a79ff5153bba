//! `lanework devices`. It opens no GPU, so it takes no memory from the jobs that run on them.

use anyhow::Result;
use lanework::Device;
use serde_json::json;

use crate::Answer;

const GIB: f64 = (1 << 30) as f64;

pub fn list() -> Result<Answer> {
    let (mut text, mut devices, mut absent) = (String::new(), Vec::new(), Vec::new());
    let count = lanework_cuda::device_count();
    match &count {
        Ok(0) => absent.push(("cuda".to_owned(), "NVIDIA's driver finds no GPU".to_owned())),
        Ok(_) => {}
        Err(reason) => absent.push(("cuda".to_owned(), reason.to_string())),
    }
    for ordinal in 0..count.unwrap_or(0) {
        let id = format!("cuda:{ordinal}");
        match lanework_cuda::describe(ordinal) {
            Ok(gpu) => {
                let (name, architecture, multiprocessors) =
                    (gpu.name, gpu.architecture, gpu.limits.multiprocessors);
                let memory = gpu.memory_bytes as f64 / GIB;
                text += &format!(
                    "{id:<8}{name} ({architecture}, {multiprocessors} multiprocessors, {memory:.1} GiB)\n"
                );
                devices.push(json!({
                    "id": id,
                    "name": name,
                    "architecture": architecture,
                    "multiprocessors": multiprocessors,
                    "memory_bytes": gpu.memory_bytes,
                }));
            }
            Err(reason) => absent.push((id, reason.to_string())),
        }
    }
    let cpu = Device::cpu()?;
    text += &format!("{:<8}{} ({})\n", "cpu", cpu.name(), cpu.architecture());
    devices.push(json!({ "id": "cpu", "name": cpu.name(), "architecture": cpu.architecture() }));

    text.extend(absent.iter().map(|(id, reason)| format!("{id:<8}not available: {reason}\n")));
    let absent: Vec<_> =
        absent.into_iter().map(|(id, reason)| json!({ "id": id, "reason": reason })).collect();
    Ok(Answer { text, json: json!({ "devices": devices, "absent": absent }) })
}
