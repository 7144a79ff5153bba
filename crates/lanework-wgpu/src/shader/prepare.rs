//! Makes a module fit for its target, or says why it cannot be.

use std::fmt::Write as _;
use std::sync::Arc;

use lanework_backend::{Error, Result};
use lanework_ir::{Atomic, Binary, Function, Module, Op, SiteId, Type, Unary, Value};

use super::Abilities;
use super::flow::used_values;

/// A region takes up to three of the 1,023 levels that SPIR-V allows.
const MAX_NESTING: usize = 300;

pub fn prepare(module: &Arc<Module>, target: &Abilities) -> Result<Arc<Module>> {
    let mut module = module.clone();
    // Only the entry can stop a thread, or hold it at a barrier.
    let stops = |op| matches!(op, Op::Barrier | Op::Check { .. } | Op::StopIfFaulted);
    if module.callee_ids().any(|id| module[id].ops().any(stops)) {
        lanework_opt::inline_calls(Arc::make_mut(&mut module));
    }
    if !target.atomics_64 {
        refuse_wide_atomics(&module)?;
    }
    if !target.f64 && !target.emulate_f64 {
        refuse_f64(&module)?;
    }
    emulate_floats(&mut module, target);
    module.functions.iter().try_for_each(|function| refuse_deep_nesting(&module, function))?;
    Ok(module)
}

/// Puts integer arithmetic in the place of what the device lacks, or rounds wrongly.
fn emulate_floats(module: &mut Arc<Module>, target: &Abilities) {
    let is_inexact = |op: Op, ty: Type| {
        let Some(floats) = ty.float_format().map(|format| target.floats_of(format)) else { return false };
        match op {
            _ if super::rounding::corrects(target, op, ty) => false,
            Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundTiesEven, _) => {
                !floats.exact_whole_numbers
            }
            Op::Fma(..) => !floats.exact_fma,
            Op::Binary(Binary::Div, ..) => !floats.exact_division,
            Op::Unary(Unary::Sqrt, _) => !floats.exact_sqrt,
            _ => false,
        }
    };
    let contains = |wanted: &dyn Fn(Op, Type) -> bool| {
        module
            .functions
            .iter()
            .any(|f| f.values().any(|value| f.try_ty(value).is_some_and(|ty| wanted(f.op(value), ty))))
    };
    let (inexact, absent) = (contains(&is_inexact), !target.f64 && contains(&|_, ty| ty == Type::F64));
    if inexact {
        lanework_math::emulate(Arc::make_mut(module), is_inexact);
    }
    if absent {
        lanework_math::emulate_f64(Arc::make_mut(module));
    }
    if inexact || absent {
        lanework_opt::remove_dead_code(Arc::make_mut(module));
    }
}

fn refuse_f64(module: &Module) -> Result<()> {
    let is_f64 = |function: &Function, value| function.try_ty(value) == Some(Type::F64);
    let uses_f64 = |function: &Function, value| {
        let mut found = is_f64(function, value) && function.constant(value).is_none();
        function.for_each_operand(value, |operand| found |= is_f64(function, operand));
        found
    };
    let sites =
        module.functions.iter().rev().flat_map(|f| f.values().filter(|&v| uses_f64(f, v)).map(|v| f.site(v)));
    first_place(module, sites).map_or(Ok(()), |place| {
        Err(Error::Unsupported(format!(
            "it uses f64{place}, and this device has no f64. Use f32; or open a device that has f64 with \
             `Device::best_with_f64`; or accept slow emulation with `Device::emulate_f64` or LANEWORK_EMULATE_F64=1"
        )))
    })
}

/// Whether a 64-bit update can be made on each half in turn, provided that no one asks for the old value.
pub fn works_in_halves(operator: Atomic, ty: Type) -> bool {
    ty.is_integer() && matches!(operator, Atomic::Add | Atomic::And | Atomic::Or | Atomic::Xor)
}

fn refuse_wide_atomics(module: &Module) -> Result<()> {
    let sites = module.functions.iter().rev().flat_map(|function| {
        let used = used_values(function);
        let is_refused = move |&value: &Value| match function.op(value) {
            Op::Atomic(..) | Op::CompareExchange(..) if function.ty(value).size() < 8 => false,
            Op::Atomic(operator, ..) => used[value] || !works_in_halves(operator, function.ty(value)),
            op => matches!(op, Op::CompareExchange(..)),
        };
        function.values().filter(is_refused).map(|value| function.site(value))
    });
    first_place(module, sites).map_or(Ok(()), |place| {
        Err(Error::Unsupported(format!(
            "it has a 64-bit atomic operation{place}, and this device has only the integer `atomic_add`, `and`, `or` \
             and `xor` whose old value is not used. Use a 32-bit type, or combine the values with a reduction"
        )))
    })
}

fn refuse_deep_nesting(module: &Module, function: &Function) -> Result<()> {
    let mut depth = 0;
    let too_deep = function.values().find(|&value| {
        depth += usize::from(function.op(value).opens_region());
        depth -= usize::from(matches!(function.op(value), Op::End(_)));
        depth > MAX_NESTING
    });
    first_place(module, too_deep.map(|value| function.site(value)).into_iter()).map_or(Ok(()), |place| {
        Err(Error::Limit(format!(
            "branches and loops nest too deeply{place}: the limit is {MAX_NESTING} levels"
        )))
    })
}

/// ` at file:line:column` for the first site that has a line, or nothing; or `None` if there is no site.
fn first_place(module: &Module, sites: impl Iterator<Item = SiteId>) -> Option<String> {
    let mut sites = sites.map(|site| &module[site]).peekable();
    sites.peek()?;
    let mut place = String::new();
    if let Some(site) = sites.find(|site| site.line != 0) {
        write!(place, " at {}:{}:{}", site.file, site.line, site.column).ok();
    }
    Some(place)
}
