//! Each shape of function, on each plan.

use lanework::prelude::*;
use lanework::{Plan, Result, Symbolic};

use crate::{arrays, assert_close, lattice, mix, numbers};

// Lavapipe takes minutes to compile functions of this size.
crate::on_each_device! {
    "needs a Vulkan GPU":
    single_precision
    both_precisions
    branches_loops_and_tables_inside_calls
    many_outputs
    long_rows_in_and_out
    a_network
    a_large_live_set_with_no_pattern
    quotients_of_one_divisor
    a_sum_of_ten_thousand_terms
    padded_structs_in_and_out
    results_that_are_inputs_or_constants
    no_calls_at_all
    parameters_inside_calls
}

/// No multiple of any block.
const POINTS: usize = 301;

/// The numbers in a result, and their tolerance.
type Comparison<T> = (fn(T) -> Vec<f64>, f64);

/// Checks that each plan gives the numbers that the host does.
#[track_caller]
fn agree<I, O>(
    device: &Device,
    points: &[I::Plain],
    symbolic: impl Fn(&I) -> O,
    on_host: impl Fn(&I::Plain) -> O::Plain,
    (flatten, tolerance): Comparison<O::Plain>,
) -> Result<()>
where
    I: Symbolic,
    O: Symbolic,
{
    let expected: Vec<_> = points.iter().map(on_host).flat_map(flatten).collect();
    let points = device.upload(points)?;
    for &plan in Plan::NAMED {
        let f = device.compiler().plan(plan).cache(false).compile(&symbolic)?;
        assert_eq!(f.report().plan, plan);
        let got: Vec<_> = f.map(&points)?.to_vec()?.into_iter().flat_map(flatten).collect();
        assert_close(&got, &expected, tolerance, plan);
    }
    Ok(())
}

fn single_precision(device: &Device) -> Result<()> {
    let points: Vec<_> = arrays::<4>(POINTS).into_iter().map(|x| x.map(|x| x as f32)).collect();
    let symbolic = |x: &[Val<f32>; 4]| lattice(x, 40, 10);
    agree(device, &points, symbolic, |x| lattice(x, 40, 10), (|y| vec![y.into()], 1e-5))
}

fn both_precisions(device: &Device) -> Result<()> {
    #[device]
    fn rough<D: Real, S: Real>(a: D, b: S) -> D {
        a + (b * b).to_real::<D>()
    }
    fn both<D: Real, S: Real>(&(a, b): &(D, S)) -> (S, D) {
        let sum: D = (0..50).map(|i| mix(a, rough(a * D::of(f64::from(i)), b + S::of(f64::from(i))))).sum();
        (sum.to_real(), sum)
    }
    let points: Vec<_> = arrays(POINTS).into_iter().map(|[a, b]| (a, b as f32)).collect();
    agree(device, &points, both::<Val<f64>, Val<f32>>, both, (|(s, d)| vec![s.into(), d], 1e-6))?;
    agree(device, &points, both::<Val<f64>, Val<f32>>, both, (|(_, d)| vec![d], 1e-13))
}

fn branches_loops_and_tables_inside_calls(device: &Device) -> Result<()> {
    #[device]
    fn reduce<R: Real>(x: R, table: &Table<f64>) -> R {
        if x < R::of(0.75) {
            return -x;
        }
        let (mut rest, mut sum) = (x, R::zero());
        while rest > R::one() {
            rest *= R::of(0.5);
            sum += R::lookup(table, rest * R::of(4.0));
        }
        sum + rest
    }
    let table = Table::new((0..128).map(|i| f64::from(i).sqrt()));
    fn total<R: Real>(x: R, table: &Table<f64>) -> R {
        (1..40).map(|i| mix(reduce(x * R::of(f64::from(i)), table), x)).sum()
    }
    let symbolic = |x: &Val<f64>| total(*x, &table);
    agree(device, &numbers(POINTS), symbolic, |x| total(*x, &table), (|y| vec![y], 1e-13))
}

