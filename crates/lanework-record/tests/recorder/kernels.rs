//! Whole kernels, run on the CPU device.

use lanework_backend::FaultKind;
use lanework_cpu::Run;
use lanework_ir::{Atomic, Axis, Module, Site, Space, Special, Type, verify_kernel};
use lanework_record::{Layout, Node, RawPlace, Recorder, Result};

use crate::apply;

const SKIPPED: u64 = 7;

fn words() -> Layout {
    Layout::of([Type::U64])
}

fn buffer(recorder: &mut Recorder, name: &str, writable: bool) -> Result<RawPlace> {
    let memory = recorder.declare(name, Space::Buffer { writable }, &words())?;
    recorder.elements(name, memory, words())
}

fn read(recorder: &mut Recorder, slice: &RawPlace, index: Node) -> Result<Node> {
    let place = recorder.at(slice, index)?;
    Ok(recorder.load(&place)?[0])
}

fn write(recorder: &mut Recorder, slice: &RawPlace, index: Node, value: Node) -> Result<()> {
    let place = recorder.at(slice, index)?;
    recorder.store(&place, &[(0, value)])
}

/// What [`collatz`] does in one thread.
fn on_host(mut n: u64) -> Option<u64> {
    if n == SKIPPED {
        return None;
    }
    let mut visits = [0; 4];
    while n > 1 {
        visits[n as usize % 4] += 1;
        n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
    }
    Some(visits[1] * 1000 + visits[2])
}

/// Its loop is begun on this thread, and ended on another.
fn collatz() -> Result<Module> {
    let [zero, one, two, three, four] = [0u64, 1, 2, 3, 4].map(Node::of);
    let mut recorder = Recorder::kernel("collatz", None, Module::default())?;
    let r = &mut recorder;
    let (starts, out) = (buffer(r, "starts", false)?, buffer(r, "out", true)?);
    let site = r.add_site(Site { file: "collatz.py".into(), line: 12, ..Site::default() })?;
    r.move_to(site)?;
    let thread = r.global_index(Axis::X)?;
    let start = read(r, &starts, thread)?;

    let is_skipped = apply(r, "eq", &[start, Node::of(SKIPPED)])?;
    let early = r.begin_if(is_skipped)?;
    r.exit()?;
    r.begin_else()?;
    r.leave(early, &[])?;
    r.end()?;

    let memory = r.declare("visits", Space::Local { length: 4 }, &words())?;
    let whole = r.contents("visits", memory, words())?;
    r.store(&whole, &[0, 1, 2, 3].map(|position| (position, zero)))?;
    let visits = whole.as_slice(4, 1)?;
    let (rounds, carried) = r.begin_loop(&[start])?;

    let rest = move || {
        let (r, n) = (&mut recorder, carried[0]);
        let is_done = apply(r, "le", &[n, one])?;
        let test = r.begin_if(is_done)?;
        r.leave(rounds, &[])?;
        r.begin_else()?;
        r.leave(test, &[])?;
        r.end()?;

        let class = apply(r, "rem", &[n, four])?;
        let count = read(r, &visits, class).and_then(|count| apply(r, "add", &[count, one]))?;
        write(r, &visits, class, count)?;

        let is_even = apply(r, "rem", &[n, two]).and_then(|parity| apply(r, "eq", &[parity, zero]))?;
        let step = r.begin_if(is_even)?;
        let half = apply(r, "div", &[n, two])?;
        r.leave(step, &[half, thread])?;
        r.begin_else()?;
        let grown = apply(r, "mul", &[n, three]).and_then(|triple| apply(r, "add", &[triple, one]))?;
        r.leave(step, &[grown, thread])?;
        let merged = r.end()?.expect("both arms leave");
        assert_eq!(merged[1], thread, "what no arm changes stays what it was");
        r.repeat(rounds, &merged[..1])?;
        r.end()?;

        let thousands =
            read(r, &visits, one).and_then(|count| apply(r, "mul", &[count, Node::of(1000u64)]))?;
        let total = read(r, &visits, two).and_then(|count| apply(r, "add", &[thousands, count]))?;
        write(r, &out, thread, total)?;
        recorder.finish_kernel()
    };
    std::thread::spawn(rest).join().unwrap()
}

fn bytes(words: impl IntoIterator<Item = u64>) -> Vec<u8> {
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

#[test]
fn a_kernel_recorded_on_two_threads_runs() {
    let recorded = collatz().unwrap();
    verify_kernel(&recorded).unwrap();
    let mut optimised = recorded.clone();
    lanework_opt::optimise(&mut optimised);
    for module in [recorded, optimised] {
        // The last block has surplus threads, which would fault if they ran.
        let mut arguments = [bytes(0..300), bytes([u64::MAX; 300])];
        assert_eq!(Run::threads(300).launch(&module, &mut arguments).unwrap().fault, None);
        assert_eq!(arguments[1], bytes((0..300).map(|n| on_host(n).unwrap_or(u64::MAX))));

        let fault = Run::threads(301).launch(&module, &mut arguments).unwrap().fault.unwrap();
        assert_eq!(fault.kind, FaultKind::Index { name: "starts".into(), index: 300, length: 300 });
        assert_eq!(fault.frames[0].line, 12);
    }
}

#[test]
fn the_threads_of_a_block_share_memory() -> Result<()> {
    let mut recorder = Recorder::kernel("reverse", Some([4, 1, 1]), Module::default())?;
    let r = &mut recorder;
    let out = buffer(r, "out", true)?;
    let memory = r.declare("tile", Space::Shared { length: 4 }, &words())?;
    let (tile, thread) = (r.elements("tile", memory, words())?, r.global_index(Axis::X)?);
    write(r, &tile, thread, thread)?;
    r.barrier()?;
    let opposite = apply(r, "sub", &[Node::of(3u64), thread]).and_then(|index| read(r, &tile, index))?;
    let later = r.range(&out, Node::of(1u64), out.length()?)?;
    write(r, &later, thread, opposite)?;
    let total = r.at(&out, Node::of(0u64))?;
    let extent = r.special(Special::Extent(Axis::X))?;
    r.atomic(&total, Atomic::Add, extent)?;

    // All four run, though the launch asks for three.
    let (run, mut arguments) = (Run { extent: [3, 1, 1], ..Run::new([1; 3], [4, 1, 1]) }, [bytes([0; 5])]);
    assert_eq!(run.launch(&recorder.finish_kernel()?, &mut arguments).unwrap().fault, None);
    assert_eq!(arguments[0], bytes([12, 3, 2, 1, 0]));
    Ok(())
}
