//! The CPU device, against the IR's own definition.

mod arithmetic;
mod checker;
mod control;
mod cooperation;
mod emulator;
mod launching;
mod native;
mod random_kernel;

use lanework_cpu::{Run, RunReport};
use lanework_ir::{Address, Memory, MemoryId, Module, Space, Value};

/// Some way of doing what [`Run::launch`] does.
type Runner<'a> = &'a mut dyn FnMut(&Run, &Module, &mut [Vec<u8>]) -> lanework_backend::Result<RunReport>;

/// Calls `test` for each instruction set, with its name.
fn with_each_instruction_set(mut test: impl FnMut(&str, Runner)) {
    for (position, name) in Run::instruction_sets().iter().enumerate() {
        test(name, &mut |run, module, arguments| {
            Run { instruction_set: Some(position), ..run.clone() }.launch(module, arguments)
        });
    }
}

/// Adds a buffer of 8-byte elements as the next argument.
fn add_buffer(module: &mut Module, writable: bool) -> MemoryId {
    let space = Space::Buffer { writable };
    let memory = module.add_memory(Memory { name: "buffer".into(), space, element_size: 8, align: 8 });
    module.arguments.push(memory);
    memory
}

fn element(memory: MemoryId, index: Value, stride: u32, offset: u32) -> Address {
    Address { memory, index, stride, offset }
}

fn bytes(words: impl IntoIterator<Item = u64>) -> Vec<u8> {
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

fn words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

/// A kernel on `data`, a buffer of `u32`, with `tile`, 1,024 shared ones. Site `@n` is line `n`; `t` is the thread's
/// index in its block and `i` in the grid.
fn kernel(body: &str) -> Module {
    let source = format!(
        r#"lanework-ir 1
        site @1 "k.rs" 1:1 in "k"
        site @2 "k.rs" 2:1 in "k"
        memory m0 "data" size 4 align 4 buffer mut
        memory m1 "tile" size 4 align 4 shared 1024
        memory m2 "own" size 4 align 4 local 4
        arguments (m0)
        check c0 @1 index "data"
        function fn0 "k" () -> () {{
          zero: u32 = const 0
          one: u32 = const 1
          t: u32 = thread_index x
          b: u32 = block_index x
          size: u32 = block_size x
          first: u32 = mul b, size
          i: u32 = add first, t
          {body}
          return ()
        }}"#
    );
    source.parse().unwrap()
}

fn launch(run: &Run, body: &str, data: &[u32]) -> (RunReport, Vec<u32>) {
    let mut arguments = [data.iter().flat_map(|x| x.to_le_bytes()).collect()];
    let outcome = run.launch(&kernel(body), &mut arguments).unwrap();
    (outcome, arguments[0].as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

fn blocks(count: u32, threads: u32) -> Run {
    Run::new([count, 1, 1], [threads, 1, 1])
}

fn checked(run: Run) -> Run {
    Run { check: true, ..run }
}
