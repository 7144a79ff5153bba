//! Functions whose types are known only at run time, as the C and Python layers make them.

use lanework::__private::dynamic::*;
use lanework::{Buffer, Device, ErrorKind, FaultKind, Plan};
use lanework_ir::Site;
use lanework_record::Checking::WhenUsed;
use lanework_record::{Node, Primitive, Recorder, Recording};

fn apply(recorder: &mut Recorder, name: &str, operands: &[Node]) -> Node {
    recorder.apply(Primitive::named(name).unwrap(), operands, WhenUsed).unwrap()
}

fn cast(recorder: &mut Recorder, node: Node, to: Type) -> Node {
    recorder.apply(Primitive::Cast(to), &[node], WhenUsed).unwrap()
}

fn upload(device: &Device, numbers: &[f64]) -> Buffer<u8> {
    device.upload(&numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>()).unwrap()
}

fn download(buffer: &Buffer<u8>) -> Vec<f64> {
    buffer.to_vec().unwrap().as_chunks().0.iter().copied().map(f64::from_le_bytes).collect()
}

/// `(x, y, a)` to `a * (x² + y²)`, with the square as a unit.
fn scaled_norm() -> Recording {
    let mut recorder = Recorder::function("", &[Type::F64; 3]);
    let [x, y, a] = recorder.parameters().try_into().unwrap();
    let inside = recorder.begin_unit("square", &[Type::F64]).unwrap()[0];
    let square = apply(&mut recorder, "mul", &[inside, inside]);
    let square = recorder.end_unit(&[square]).unwrap();
    let finish = move || {
        let squares = [x, y].map(|side| recorder.call(square, &[side]).unwrap()[0]);
        let sum = apply(&mut recorder, "add", &squares);
        let result = apply(&mut recorder, "mul", &[a, sum]);
        recorder.finish(&[result]).unwrap()
    };
    std::thread::spawn(finish).join().unwrap()
}

#[test]
fn every_plan_maps_dense_and_strided_arrays() {
    let (device, ten) = (Device::cpu().unwrap(), 10f64.to_le_bytes());
    let points = upload(&device, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let inputs = [CallArgument::Array(&points), CallArgument::Parameter(&ten)];
    for &plan in Plan::ALL {
        let signature = [InputGroup::Points(2), InputGroup::Parameter(1)];
        let function =
            Function::compile(&device.compiler().plan(plan), &scaled_norm(), &signature, &[1]).unwrap();
        let results = upload(&device, &[0.0; 3]);
        function.launch(&device, 3, &inputs, &[&results]).unwrap();
        assert_eq!(download(&results), [50.0, 250.0, 610.0], "{plan}");

        let transposed = PointStrides { start: 0, points: vec![1], scalars: vec![(2, 3)] };
        let reversed = PointStrides { start: 2, points: vec![-1], scalars: vec![] };
        let layout = PointGrid { shape: &[3], strides: &[Some(transposed), Some(reversed)] };
        function.launch_strided(&device, &layout, &inputs, &[&results]).unwrap();
        assert_eq!(download(&results), [450.0, 290.0, 170.0], "{plan}");
    }
}

#[test]
fn wrong_calls_are_refused() {
    let device = Device::cpu().unwrap();
    let function =
        Function::compile(&device.compiler(), &scaled_norm(), &[InputGroup::Points(3)], &[1]).unwrap();
    let (points, results) = (upload(&device, &[0.0; 6]), upload(&device, &[0.0; 2]));
    let refusal = |layout: PointGrid<'_>, inputs: &[CallArgument<'_>]| {
        function.launch_strided(&device, &layout, inputs, &[&results]).unwrap_err().to_string()
    };
    let (dense, inputs) = (PointGrid { shape: &[2], strides: &[] }, [CallArgument::Array(&points)]);
    assert!(refusal(dense, &[]).contains("has 1 arguments"));
    assert!(refusal(dense, &[CallArgument::Parameter(&[0; 24])]).contains("is a buffer"));
    assert!(refusal(PointGrid { shape: &[3], ..dense }, &inputs).contains("not 3 points of 24 bytes"));
    let wild = [Some(PointStrides { start: 0, points: vec![(1 << 62) - 1], scalars: vec![(3, 1)] })];
    assert!(refusal(PointGrid { strides: &wild, ..dense }, &inputs).contains("reach outside"));
    assert!(Function::compile(&device.compiler(), &scaled_norm(), &[InputGroup::Points(2)], &[1]).is_err());
}

#[test]
fn a_fault_in_an_integrand_names_the_callers_line() {
    let mut recorder = Recorder::function("", &[Type::F64]);
    let mut site = |line, function: &'static str, caller| {
        recorder
            .add_site(Site {
                file: "model.py".into(),
                line,
                column: 0,
                function: function.into(),
                caller,
                unroll: None,
            })
            .unwrap()
    };
    let outer = site(30, "main", None);
    let inner = site(7, "weight", Some(outer));
    recorder.move_to(inner).unwrap();
    let x = recorder.parameters()[0];
    let index = cast(&mut recorder, x, Type::I64);
    let table = [2f64, 4.0].map(f64::to_le_bytes);
    let entry = recorder.lookup("weights", Type::F64, table.as_flattened(), index).unwrap();
    let (recording, device) = (recorder.finish(&[entry]).unwrap(), Device::cpu().unwrap());

    let integral = device.integrate(|x| include(&recording, x), &[(0.0, 2.0)]).unwrap();
    assert!((integral.value - 6.0).abs() < 0.05, "{integral}");
    let error = device.integrate(|x| include(&recording, x), &[(0.0, 3.0)]).unwrap_err();
    let fault = error.fault().unwrap();
    assert_eq!(fault.kind, FaultKind::Index { name: "weights".into(), index: 2, length: 2 });
    assert_eq!(fault.frames.iter().map(|frame| frame.line).collect::<Vec<_>>(), [7, 30]);
}

