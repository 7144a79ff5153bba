//! Memory that is aligned for its type, but not for the wide accesses that a plan prefers.

use lanework::prelude::*;
use lanework::{Plan, Result};

#[repr(align(16))]
struct Aligned([f64; 7]);

#[test]
fn adopted_memory_needs_only_the_alignment_of_its_type() -> Result<()> {
    let device = Device::cpu()?;
    for &plan in Plan::NAMED {
        let f = device.compiler().plan(plan).compile(|[a, b]: &[Val<f64>; 2]| [*a + *b, *a * *b])?;
        let (mut input, mut output) = (Aligned([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), Aligned([0.0; 7]));
        let [points, mut results] = [&mut input, &mut output].map(|memory| {
            // SAFETY: six numbers follow the first, and nothing else uses them until the buffers are dropped.
            unsafe { Buffer::adopt(&device, memory.0[1..].as_mut_ptr().cast::<[f64; 2]>(), 3) }.unwrap()
        });
        f.map_into(&points, &mut results)?;
        assert_eq!(results.to_vec()?, [[3.0, 2.0], [7.0, 12.0], [11.0, 30.0]], "{plan}");
    }
    Ok(())
}
