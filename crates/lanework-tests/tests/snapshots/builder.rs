//! Functions recorded as C and Python do.

use lanework::__private::dynamic::{CallArgument, Function, InputGroup, PointGrid, PointStrides, Type};
use lanework::Plan;
use lanework_record::Checking::WhenUsed;
use lanework_record::{Node, Primitive, Recorder};

use crate::{expect, loaded_by};

fn apply(recorder: &mut Recorder, name: &str, operands: &[Node]) -> Node {
    recorder.apply(Primitive::named(name).unwrap(), operands, WhenUsed).unwrap()
}

/// `(x, y, a)` to `a * (x² + y²)`, with the square as a unit.
#[test]
fn units() {
    let mut recorder = Recorder::function("", &[Type::F64; 3]);
    let [x, y, a] = recorder.parameters().try_into().unwrap();
    let inside = recorder.begin_unit("square", &[Type::F64]).unwrap()[0];
    let square = apply(&mut recorder, "mul", &[inside, inside]);
    let square = recorder.end_unit(&[square]).unwrap();
    let squares = [x, y].map(|side| recorder.call(square, &[side]).unwrap()[0]);
    let sum = apply(&mut recorder, "add", &squares);
    let result = apply(&mut recorder, "mul", &[a, sum]);
    let recorded = recorder.finish(&[result]).unwrap();
    for &plan in Plan::ALL {
        let code = loaded_by(|device| {
            let inputs = [InputGroup::Points(2), InputGroup::Parameter(1)];
            Function::compile(&device.compiler().cache(false).plan(plan), &recorded, &inputs, &[1]).unwrap();
        });
        expect(&format!("builder_units_{plan}.ptx"), &code.join("\n"));
    }
}

/// `(n, d, x)` to `if x < 0 { table[n / d] } else { x }`, whose checks fire only in the arm that is picked.
#[test]
fn guarded_checks() {
    let mut recorder = Recorder::function("", &[Type::I64, Type::I64, Type::F64]);
    let [n, d, x] = recorder.parameters().try_into().unwrap();
    let quotient = apply(&mut recorder, "div", &[n, d]);
    let table = [5f64, 6.0].map(f64::to_le_bytes);
    let entry = recorder.lookup("table", Type::F64, table.as_flattened(), quotient).unwrap();
    let zero = Node::of(0f64);
    let negative = apply(&mut recorder, "lt", &[x, zero]);
    let result = apply(&mut recorder, "select", &[negative, entry, x]);
    let recorded = recorder.finish(&[result]).unwrap();
    let code = loaded_by(|device| {
        Function::compile(&device.compiler().cache(false), &recorded, &[InputGroup::Points(3)], &[1])
            .unwrap();
    });
    expect("builder_checks.ptx", &code.join("\n"));
}

/// `(a b + c d) e`, for a repeated row of `e`, and points that have gaps and then are in columns.
#[test]
fn strided() {
    let mut recorder = Recorder::function("", &[Type::F32; 5]);
    let [a, b, c, d, e] = recorder.parameters().try_into().unwrap();
    let products = [[a, b], [c, d]].map(|pair| apply(&mut recorder, "mul", &pair));
    let sum = apply(&mut recorder, "add", &products);
    let result = apply(&mut recorder, "mul", &[sum, e]);
    let (recorded, inputs) =
        (recorder.finish(&[result]).unwrap(), [InputGroup::Points(4), InputGroup::Points(1)]);
    let code = loaded_by(|device| {
        let function = Function::compile(&device.compiler().cache(false), &recorded, &inputs, &[1]).unwrap();
        let [points, row, results] = [2400, 10, 300].map(|floats| device.zeros::<u8>(4 * floats).unwrap());
        let repeated = PointStrides { start: 0, points: vec![0, 1], scalars: vec![] };
        for (steps, apart) in [(vec![80, 8], 1), (vec![10, 1], 300)] {
            let strides =
                [PointStrides { start: 0, points: steps, scalars: vec![(4, apart)] }, repeated.clone()]
                    .map(Some);
            let (grid, arrays) =
                (PointGrid { shape: &[30, 10], strides: &strides }, [&points, &row].map(CallArgument::Array));
            function.launch_strided(device, &grid, &arrays, &[&results]).unwrap();
        }
    });
    expect("builder_strided.ptx", &code[1..].join("\n"));
}
