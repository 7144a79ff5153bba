//! A forest fire, and the nearest point in a tree of boxes.

use lanework::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
enum Cell {
    Empty,
    Tree { age: u8 },
    Fire(f32),
}

#[device]
fn neighbours(x: usize, y: usize, [height, width]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    [(-1, 0), (1, 0), (0, -1), (0, 1)].into_iter().filter_map(move |(dx, dy)| {
        let (x, y) = (x.checked_add_signed(dx)?, y.checked_add_signed(dy)?);
        (x < width && y < height).then_some([y, x])
    })
}

#[test]
fn a_forest_fire() {
    use Cell::{Empty, Fire, Tree};

    #[kernel]
    fn step(now: &NdSlice<Cell, 2>, next: &mut NdSlice<Cell, 2>) {
        let (x, y) = grid::index_xy();
        let burning = neighbours(x, y, now.shape()).filter(|&at| matches!(now[at], Fire(_))).count();
        next[[y, x]] = match (now[[y, x]], burning) {
            (Tree { age }, 1..) if age > 2 => Fire(1.0),
            (Tree { age }, _) => Tree { age: age + 1 },
            (Fire(heat), _) if heat > 0.5 => Fire(heat / 2.0),
            _ => Empty,
        };
    }
    let (device, [young, old]) = (Device::cpu().unwrap(), [1, 5].map(|age| Tree { age }));
    let now = Array::upload(&device, [2, 3], &[Fire(2.0), old, old, young, Empty, Fire(0.25)]).unwrap();
    let mut next = Array::upload(&device, [2, 3], &[Empty; 6]).unwrap();
    step::launch(&device, (3, 2), &now, &mut next).unwrap();
    assert_eq!(next.to_vec().unwrap(), [Fire(1.0), Fire(1.0), Fire(1.0), Tree { age: 2 }, Empty, Empty]);
}

#[derive(Clone, Copy, DeviceValue)]
enum Node {
    Leaf { first: usize, count: usize },
    Inner { axis: usize, split: f32, children: [usize; 2] },
}

#[derive(Clone, Copy, DeviceValue)]
struct Tree<'a> {
    nodes: &'a [Node],
    points: &'a [[f32; 2]],
}

#[device]
impl Tree<'_> {
    fn nearest(&self, query: &[f32; 2]) -> Option<(f32, usize)> {
        let (mut stack, mut top, mut best) = ([0; 8], 1, None::<(f32, usize)>);
        while top > 0 {
            top -= 1;
            match &self.nodes[stack[top]] {
                Node::Inner { axis, split, children: [left, right] } => {
                    let (near, far) = if query[*axis] < *split { (left, right) } else { (right, left) };
                    stack[top..top + 2].copy_from_slice(&[*far, *near]);
                    top += 2;
                }
                &Node::Leaf { first, count } => {
                    for (k, point) in self.points[first..][..count].iter().enumerate() {
                        let found = (point.iter().zip(query).map(|(a, b)| (a - b).abs()).sum(), first + k);
                        if best.is_none_or(|best| found < best) {
                            best = Some(found);
                        }
                    }
                }
            }
        }
        best
    }
}

#[test]
fn the_nearest_point() {
    #[kernel]
    fn search(tree: Tree, queries: &[[f32; 2]], found: &mut [Option<(f32, usize)>]) {
        found[grid::index()] = tree.nearest(&queries[grid::index()]);
    }
    let leaf = |first| Node::Leaf { first, count: 2 };
    let nodes = [Node::Inner { axis: 1, split: 2.0, children: [1, 2] }, leaf(0), leaf(2)];
    let (points, queries) =
        ([[0.0, 0.0], [4.0, 1.0], [1.0, 2.5], [5.0, 6.0]], [[1.0, 1.5], [4.0, 4.5], [9.0, 0.0]]);
    let device = Device::cpu().unwrap();
    let tree =
        TreeBuffers { nodes: &device.upload(&nodes).unwrap(), points: &device.upload(&points).unwrap() };
    let mut found = device.zeros(3).unwrap();
    search::launch(&device, 3, tree, &device.upload(&queries).unwrap(), &mut found).unwrap();
    assert_eq!(
        found.to_vec().unwrap(),
        queries.map(|query| Tree { nodes: &nodes, points: &points }.nearest(&query))
    );
}