/// `(n, d, pick)` to `if pick != 0 { table[n / d] } else { -1 }`, with each of the three steps in a unit or not.
fn guarded_lookup(in_units: [bool; 3]) -> Recording {
    let mut recorder = Recorder::function("", &[Type::F64; 3]);
    let mut step = |in_unit: bool, operands: &[Node], record: &dyn Fn(&mut Recorder, &[Node]) -> Node| {
        if !in_unit {
            return record(&mut recorder, operands);
        }
        let types: Vec<_> = operands.iter().map(|&operand| operand.ty()).collect();
        let inside = recorder.begin_unit("step", &types).unwrap();
        let result = record(&mut recorder, &inside);
        let unit = recorder.end_unit(&[result]).unwrap();
        recorder.call(unit, operands).unwrap()[0]
    };
    let [n, d, pick] = [0, 1, 2].map(|index| step(false, &[], &|recorder, _| recorder.parameters()[index]));
    let quotient = step(in_units[0], &[n, d], &|recorder, given| {
        let whole = [given[0], given[1]].map(|it| cast(recorder, it, Type::I64));
        apply(recorder, "div", &whole)
    });
    let entry = step(in_units[1], &[quotient], &|recorder, given| {
        recorder
            .lookup("table", Type::F64, [5f64, 6.0].map(f64::to_le_bytes).as_flattened(), given[0])
            .unwrap()
    });
    let result = step(in_units[2], &[pick, entry], &|recorder, given| {
        let (pick, none) = (cast(recorder, given[0], Type::Bool), Node::of(-1f64));
        apply(recorder, "select", &[pick, given[1], none])
    });
    recorder.finish(&[result]).unwrap()
}

#[test]
fn only_the_arm_that_is_picked_faults() {
    let device = Device::cpu().unwrap();
    for (units, &plan) in (0..8).flat_map(|units| Plan::ALL.iter().map(move |plan| (units, plan))) {
        let recording = guarded_lookup([1, 2, 4].map(|bit| units & bit != 0));
        let function =
            Function::compile(&device.compiler().plan(plan), &recording, &[InputGroup::Points(3)], &[1])
                .unwrap();
        let run = |point: [f64; 3]| {
            let (points, results) = (upload(&device, &point), upload(&device, &[0.0]));
            function.launch(&device, 1, &[CallArgument::Array(&points)], &[&results]).unwrap();
            results
                .to_vec()
                .map(|_| download(&results)[0])
                .map_err(|error| error.fault().unwrap().kind.clone())
        };
        assert_eq!(run([3.0, 2.0, 1.0]), Ok(6.0));
        for unpicked in [[3.0, 0.0, 0.0], [1e15, 1.0, 0.0], [i64::MIN as f64, -1.0, 0.0]] {
            assert_eq!(run(unpicked), Ok(-1.0), "{plan}, {units}");
        }
        assert_eq!(run([9.0, 0.0, 1.0]), Err(FaultKind::DivisionByZero));
        assert_eq!(run([9.0, 1.0, 1.0]), Err(FaultKind::Index { name: "table".into(), index: 9, length: 2 }));
    }
}

#[test]
fn calls_that_double_at_each_level_vanish_or_are_refused() {
    let nest = |innermost: &dyn Fn(&mut Recorder, Node) -> Node| {
        let (mut recorder, mut unit) = (Recorder::function("", &[]), None);
        for _ in 0..40 {
            let x = recorder.begin_unit("twice", &[Type::F64])?[0];
            let result = match unit {
                None => innermost(&mut recorder, x),
                Some(unit) => recorder.call(unit, &[x]).and_then(|once| recorder.call(unit, &once))?[0],
            };
            unit = Some(recorder.end_unit(&[result])?);
        }
        Ok::<_, lanework::Error>(())
    };
    nest(&|_, x| x).unwrap();
    assert_eq!(nest(&|recorder, x| apply(recorder, "neg", &[x])).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn strides_are_followed_however_they_merge_and_align() {
    let (device, ten) = (Device::best_with_f64().unwrap(), 10f64.to_le_bytes());
    let points = upload(&device, &(0..100).map(f64::from).collect::<Vec<_>>());
    let inputs = [CallArgument::Array(&points), CallArgument::Parameter(&ten)];
    for &plan in Plan::ALL {
        let signature = [InputGroup::Points(2), InputGroup::Parameter(1)];
        let function =
            Function::compile(&device.compiler().plan(plan), &scaled_norm(), &signature, &[1]).unwrap();
        // Axes that merge, rows with gaps, odd steps, repeated rows, and a reversal.
        for (start, steps) in
            [(2, [16, 4]), (1, [16, 4]), (0, [10, 2]), (0, [7, 1]), (4, [0, 2]), (22, [-8, -2])]
        {
            for apart in [1, 50] {
                let strides =
                    PointStrides { start, points: vec![steps[0], 99, steps[1]], scalars: vec![(2, apart)] };
                let (layout, results) =
                    (PointGrid { shape: &[3, 1, 4], strides: &[Some(strides)] }, upload(&device, &[0.0; 12]));
                function.launch_strided(&device, &layout, &inputs, &[&results]).unwrap();
                let firsts =
                    (0..12).map(|point| start as isize + point / 4 * steps[0] + point % 4 * steps[1]);
                let norms: Vec<_> = firsts.map(|x| (10 * (x.pow(2) + (x + apart).pow(2))) as f64).collect();
                assert_eq!(download(&results), norms, "{plan}, from {start} by {steps:?} and {apart}");
            }
        }
    }
}
