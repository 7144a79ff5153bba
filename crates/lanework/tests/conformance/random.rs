//! `Philox`: its published vectors, its distributions, and the same numbers everywhere.

use lanework::{Philox, prelude::*};

use crate::harness::Target;

conformance!(
    published_vectors,
    uniform_numbers_are_the_hosts,
    batches_and_devices_change_nothing,
    distributions
);

fn published_vectors(on: &Target) {
    let vectors = [
        ([0, 0, 0], [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]),
        ([!0, !0, !0], [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]),
        (
            [0x299f_31d0_a409_3822, 0x0370_7344_1319_8a2e, 0x85a3_08d3_243f_6a88],
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
        ),
    ];
    for (input, expected) in vectors {
        same_as_rust!(
            on,
            [input],
            |words: [u64; 3]| -> [u32; 4] { Philox::new(words[0]).stream(words[1]).bits(words[2]) },
            expected
        );
    }
}

fn uniform_numbers_are_the_hosts(on: &Target) {
    same_as_rust!(on, (0..500).map(|i| (Philox::new(7).stream(i % 3), i << 30)), |random: Philox,
                                                                                  i: u64|
     -> (f32, [f64; 2]) {
        (random.uniform::<f32>(i), random.uniform_pair::<f64>(i))
    });
}

fn batches_and_devices_change_nothing(on: &Target) {
    fn check<R: Real>(on: &Target) {
        let (random, cpu) = (Philox::new(1), Device::cpu().unwrap());
        let (mut whole, mut parts) = (cpu.zeros::<R>(1000).unwrap(), on.zeros::<R>(1000));
        let device = parts.device().clone();
        random.fill_normal(&cpu, 5, &mut whole).unwrap();
        for (start, end) in [(0, 0), (333, 1000), (0, 333)] {
            random.fill_normal(&device, 5 + start as u64, &mut parts.slice_mut(start..end).unwrap()).unwrap();
        }
        assert_eq!(parts.to_vec().unwrap(), whole.to_vec().unwrap());
        random.fill_uniform(&device, 9, &mut parts).unwrap();
        assert_eq!(parts.to_vec().unwrap(), (9..1009).map(|i| random.uniform(i)).collect::<Vec<R>>());
    }
    check::<f32>(on);
    check::<f64>(on);
}

fn distributions(on: &Target) {
    const COUNT: usize = 200_000;
    #[kernel]
    fn moments(random: Philox, out: &mut [[f32; 8]]) {
        let i = grid::index();
        let [u, v] = random.uniform_pair::<f32>(i as u64);
        let [x, y] = random.stream(1).normal_pair::<f32>(i as u64);
        out[i] = [u, v * v, u * v, x, y * y, x * y, x.powi(4), if y > 2.0 { 1.0 } else { 0.0 }];
    }
    let mut out = on.zeros(COUNT);
    on.launch(COUNT, moments::bind(Philox::new(3), &mut out));
    let samples = out.to_vec().unwrap();
    for (k, expected) in [0.5, 1.0 / 3.0, 0.25, 0.0, 1.0, 0.0, 3.0, 0.022_750].into_iter().enumerate() {
        let mean =
            |power| samples.iter().map(|row| f64::from(row[k]).powi(power)).sum::<f64>() / COUNT as f64;
        let error = ((mean(2) - mean(1).powi(2)) / COUNT as f64).sqrt();
        assert!((mean(1) - expected).abs() < 4.0 * error, "moment {k} is {} ± {error}", mean(1));
    }
}
