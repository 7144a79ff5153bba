//! What the compiler does for speed, and what the user can ask of it: none of it may change a result or a fault.

use lanework::prelude::*;

use crate::harness::Target;

conformance!(
    arrays_inside_values,
    loops_around_loops,
    unrolling_hints,
    inline_ptx,
    gathers_report_their_first_fault,
    launches_of_every_size,
);

#[derive(Clone, Copy, DeviceValue)]
struct Stack {
    length: usize,
    items: [(u8, f32, u64); 24],
}

#[device]
impl Stack {
    fn push(&mut self, x: u32) {
        self.items[self.length] = (x as u8, x as f32, u64::from(x) << 33);
        self.length += 1;
    }
}

#[derive(Clone, Copy, DeviceValue)]
struct Pile([[f32; 8]; 8], usize);

#[device]
impl Pile {
    fn pop(&mut self) -> Option<[f32; 8]> {
        self.1 = self.1.checked_sub(1)?;
        Some(self.0[self.1])
    }
}

/// An early return must not count as a use of the whole array.
#[kernel]
fn popped(out: &mut [f32]) {
    let mut pile = Pile([[out[0]; 8]; 8], 1);
    while let Some(top) = pile.pop() {
        out[0] += top[7];
        if top[7] > 1.0 {
            pile.0[pile.1] = top.map(|x| x / 2.0);
            pile.1 += 1;
        }
    }
}

#[kernel]
fn stacked(out: &mut [f32]) {
    let mut stack = Stack { length: 0, items: [(0, 0.0, 0); 24] };
    for x in 0..grid::index() as u32 {
        stack.push(x * x);
    }
    out[grid::index()] = stack.items[grid::index() / 2].1;
}

fn arrays_inside_values(on: &Target) {
    same_as_rust!(on, 0..24, |n: u32| -> (f32, u64, u8) {
        let mut stack = Stack { length: 0, items: [(1, 2.0, 3); 24] };
        for x in 0..n {
            stack.push(x * x);
            if x % 3 == 0 {
                stack.items[x as usize / 2].1 += stack.items[0].1;
            }
        }
        let before = stack;
        for k in 0..stack.length {
            stack.items.swap(k, (7 * k) % 24);
        }
        let at = n as usize * 5 % 24;
        (stack.items[at].1 - before.items[at].1, stack.items[3].2 + before.items[at].2, stack.items[at].0)
    });
    let mut sum = on.upload(&[4.0]);
    on.launch(1, popped::bind(&mut sum));
    assert_eq!(sum.to_vec().unwrap(), [11.0]);
    assert!(popped::kernel().ir().unwrap().contains(" local "));
    assert!(stacked::kernel().ir().unwrap().contains(" local "));
    let error = on.try_launch(26, stacked::bind(&mut on.zeros(26))).unwrap_err().to_string();
    assert!(error.contains("index 24") && error.contains("length is 24"), "{error}");
}

#[kernel]
fn neighbours(starts: &[u32], weights: &[f32], out: &mut [f32]) {
    let mut sum = 0.0;
    for dz in 0..3 {
        for dy in 0..3 {
            for dx in 0..3 {
                let cell = grid::index() + dx + 3 * dy + 9 * dz;
                #[unroll(never)]
                for j in starts[cell]..starts[cell + 1] {
                    sum = (sum + weights[j as usize]).floor();
                }
            }
        }
    }
    out[grid::index()] = sum;
}

#[kernel]
fn by_component(x: &[f32], out: &mut [f32]) {
    let mut sums = [0.0; 12];
    for (k, sum) in sums.iter_mut().enumerate() {
        for &x in x {
            *sum += x.powi(k as i32);
        }
    }
    out[..12].copy_from_slice(&sums);
}

fn loops_around_loops(on: &Target) {
    let (starts, mut out) = (on.upload(&Vec::from_iter(0..29)), on.zeros(12));
    on.launch(2, neighbours::bind(&starts, &on.upload(&[1.5; 28]), &mut out));
    assert_eq!(out.to_vec().unwrap()[..2], [27.0; 2]);
    assert!(neighbours::kernel().ir().unwrap().matches("= floor").count() < 27);

    // Here the counter is an exponent and an index, so the rounds stay apart.
    on.launch(1, by_component::bind(&on.upload(&[2.0, -1.0]), &mut out));
    assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..12).map(|k| 2f32.powi(k) + (-1f32).powi(k))));
    assert!(!by_component::kernel().ir().unwrap().contains("select"));
}

#[kernel]
fn hinted(n: u32, x: &mut [u32]) {
    let mut h = x[grid::index()];
    #[unroll(never)]
    for k in 0..8 {
        h = h.reverse_bits() + k;
    }
    #[unroll]
    for k in 0..100 {
        h ^= (h ^ k).count_ones();
    }
    #[unroll(3)]
    for k in 0..n {
        h = h.wrapping_mul(3) ^ (h ^ k).leading_zeros();
        if h.is_multiple_of(7) {
            break;
        }
    }
    let mut k = 0;
    #[unroll(5)]
    while k < n {
        h ^= (h | k << 9).trailing_zeros();
        k += 1;
    }
    x[grid::index()] = h;
}

