//! Rust's intrinsics and its random numbers, by name.

use lanework_ir::{Axis, Shuffle, Special, Type, Vote};
use lanework_record::{Checking, Error, Node, Primitive, Recorder, Result};
use lanework_stage::trace::within;
use lanework_stage::value::{assemble, leaves};

use crate::{DeviceValue, Philox, Real, Val, device, warp};

/// Files whose lines would tell the user of another language nothing.
const MACHINERY: &[&str] = &[file!(), crate::random::FILE];

/// Records the function of this name, such as `grid_index_y`, `warp_sum` or `philox_normal_pair_f32`, and gives its
/// results. The manual of the C interface lists them.
pub fn intrinsic(recorder: &mut Recorder, name: &str, operands: &[Node]) -> Result<Vec<Node>> {
    use Type::*;
    let (family, last) = name.rsplit_once('_').unwrap_or((name, ""));
    let axis = Axis::ALL.iter().copied().find(|axis| axis.name() == last);
    let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
    let mut size = |special| {
        let narrow = recorder.special(special)?;
        recorder.apply(Primitive::Cast(U64), &[narrow], Checking::Never)
    };
    let result = match (family, axis, &types[..]) {
        ("grid_index", Some(axis), []) => recorder.global_index(axis),
        ("grid_size", Some(axis), []) => size(Special::Extent(axis)),
        ("block_thread", Some(axis), []) => size(Special::ThreadIndex(axis)),
        ("block_index", Some(axis), []) => size(Special::BlockIndex(axis)),
        ("block_size", Some(axis), []) => size(Special::BlockSize(axis)),
        ("block_count", Some(axis), []) => size(Special::BlockCount(axis)),
        _ => match (name, &types[..]) {
            ("grid_fence", []) => return recorder.fence().map(|()| Vec::new()),
            ("block_barrier", []) => return recorder.barrier().map(|()| Vec::new()),
            ("warp_lane", []) => recorder.special(Special::Lane),
            ("warp_size", []) => recorder.special(Special::WarpSize),
            ("warp_all", [Bool]) => recorder.vote(Vote::All, operands[0]),
            ("warp_any", [Bool]) => recorder.vote(Vote::Any, operands[0]),
            ("warp_ballot", [Bool]) => recorder.vote(Vote::Ballot, operands[0]),
            ("warp_shuffle", [_, U32]) => recorder.shuffle(Shuffle::Index, operands[0], operands[1]),
            ("warp_shuffle_up", [_, U32]) => recorder.shuffle(Shuffle::Up, operands[0], operands[1]),
            ("warp_shuffle_down", [_, U32]) => recorder.shuffle(Shuffle::Down, operands[0], operands[1]),
            ("warp_shuffle_xor", [_, U32]) => recorder.shuffle(Shuffle::Xor, operands[0], operands[1]),
            _ => {
                let listed = types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ");
                let unknown = || Error::Invalid(format!("there is no intrinsic `{name}` of ({listed})"));
                let routine = routine(name, &types).ok_or_else(unknown)?;
                operands.iter().try_for_each(|&operand| recorder.check_scope(operand))?;
                return within(recorder, MACHINERY, || routine(operands));
            }
        },
    };
    result.map(|result| vec![result])
}

type StagedRoutine = fn(&[Node]) -> Vec<Node>;

fn given<T: DeviceValue>(operands: &[Node]) -> T {
    assemble(operands.iter().copied())
}

/// Those that Rust writes as staged code.
fn routine(name: &str, types: &[Type]) -> Option<StagedRoutine> {
    macro_rules! of_warp {
        ($function:ident: $($ty:ident $rust:ty),*) => {
            match types {
                $([Type::$ty] => |it| leaves(warp::$function::__staged::<Val<$rust>>(given(it))),)*
                _ => return None,
            }
        };
        ($function:ident) => { of_warp!($function: I32 i32, U32 u32, I64 i64, U64 u64, F32 f32, F64 f64) };
    }
    let draws = types == [Type::U64; 3];
    Some(match name {
        "warp_sum" => of_warp!(sum),
        "warp_min" => of_warp!(min),
        "warp_max" => of_warp!(max),
        "philox_bits" if draws => |it| leaves(bits::__staged(given(it))),
        "philox_uniform_pair_f32" if draws => |it| leaves(uniform_pair::__staged::<Val<f32>>(given(it))),
        "philox_uniform_pair_f64" if draws => |it| leaves(uniform_pair::__staged::<Val<f64>>(given(it))),
        "philox_normal_pair_f32" if draws => |it| leaves(normal_pair::__staged::<Val<f32>>(given(it))),
        "philox_normal_pair_f64" if draws => |it| leaves(normal_pair::__staged::<Val<f64>>(given(it))),
        _ => return None,
    })
}

// Each of these takes the seed, the stream and the index.

#[device]
fn bits(draw: [u64; 3]) -> [u32; 4] {
    Philox::new(draw[0]).stream(draw[1]).bits(draw[2])
}

#[device]
fn uniform_pair<R: Real>(draw: [u64; 3]) -> [R; 2] {
    Philox::new(draw[0]).stream(draw[1]).uniform_pair::<R>(draw[2])
}

#[device]
fn normal_pair<R: Real>(draw: [u64; 3]) -> [R; 2] {
    Philox::new(draw[0]).stream(draw[1]).normal_pair::<R>(draw[2])
}
