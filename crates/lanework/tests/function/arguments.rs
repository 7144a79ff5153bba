//! What a call takes and gives.

use lanework::num_complex::Complex;
use lanework::prelude::*;
use lanework::{ErrorKind, FaultKind, Function, Plan, Result, Separate};

use crate::{assert_close, numbers};

crate::on_each_device! {
    any_number_of_points_works
    inputs_tables_and_parameters_arrive_in_order
    views_and_streams_work
    a_graph_replays_a_function
    wrong_lengths_are_refused_and_nothing_is_written
    a_fault_reaches_the_reader_and_not_the_next_call
    complex_functions_that_branch_work
    threads_share_a_function
}

fn any_number_of_points_works(device: &Device) -> Result<()> {
    let f: Function<f64, f64> = device.compile(|x: &Val<f64>| *x + 1.0)?;
    for count in [0, 1, 31, 257, 100_003] {
        let xs = numbers(count);
        assert_eq!(f.map(&device.upload(&xs)?)?.to_vec()?, Vec::from_iter(xs.iter().map(|x| x + 1.0)));
    }
    Ok(())
}

fn inputs_tables_and_parameters_arrive_in_order(device: &Device) -> Result<()> {
    let f = device.compile(
        |x: &Val<f64>, table: &Table<f32>, at: &Val<usize>, scale: Val<f32>, shift: [Val<f64>; 2]| {
            Separate((table.get(*at) * scale, (*x - shift[0], *x * shift[1])))
        },
    )?;
    let (xs, at) = (device.upload(&[1.0, 2.0])?, device.upload(&[2, 0])?);
    for (table, scale, expected) in
        [(&[1.0, 2.0, 3.0][..], 2.0, [6.0, 2.0]), (&[5.0, 0.0, 7.0, 0.0], -1.0, [-7.0, -5.0])]
    {
        let (found, pairs) = f.map((&xs, &device.upload(table)?, &at, scale, [0.5, 3.0]))?;
        assert_eq!(found.to_vec()?, expected);
        assert_eq!(pairs.to_vec()?, [(0.5, 3.0), (1.5, 6.0)]);
    }
    Ok(())
}

fn views_and_streams_work(device: &Device) -> Result<()> {
    let f = device.compile(|x: &Val<f32>| Separate((*x + *x, *x * *x)))?;
    let (xs, mut out) = (device.upload(&[1.0, 2.0, 3.0, 4.0])?, device.zeros::<f32>(7)?);
    let (mut low, mut high) = out.split_at_mut(3)?;
    f.launch(&device.stream()?, &xs.slice(1..)?, (&mut low, &mut high.slice_mut(1..)?))?;
    assert_eq!(out.to_vec()?, [4.0, 6.0, 8.0, 0.0, 4.0, 9.0, 16.0]);
    Ok(())
}

fn a_graph_replays_a_function(device: &Device) -> Result<()> {
    let f = device.compiler().plan(Plan::Pieces).compile(|x: &[Val<f64>; 4]| crate::lattice(x, 60, 30))?;
    let (mut xs, mut out) = (device.upload(&[[0.0; 4]])?, device.zeros::<f64>(1)?);
    let graph = device.record(|recorder| f.launch(recorder, &xs, &mut out))?;
    for x in crate::arrays(2) {
        xs.write(&[x])?;
        graph.replay(device)?;
        assert_close(&out.to_vec()?, &[crate::lattice(&x, 60, 30)], 1e-12, "replay");
    }
    Ok(())
}

