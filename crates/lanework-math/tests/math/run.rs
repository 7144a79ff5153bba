//! Builds and runs elementwise kernels.

use lanework_cpu::Run;
use lanework_ir::{
    Address, Axis, Binary, Builder, Compare, Constant, Math, Memory, Module, Op, Space, Special, Type, Value,
};

/// The kernel `out[i] = body(a[i], b[i], c[i])`.
pub fn kernel(
    from: Type,
    to: Type,
    body: impl FnOnce(&mut Module, &mut Builder, [Value; 3]) -> Value,
) -> Module {
    let mut module = Module::default();
    let mut builder = Builder::new("apply", &[]);
    let [block, size, thread] = [Special::BlockIndex, Special::BlockSize, Special::ThreadIndex]
        .map(|of| builder.special(of(Axis::X)));
    let start = builder.binary(Binary::Mul, block, size);
    let index = builder.binary(Binary::Add, start, thread);
    let index = builder.cast(index, Type::U64);
    let [a, b, c, out] = [(from, false), (from, false), (from, false), (to, true)].map(|(ty, writable)| {
        let space = Space::Buffer { writable };
        let memory = module.add_memory(Memory {
            name: "data".into(),
            space,
            element_size: ty.size(),
            align: ty.size(),
        });
        module.arguments.push(memory);
        Address { memory, index, stride: ty.size(), offset: 0 }
    });
    let length = builder.push(Op::Length(out.memory), Some(Type::U64));
    let surplus = builder.compare(Compare::Le, length, index);
    builder.jump_if(surplus, |builder| _ = builder.push_listed(&[], Op::Return));
    let operands = [a, b, c].map(|at| builder.load(at, from));
    let result = body(&mut module, &mut builder, operands);
    builder.store(out, result);
    module.add_function(builder.finish(&[]));
    module
}

/// A kernel of two floats, after the library is put in.
pub fn expanded(ty: Type, body: impl FnOnce(&mut Module, &mut Builder, Value, Value) -> Value) -> Module {
    let mut module = kernel(ty, ty, |module, builder, [a, b, _]| body(module, builder, a, b));
    lanework_math::expand(&mut module);
    module
}

pub fn evaluate(function: Math, ty: Type, arguments: &[[f64; 2]]) -> Vec<f64> {
    run(
        &expanded(ty, |_, builder, a, b| {
            builder.push(function.of(&crate::spread(function, [a, b])), Some(ty))
        }),
        ty,
        arguments,
    )
}

pub fn run(module: &Module, ty: Type, arguments: &[[f64; 2]]) -> Vec<f64> {
    let operands: Vec<_> =
        arguments.iter().map(|&[a, b]| [a, b, 0.0].map(|x| Constant::float(ty, x))).collect();
    launch(module, &operands, ty).into_iter().map(Constant::to_f64).collect()
}

/// Verifies and runs a [`kernel`].
pub fn launch(module: &Module, operands: &[[Constant; 3]], to: Type) -> Vec<Constant> {
    let bytes = |x: Constant| x.bits().to_le_bytes().into_iter().take(x.ty().size() as usize);
    let [a, b, c] = [0, 1, 2].map(|which| operands.iter().flat_map(|row| bytes(row[which])).collect());
    let mut buffers = [a, b, c, vec![0; operands.len() * to.size() as usize]];
    assert_eq!(Run::threads(operands.len() as u32).launch(module, &mut buffers).unwrap().fault, None);
    let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    buffers[3].chunks(to.size() as usize).map(|bytes| Constant::from_bits(to, bits(bytes))).collect()
}
