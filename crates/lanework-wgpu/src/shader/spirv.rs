//! SPIR-V for Vulkan: naga's, with the marks that keep a driver from rewriting float arithmetic.

use lanework_backend::Result;
use lanework_ir::{FloatFormat, Module, PrimaryMap};
use naga::back::spv;
use spirv::{Capability, Decoration, ExecutionMode, FunctionControl, GlslStd450Op, Op, StorageClass};

use super::{Abilities, Floats, Shader, ShaderProgram, rejected};

/// The words before the first instruction.
const HEADER: usize = 5;

/// Past this many instructions, a driver takes many seconds to compile a kernel with its calls inlined.
const MOST_INLINED: usize = 10_000;

pub fn write(shader: &Shader, program: &ShaderProgram) -> Result<Vec<u32>> {
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::empty(),
        fake_missing_bindings: true,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        ..spv::Options::default()
    };
    let words =
        spv::write_vec(&shader.module, &shader.info, &options, None).map_err(|error| rejected(&error))?;
    Ok(amend(&words, &program.target, inlined_length(program.module()) > MOST_INLINED))
}

/// The instructions that inlining would add to the entry function.
fn inlined_length(module: &Module) -> usize {
    let (mut lengths, mut added) = (PrimaryMap::new(), 0);
    for function in &module.functions {
        added = function.callees().map(|callee| lengths[callee]).fold(0, usize::saturating_add);
        lengths.push(added.saturating_add(function.len()));
    }
    added
}

fn instructions(words: &[u32]) -> impl Iterator<Item = (Option<Op>, &[u32])> {
    let mut rest = &words[HEADER..];
    std::iter::from_fn(move || {
        let (instruction, after) = rest.split_at(*rest.first()? as usize >> 16);
        rest = after;
        Some((Op::from_u32(instruction[0] & 0xffff), instruction))
    })
}

fn encode(op: Op, operands: &[u32]) -> impl Iterator<Item = u32> + use<> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat().into_iter()
}

/// Each addition goes after the last instruction of its own kind, where the format wants it.
fn amend(words: &[u32], target: &Abilities, keeps_calls: bool) -> Vec<u32> {
    let (mut entry, mut formats, mut decorations) = (0, Vec::new(), Vec::new());
    let mut fixed_arrays = Vec::new();
    for (op, words) in instructions(words) {
        let rounds = match op {
            Some(Op::ExtInst) => words[4] == GlslStd450Op::Fma as u32,
            _ => matches!(op, Some(Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNegate)),
        };
        match op {
            Some(Op::EntryPoint) => entry = words[2],
            Some(Op::TypeArray) => fixed_arrays.push(words[1]),
            Some(Op::TypeFloat) => {
                formats.extend(FloatFormat::ALL.into_iter().find(|format| format.ty().bits() == words[2]))
            }
            _ if rounds => {
                decorations.extend(encode(Op::Decorate, &[words[2], Decoration::NoContraction as u32]))
            }
            _ => {}
        }
    }
    let (mut capabilities, mut modes) = (Vec::new(), Vec::new());
    let mut request = |capability: Capability, mode: ExecutionMode, possible: fn(&Floats) -> bool| {
        let before = modes.len();
        for format in formats.iter().filter(|&&format| possible(target.floats_of(format))) {
            modes.extend(encode(Op::ExecutionMode, &[entry, mode as u32, format.ty().bits()]));
        }
        if modes.len() > before {
            capabilities.extend(encode(Op::Capability, &[capability as u32]));
        }
    };
    request(Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve, |floats| {
        floats.can_keep_specials
    });
    request(Capability::DenormPreserve, ExecutionMode::DenormPreserve, |floats| floats.can_keep_subnormals);
    if !capabilities.is_empty() {
        let name = b"SPV_KHR_float_controls\0\0".as_chunks().0.iter().copied().map(u32::from_le_bytes);
        capabilities.extend(encode(Op::Extension, &name.collect::<Vec<_>>()));
    }

    let mut additions =
        [(Op::Capability, capabilities), (Op::ExecutionMode, modes), (Op::Decorate, decorations)];
    let (mut exact, mut previous) = (words[..HEADER].to_vec(), None);
    for (op, words) in instructions(words) {
        if let Some((_, added)) =
            additions.iter_mut().find(|(kind, _)| previous == Some(*kind) && op != previous)
        {
            exact.append(added);
        }
        match *words {
            // naga would fill every local array with zeros first.
            [_, ty, id, class, _] if op == Some(Op::Variable) && class == StorageClass::Private as u32 => {
                exact.extend(encode(Op::Variable, &[ty, id, class]));
            }
            // These are shared and local arrays, which Vulkan forbids to have a layout.
            [_, ty, _, _] if op == Some(Op::Decorate) && fixed_arrays.contains(&ty) => {}
            [_, ty, id, _, signature] if op == Some(Op::Function) && id != entry && keeps_calls => {
                exact.extend(encode(Op::Function, &[ty, id, FunctionControl::DONT_INLINE.bits(), signature]));
            }
            // A barrier orders memory for its block only; naga would order buffers for the whole device.
            [_, scope, _, semantics] if op == Some(Op::ControlBarrier) => {
                exact.extend(encode(Op::ControlBarrier, &[scope, scope, semantics]));
            }
            _ => exact.extend_from_slice(words),
        }
        previous = op;
    }
    exact
}
