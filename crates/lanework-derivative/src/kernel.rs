//! The reverse mode of a kernel.

use std::collections::{BTreeMap, BTreeSet};

use lanework_ir::{
    Builder, Check, CheckKind, Compare, Format, FormatPiece, MemoryId, Module, NumberStyle, Op, SiteId,
    Space, Type,
};

use crate::activity::Activity;
use crate::library::Differentiator;
use crate::normal::{AllowedWrites, PartTable};
use crate::refusal::Refusal;
use crate::writer::DerivativeWriter;

/// The kernel that carries cotangents from what a kernel writes to what it reads.
///
/// It takes the same arguments. `pairs` has some that the kernel uses, each with a buffer that it does not use, which
/// has the same layout and length and holds the cotangents. Only those are written: a read becomes an atomic addition,
/// and a write takes its cotangent out, leaving zero.
pub fn reverse_kernel(mut module: Module, pairs: &[(MemoryId, MemoryId)]) -> Result<Module, Refusal> {
    let (entry, library) = (module.entry().clone(), &mut Differentiator::default());
    let traced = &Vec::from_iter(pairs.iter().map(|&(memory, _)| memory));
    let parts = PartTable::of(&module, library, &entry, AllowedWrites::Buffers(traced))?;
    let is_write = |op: &Op| !matches!(op, Op::Load(_));
    let written = module.ops().filter(is_write).filter_map(|op| Some(op.address()?.memory));
    let written: BTreeSet<_> = written.filter(|memory| module.arguments.contains(memory)).collect();
    refuse_hidden_carriers(&module, library, &written, traced)?;

    let mut writer = DerivativeWriter::new(&mut module, library, &parts, Activity::new(&parts, &[], traced));
    let mut out = Builder::new(format!("{}.reverse", entry.name), &[]);
    for &(memory, shadow) in pairs {
        for &ty in writer.element_types.get(&memory).into_iter().flatten() {
            writer.shadows.insert((memory, ty, None), shadow);
        }
        check_length(writer.module, &mut out, memory, shadow);
    }
    writer.reverse(&mut out, parts.root(), (&[], &[]), &[], Vec::new());
    writer.refusal.map_or(Ok(()), Err)?;
    module.add_function(out.finish(&[]));
    lanework_opt::inline_calls(&mut module);
    lanework_opt::remove_dead_code(&mut module);

    for memory in module.memory_ids() {
        if let Space::Buffer { writable } = &mut module[memory].space {
            *writable = pairs.iter().any(|&(_, shadow)| shadow == memory);
        }
    }

    let code = module.entry();
    for value in code.values() {
        if let Op::Load(at) = code.op(value)
            && written.contains(&at.memory)
        {
            let name = &module[at.memory].name;
            let reason = format!(
                "the derivative needs what `{name}` held, and the kernel overwrites it; write to another buffer"
            );
            return Err(Refusal::at(&module, code.site(value), reason));
        }
    }
    Ok(module)
}

/// A buffer without cotangents would drop a derivative that the kernel puts there and reads back.
fn refuse_hidden_carriers(
    module: &Module,
    library: &Differentiator,
    written: &BTreeSet<MemoryId>,
    traced: &[MemoryId],
) -> Result<(), Refusal> {
    let mut first_reads = BTreeMap::new();
    for (code, value) in module.functions.iter().flat_map(|code| code.values().map(move |it| (code, it))) {
        if let Op::Load(at) = code.op(value)
            && written.contains(&at.memory)
            && !traced.contains(&at.memory)
        {
            first_reads.entry(at.memory).or_insert(code.site(value));
        }
    }
    if first_reads.is_empty() {
        return Ok(());
    }
    let followed = Vec::from_iter(first_reads.keys().chain(traced).copied());
    let parts = PartTable::of(module, library, module.entry(), AllowedWrites::Buffers(&followed))?;
    let from_traced = Activity::new(&parts, &[], traced);
    for (memory, site) in first_reads.into_iter().filter(|&(memory, _)| from_traced.is_active(memory)) {
        let onward = Activity::new(&parts, &[], &[memory]);
        if traced.iter().any(|&it| onward.is_active(it)) {
            let name = &module[memory].name;
            let reason = format!(
                "the derivative passes through `{name}`, which has no cotangents; keep the value in a variable"
            );
            return Err(Refusal::at(module, site, reason));
        }
    }
    Ok(())
}

/// The checks of the kernel's own indices then serve the cotangents too.
fn check_length(module: &mut Module, out: &mut Builder, memory: MemoryId, shadow: MemoryId) {
    let mut length = |memory: MemoryId| match module[memory].fixed_length() {
        Some(length) => out.constant(length),
        None => out.push(Op::Length(memory), Some(Type::U64)),
    };
    let ([own, given], zero) = ([length(memory), length(shadow)], out.constant(0u64));
    let (ok, details) = (out.compare(Compare::Eq, own, given), [own, zero]);
    let text = FormatPiece::Text(format!("the number of cotangents of `{}` must be ", module[memory].name));
    let number = FormatPiece::Value { ty: Type::U64, style: NumberStyle::Display, options: String::new() };
    let kind = CheckKind::Panic(Format { pieces: vec![text, number] });
    let check = module.add_check(Check { kind, site: SiteId::UNKNOWN });
    out.push(Op::Check { ok, check, details, point: None }, None);
}
