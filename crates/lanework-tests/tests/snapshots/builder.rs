//! Functions recorded through the builder that C and Python use.

use lanework::__private::dynamic::{Builder, Input, Operation, Type, Value};
use lanework::Plan;

use crate::{expect, loaded_by};

fn apply(builder: &mut Builder, name: &str, operands: &[Value]) -> Value {
    builder.apply(Operation::named(name).unwrap(), operands).unwrap()
}

/// `(x, y, a)` to `a * (x² + y²)`, with the square as a unit.
#[test]
fn units() {
    let mut builder = Builder::new(&[Type::F64; 3]);
    let [x, y, a] = builder.parameters().try_into().unwrap();
    let inside = builder.begin_unit("square", &[Type::F64]).unwrap()[0];
    let square = apply(&mut builder, "mul", &[inside, inside]);
    let square = builder.end_unit(&[square]).unwrap();
    let squares = [x, y].map(|side| builder.call(square, &[side]).unwrap()[0]);
    let sum = apply(&mut builder, "add", &squares);
    let result = apply(&mut builder, "mul", &[a, sum]);
    let recorded = builder.finish(&[result]).unwrap();
    for &plan in Plan::ALL {
        let code = loaded_by(|device| {
            let inputs = [Input::Points(2), Input::Parameter(1)];
            recorded.compile(&device.compiler().cache(false).plan(plan), &inputs, &[1]).unwrap();
        });
        expect(&format!("builder_units_{plan}.ptx"), &code.join("\n"));
    }
}

/// `(n, d, x)` to `if x < 0 { table[n / d] } else { x }`, whose checks fire only in the arm that is picked.
#[test]
fn guarded_checks() {
    let mut builder = Builder::new(&[Type::I64, Type::I64, Type::F64]);
    let [n, d, x] = builder.parameters().try_into().unwrap();
    let quotient = apply(&mut builder, "div", &[n, d]);
    let table = [5f64, 6.0].map(f64::to_le_bytes);
    let entry = builder.lookup("table", Type::F64, table.as_flattened(), quotient).unwrap();
    let zero = builder.constant(0f64.into()).unwrap();
    let negative = apply(&mut builder, "lt", &[x, zero]);
    let result = apply(&mut builder, "select", &[negative, entry, x]);
    let recorded = builder.finish(&[result]).unwrap();
    let code = loaded_by(|device| {
        recorded.compile(&device.compiler().cache(false), &[Input::Points(3)], &[1]).unwrap();
    });
    expect("builder_checks.ptx", &code.join("\n"));
}
