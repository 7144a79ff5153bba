//! Branches, loops, arrays, kernels and reductions.

use std::{ffi::CStr, ptr::null};

use lanework_capi::{
    Status::*,
    Type::{F32, U64},
    lanework_argument_input as input, lanework_argument_output as output, *,
};

use crate::{Host, assert_holds, builder::Builder, fails, line, made, on_each_device, succeeds};

pub const FLOAT: &TypeCode = &(F32 as u32);

impl Builder {
    pub fn array(self, name: &CStr) -> Array {
        // SAFETY: the pointers come from references.
        made(|out| unsafe { lanework_builder_add_array(self.0, name.as_ptr(), FLOAT, 1, 0, out) })
    }

    pub fn load(self, array: Array, index: Value) -> Value {
        // SAFETY: the pointers come from references, and the array has one axis.
        made(|out| unsafe { lanework_builder_load(self.0, array, &index, 0, 1, out) })
    }

    pub fn store(self, array: Array, index: Value, value: Value) -> Status {
        // SAFETY: the pointers come from references, and the array has one axis.
        unsafe { lanework_builder_store(self.0, array, &index, 0, 1, &value) }
    }

    pub fn branch(self, condition: Value) -> Region {
        // SAFETY: the pointer comes from a reference.
        made(|out| unsafe { lanework_builder_begin_if(self.0, condition, out) })
    }

    pub fn intrinsic(self, name: &CStr, out: &mut [Value]) -> Status {
        // SAFETY: the arrays have those lengths.
        unsafe { lanework_builder_intrinsic(self.0, name.as_ptr(), null(), 0, out.as_mut_ptr(), out.len()) }
    }
}

#[test]
fn open_exits_meet_in_one_type() {
    let builder = Builder::new();
    let x = builder.input(&[F32]).unwrap()[0];
    let region = builder.branch(builder.apply(c"lt", &[x, builder.constant(2.0)]).unwrap());
    let whole = builder.cast(x, U64 as u32).unwrap();
    fails(lanework_builder_begin_else(builder.0), InvalidArgument, "jump");
    succeeds(lanework_builder_leave_open(builder.0, region));
    succeeds(lanework_builder_begin_else(builder.0));
    let negated = builder.apply(c"neg", &[x]).unwrap();
    succeeds(lanework_builder_leave_open(builder.0, region));
    // SAFETY: the arrays have those lengths.
    let met =
        made(|out| unsafe { lanework_builder_meet(builder.0, FLOAT, 1, [whole, negated].as_ptr(), 2, out) });
    assert_eq!(builder.output(&[negated]), InvalidArgument);

    let dropped = builder.branch(builder.apply(c"lt", &[x, x]).unwrap());
    succeeds(lanework_builder_discard(builder.0, dropped));
    builder.assert_maps(met, &[1.5, 2.5], &[1.0, -2.5]);
}

fn a_function_reads_a_table_and_is_reduced(host: Host) {
    let builder = Builder::new();
    let index = builder.cast(builder.input(&[F32]).unwrap()[0], U64 as u32).unwrap();
    let table = builder.array(c"table");
    let found = builder.load(table, index);
    assert_eq!(builder.store(table, index, found), InvalidArgument);
    assert_eq!(builder.intrinsic(c"grid_index_x", &mut [Value::default()]), InvalidArgument);
    succeeds(builder.output(&[found]));
    let function = builder.compile(host).unwrap();
    let reduce = |name: &CStr, indices: &[f32], out: &mut f64| {
        let arguments = [input(host.upload(indices)), input(host.upload(&[10.0, 20.0]))];
        let (start, name, out) = (arguments.as_ptr(), name.as_ptr(), std::ptr::from_mut(out).cast());
        // SAFETY: the arrays have those lengths.
        unsafe {
            lanework_function_reduce(function, host.stream, indices.len(), start, 2, name, null(), 0, out, 1)
        }
    };
    let mut found = 0.0;
    for (name, expected) in [(c"sum", 70.0), (c"mean", 17.5), (c"min", 10.0), (c"max", 20.0)] {
        succeeds(reduce(name, &[1.0, 0.0, 1.0, 1.0], &mut found));
        assert_eq!(found, expected);
    }
    fails(reduce(c"sum", &[2.0], &mut found), Fault, "index 2 is out of bounds");
    fails(reduce(c"median", &[0.0], &mut found), InvalidArgument, "median");

    let builder = Builder::new();
    succeeds(builder.output(&builder.input(&[U64]).unwrap()));
    let (same, mut total) = (builder.compile(host).unwrap(), 0u64);
    let sum = |name: &CStr, last: u64, out: &mut u64| {
        let (terms, out) = (input(host.upload_any(&[u64::MAX - 1, last])), std::ptr::from_mut(out).cast());
        // SAFETY: the pointers come from references.
        unsafe { lanework_function_reduce(same, host.stream, 2, &terms, 1, name.as_ptr(), null(), 0, out, 1) }
    };
    fails(sum(c"sum", 2, &mut total), InvalidArgument, "overflows `u64`");
    for (name, last, expected) in [(c"sum", 1, u64::MAX), (c"wrapping_sum", 9, 7)] {
        succeeds(sum(name, last, &mut total));
        assert_eq!(total, expected);
    }
}

fn a_recorded_kernel_is_saved_and_checks_its_indices(host: Host) {
    // SAFETY: the pointers come from references, or may be null.
    let builder =
        Builder(made(|out| unsafe { lanework_builder_create_kernel(c"copy".as_ptr(), null(), out) }));
    let (from, to, mut index) = (builder.array(c"from"), builder.array(c"to"), [Value::default()]);
    fails(builder.intrinsic(c"grid_index_w", &mut index), InvalidArgument, "no intrinsic `grid_index_w`");
    succeeds(builder.intrinsic(c"grid_index_x", &mut index));
    fails(builder.store(to, index[0], index[0]), InvalidArgument, "the field is a f32, not a u64");
    succeeds(builder.store(to, index[0], builder.load(from, index[0])));

    let (mut text, mut needed) = (vec![0u8; 1 << 14], 0);
    // SAFETY: the text has that size.
    succeeds(unsafe { lanework_kernel_save(builder.0, text.as_mut_ptr().cast(), text.len(), &mut needed) });
    let host = Host { kernel: made(|out| host.load(&text[..needed - 1], out)), ..host };
    let (from, to) = (host.upload(&[1.0, 2.0]), host.upload(&[0.0; 3]));
    succeeds(host.launch(line(2), &[input(from), output(to)]));
    assert_holds(to, &[1.0, 2.0, 0.0]);
    succeeds(host.launch(line(3), &[input(from), output(to)]));
    fails(lanework_stream_synchronize(host.stream), Fault, "`from`");
}

on_each_device!(a_function_reads_a_table_and_is_reduced, a_recorded_kernel_is_saved_and_checks_its_indices);