fn many_outputs(device: &Device) -> Result<()> {
    fn products<R: Real>(x: &[R; 24]) -> [[R; 24]; 24] {
        x.map(|a| x.map(|b| mix(a, b + b)))
    }
    agree(device, &arrays(POINTS), products::<Val<f64>>, products, (|y| y.concat(), 1e-14))
}

fn a_sum_of_ten_thousand_terms(device: &Device) -> Result<()> {
    #[device]
    fn term<R: Real>(a: R, b: R) -> R {
        a * b
    }
    fn series<R: Real>(x: &[R; 2]) -> R {
        let [left, right] = x.map(|x| Vec::from_iter((0..100).map(|i| mix(x, R::of(f64::from(i))))));
        left.iter().flat_map(|&a| right.iter().map(move |&b| term(a, b))).sum()
    }
    agree(device, &arrays(POINTS), series::<Val<f64>>, series, (|y| vec![y], 1e-12))
}

fn padded_structs_in_and_out(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, DeviceValue)]
    struct Particle {
        charge: i8,
        momentum: [f64; 3],
        alive: bool,
        weight: f32,
    }
    #[device]
    fn push(p: Particle) -> Particle {
        let kick = if p.alive { p.charge as f64 } else { 0.0 };
        let momentum = [p.momentum[1], p.momentum[2], mix(p.momentum[0], kick)];
        Particle { charge: -p.charge, momentum, alive: p.charge % 3 != 0, weight: p.weight * 0.5 }
    }
    let particle = |(momentum, i): ([f64; 3], i32)| Particle {
        charge: (i % 9 - 4) as i8,
        momentum,
        alive: i % 2 == 0,
        weight: 3.0,
    };
    let points: Vec<_> = arrays(POINTS).into_iter().zip(0..).map(particle).collect();
    let flatten =
        |p: Particle| [p.momentum, [p.charge.into(), u8::from(p.alive).into(), p.weight.into()]].concat();
    let symbolic = staged!(|p: &Staged<Particle>| push(push(push(*p))));
    agree(device, &points, symbolic, |p| push(push(push(*p))), (flatten, 1e-14))
}

fn results_that_are_inputs_or_constants(device: &Device) -> Result<()> {
    fn trivial<R: Real>(x: &[R; 3]) -> [R; 5] {
        [x[2], R::of(7.0), x[2], mix(x[0], x[0]), mix(x[0], x[0])]
    }
    agree(device, &arrays(POINTS), trivial::<Val<f64>>, trivial, (Vec::from, 1e-15))?;
    agree(device, &numbers(POINTS), |_: &Val<f64>| Val::<f64>::of(2.0), |_| 2.0, (|y| vec![y], 0.0))
}

fn no_calls_at_all(device: &Device) -> Result<()> {
    fn recurrence<R: Real>(x: &[R; 8]) -> R {
        let mut state = x.to_vec();
        for i in 0..1500 {
            state.push((state[i + 7] * state[i / 2] + state[i]) * R::of(0.25) + R::of(0.3));
        }
        state[1507].sin() + state[700].exp()
    }
    agree(device, &arrays(POINTS), recurrence::<Val<f64>>, recurrence, (|y| vec![y], 1e-13))
}

fn parameters_inside_calls(device: &Device) -> Result<()> {
    fn scaled<R: Real>(x: &[R; 4], [a, b]: [R; 2]) -> R {
        mix(lattice(&x.map(|x| mix(x, a)), 30, 6), b) + mix(a, b)
    }
    let points = arrays(POINTS);
    for &plan in Plan::NAMED {
        let f = device.compiler().plan(plan).compile(|x: &[Val<f64>; 4], ab: [Val<f64>; 2]| scaled(x, ab))?;
        for ab in arrays(2) {
            let expected: Vec<_> = points.iter().map(|x| scaled(x, ab)).collect();
            assert_close(&f.map((&device.upload(&points)?, ab))?.to_vec()?, &expected, 1e-13, plan);
        }
    }
    Ok(())
}