fn wrong_lengths_are_refused_and_nothing_is_written(device: &Device) -> Result<()> {
    let f = device.compiler().name("sum").compile(|x: &Val<f64>, y: &Val<f64>| *x + *y)?;
    let (two, three, mut out) =
        (device.upload(&[1.0; 2])?, device.upload(&[1.0; 3])?, device.upload(&[9.0; 3])?);
    let error = f.map((&three, &two)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    let expected = "the inputs of `sum` differ in length: argument 1 has 3 points, and argument 2 has 2";
    assert_eq!(error.to_string(), expected);
    let error = f.map_into((&two, &two), &mut out).unwrap_err();
    assert_eq!(error.to_string(), "the buffer for result 1 of `sum` has 3 elements, but there are 2 points");
    assert_eq!(out.to_vec()?, [9.0; 3]);
    Ok(())
}

fn a_fault_reaches_the_reader_and_not_the_next_call(device: &Device) -> Result<()> {
    let table = Table::new([1.0, 2.0, 3.0]);
    for &plan in Plan::ALL {
        let compiler = device.compiler().plan(plan).scratch_budget(1 << 20);
        let f = compiler.compile(|x: &Val<f64>| crate::lattice(&[Real::lookup(&table, *x); 4], 60, 30))?;
        // The fault is in the first of several batches, where there are batches.
        let (mut xs, mut out) = (vec![1.0; 3000], device.zeros::<f64>(3000)?);
        xs[5] = 3.0;
        let line = line!() + 1;
        f.map_into(&device.upload(&xs)?, &mut out)?;
        let error = out.to_vec().unwrap_err();
        let fault = error.fault().expect("a fault");
        assert!(matches!(fault.kind, FaultKind::Index { index: 3, length: 3, .. }), "{plan}: {error}");
        assert_eq!(fault.launch.as_ref().map(|frame| (&*frame.file, frame.line)), Some((file!(), line)));
        assert_eq!(fault.point, Some(5), "{plan}: {error}");
        xs.swap(5, 2999);
        let error = f.map(&device.upload(&xs)?)?.to_vec().unwrap_err();
        assert!(error.to_string().contains("for point 2999\n"), "{plan}: {error}");

        f.map_into(&device.upload(&[1.0; 3000])?, &mut out)?;
        assert_close(&out.to_vec()?, &[crate::lattice(&[2.0; 4], 60, 30); 3000], 1e-12, plan);
    }
    Ok(())
}

fn complex_functions_that_branch_work(device: &Device) -> Result<()> {
    fn wave<R: Real>(z: Complex<R>) -> Complex<R> {
        branches(|| z.exp()) + branches(|| z.sqrt())
    }
    let zs =
        [(1.0, 2.0), (-4.0, 0.0), (0.0, -3.0), (0.0, 0.0), (9.0, 0.0)].map(|(re, im)| Complex::new(re, im));
    let got = device.compile(|z: &Complex<Val<f64>>| wave(*z))?.map(&device.upload(&zs)?)?.to_vec()?;
    for (got, z) in got.into_iter().zip(zs) {
        assert_close(&[got.re, got.im], &[wave(z).re, wave(z).im], 1e-14, z);
    }
    Ok(())
}

fn threads_share_a_function(device: &Device) -> Result<()> {
    let f = device.compiler().plan(Plan::Pieces).compile(|x: &[Val<f64>; 4]| crate::lattice(x, 60, 30))?;
    std::thread::scope(|scope| {
        for (count, f) in (100..108).zip(std::iter::repeat(&f)) {
            scope.spawn(move || {
                let xs = crate::arrays(count);
                let got = f.map(&device.upload(&xs).unwrap()).unwrap().to_vec().unwrap();
                assert_close(
                    &got,
                    &Vec::from_iter(xs.iter().map(|x| crate::lattice(x, 60, 30))),
                    1e-12,
                    count,
                );
            });
        }
    });
    Ok(())
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_cuda_function_refuses_the_hosts_buffers_and_streams() -> Result<()> {
    let (cuda, cpu) = (Device::cuda(0)?, Device::cpu()?);
    let f = cuda.compile(|x: &Val<f64>| *x)?;
    assert!(
        f.map(&cpu.upload(&[1.0])?)
            .unwrap_err()
            .to_string()
            .starts_with("argument 1 of `function` is on cpu")
    );
    let error = f.launch(&cpu, &cuda.upload(&[1.0])?, &mut cuda.zeros(1)?).unwrap_err();
    assert!(error.to_string().contains("cannot run on cpu"));
    Ok(())
}
