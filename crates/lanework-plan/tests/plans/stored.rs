//! A planned function as the cache keeps it.

use lanework_plan::{Plan, PlannedFunction, Target};

use crate::harness::forced;
use crate::waves::{Units, subsets};

#[test]
fn a_stored_plan_comes_back_whole_and_a_damaged_one_never_panics() {
    let function = subsets(2, Units::States, false);
    for &plan in Plan::ALL {
        let mut planned = lanework_plan::plan(&function, &Target::H100, &forced(plan)).unwrap();
        planned.figures.stages.clear();
        let bytes = postcard::to_allocvec(&planned).unwrap();
        let read = |bytes: &[u8]| postcard::from_bytes::<PlannedFunction>(bytes).ok();
        let again = read(&bytes).unwrap();
        assert!(again.kernels[0].module == planned.kernels[0].module && again.figures == planned.figures);
        assert_eq!((again.arguments, again.batch_points), (planned.arguments, planned.batch_points));

        for position in (0..bytes.len()).step_by(bytes.len() / 50) {
            assert!(read(&bytes[..position]).is_none());
            let mut damaged = bytes.clone();
            damaged[position] ^= 0xff;
            assert!(read(&damaged).is_none_or(|other| postcard::to_allocvec(&other).unwrap() != bytes));
        }
    }
}
