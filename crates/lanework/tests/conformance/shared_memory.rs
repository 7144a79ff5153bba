//! Shared memory and barriers.

use lanework::{Shape, prelude::*};

use crate::harness::Target;

conformance!(
    surplus_threads_reach_barriers,
    tiled_transpose,
    dynamic_size,
    several_arrays_and_structs,
    barriers_in_functions,
    threads_that_return_are_not_awaited,
);

fn surplus_threads_reach_barriers(on: &Target) {
    #[kernel(block = 32)]
    fn block_sums(input: &[u32], sums: &mut [u32]) {
        let mut partial = block::shared::<[u32; 32]>();
        let (i, t) = (grid::index(), block::thread());
        partial[t] = if i < input.len() { input[i] } else { 0 };
        let mut half = 16;
        while half > 0 {
            block::barrier();
            if t < half {
                partial[t] += partial[t + half];
            }
            half /= 2;
        }
        if t == 0 {
            sums[block::index()] = partial[0];
        }
    }
    let mut sums = on.zeros(2);
    on.launch(33, block_sums::bind(&on.upload(&[1; 33]), &mut sums));
    assert_eq!(sums.to_vec().unwrap(), [32, 1]);
}

fn tiled_transpose(on: &Target) {
    #[kernel(block = (16, 16))]
    fn transpose(input: &[f32], output: &mut [f32]) {
        let mut tile = block::shared::<[[f32; 17]; 16]>();
        let ((x, y), (width, height)) = (grid::index_xy(), grid::size_xy());
        let ((tx, ty), (bx, by)) = (block::thread_xy(), block::index_xy());
        if x < width && y < height {
            tile[ty][tx] = input[y * width + x];
        }
        block::barrier();
        let (row, column) = (bx * 16 + ty, by * 16 + tx);
        if row < width && column < height {
            output[row * height + column] = tile[tx][ty];
        }
    }
    let (width, height) = (50, 21);
    let input: Vec<_> = (0..width * height).map(|i| i as f32).collect();
    let mut output = on.zeros(input.len());
    on.launch((width, height), transpose::bind(&on.upload(&input), &mut output));
    let expected: Vec<_> = (0..input.len()).map(|i| input[i % height * width + i / height]).collect();
    assert_eq!(output.to_vec().unwrap(), expected);
}

fn dynamic_size(on: &Target) {
    #[kernel]
    fn reverse(data: &mut [u64]) {
        let staging = block::dynamic_shared::<u64>();
        let start = block::index() * staging.len();
        for k in (block::thread()..staging.len()).step_by(block::size()) {
            staging[k] = data[start + k];
        }
        block::barrier();
        for k in (block::thread()..staging.len()).step_by(block::size()) {
            data[start + k] = staging[staging.len() - 1 - k];
        }
    }
    // The last is past the 48 KiB that CUDA gives without being asked.
    for (length, block) in [(5, 7), (1000, 96), (7500, 1024)] {
        let mut expected: Vec<u64> = (0..3 * length as u64).collect();
        let mut data = on.upload(&expected);
        let shape = Shape::from(3 * block).block(block).shared_bytes(length * 8);
        if let Err(error) = on.try_launch(shape, reverse::bind(&mut data)) {
            assert!(on.is_portable() && error.to_string().contains("needs 60000 bytes of shared"), "{error}");
            continue;
        }
        expected.chunks_mut(length).for_each(<[u64]>::reverse);
        assert_eq!(data.to_vec().unwrap(), expected);
    }
}

fn several_arrays_and_structs(on: &Target) {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
    struct Entry {
        flag: bool,
        value: f64,
    }
    #[kernel(block = 3)]
    fn rotate(output: &mut [(u8, u8, Entry, u32)]) {
        let mut first = block::shared::<[u8; 3]>();
        let mut second = block::shared::<[u8; 3]>();
        let mut entries = block::shared::<[Entry; 3]>();
        let extra = block::dynamic_shared::<u32>();
        let (i, t) = (grid::index(), block::thread());
        first[t] = i as u8;
        second[t] = 100 + i as u8;
        entries[t] = Entry { flag: t == 0, value: i as f64 };
        extra[t] = 1000 * i as u32;
        block::barrier();
        let next = (t + 1) % 3;
        output[i] = (first[next], second[next], entries[next], extra[next]);
    }
    let mut output = on.zeros(6);
    on.launch(Shape::from(6).shared_bytes(12), rotate::bind(&mut output));
    let expected = [1, 2, 0, 4, 5, 3]
        .map(|i| (i, 100 + i, Entry { flag: i % 3 == 0, value: i.into() }, 1000 * u32::from(i)));
    assert_eq!(output.to_vec().unwrap(), expected);
}

fn barriers_in_functions(on: &Target) {
    #[device]
    fn scan(values: &mut [u32]) {
        let (t, mut reach) = (block::thread(), 1);
        while reach < block::size() {
            block::barrier();
            let earlier = if t >= reach { values[t - reach] } else { 0 };
            block::barrier();
            values[t] += earlier;
            reach *= 2;
        }
    }
    #[kernel(block = 200)]
    fn triangles(output: &mut [u32]) {
        let mut values = block::shared::<[u32; 200]>();
        values[block::thread()] = block::thread() as u32;
        scan(&mut values);
        output[grid::index()] = values[block::thread()];
    }
    let mut output = on.zeros(600);
    on.launch(600, triangles::bind(&mut output));
    assert_eq!(output.to_vec().unwrap(), (0..600).map(|i| i % 200 * (i % 200 + 1) / 2).collect::<Vec<_>>());
}

fn threads_that_return_are_not_awaited(on: &Target) {
    #[kernel(block = 128)]
    fn reverse(data: &mut [u32]) {
        let t = block::thread();
        if t >= data.len() {
            return;
        }
        let mirrored = data[data.len() - 1 - t];
        block::barrier();
        data[t] = mirrored;
    }
    let mut data = on.upload(&(0..70).collect::<Vec<_>>());
    on.launch(70, reverse::bind(&mut data));
    assert_eq!(data.to_vec().unwrap(), (0..70).rev().collect::<Vec<_>>());
}
