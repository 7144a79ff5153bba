//! Methods that take and give references, slices, closures and associated types; wrappers; structs that borrow.

use lanework::prelude::*;

use crate::{refusal, same_as_host};

const POINTS: [f64; 4] = [-2.0, 0.0, 0.5, 3.0];

type Pair = [f64; 2];

#[derive(Clone, Copy, DeviceValue)]
struct Limits {
    most: f64,
}

#[device]
trait Model {
    type State: DeviceValue;

    fn start(seed: &Pair) -> Self::State;
    fn advance(&mut self, time: f64, state: &mut Self::State, limits: &Limits) -> Option<f64>;
    fn weigh(&self, weights: &[f64], each: impl Fn(f64) -> f64) -> f64;
    fn gain(&self, x: f64) -> f64;

    fn largest<'a>(&self, values: &'a [f64]) -> &'a f64 {
        values.iter().max_by(|a, b| self.gain(**a).total_cmp(&self.gain(**b))).unwrap()
    }

    fn rectified(&self, x: f64) -> f64 {
        if self.gain(x) > 0.0 { x } else { 0.0 }
    }
}

#[derive(Clone, Copy, DeviceValue)]
struct Growth(f64);

#[device]
impl Growth {
    fn rate(&self) -> f64 {
        self.0
    }
}

#[device]
impl Model for Growth {
    type State = f64;

    fn start(seed: &[f64; 2]) -> f64 {
        seed[0] - seed[1]
    }

    fn advance(&mut self, time: f64, state: &mut f64, limits: &Limits) -> Option<f64> {
        (*state, self.0) = (*state + time * self.0, self.0 + 1.0);
        (*state < limits.most).then_some(*state)
    }

    fn weigh(&self, weights: &[f64], each: impl Fn(f64) -> f64) -> f64 {
        weights.iter().map(|&weight| each(weight) * self.0).sum()
    }

    fn gain(&self, x: f64) -> f64 {
        self.0 * x
    }
}

#[derive(Clone, Copy, DeviceValue)]
struct Both<A, B>(A, B);

#[device]
impl<A: Model, B: Model> Model for Both<A, B> {
    type State = (A::State, B::State);

    fn start(seed: &Pair) -> Self::State {
        (A::start(seed), B::start(&[seed[1], 1.0]))
    }

    fn advance(&mut self, time: f64, state: &mut Self::State, limits: &Limits) -> Option<f64> {
        Some(self.0.advance(time, &mut state.0, limits)? + self.1.advance(time, &mut state.1, limits)?)
    }

    fn weigh(&self, weights: &[f64], each: impl Fn(f64) -> f64) -> f64 {
        self.0.weigh(weights, &each) + self.1.weigh(&weights[1..], &each)
    }

    fn gain(&self, x: f64) -> f64 {
        if x > 0.0 { self.0.gain(x) } else { self.1.gain(x) }
    }
}

#[device]
fn exercise<M: Model>(mut model: M, x: f64) -> [f64; 4] {
    let (mut state, mut last) = (M::start(&[x, 2.0]), 0.0);
    for _ in 0..x as u32 + 2 {
        last += model.advance(0.5, &mut state, &Limits { most: 4.0 }).unwrap_or(-1.0);
    }
    let values = [x, 1.0, -x];
    [
        last,
        model.weigh(&values, |w| if w > 0.0 { w * x } else { 1.0 }),
        *model.largest(&values),
        model.rectified(x),
    ]
}

#[test]
fn a_traits_methods_take_and_give_anything() {
    #[device]
    fn run(x: f64) -> ([[f64; 4]; 2], f64) {
        let both = Both(Growth(x), Both(Growth(1.0), Growth(-x)));
        ([exercise(Growth(x), x), exercise(both, x)], both.gain(x) + both.0.weigh(&[x], |w| w * w))
    }
    same_as_host!(run(f64) -> ([[f64; 4]; 2], f64), POINTS);
}

#[test]
fn a_struct_that_is_its_own_twin_takes_references_too() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Scale<R>(R);

    #[device]
    impl<R: Real> Scale<R> {
        fn apply(&self, values: &mut Pair, limits: &Limits) -> Option<usize> {
            values.iter_mut().for_each(|x| *x *= self.0.to_real::<f64>());
            values.iter().position(|x| *x > limits.most)
        }
    }

    #[device]
    fn run(x: f64) -> ([Pair; 2], Option<usize>) {
        let mut rows = [[1.0, x], [x, 2.0]];
        let found = Scale(x as f32).apply(&mut rows[x as usize % 2], &Limits { most: 1.0 });
        (rows, found)
    }
    same_as_host!(run(f64) -> ([Pair; 2], Option<usize>), POINTS);
}

#[derive(Clone, Copy, DeviceValue)]
struct Graph<'a> {
    starts: &'a [u32],
    targets: &'a [u32],
}

#[derive(DeviceValue)]
struct Walk<'a, R: Real> {
    graph: Graph<'a>,
    damping: R,
    scores: &'a mut [R],
}

