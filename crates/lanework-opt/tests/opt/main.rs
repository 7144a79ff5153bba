//! Tests of the passes: that they keep a program's meaning, and that they do their job.

mod algebra;
mod arrays;
mod calls;
mod checks;
mod loops;
mod narrow;
mod passes;
mod programs;
mod random;
mod shapes;
mod size;

use lanework_ir::{Module, Op};

/// Reads a module, which may use the buffers `m0` and `m1` of `f32`, the writable `m2`, and the checks `c0` to `c2`.
fn parse(functions: &str) -> Module {
    let text = format!(
        r#"lanework-ir 1
        memory m0 "a" size 4 align 4 buffer
        memory m1 "b" size 4 align 4 buffer
        memory m2 "c" size 4 align 4 buffer mut
        arguments (m0, m1, m2)
        check c0 @0 index "a"
        check c1 @0 index "b"
        check c2 @0 index "c"
        {functions}"#
    );
    let module = text.parse().unwrap();
    lanework_ir::verify(&module).unwrap();
    module
}

fn optimised(mut module: Module) -> Module {
    lanework_opt::optimise(&mut module);
    lanework_ir::verify(&module).unwrap();
    module
}

fn count(module: &Module, wanted: impl Fn(Op) -> bool) -> usize {
    module.entry().values().filter(|&value| wanted(module.entry().op(value))).count()
}
