//! Genomics, a stack machine, shortest paths and image filters.

use lanework::prelude::*;

use crate::same_as_host;

#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceValue)]
enum Base {
    A,
    C,
    G,
    T,
}

#[device]
impl Base {
    fn parse(letter: u8) -> Option<Self> {
        match letter.to_ascii_uppercase() {
            b'A' => Some(Self::A),
            b'C' => Some(Self::C),
            b'G' => Some(Self::G),
            b'T' | b'U' => Some(Self::T),
            _ => None,
        }
    }
}

#[test]
fn aligning_reads() {
    const REFERENCE: &[u8] = b"GATTACA";

    #[device]
    fn align(read: [u8; 6]) -> (i32, usize, bool) {
        let (mut previous, mut best) = ([0i32; 8], 0);
        for base in read.iter().filter_map(|&letter| Base::parse(letter)) {
            let mut current = [0; 8];
            for (j, &other) in REFERENCE.iter().enumerate() {
                let score = if Base::parse(other) == Some(base) { 2 } else { -1 };
                current[j + 1] =
                    *[0, previous[j] + score, previous[j + 1] - 1, current[j] - 1].iter().max().unwrap();
            }
            best = best.max(current.into_iter().max().unwrap_or(0));
            previous = current;
        }
        let strong =
            read.iter().filter(|letter| matches!(Base::parse(**letter), Some(Base::C | Base::G))).count();
        (best, strong, read.starts_with(b"GA") || read[3..] == REFERENCE[4..])
    }
    same_as_host!(align([u8; 6]) -> (i32, usize, bool), [*b"GATnCA", *b"cccACA", *b"??????", *b"TUACAG"]);
}

#[derive(Clone, Copy, DeviceValue)]
enum Instruction {
    Push(i32),
    Add,
    Divide,
    JumpIfPositive { target: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
enum Trap {
    Empty,
    Full,
    Division { at: usize },
}

#[derive(Default, DeviceValue)]
struct Stack {
    items: [i32; 3],
    len: usize,
}

#[device]
impl Stack {
    fn push(&mut self, value: i32) -> Result<(), Trap> {
        *self.items.get_mut(self.len).ok_or(Trap::Full)? = value;
        self.len += 1;
        Ok(())
    }

    fn pop(&mut self) -> Option<i32> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }
}

#[test]
fn a_stack_machine() {
    use Instruction::*;

    #[device]
    fn run(program: [Instruction; 5]) -> Result<i32, Trap> {
        let (mut stack, mut at) = (Stack::default(), 0);
        while let Some(&instruction) = program.get(at) {
            at += 1;
            match instruction {
                Push(value) => stack.push(value)?,
                Add | Divide => {
                    let (Some(b), Some(a)) = (stack.pop(), stack.pop()) else { return Err(Trap::Empty) };
                    stack.push(if let Add = instruction {
                        a + b
                    } else {
                        a.checked_div(b).ok_or(Trap::Division { at })?
                    })?
                }
                JumpIfPositive { target } if stack.pop().is_some_and(i32::is_positive) => at = target,
                JumpIfPositive { .. } => {}
            }
        }
        stack.pop().ok_or(Trap::Empty)
    }
    let programs = [
        [Push(7), Push(2), Divide, Push(4), Add],
        [Push(7), Push(0), Divide, Add, Add],
        [Push(1); 5],
        [Push(5), Push(1), JumpIfPositive { target: 4 }, Add, Push(9)],
        [Push(5), Push(0), JumpIfPositive { target: 4 }, Add, Push(9)],
    ];
    same_as_host!(run([Instruction; 5]) -> Result<i32, Trap>, programs);
}

#[test]
fn shortest_paths() {
    const EDGES: [(usize, usize, u32); 6] =
        [(0, 1, 4), (0, 2, 1), (2, 1, 2), (1, 3, 5), (3, 0, 1), (4, 2, 3)];

    #[device]
    fn distances(source: usize) -> [Option<u32>; 5] {
        let (mut distance, mut done) = ([None; 5], [false; 5]);
        distance[source] = Some(0u32);
        while let Some((node, here)) = (0..5)
            .filter(|&node| !done[node])
            .filter_map(|node| Some((node, distance[node]?)))
            .min_by_key(|&(_, d)| d)
        {
            done[node] = true;
            for &(_, to, weight) in EDGES.iter().filter(|edge| edge.0 == node) {
                distance[to] = Some(distance[to].map_or(here + weight, |old| old.min(here + weight)));
            }
        }
        distance
    }
    same_as_host!(distances(usize) -> [Option<u32>; 5], 0..5);
}

#[test]
fn a_median_filter() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Image([[f32; 4]; 3]);

    #[device]
    impl Image {
        fn get(&self, x: i32, y: i32) -> Option<f32> {
            self.0.get(usize::try_from(y).ok()?)?.get(usize::try_from(x).ok()?).copied()
        }
    }

    #[device]
    fn median((x, y): (i32, i32)) -> f32 {
        let image = Image([[3.0, 9.0, 1.0, 4.0], [7.0, 2.5, x as f32, 8.0], [6.0, 0.5, 5.0, 2.0]]);
        let (mut window, mut count) = ([f32::INFINITY; 9], 0);
        let around = (-1..=1).flat_map(|dy| (-1..=1).map(move |dx| (dx, dy)));
        for value in around.flat_map(|(dx, dy)| image.get(x + dx, y + dy)) {
            window[count] = value;
            count += 1;
        }
        window.sort_unstable_by(|a, b| a.partial_cmp(b).expect("no pixel is NaN"));
        window[count / 2]
    }
    same_as_host!(median((i32, i32)) -> f32, (0..12).map(|k| (k % 4, k / 4)));
}
