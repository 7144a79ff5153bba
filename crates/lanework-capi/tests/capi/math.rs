//! Every function of the math library, by the name that the library lists.

use std::{
    ffi::{CStr, CString},
    ptr::null_mut,
};

use lanework::Real;
use lanework_capi::{Type::F32, *};
use lanework_record::ir::Math;

use crate::{Host, builder::Builder, read, succeeds};

/// The name of each operation, with the floats that it takes.
fn listed() -> Vec<(String, usize)> {
    let mut text = vec![0u8; 1 << 16];
    // SAFETY: the text has that size.
    succeeds(unsafe { lanework_math_functions(text.as_mut_ptr().cast(), text.len(), null_mut()) });
    let lines = CStr::from_bytes_until_nul(&text).unwrap().to_str().unwrap().lines();
    let operations = lines.flat_map(|line| {
        let [name, kind, count, _] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let count: usize = count.parse().unwrap();
        match kind {
            "real" => vec![(name.to_owned(), count)],
            _ => ["re", "im"].map(|part| (format!("{kind}_{name}_{part}"), 2 * count)).into(),
        }
    });
    operations.collect()
}

#[test]
fn every_row_is_listed_and_gives_the_hosts_value() {
    let (host, builder, listed) = (Host::open(c"cpu"), Builder::new(), listed());
    assert_eq!(listed.len(), Math::ALL.len());
    let point = builder.input(&[F32; 4]).unwrap();
    let apply =
        |(name, count): &(String, usize)| builder.apply(&CString::new(&**name).unwrap(), &point[..*count]);
    succeeds(builder.output(&listed.iter().map(|each| apply(each).unwrap()).collect::<Vec<_>>()));

    let points = [[0.75f32, 0.5, 0.25, 0.125], [1.25, 0.75, 0.5, 2.0]];
    let mut found = vec![0.0; points.len() * listed.len()];
    let (input, output) = (host.upload(points.as_flattened()), host.upload(&found));
    let arguments = [lanework_argument_input(input), lanework_argument_output(output)];
    succeeds(host.map(builder.compile(host).unwrap(), points.len(), &arguments));
    succeeds(read(output, 0, &mut found));
    for (point, results) in points.into_iter().zip(found.chunks(listed.len())) {
        for (&function, &found) in Math::ALL.iter().zip(results) {
            let expected = f64::apply_math(function, point.map(f64::from)) as f32;
            let is_close = (found - expected).abs() <= 1e-6 * expected.abs();
            assert!(is_close || found.is_nan() && expected.is_nan(), "{function:?}: {found}, not {expected}");
        }
    }
}