fn long_rows_in_and_out(device: &Device) -> Result<()> {
    fn centred<R: Real, const N: usize>(row: &[R; N]) -> [R; N] {
        let mean = row.iter().copied().sum::<R>() / R::of(N as f64);
        row.map(|x| x - mean)
    }
    fn check<const N: usize>(device: &Device) -> Result<()> {
        let doubles = arrays::<N>(POINTS);
        let singles: Vec<_> = doubles.iter().map(|row| row.map(|x| x as f32)).collect();
        agree(device, &doubles, centred::<Val<f64>, N>, centred, (Vec::from, 1e-13))?;
        agree(device, &singles, centred::<Val<f32>, N>, centred, (|row| row.map(f64::from).into(), 1e-5))
    }
    check::<9>(device).and(check::<67>(device))
}

/// Widths that fill no tile, a gate and a skip; and more constants than a shader's compiler can pool.
fn a_network(device: &Device) -> Result<()> {
    fn layer<R: Real>(x: Vec<R>, width: usize) -> Vec<R> {
        let column = |weights: &[f64]| {
            let terms = x.iter().zip(weights).map(|(&x, weight)| x * R::of((weight - 1.0) / 2.0));
            (terms.sum::<R>() + R::of(weights[0] - 1.0)).tanh()
        };
        numbers(x.len() * width).chunks(x.len()).map(column).collect()
    }
    fn network<R: Real>(x: &[R; 5]) -> [R; 3] {
        let first = layer(x.to_vec(), 83);
        let gates = layer(first.clone(), 2 * 77);
        let gated = (0..77).map(|i| first[i + 3] + gates[i] * gates[77 + i] * x[0]).collect();
        let y = layer(gated, 3);
        [y[0], y[1], y[2]]
    }
    let doubles = arrays::<5>(POINTS);
    let singles: Vec<_> = doubles.iter().map(|row| row.map(|x| x as f32)).collect();
    agree(device, &doubles, network::<Val<f64>>, network, (Vec::from, 1e-12))?;
    agree(device, &singles, network::<Val<f32>>, network, (|y| y.map(f64::from).into(), 1e-4))
}

fn a_large_live_set_with_no_pattern(device: &Device) -> Result<()> {
    fn tangle<R: Real>(x: &[R; 4]) -> [R; 40] {
        let mut random = fastrand::Rng::with_seed(3);
        let mut values: Vec<R> = (0..300).map(|i| x[i % 4] * R::of(0.5 + i as f64 / 600.0)).collect();
        for _ in 0..3000 {
            let [a, b, c] = [(); 3].map(|()| random.usize(..values.len()));
            values[a] = (values[a] + values[b].min(values[c])) * R::of(0.5);
        }
        std::array::from_fn(|i| values.iter().skip(i).step_by(40).copied().sum())
    }
    agree(device, &arrays::<4>(POINTS), tangle::<Val<f64>>, tangle, (Vec::from, 1e-12))
}

fn quotients_of_one_divisor(device: &Device) -> Result<()> {
    fn quotients<R: Real>(&[a, d]: &[R; 2]) -> [R; 5] {
        [a / d, (a + a) / d, (a * R::of(0.75)) / d, R::of(7.0) / d, a / R::of(3.0)]
    }
    let sizes = [0.0, 5e-324, 3e-310, 1e-200, 0.1, 1.0, 3.0, 1e200, 8e307, f64::INFINITY, f64::NAN];
    let signed = || sizes.into_iter().flat_map(|size| [size, -size]);
    let points: Vec<_> = signed().flat_map(|a| signed().map(move |d| [a, d])).collect();
    let got = device.compile(quotients::<Val<f64>>)?.map(&device.upload(&points)?)?.to_vec()?;
    for (point, got) in points.iter().zip(got) {
        for (got, expected) in got.into_iter().zip(quotients(point)) {
            let may_underflow = expected.is_finite() && point[0].abs() < 1e-290 && expected != 0.0;
            let is_right = got.to_bits().abs_diff(expected.to_bits()) <= may_underflow.into();
            assert!(is_right || got.is_nan() && expected.is_nan(), "{point:?}: {got:e}, not {expected:e}");
        }
    }
    Ok(())
}
