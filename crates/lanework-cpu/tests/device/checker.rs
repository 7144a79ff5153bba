//! What the checker finds, and where it says that it is.

use lanework_backend::FaultKind;
use lanework_cpu::Run;

use crate::{blocks, checked, launch};

/// The kind, this thread's line and the other's.
fn finding(run: Run, body: &str) -> (String, u32, Option<u32>) {
    assert_eq!(launch(&run, body, &[0; 1024]).0.fault, None);
    let fault = launch(&checked(run), body, &[0; 1024]).0.fault.expect("a finding");
    let other = match &fault.kind {
        FaultKind::Race { other, .. } | FaultKind::DivergentBarrier { other } => Some(other[0].line),
        _ => None,
    };
    (fault.kind.to_string(), fault.frames[0].line, other)
}

#[test]
fn a_missing_barrier_is_a_race() {
    let body = "store m1[t * 4 + 0], t @1\n n: u32 = xor t, one\n x: u32 = load m1[n * 4 + 0] @2";
    assert_eq!(finding(blocks(1, 64), body), ("a data race on element 1 of `tile`".into(), 2, Some(1)));
}

#[test]
fn a_write_races_with_a_read_that_its_own_thread_repeated() {
    let body = "
        x: u32 = load m0[one * 4 + 0] @1
        last: u32 = sub size, one
        writer: bool = eq t, last
        r = if writer
          store m0[one * 4 + 0], t @2
          break r ()
        else r
          break r ()
        end r";
    assert_eq!(finding(blocks(1, 64), body), ("a data race on element 1 of `data`".into(), 2, Some(1)));
}

#[test]
fn a_barrier_does_not_order_blocks() {
    let body = "x: u32 = load m0[t * 4 + 0] @1\n barrier\n store m0[t * 4 + 0], t @2\n barrier";
    assert_eq!(finding(blocks(2, 64), body), ("a data race on element 0 of `data`".into(), 1, Some(2)));
}

#[test]
fn an_atomic_races_with_a_plain_access_of_another_width() {
    let body = "x: u32 = atomic add m0[zero * 4 + 0], one @1\n y: u8 = load m0[zero * 4 + 3] @2";
    assert_eq!(finding(blocks(1, 2), body), ("a data race on element 0 of `data`".into(), 2, Some(1)));
}

#[test]
fn shared_memory_starts_unwritten_in_every_block() {
    let expected =
        |index| (format!("element {index} of `tile` was read before any thread wrote it"), 2, None);
    let body = "store m1[i * 4 + 0], t\n barrier\n x: u32 = load m1[t * 4 + 0] @2";
    assert_eq!(finding(blocks(2, 8), body), expected(0));
    assert_eq!(finding(blocks(1, 8), "x: u32 = atomic add m1[one * 4 + 0], one @2"), expected(1));
}

#[test]
fn a_barrier_that_some_threads_miss_is_divergent() {
    for (limit, other_arm) in
        [(5, "barrier @2\n break r ()"), (256, "barrier @2\n break r ()"), (5, "return () @2")]
    {
        let body = format!(
            "n: u32 = const {limit}\n low: bool = lt t, n\n r = if low\n barrier @1\n break r ()\n else r\n {other_arm}\n end r"
        );
        let expected = ("only some threads of the block reached a barrier".into(), 1, Some(2));
        assert_eq!(finding(blocks(1, 512), &body), expected);
    }
}
