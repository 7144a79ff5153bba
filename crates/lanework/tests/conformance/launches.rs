//! Launch shapes, and buffers that are empty, ragged or huge.

use lanework::{Shape, prelude::*};

use crate::harness::Target;

conformance!(
    ragged_lengths,
    empty_launches_and_buffers,
    two_dimensions,
    three_dimensions,
    blocks,
    a_long_second_axis,
    a_thread_sees_its_own_writes,
    many_buffers,
);

#[kernel]
fn number(output: &mut [usize]) {
    output[grid::index()] += grid::index() + grid::size();
}

fn ragged_lengths(on: &Target) {
    for length in [1, 31, 33, 63, 65, 255, 257, 1025, 100_003] {
        let mut output = on.zeros(length + 1);
        on.launch(length, number::bind(&mut output));
        assert_eq!(output.to_vec().unwrap(), (length..2 * length).chain([0]).collect::<Vec<_>>());
    }
}

fn empty_launches_and_buffers(on: &Target) {
    #[kernel]
    fn measure(input: &[f32], output: &mut [usize]) {
        output[0] = input.len() + 10 * usize::from(input.is_empty());
    }
    let (mut empty, mut output) = (on.zeros(0), on.upload(&[7]));
    on.launch(0, number::bind(&mut empty));
    on.launch((0, 5), number::bind(&mut output));
    on.launch((5, 5, 0), number::bind(&mut output));
    assert_eq!((empty.to_vec().unwrap(), output.to_vec().unwrap()), (vec![], vec![7]));
    on.launch(1, measure::bind(&on.upload(&[]), &mut output));
    assert_eq!(output.to_vec().unwrap(), [10]);
}

#[kernel]
fn positions(output: &mut [(usize, usize)]) {
    let ((x, y), (width, _)) = (grid::index_xy(), grid::size_xy());
    output[y * width + x] = (x, y);
}

fn check_positions(on: &Target, width: usize, height: usize) {
    let mut output = on.zeros(width * height);
    on.launch((width, height), positions::bind(&mut output));
    assert!(output.to_vec().unwrap().into_iter().eq((0..width * height).map(|i| (i % width, i / width))));
}

fn two_dimensions(on: &Target) {
    for (width, height) in [(1, 1), (37, 19), (3, 500), (500, 3)] {
        check_positions(on, width, height);
    }
}

/// CUDA allows only 65,535 blocks along y.
fn a_long_second_axis(on: &Target) {
    check_positions(on, 1, 1_100_000);
}

fn three_dimensions(on: &Target) {
    #[kernel]
    fn visit(visits: &mut [usize]) {
        let ((x, y, z), (width, height, depth)) = (grid::index_xyz(), grid::size_xyz());
        visits[(z * height + y) * width + x] += depth;
    }
    let mut visits = on.zeros(13 * 7 * 70);
    on.launch((13, 7, 70), visit::bind(&mut visits));
    assert_eq!(visits.to_vec().unwrap(), [70; 13 * 7 * 70]);
}

fn blocks(on: &Target) {
    #[kernel]
    fn describe(output: &mut [[(usize, usize, usize); 4]]) {
        let (x, y, z) = grid::index_xyz();
        output[(z * 4 + y) * 10 + x] =
            [block::thread_xyz(), block::index_xyz(), block::size_xyz(), block::count_xyz()];
    }
    let mut output = on.zeros(10 * 4 * 3);
    on.launch(Shape::from((10, 4, 3)).block((4, 3, 2)), describe::bind(&mut output));
    for (i, found) in output.to_vec().unwrap().into_iter().enumerate() {
        let (x, y, z) = (i % 10, i / 10 % 4, i / 40);
        assert_eq!(found, [(x % 4, y % 3, z % 2), (x / 4, y / 3, z / 2), (4, 3, 2), (3, 2, 2)]);
    }
}

fn a_thread_sees_its_own_writes(on: &Target) {
    #[device]
    fn shuffle(row: &mut [u32], j: usize) {
        let before = row[0];
        row[j] = before + 10;
        row[1] += row[0];
        for k in 0..j {
            row[k + 1] += row[j];
        }
        row[3] += row[0] + before;
    }
    #[kernel]
    fn rows(data: &mut [u32]) {
        let j = grid::index();
        shuffle(&mut data[4 * j..4 * j + 4], j);
    }
    let mut expected: Vec<u32> = (1..=16).collect();
    let mut data = on.upload(&expected);
    on.launch(4, rows::bind(&mut data));
    expected.chunks_mut(4).enumerate().for_each(|(j, row)| shuffle(row, j));
    assert_eq!(data.to_vec().unwrap(), expected);
}

fn many_buffers(on: &Target) {
    #[kernel]
    fn mix(a: &[u8], b: &[u8], c: &[i64], d: &[bool], low: &mut [u8], high: &mut [i64]) {
        let i = grid::index();
        low[i] = a[i] + b[2 - i];
        high[i] = if d[i] { c[i] } else { -c[i] };
    }
    let (bytes, mut low, mut high) = (on.upload(&[1, 2, 4]), on.zeros(3), on.zeros(3));
    let (longs, flags) = (on.upload(&[1 << 40, 5, 6]), on.upload(&[true, false, true]));
    on.launch(3, mix::bind(&bytes, &bytes, &longs, &flags, &mut low, &mut high));
    assert_eq!((low.to_vec().unwrap(), high.to_vec().unwrap()), (vec![5, 4, 5], vec![1 << 40, -5, 6]));
}

#[test]
#[ignore = "needs a CUDA device"]
fn more_than_four_billion_elements_on_cuda() {
    const LENGTH: usize = (1 << 32) + 5;
    #[kernel]
    fn mark(data: &mut [u8]) {
        data[grid::index()] += 1 + (grid::index() >> 32) as u8;
    }
    #[kernel]
    fn tally(data: &[u8], totals: &mut [u64]) {
        let mut sum = 0;
        for i in (grid::index()..data.len()).step_by(grid::size()) {
            sum += data[i] as u64;
        }
        totals[0].atomic_add(sum);
        totals[1].atomic_max(data[data.len() - 1] as u64);
    }
    let on = Target::cuda();
    let (mut data, mut totals) = (on.zeros(LENGTH), on.zeros(2));
    on.launch(LENGTH, mark::bind(&mut data));
    on.launch(1 << 18, tally::bind(&data, &mut totals));
    assert_eq!(totals.to_vec().unwrap(), [LENGTH as u64 + 5, 2]);
    let fault = on.fault(LENGTH + 1, mark::bind(&mut data));
    assert!(fault.to_string().contains("index 4294967301 is out of bounds"), "{fault}");
}
