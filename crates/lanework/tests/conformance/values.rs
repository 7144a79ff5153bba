//! `#[derive(DeviceValue)]`: structs, tuples, arrays, markers and enums, as arguments and as elements.

use std::marker::PhantomData;

use lanework::prelude::*;

use crate::harness::Target;

conformance!(
    nested_structs,
    fields_are_written_in_place,
    enums,
    markers,
    aligned_arguments,
    scalar_arguments,
    array_arguments,
    equality,
);

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
struct Tagged<T, const N: usize> {
    tag: u8,
    items: [T; N],
    live: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
struct Meters(f64);

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
struct Particle {
    charge: i16,
    path: Tagged<Meters, 2>,
    cell: (u8, u32),
    phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
enum Phase {
    Solid,
    Liquid,
    Gas,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
#[repr(i16)]
enum Spin {
    Down = -300,
    Up = 0,
}

fn particle(k: u8) -> Particle {
    let path = Tagged { tag: k, items: [Meters(k.into()), Meters(-0.5)], live: k > 3 };
    let phase = [Phase::Solid, Phase::Liquid, Phase::Gas][usize::from(k % 3)];
    Particle { charge: -i16::from(k), path, cell: (k / 2, 70_000), phase }
}

fn nested_structs(on: &Target) {
    same_as_rust!(on, (0..10).map(particle), |before: Particle| -> Particle {
        let Particle { charge, path: Tagged { items: [Meters(start), _], .. }, .. } = before;
        let mut after = Particle { charge: charge * 2, ..before };
        if after.path.live {
            after.path.items[usize::from(after.cell.0 % 2)] = Meters(start + 1.0);
        } else {
            after.path = Tagged { tag: 9, items: [Meters(0.0); 2], live: true };
        }
        after.cell.1 += 1;
        after
    });
}

fn fields_are_written_in_place(on: &Target) {
    /// Two threads share each element, so a store of a whole struct would lose one's work.
    #[kernel]
    fn update(model: Particle, particles: &mut [Particle]) {
        let (element, side) = (grid::index() / 2, grid::index() % 2);
        particles[element].path.items[side].0 += model.path.items[side].0;
        if side == 0 {
            particles[element].charge = model.charge;
        } else {
            let particle = &mut particles[element];
            particle.phase = model.phase;
        }
    }
    let mut expected: Vec<_> = (0..50).map(particle).collect();
    let mut particles = on.upload(&expected);
    on.launch(100, update::bind(particle(5), &mut particles));
    for particle in &mut expected {
        particle.path.items = [Meters(particle.path.items[0].0 + 5.0), Meters(-1.0)];
        (particle.charge, particle.phase) = (-5, Phase::Gas);
    }
    assert_eq!(particles.to_vec().unwrap(), expected);
}

#[device]
impl Phase {
    fn heated(self) -> Self {
        match self {
            Self::Solid => Self::Liquid,
            Phase::Liquid | Phase::Gas => Phase::Gas,
        }
    }
}

fn enums(on: &Target) {
    let inputs =
        [Phase::Solid, Phase::Liquid, Phase::Gas].into_iter().flat_map(|p| [(p, Spin::Down), (p, Spin::Up)]);
    same_as_rust!(on, inputs, |phase: Phase, spin: Spin| -> (Phase, Spin, i32, u8) {
        let flipped = if spin == Spin::Up && phase != Phase::Gas { Spin::Down } else { Spin::Up };
        (phase.heated(), flipped, spin as i32, phase as u8)
    });
}

fn markers(on: &Target) {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
    struct Incoming;
    #[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
    struct Energy<Direction> {
        value: f32,
        direction: PhantomData<Direction>,
    }
    #[kernel]
    fn count(_marker: Incoming, markers: &[Incoming], (): (), energies: &mut [(Incoming, Energy<Incoming>)]) {
        energies[0] = (markers[2], Energy { value: markers.len() as f32, direction: PhantomData });
    }
    let mut energies = on.zeros(1);
    on.launch(1, count::bind(Incoming, &on.upload(&[Incoming; 3]), (), &mut energies));
    assert_eq!(energies.to_vec().unwrap()[0].1.value, 3.0);
}

fn aligned_arguments(on: &Target) {
    #[derive(Clone, Copy, DeviceValue)]
    #[repr(C, align(16))]
    struct Aligned {
        a: u64,
        b: u64,
    }
    #[kernel]
    fn sum(first: u8, middle: Aligned, last: u8, output: &mut [u64]) {
        output[0] = first as u64 + middle.a + middle.b + last as u64;
    }
    let mut output = on.zeros(1);
    on.launch(1, sum::bind(1, Aligned { a: 2, b: 3 }, 4, &mut output));
    assert_eq!(output.to_vec().unwrap(), [10]);
}

fn scalar_arguments(on: &Target) {
    #[kernel]
    fn gather(
        a: i8,
        b: f64,
        c: bool,
        d: u16,
        e: isize,
        mut f: f32,
        output: &mut [(i64, f64, bool, u16, isize, f32)],
    ) {
        f += 1.0;
        output[0] = (a.into(), b, c, d, e, f);
    }
    let mut output = on.zeros(1);
    on.launch(1, gather::bind(-1, 0.1, true, 65535, isize::MIN, 0.5, &mut output));
    assert_eq!(output.to_vec().unwrap(), [(-1, 0.1, true, 65535, isize::MIN, 1.5)]);
}

fn array_arguments(on: &Target) {
    #[kernel]
    fn look_up(table: [u16; 300], output: &mut [u16]) {
        output[grid::index()] = table[299 - grid::index()];
    }
    let mut output = on.zeros(300);
    on.launch(300, look_up::bind(std::array::from_fn(|k| k as u16), &mut output));
    assert_eq!(output.to_vec().unwrap(), (0..300).rev().collect::<Vec<_>>());
}

fn equality(on: &Target) {
    same_as_rust!(on, 0..6, |k: u8| -> [bool; 2] { [(k, 1.0) == (2, 1.0), [k % 2, k % 3] != [0, 0]] });
}
