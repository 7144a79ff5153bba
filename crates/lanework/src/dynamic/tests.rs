use super::*;
use crate::{Buffer, Device, ErrorKind, FaultKind, Plan};

fn apply(builder: &mut Builder, name: &str, operands: &[Value]) -> Value {
    builder.apply(Operation::named(name).unwrap(), operands).unwrap()
}

fn upload(device: &Device, numbers: &[f64]) -> Buffer<u8> {
    device.upload(&numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>()).unwrap()
}

fn download(buffer: &Buffer<u8>) -> Vec<f64> {
    buffer.to_vec().unwrap().as_chunks().0.iter().copied().map(f64::from_le_bytes).collect()
}

/// `(x, y, a)` to `a * (x² + y²)`, with the square as a unit.
fn scaled_norm() -> Graph {
    let mut builder = Builder::new(&[Type::F64; 3]);
    let [x, y, a] = builder.parameters().try_into().unwrap();
    let inside = builder.begin_unit("square", &[Type::F64]).unwrap()[0];
    let square = apply(&mut builder, "mul", &[inside, inside]);
    let square = builder.end_unit(&[square]).unwrap();
    let finish = move || {
        let squares = [x, y].map(|side| builder.call(square, &[side]).unwrap()[0]);
        let sum = apply(&mut builder, "add", &squares);
        let result = apply(&mut builder, "mul", &[a, sum]);
        builder.finish(&[result]).unwrap()
    };
    std::thread::spawn(finish).join().unwrap()
}

#[test]
fn every_plan_maps_dense_and_strided_arrays() {
    let (device, ten) = (Device::cpu().unwrap(), 10f64.to_le_bytes());
    let points = upload(&device, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let inputs = [Operand::Array(&points), Operand::Parameter(&ten)];
    for &plan in Plan::ALL {
        let signature = [Input::Points(2), Input::Parameter(1)];
        let function = scaled_norm().compile(&device.compiler().plan(plan), &signature, &[1]).unwrap();
        let results = upload(&device, &[0.0; 3]);
        function.launch(&device, 3, &inputs, &[&results]).unwrap();
        assert_eq!(download(&results), [50.0, 250.0, 610.0], "{plan}");

        let transposed = Strides { start: 0, points: vec![1], scalars: vec![(2, 3)] };
        let reversed = Strides { start: 2, points: vec![-1], scalars: vec![] };
        let layout = Layout { shape: &[3], strides: &[Some(transposed), Some(reversed)] };
        function.launch_strided(&device, &layout, &inputs, &[&results]).unwrap();
        assert_eq!(download(&results), [450.0, 290.0, 170.0], "{plan}");
    }
}

#[test]
fn wrong_calls_are_refused() {
    let device = Device::cpu().unwrap();
    let function = scaled_norm().compile(&device.compiler(), &[Input::Points(3)], &[1]).unwrap();
    let (points, results) = (upload(&device, &[0.0; 6]), upload(&device, &[0.0; 2]));
    let refusal = |layout: Layout<'_>, inputs: &[Operand<'_>]| {
        function.launch_strided(&device, &layout, inputs, &[&results]).unwrap_err().to_string()
    };
    let (dense, inputs) = (Layout { shape: &[2], strides: &[] }, [Operand::Array(&points)]);
    assert!(refusal(dense, &[]).contains("has 1 arguments"));
    assert!(refusal(dense, &[Operand::Parameter(&[0; 24])]).contains("is a buffer"));
    assert!(refusal(Layout { shape: &[3], ..dense }, &inputs).contains("not 3 points of 24 bytes"));
    let wild = [Some(Strides { start: 0, points: vec![(1 << 62) - 1], scalars: vec![(3, 1)] })];
    assert!(refusal(Layout { strides: &wild, ..dense }, &inputs).contains("reach outside"));
    assert!(scaled_norm().compile(&device.compiler(), &[Input::Points(2)], &[1]).is_err());
}

#[test]
fn wrong_operations_are_refused() {
    let (mut builder, other) = (Builder::new(&[Type::F64, Type::I32]), Builder::new(&[Type::F64]));
    let [x, n] = builder.parameters().try_into().unwrap();
    let add = Operation::Binary(Binary::Add);
    let mut refusal = |operands: &[Value]| builder.apply(add, operands).unwrap_err().to_string();
    assert_eq!(refusal(&[x, n]), "`add` is not defined for (f64, i32)");
    assert_eq!(refusal(&[x]), "`add` takes 2 operands, not 1");
    assert!(refusal(&[x, other.parameters()[0]]).contains("outside the function"));
    assert!(refusal(&[x, Value::from_bits(0)]).contains("outside the function"));
    builder.begin_unit("open", &[]).unwrap();
    assert!(builder.apply(add, &[x, x]).unwrap_err().to_string().contains("border of a unit"));
    let endless = std::iter::repeat_with(|| builder.begin_unit("deeper", &[])).find_map(Result::err);
    assert_eq!(endless.unwrap().kind(), ErrorKind::Limit);
    assert!(builder.finish(&[]).unwrap_err().to_string().contains("was not ended"));
}

#[test]
fn a_fault_in_an_integrand_names_the_callers_line() {
    let mut builder = Builder::new(&[Type::F64]);
    let outer = builder.site("model.py", 30, "main", None).unwrap();
    let inner = builder.site("model.py", 7, "weight", Some(outer)).unwrap();
    builder.move_to(Some(inner)).unwrap();
    let index = builder.cast(builder.parameters()[0], Type::I64).unwrap();
    let table = [2f64, 4.0].map(f64::to_le_bytes);
    let entry = builder.lookup("weights", Type::F64, table.as_flattened(), index).unwrap();
    let (graph, device) = (builder.finish(&[entry]).unwrap(), Device::cpu().unwrap());

    let integral = device.integrate(|x| graph.apply(x), &[(0.0, 2.0)]).unwrap();
    assert!((integral.value - 6.0).abs() < 0.05, "{integral}");
    let error = device.integrate(|x| graph.apply(x), &[(0.0, 3.0)]).unwrap_err();
    let fault = error.fault().unwrap();
    assert_eq!(fault.kind, FaultKind::Index { name: "weights".into(), index: 2, length: 2 });
    assert_eq!(fault.frames.iter().map(|frame| frame.line).collect::<Vec<_>>(), [7, 30]);
}
