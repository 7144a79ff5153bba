//! Functions recorded as C and Python do.

use lanework::__private::dynamic::{Function, Input, Type};
use lanework::Plan;
use lanework_record::Checking::WhenUsed;
use lanework_record::{Node, Operation, Recorder};

use crate::{expect, loaded_by};

fn apply(recorder: &mut Recorder, name: &str, operands: &[Node]) -> Node {
    recorder.apply(Operation::named(name).unwrap(), operands, WhenUsed).unwrap()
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
            let inputs = [Input::Points(2), Input::Parameter(1)];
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
        Function::compile(&device.compiler().cache(false), &recorded, &[Input::Points(3)], &[1]).unwrap();
    });
    expect("builder_checks.ptx", &code.join("\n"));
}
