//! The complex operations that Python, C and Julia record.

use lanework::{
    __private::dynamic::{CallArgument, Constant, Function, InputGroup, Type},
    FloatMode, Result,
    prelude::*,
};
use lanework_record::{Checking, Primitive, Recorder, Recording};

crate::on_each_device!(complex_operations_have_the_same_bits_everywhere);

/// Between them they use each piece of the complex library.
const OPERATIONS: [&str; 5] = ["div", "pow", "tanh", "asin", "atanh"];

fn every_operation(ty: Type) -> Result<Recording> {
    let mut recorder = Recorder::function("", &[ty; 4]);
    let parts = recorder.parameters().to_vec();
    let names = OPERATIONS.iter().flat_map(|name| ["re", "im"].map(|part| format!("complex_{name}_{part}")));
    let operations = names.map(|name| Primitive::named(&name).unwrap());
    let results = operations
        .map(|operation| recorder.apply(operation, &parts[..operation.arity()], Checking::WhenUsed));
    let results = results.collect::<Result<Vec<_>, _>>()?;
    Ok(recorder.finish(&results)?)
}

/// The results as text, so that the two zeros differ and all NaNs are equal.
fn results(device: &Device, ty: Type) -> Result<Vec<String>> {
    let parts = [0.0, -0.0, 0.3, -1.0, 3.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let (points, size, outputs) = (parts.len().pow(4), ty.size() as usize, 2 * OPERATIONS.len());
    let digits = (0..points).flat_map(|point| [0, 3, 6, 9].map(|shift| point >> shift & 7));
    let bytes = |digit: usize| Constant::float(ty, parts[digit]).bits().to_le_bytes().into_iter().take(size);
    let input = device.upload(&digits.flat_map(bytes).collect::<Vec<_>>())?;
    let output = device.zeros(points * outputs * size)?;
    let compiler = device.compiler().float_mode(FloatMode::Strict).fuse(false);
    let function = Function::compile(&compiler, &every_operation(ty)?, &[InputGroup::Points(4)], &[outputs])?;
    function.launch(device, points, &[CallArgument::Array(&input)], &[&output])?;
    let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let text = |bytes| format!("{:?}", Constant::from_bits(ty, bits(bytes)).to_f64());
    Ok(output.to_vec()?.chunks(size).map(text).collect())
}

fn complex_operations_have_the_same_bits_everywhere(device: &Device) -> Result<()> {
    let cpu = Device::cpu()?;
    for ty in [Type::F32, Type::F64] {
        let expected = results(&cpu, ty)?;
        // The point whose parts are 3, -1, -1 and 0 starts with `(3 - i) / -1`.
        assert_eq!(expected[0o0334 * 2 * OPERATIONS.len()..][..2], ["-3.0", "1.0"]);
        let found = results(device, ty)?;
        let differing =
            found.iter().zip(&expected).enumerate().find(|(_, (found, expected))| found != expected);
        assert_eq!(differing, None, "{ty}");
    }
    Ok(())
}