fn unrolling_hints(on: &Target) {
    for n in [0, 2, 3, 11] {
        let mut expected = Vec::from_iter(1..40);
        let mut x = on.upload(&expected);
        on.launch(x.len(), hinted::bind(n, &mut x));
        expected.chunks_mut(1).for_each(|one| hinted(n, one));
        assert_eq!(x.to_vec().unwrap(), expected);
    }
    let ir = hinted::kernel().ir().unwrap();
    let copies = ["= reverse_bits", "= count_ones", "= leading_zeros", "= trailing_zeros"];
    assert_eq!(copies.map(|operation| ir.matches(operation).count()), [1, 100, 3 + 1, 5 + 1]);
    assert!(hinted::kernel().ptx().unwrap().contains("nounroll"));
}

/// The text writes to its inputs, and has registers and a label of its own.
#[device(ptx = "
    .reg .b32 %r<2>;
    .reg .pred %p0;
    mov.b32 %r1, {pair.1};  // [kept]
    add.u32 {pair.1}, {pair.1}, 1;
    setp.eq.u32 %p0, {pair.0}, 0;
    mov.u32 {return.0}, 77;
    @%p0 bra skip;
    {{ mad.lo.u32 {return.0}, {pair.0}, {pair.1}, %r1; }}
    skip:
    xor.pred {return.1}, {flag}, %p0;
    sub.u32 {return.2}, 0, %r1;")]
fn scrambled(pair: [u32; 2], flag: bool) -> (u32, bool, u8) {
    let [a, b] = pair;
    (if a == 0 { 77 } else { a * (b + 1) + b }, flag != (a == 0), (b as u8).wrapping_neg())
}

/// Tells which of the two ran.
#[device(ptx = "mov.u32 {return}, 1;")]
fn is_ptx() -> u32 {
    0
}

#[device(ptx = "no such instruction;", sm = 9999)]
fn is_future_ptx() -> u32 {
    0
}

#[kernel]
fn origins(out: &mut [u32]) {
    out[0] = is_ptx() + 2 * is_future_ptx();
}

fn inline_ptx(on: &Target) {
    same_as_rust!(on, 0..9, |x: u32| -> (u32, bool, u32) {
        let (mut sum, b) = (0, x + 2);
        for k in 0..x {
            sum += u32::from(scrambled([k, b], true).2);
        }
        let (product, flag, _) = scrambled([x, b], x > 4);
        (product + b, flag, sum)
    });
    // SAFETY: it has just been saved.
    let saved = unsafe { lanework::Kernel::load(origins::kernel().save().unwrap().as_bytes()) }.unwrap();
    for kernel in [origins::kernel(), &saved] {
        let mut out = on.zeros::<u32>(1);
        kernel
            .compile(on.device())
            .unwrap()
            .launch_with(on.device(), 1, &[lanework::__private::write(&mut out)])
            .unwrap();
        assert_eq!(out.to_vec().unwrap(), [u32::from(on.device().kind() == lanework::DeviceKind::Cuda)]);
    }
}

#[kernel]
fn gathered(rows: &[u32], columns: &[u32], x: &[f32], out: &mut [f32]) {
    let mut sum = 0.0;
    for &row in rows {
        if row == 99 {
            continue;
        }
        sum += x[columns[row as usize] as usize];
    }
    out[0] = rows.iter().map(|&row| x[columns[row as usize % 8] as usize]).sum::<f32>() + sum;
}

#[kernel]
fn twice_removed(rows: &[u32], columns: &[u32], x: &[f32], out: &mut [f32]) {
    out[0] = rows.iter().map(|&row| x[columns[row as usize] as usize]).sum();
}

fn gathers_report_their_first_fault(on: &Target) {
    let (columns, x) = ([3, 2, 1, 0, 0, 1, 2, 3, 50], [1.0, 10.0, 100.0, 1000.0]);
    let (on_columns, on_x, mut out) = (on.upload(&columns), on.upload(&x), on.zeros(1));
    for length in [1, 3, 4, 7, 23] {
        let (rows, mut expected) =
            (Vec::from_iter((0..length).map(|k| if k == 2 { 99 } else { k % 8 })), [0.0]);
        on.launch(1, gathered::bind(&on.upload(&rows), &on_columns, &on_x, &mut out));
        gathered(&rows, &columns, &x, &mut expected);
        assert_eq!(out.to_vec().unwrap(), expected);
    }
    // The second round fails its second check, and the third would fail its first.
    let rows = on.upload(&[0, 8, 60, 1, 2, 3, 4, 5]);
    let error =
        on.try_launch(1, twice_removed::bind(&rows, &on_columns, &on_x, &mut out)).unwrap_err().to_string();
    assert!(error.contains("index 50") && error.contains("`x`"), "{error}");
}

