//! Builds and runs kernels of the form `out[i] = f(a[i], b[i])`.

use lanework_cpu::Run;
use lanework_ir::{
    Address, Axis, Binary, Builder, Compare, Constant, Memory, Module, Op, Space, Special, Type, Value,
};

use crate::Math;

const BLOCK: usize = 256;

/// The verified kernel, after the library is put in.
pub fn expanded(ty: Type, body: impl FnOnce(&mut Module, &mut Builder, Value, Value) -> Value) -> Module {
    let mut module = Module::default();
    let mut builder = Builder::new("apply", &[]);
    let [block, size, thread] = [Special::BlockIndex, Special::BlockSize, Special::ThreadIndex]
        .map(|of| builder.special(of(Axis::X)));
    let start = builder.binary(Binary::Mul, block, size);
    let index = builder.binary(Binary::Add, start, thread);
    let index = builder.cast(index, Type::U64);
    let [a, b, out] = [false, false, true].map(|writable| {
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
    let (a, b) = (builder.load(a, ty), builder.load(b, ty));
    let result = body(&mut module, &mut builder, a, b);
    builder.store(out, result);
    module.add_function(builder.finish(&[]));
    lanework_math::expand(&mut module);
    lanework_ir::verify_kernel(&module).unwrap();
    module
}

pub fn evaluate(function: Math, ty: Type, arguments: &[[f64; 2]]) -> Vec<f64> {
    run(&expanded(ty, |_, builder, a, b| builder.push(function.op(a, b), Some(ty))), ty, arguments)
}

pub fn run(module: &Module, ty: Type, arguments: &[[f64; 2]]) -> Vec<f64> {
    let size = ty.size() as usize;
    let bytes = |x: f64| Constant::float(ty, x).bits().to_le_bytes().into_iter().take(size);
    let mut buffers = [0, 1, 0].map(|which| arguments.iter().flat_map(|pair| bytes(pair[which])).collect());
    let outcome = Run::new([arguments.len().div_ceil(BLOCK) as u32, 1, 1], [BLOCK as u32, 1, 1])
        .launch(module, &mut buffers);
    assert_eq!(outcome.unwrap().fault, None);
    let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    buffers[2].chunks(size).map(|bytes| Constant::from_bits(ty, bits(bytes)).to_f64()).collect()
}
