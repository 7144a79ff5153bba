//! Barriers, warps, atomics and waiting. Each kernel is also free of races, and the checker must agree.

use lanework_backend::FaultKind;
use lanework_cpu::Run;

use crate::{blocks, checked, launch};

fn results(run: Run, body: &str, data: &[u32]) -> Vec<u32> {
    let (outcome, results) = launch(&run, body, data);
    let (checked_outcome, checked_results) = launch(&checked(run), body, data);
    assert_eq!((outcome.fault, checked_outcome.fault), (None, None));
    assert_eq!(results, checked_results);
    results
}

#[test]
fn a_barrier_shows_each_thread_the_others_writes() {
    let reverse = "
        store m1[t * 4 + 0], i
        store m2[one * 4 + 0], t
        barrier
        last: u32 = sub size, one
        own: u32 = load m2[one * 4 + 0]
        mirror: u32 = sub last, own
        x: u32 = load m1[mirror * 4 + 0]
        store m0[i * 4 + 0], x";
    for size in [1, 33, 256, 1000] {
        let expected: Vec<_> = (0..5).flat_map(|block| (block * size..(block + 1) * size).rev()).collect();
        assert_eq!(results(blocks(5, size), reverse, &vec![0; expected.len()]), expected);
    }
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_returned() {
    let body = "
        odd: u32 = and t, one
        leave: bool = eq odd, one
        r = if leave
          return ()
        else r
          break r ()
        end r
        store m1[t * 4 + 0], t
        barrier
        two: u32 = const 2
        other: u32 = xor t, two
        x: u32 = load m1[other * 4 + 0]
        store m0[i * 4 + 0], x";
    let expected: Vec<_> = (0..600).map(|t| if t % 2 == 0 { t ^ 2 } else { 9 }).collect();
    assert_eq!(results(blocks(1, 600), body, &[9; 600]), expected);
}

#[test]
fn shuffles_stay_in_their_warp() {
    let lanes = |source: fn(u32) -> Option<u32>| -> Vec<u32> {
        (0..320).map(|t| t / 32 * 32 + source(t % 32).filter(|&lane| lane < 32).unwrap_or(t % 32)).collect()
    };
    for (kind, operand, expected) in [
        ("index", 35, lanes(|_| Some(3))),
        ("up", 3, lanes(|lane| lane.checked_sub(3))),
        ("down", 3, lanes(|lane| Some(lane + 3))),
        ("down", u32::MAX, lanes(Some)),
        ("xor", 17, lanes(|lane| Some(lane ^ 17))),
        ("xor", 32, lanes(Some)),
    ] {
        let body =
            format!("k: u32 = const {operand}\n x: u32 = shuffle {kind} t, k\n store m0[i * 4 + 0], x");
        assert_eq!(results(blocks(1, 320), &body, &[0; 320]), expected, "{kind} {operand}");
    }
}

#[test]
fn votes_count_only_running_lanes() {
    for (kind, ty, expected) in
        [("all", "bool", [0, 1, 1]), ("any", "bool", [1, 1, 1]), ("ballot", "u64", [!1, u32::MAX, 63])]
    {
        let body = format!(
            "f: bool = ne t, zero\n v: {ty} = vote {kind} f\n x: u32 = cast v\n store m0[i * 4 + 0], x"
        );
        let got = results(blocks(1, 70), &body, &[0; 70]);
        assert_eq!([got[5], got[40], got[69]], expected, "{kind}");
    }
}

#[test]
fn atomics_lose_no_update() {
    let body = "
        a: u32 = atomic add m0[zero * 4 + 0], one
        c: u32 = atomic max m0[zero * 4 + 4], i
        half: f32 = const 0.5
        d: f32 = atomic add m0[zero * 4 + 8], half";
    assert_eq!(results(blocks(400, 250), body, &[0; 3]), [100_000, 99_999, 50_000f32.to_bits()]);
}

#[test]
fn lanes_take_a_lock_in_turn_and_then_meet_again() {
    let body = "
        l = loop ()
          old: u32 = compare_exchange m0[zero * 4 + 0], zero, one
          won: bool = eq old, zero
          r = if won
            break l ()
          else r
            stop_if_faulted
            continue l ()
          end r
          unreachable
        end l
        fence
        count: u32 = load m0[zero * 4 + 4]
        more: u32 = add count, one
        store m0[zero * 4 + 4], more
        fence
        free: u32 = atomic swap m0[zero * 4 + 0], zero
        x: u32 = shuffle xor i, one
        store m0[i * 4 + 8], x";
    let expected: Vec<_> = [0, 900].into_iter().chain((0..900).map(|i| i ^ 1)).collect();
    assert_eq!(results(blocks(3, 300), body, &[0; 902]), expected);
}

#[test]
fn a_fault_ends_barriers_and_waiting_loops() {
    let body = "
        wide: u64 = cast t
        limit: u64 = const 299
        ok: bool = lt wide, limit
        check c0 ok, wide, limit
        barrier
        l = loop ()
          stop_if_faulted
          continue l ()
        end l";
    let fault = launch(&blocks(50, 300), body, &[]).0.fault.unwrap();
    assert_eq!(fault.kind, FaultKind::Index { name: "data".into(), index: 299, length: 299 });
    assert_eq!((fault.block, fault.thread, fault.frames[0].line), ([0; 3], [299, 0, 0], 1));
}
