//! Source for Metal. wgpu would compile its own translation with fast math, so it is given this one as it stands.

use lanework_backend::Result;
use naga::back::msl;
use naga::{Barrier, ResourceBinding};

use super::{ENTRY, Interface, Shader, rejected};

/// naga writes a fence as a barrier, which would wait for the block. This one has no other use, and is replaced.
pub(super) const FENCE: Barrier = Barrier::TEXTURE;

const PRAGMAS: &str = "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n";

/// The pragmas do not choose between the fast functions and the precise ones.
const REPLACEMENTS: [(&str, &str); 2] = [
    ("metal::sqrt(", "metal::precise::sqrt("),
    (
        "metal::threadgroup_barrier(metal::mem_flags::mem_texture)",
        "metal::atomic_thread_fence(metal::mem_flags::mem_device, metal::memory_order_seq_cst, metal::thread_scope_device)",
    ),
];

pub fn write(shader: &Shader, interface: &Interface) -> Result<String> {
    // wgpu's order: the immediate data, the bindings, and the lengths, which this source never reads.
    let count = interface.bindings.len() as u8;
    let slot = |binding: u8| {
        let target = msl::BindTarget { buffer: Some(1 + binding), mutable: true, ..Default::default() };
        (ResourceBinding { group: 0, binding: binding.into() }, target)
    };
    let resources = msl::EntryPointResources {
        resources: (0..count).map(slot).collect(),
        immediates_buffer: Some(0),
        sizes_buffer: Some(1 + count),
    };
    let options = msl::Options {
        lang_version: (3, 2),
        per_entry_point_map: [(ENTRY.to_owned(), resources)].into(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let written = msl::write_string(&shader.module, &shader.info, &options, &msl::PipelineOptions::default());
    let (source, info) = written.map_err(|error| rejected(&error))?;
    info.entry_point_names
        .into_iter()
        .try_for_each(|name| name.map(drop))
        .map_err(|error| rejected(&error))?;
    let source = REPLACEMENTS.iter().fold(source, |source, (old, new)| source.replace(old, new));
    Ok(PRAGMAS.to_owned() + &with_own_shared_memory(&source))
}

/// naga takes shared memory as parameters, whose sizes wgpu sets only for its own translations. This makes them
/// variables of the kernel. They are never the first parameter.
fn with_own_shared_memory(source: &str) -> String {
    let (mut text, mut variables) = (String::new(), String::new());
    let mut in_signature = false;
    for line in source.lines() {
        in_signature |= line.contains("kernel void ");
        if in_signature && let Some(parameter) = line.strip_prefix(", threadgroup ") {
            variables += &format!("    threadgroup {};\n", parameter.replacen('&', "", 1));
            continue;
        }
        text.extend([line, "\n"]);
        if in_signature && line == ") {" {
            text += &variables;
            in_signature = false;
        }
    }
    text
}
