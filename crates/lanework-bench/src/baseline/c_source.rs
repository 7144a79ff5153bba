//! Prints a function of one point, from `f64`s to `f64`s, as C++ for the host and as CUDA C++. Both take arrays
//! of structs, as Lanework does.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, bail, ensure};
use lanework_ir::{Binary, Compare, Function, FunctionId, Math, Module, Op, Type, Unary, Value};

/// Threads in a block of a kernel that spills to shared memory, which must be known when it is compiled.
pub const SPILLING_BLOCK: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Spills {
    ToLocalMemory,
    ToSharedMemory,
}

/// Statements are printed in these terms, so that they also serve for vectors.
pub const SCALARS: &str = "typedef double real;\ntypedef bool flag;\n#define splat(a) (a)\n";

#[derive(Clone, Copy, Debug)]
pub enum Lanes {
    One,
    AsManyAsFit,
}

/// `void points(const double* x, double* y)`, which computes `int lanes()` points. On vectors it cannot branch.
pub fn for_host(module: &Module, lanes: Lanes) -> Result<String> {
    ensure!(module.functions.len() == 1, "the host's baseline is one function");
    let entry = module.entry();
    let (inputs, outputs) = (entry.params.len(), entry.results.len());
    let mut text = String::from("#include <math.h>\n");
    match lanes {
        Lanes::One => {
            text += SCALARS;
            text +=
                "#define LANES 1\n#define gather(x, stride) *(x)\n#define scatter(y, stride, a) *(y) = a\n";
        }
        Lanes::AsManyAsFit => text += include_str!("../../baselines/vectors.hpp"),
    }
    writeln!(text, r#"extern "C" int lanes() {{ return LANES; }}"#)?;
    writeln!(text, r#"extern "C" void points(const double* __restrict__ x, double* __restrict__ y) {{"#)?;
    for index in 0..inputs {
        writeln!(text, "real v{index} = gather(x + {index}, {inputs});")?;
    }
    let stores = returned(entry)?.iter().enumerate();
    let stores = stores.map(|(index, &value)| (value, format!("scatter(y + {index}, {outputs}, {value});")));
    Ok(text + &statements(entry, entry.values(), stores)? + "}\n")
}

/// The kernel `point(x, y, count)`, with a thread for each point. Calls stay calls.
pub fn cuda(module: &Module, spills: Spills) -> Result<String> {
    let mut text = format!("{SCALARS}template <int N> struct Results {{ double r[N]; }};\n");
    for (index, function) in module.functions[..module.functions.len() - 1].iter().enumerate() {
        text += &device_function(FunctionId::new(index), function)?;
    }
    let entry = module.entry();
    let (inputs, outputs) = (entry.params.len(), entry.results.len());
    ensure!(inputs.is_multiple_of(2), "inputs are read in pairs");
    let (bounds, pragma) = match spills {
        Spills::ToLocalMemory => (String::new(), ""),
        Spills::ToSharedMemory => (
            format!("__launch_bounds__({SPILLING_BLOCK})"),
            r#"asm volatile(".pragma \"enable_smem_spilling\";");"#,
        ),
    };
    writeln!(text, r#"extern "C" __global__ void {bounds}"#)?;
    writeln!(
        text,
        "point(const double2* __restrict__ x, double* __restrict__ y, size_t count) {{\n{pragma}"
    )?;
    writeln!(text, "size_t t = blockIdx.x * (size_t)blockDim.x + threadIdx.x;\nif (t >= count) return;")?;
    writeln!(text, "x += t * {}; y += t * {outputs};", inputs / 2)?;
    for pair in 0..inputs / 2 {
        writeln!(
            text,
            "double2 x{pair} = x[{pair}]; double v{} = x{pair}.x, v{} = x{pair}.y;",
            2 * pair,
            2 * pair + 1
        )?;
    }
    let stores = returned(entry)?.chunks(if outputs.is_multiple_of(2) { 2 } else { 1 }).enumerate();
    let stores = stores.map(|(index, values)| match *values {
        [a, b] => (a.max(b), format!("((double2*)y)[{index}] = make_double2({a}, {b});")),
        _ => (values[0], format!("y[{index}] = {};", values[0])),
    });
    Ok(text + &statements(entry, entry.values(), stores)? + "}\n")
}

fn device_function(id: FunctionId, function: &Function) -> Result<String> {
    let params: Vec<_> = (0..function.params.len()).map(|index| format!("double v{index}")).collect();
    let results = format!("Results<{}>", function.results.len());
    let body = statements(function, function.values(), [].into_iter())?;
    let returned = commas(returned(function)?);
    Ok(format!(
        "__device__ __noinline__ {results} {id}({}) {{\n{body}return {{{{{returned}}}}};\n}}\n",
        params.join(", ")
    ))
}

pub fn returned(function: &Function) -> Result<&[Value]> {
    ensure!(
        function.params.iter().chain(&function.results).all(|&ty| ty == Type::F64),
        "a baseline is of f64"
    );
    let mut returns = function.values().filter(|&value| matches!(function.op(value), Op::Return(_)));
    match returns.next().map(|first| (function.op(first), first.index() + 1 == function.len())) {
        Some((Op::Return(list), true)) => Ok(function.list(list)),
        _ => bail!("`{}` does not have one `return`, at its end", function.name),
    }
}

fn commas(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
}

/// Each store is put directly after its value, so that no output holds a register longer than it must.
pub fn statements(
    function: &Function,
    values: impl Iterator<Item = Value>,
    stores: impl Iterator<Item = (Value, String)>,
) -> Result<String> {
    let mut stores_after = BTreeMap::<Value, String>::new();
    stores.for_each(|(value, store)| stores_after.entry(value).or_default().push_str(&store));
    // A `goto` may pass a declaration, but not one with an initialiser.
    let (mut region_results, mut text) = (BTreeMap::new(), String::new());
    for value in values {
        match function.op(value) {
            Op::Param(_) | Op::Return(_) | Op::Unreachable => {}
            Op::Block => text += "{",
            Op::If(condition) => write!(text, "if ({condition}) {{")?,
            Op::Else(_) => text += "} else {",
            Op::End(region) => write!(text, "}} after_{region}:;")?,
            Op::Break(region, list) => {
                for (index, &result) in function.list(list).iter().enumerate() {
                    region_results.insert(format!("{region}_{index}"), c_type(function.ty(result))?);
                    write!(text, "{region}_{index} = {result}; ")?;
                }
                write!(text, "goto after_{region};")?;
            }
            Op::Call(callee, list) => {
                write!(text, "auto {value} = {callee}({});", commas(function.list(list)))?
            }
            _ => {
                let expression = expression(function, value)?;
                write!(text, "{} {value}; {value} = {expression};", c_type(function.ty(value))?)?;
            }
        }
        text.extend(stores_after.remove(&value));
        text.push('\n');
    }
    Ok(region_results.iter().map(|(name, ty)| format!("{ty} {name};\n")).collect::<String>() + &text)
}

pub fn c_type(ty: Type) -> Result<&'static str> {
    match ty {
        Type::F64 => Ok("real"),
        Type::Bool => Ok("flag"),
        _ => bail!("a baseline has no {ty}"),
    }
}

pub fn expression(function: &Function, value: Value) -> Result<String> {
    Ok(match function.op(value) {
        Op::Const(_) if let Some(constant) = function.constant(value) => match constant.to_f64() {
            number if number.is_nan() => "splat(NAN)".into(),
            number if number.is_infinite() => format!("splat({:?} * INFINITY)", number.signum()),
            _ => format!("splat({constant})"),
        },
        Op::Result { of, index } => match function.op(of) {
            Op::End(region) => format!("{region}_{index}"),
            _ => format!("{of}.r[{index}]"),
        },
        Op::Unary(Unary::Neg, a) => format!("-{a}"),
        Op::Unary(Unary::Not, a) => format!("!{a}"),
        Op::Unary(Unary::Abs, a) => format!("fabs({a})"),
        Op::Unary(Unary::Sqrt, a) => format!("sqrt({a})"),
        Op::Math(name @ (Math::Sin | Math::Cos), [a, ..]) => format!("{}({a})", name.name()),
        Op::Binary(Binary::Add, a, b) => format!("{a} + {b}"),
        Op::Binary(Binary::Sub, a, b) => format!("{a} - {b}"),
        Op::Binary(Binary::Mul, a, b) => format!("{a} * {b}"),
        Op::Binary(Binary::Div, a, b) => format!("{a} / {b}"),
        Op::Binary(Binary::CopySign, a, b) => format!("copysign({a}, {b})"),
        Op::Compare(Compare::Eq, a, b) => format!("{a} == {b}"),
        Op::Compare(Compare::Ne, a, b) => format!("{a} != {b}"),
        Op::Compare(Compare::Lt, a, b) => format!("{a} < {b}"),
        Op::Compare(Compare::Le, a, b) => format!("{a} <= {b}"),
        Op::Fma(a, b, c) => format!("fma({a}, {b}, {c})"),
        Op::Select(condition, a, b) => format!("{condition} ? {a} : {b}"),
        _ => bail!("no baseline has needed `{}` yet", function.display(value)),
    })
}