#[device]
impl<'a> Graph<'a> {
    fn row(&self, node: usize) -> &'a [u32] {
        &self.targets[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    fn others(&self, node: usize) -> impl Iterator<Item = usize> {
        self.row(node).iter().map(|&target| target as usize).filter(move |&target| target != node)
    }
}

#[test]
fn a_struct_of_slices_is_an_argument() {
    #[kernel]
    fn spread<R: Real>(walk: Walk<'_, R>) {
        let node = grid::index();
        for other in walk.graph.others(node) {
            walk.scores[node] += walk.damping * R::of(walk.graph.row(other).len() as f64);
        }
    }
    let device = Device::cpu().unwrap();
    let (starts, targets) = (device.upload(&[0, 3, 4, 4]).unwrap(), device.upload(&[0, 1, 2, 0]).unwrap());
    let mut scores = device.upload(&[1.0f32; 3]).unwrap();
    let graph = GraphBuffers { starts: &starts, targets: &targets };
    spread::launch(&device, 3, WalkBuffers { graph, damping: 0.5, scores: &mut scores }).unwrap();
    assert_eq!(scores.to_vec().unwrap(), [1.5, 2.5, 1.0]);
}

#[test]
fn a_function_of_another_crate_gets_a_twin() {
    mod foreign {
        pub fn cube(x: f64) -> f64 {
            x.powi(3)
        }
    }
    #[device(twin_of = foreign::cube)]
    fn cube(x: f64) -> f64 {
        x * x * x
    }
    same_as_host!(cube(f64) -> f64, POINTS);
}

#[test]
fn no_method_stands_in_for_one_that_may_hide_it() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Outer(Growth);

    #[derive(Clone, Copy, DeviceValue)]
    struct Scaled<M>(M, f64);

    #[device]
    impl std::ops::Deref for Outer {
        type Target = Growth;

        fn deref(&self) -> &Growth {
            &self.0
        }
    }

    #[device]
    trait Doubled: DeviceValue {
        fn doubled(&self, x: f64) -> f64;
    }

    #[device]
    impl<T: DeviceValue> Doubled for T {
        fn doubled(&self, x: f64) -> f64 {
            2.0 * x
        }
    }

    #[device]
    trait Gain {
        fn factor(&self) -> f64;
    }

    #[device]
    impl<M: Model> Gain for Scaled<M> {
        fn factor(&self) -> f64 {
            self.1
        }
    }

    trait Unmarked {
        fn offset(&self) -> f64 {
            1.0
        }
    }

    #[device]
    impl Unmarked for Outer {}

    impl Outer {
        fn rate(&self) -> f64 {
            0.0
        }

        fn gain(&self, x: f64) -> f64 {
            -x
        }

        fn doubled(&self, x: f64) -> f64 {
            x
        }

        fn offset(&self) -> f64 {
            2.0
        }
    }

    impl<M: Model> Scaled<M> {
        fn factor(&self) -> f64 {
            -self.1
        }
    }

    #[device]
    fn behind_deref(x: f64) -> f64 {
        Outer(Growth(x)).gain(x)
    }
    #[device]
    fn own_behind_deref(x: f64) -> f64 {
        Outer(Growth(x)).rate()
    }
    #[device]
    fn blanket(x: f64) -> f64 {
        Outer(Growth(x)).doubled(x)
    }
    #[device]
    fn provided(x: f64) -> f64 {
        Outer(Growth(x)).offset()
    }
    #[device]
    fn bounded(x: f64) -> f64 {
        Scaled(Growth(x), x).factor()
    }
    #[device]
    fn remedies(x: f64) -> [f64; 3] {
        let outer = Outer(Growth(x));
        [(*outer).gain(x), <Outer as Doubled>::doubled(&outer, x), x.doubled(x)]
    }
    for error in [refusal!(behind_deref), refusal!(own_behind_deref), refusal!(blanket), refusal!(provided)] {
        assert!(error.contains("may have one of its own") || error.contains("with `#[device]`"), "{error}");
    }
    assert!(refusal!(bounded).contains("has a `factor` of its own"));
    same_as_host!(remedies(f64) -> [f64; 3], POINTS);
}

#[test]
fn a_namesake_in_another_block_is_refused() {
    #[device]
    fn bump(x: f64) -> f64 {
        x + 1.0
    }
    #[device]
    fn double<R: Real>(x: R) -> R {
        x + x
    }
    assert_eq!(bump(double(1.0)), 3.0);
    {
        fn bump(x: f64) -> f64 {
            -x
        }
        fn double<R: Real>(x: R) -> R {
            x * x
        }
        #[device]
        fn plain(x: f64) -> f64 {
            bump(x)
        }
        #[device]
        fn generic(x: f64) -> f64 {
            double(x)
        }
        assert!([refusal!(plain), refusal!(generic)].iter().all(|error| error.contains("hides")));
    }
}