#[kernel]
fn window(shift: usize, back: usize, x: &[f32], out: &mut [f32]) {
    let at = grid::index().wrapping_mul(4).wrapping_add(shift).wrapping_sub(back);
    out[grid::index()] = x[at..at.wrapping_add(4)].iter().sum();
}

/// On a GPU these take the kernel through all its forms.
fn launches_of_every_size(on: &Target) {
    let (x, mut out) = (on.upload(&Vec::from_iter((0..20).map(|k| k as f32))), on.zeros(2));
    let sums = |first: usize| [first, first + 4].map(|first| (4 * first + 6) as f32);
    for (start, shift, back) in
        [(0, 0, 0), (1, 0, 0), (0, 8, 5), (2, 1 << 40, (1 << 40) - 3), (3, usize::MAX, usize::MAX), (0, 4, 0)]
    {
        for block in [(32, 1), (4, 2)] {
            let shape = Shape::new(2).block(block);
            on.launch(shape, window::bind(shift, back, &x.slice(start..).unwrap(), &mut out));
            assert_eq!(out.to_vec().unwrap(), sums(start + (shift - back)));
        }
    }
    for (shift, back, told) in [(13, 0, "21"), (1 << 32, 0, "429496730"), (0, 1 << 32, "1844674406941458432")]
    {
        let error =
            on.try_launch(2, window::bind(shift, back, &x, &mut on.zeros(2))).unwrap_err().to_string();
        assert!(error.contains(told), "{error}");
    }

    let mut graph = on.device().record(|recorder| window::launch(recorder, 2, 4, 0, &x, &mut out)).unwrap();
    for (shift, back) in [(8, 0), (1 << 40, (1 << 40) - 1), (2, 0)] {
        graph.set_argument(0, "shift", shift).unwrap();
        graph.set_argument(0, "back", back).unwrap();
        graph.replay(on.device()).unwrap();
        assert_eq!(out.to_vec().unwrap(), sums(shift - back));
    }
}

#[test]
fn ptx_that_could_reach_outside_its_registers_is_refused_with_its_line() {
    macro_rules! refusal {
        ($text:literal) => {{
            #[device(ptx = $text)]
            fn wrong(x: [u32; 2]) -> u32 {
                x[0]
            }
            #[kernel]
            fn caller(out: &mut [u32]) {
                out[0] = wrong([out[1], 2]);
            }
            caller::kernel().ptx().unwrap_err().to_string()
        }};
    }
    let line = line!() as usize + 2;
    let errors = [
        (refusal!("ld.global.u32 {return}, [{x.0}];"), "has an address"),
        (refusal!("}} mov.u32 {return}, 1; {{"), "closes a brace"),
        (refusal!("mov.u32 {return}, 1; /*"), "comment"),
        (refusal!("exit;"), "cannot use `exit`"),
        (refusal!(".shared .b32 s;"), "directive"),
        (refusal!("mov.u32 {return}, {x.0}"), "does not end in `;`"),
        (refusal!("mov.u32 {return}, {x};"), "holds 2 numbers"),
    ];
    for (number, (error, problem)) in errors.iter().enumerate() {
        assert!(
            error.contains(&format!("tuning.rs:{} ", line + number)) && error.contains(problem),
            "{error}"
        );
    }
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_complaints_name_the_line_of_inline_ptx() {
    let line = line!() + 3;
    #[device(ptx = "
        mov.u32 {return}, {x};
        add.u32 {return}, {return}, %r1;")]
    fn misspelt(x: u32) -> u32 {
        x
    }
    #[kernel]
    fn caller(out: &mut [u32]) {
        out[0] = misspelt(out[1]);
    }
    let error = caller::kernel().inspect("sm_90").unwrap_err().to_string();
    assert!(
        error.contains("in the inline PTX at ") && error.contains(&format!("tuning.rs:{line}: add.u32")),
        "{error}"
    );
}

/// Users keep such files, so this one is never written again. It doubles the exponential of each number.
#[test]
fn a_kernel_saved_in_version_2_runs() -> lanework::Result<()> {
    // SAFETY: its one access is checked.
    let (kernel, device) =
        (unsafe { lanework::Kernel::load(include_bytes!("version_2.lwk")) }?, Device::cpu()?);
    let mut x = device.upload(&[0.0f32, f32::NEG_INFINITY])?;
    kernel.compile(&device)?.launch_with(
        &device,
        Shape::new(2).block(2),
        &[lanework::__private::write(&mut x)],
    )?;
    assert_eq!(x.to_vec()?, [2.0, 0.0]);
    assert!(kernel.ptx()?.contains("from src/main.rs:3: add.f32"));
    Ok(())
}
