//! `Option`, `Result` and enums with fields.

use lanework::prelude::*;

use crate::harness::Target;

conformance!(options, results, patterns, changes_in_place, in_buffers);

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
enum Token<T> {
    End,
    Number(T),
    Pair { left: T, right: Option<u8> },
    Nested(Result<(u16, bool), Failure>),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
enum Failure {
    Odd,
    Large(u32),
}

#[device]
impl From<u8> for Failure {
    fn from(code: u8) -> Self {
        Self::Large(code.into())
    }
}

#[device]
fn token(n: u32) -> Token<i32> {
    match n % 6 {
        0 => Token::End,
        1 => Token::Number(n as i32 - 20),
        2 | 3 => Token::Pair { left: n as i32, right: (n % 4 < 2).then_some(n as u8) },
        4 => Token::Nested(Ok((n as u16, n > 20))),
        _ => Token::Nested(Err(if n > 20 { Failure::Large(n) } else { Failure::Odd })),
    }
}

fn options(on: &Target) {
    #[device]
    fn quotient(a: u32, b: u32) -> Option<u32> {
        Some(a.checked_sub(7)?.checked_div(b)? + 1)
    }
    same_as_rust!(on, 0..24, |n: u32| -> ([Option<u32>; 7], [u32; 3], [bool; 4]) {
        let (a, mut b) = (quotient(n, n % 3), u8::try_from(n * 20).ok().map(u32::from));
        let taken = if n.is_multiple_of(5) { b.take() } else { b.replace(n).filter(|&old| old > 50) };
        (
            [
                a,
                b,
                taken,
                a.or(b),
                a.xor(taken),
                a.and_then(|a| (a > 9).then(|| 90 / (a - 9))),
                a.zip(b).map(|(a, b)| a * b),
            ],
            [
                a.unwrap_or(3),
                taken.map_or(1, |x| x + 1),
                a.unwrap_or_else(|| n * n) + taken.unwrap_or_default(),
            ],
            [a == Some(1), a < b, a.is_some_and(|a| a > 5), matches!(taken, None | Some(..100))],
        )
    });
}

fn results(on: &Target) {
    #[device]
    fn halve(n: u32) -> Result<u32, Failure> {
        let small: Result<u32, u8> = if n > 25 { Err(7) } else { Ok(n) };
        if small? % 2 == 1 { Err(Failure::Odd) } else { Ok(n / 2) }
    }
    #[device]
    fn root(n: i32) -> Result<i32, &'static str> {
        n.checked_sub(3).filter(|n| *n >= 0).map(|n| n.isqrt()).ok_or("too small")
    }
    same_as_rust!(on, 0..30, |n: u32| -> (Result<u32, Failure>, Result<u32, bool>, i32) {
        let quarter = halve(n).and_then(halve);
        (
            quarter,
            halve(n).map(|x| x * 3).map_err(|error| error == Failure::Odd),
            root(n as i32).unwrap_or(-1),
        )
    });
}

fn patterns(on: &Target) {
    use Token::*;
    same_as_rust!(on, 0..40, |n: u32| -> [i32; 4] {
        let first = match token(n) {
            End => 0,
            Number(x) | Pair { left: x, right: None } if x > 5 => x,
            Pair { right: Some(small @ ..=9), .. } => small.into(),
            Nested(Ok((x, true))) => x as i32,
            Nested(Err(Failure::Large(ref x))) => -(*x as i32),
            Nested(Err(Failure::Odd)) => -1,
            _ => 100,
        };
        let second = if let Token::Pair { left, right } = &token(n + 1)
            && let Some(right) = right
            && *left > 10
        {
            left + *right as i32
        } else {
            7
        };
        let (mut next, mut steps) = (Some(n), 0);
        while let Some(x) = next
            && steps < 4
        {
            (next, steps) = (x.checked_sub(9), steps + 1);
        }
        let (Number(last) | Pair { left: last, .. }) = token(n / 2) else {
            return [first, second, steps, -5];
        };
        [first, second, steps, last]
    });
}

#[device]
impl<T: Number> Token<T> {
    fn double(&mut self) {
        match self {
            Self::Number(x) | Self::Pair { left: x, .. } => *x = *x + *x,
            Self::Nested(Err(_)) => *self = Self::End,
            _ => {}
        }
    }
}

fn changes_in_place(on: &Target) {
    same_as_rust!(on, 0..24, |n: u32| -> ([Token<i32>; 2], Option<u32>) {
        let (mut tokens, mut count) = ([token(n), token(n + 8)], n.checked_sub(4));
        tokens[n as usize % 2].double();
        if let Some(Token::Pair { right: Some(right), .. }) = tokens.get_mut(n as usize % 3) {
            *right += 1;
        }
        if let Some(ref mut count) = count {
            *count *= 2;
        }
        if let Some(count) = count.as_mut() {
            *count += 1;
        }
        (tokens, count)
    });
}

fn in_buffers(on: &Target) {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
    struct Slot(u8, Token<i32>, Option<bool>);

    #[kernel]
    fn fill_gaps(filler: Option<Token<i32>>, slots: &mut [Slot]) {
        let slot = &mut slots[grid::index()];
        if let (Token::End, Some(filler)) = (slot.1, filler) {
            *slot = Slot(slot.0 + 1, filler, Some(true));
        }
    }
    let slots: Vec<_> =
        (0..13).map(|n| Slot(n as u8, token(n), [None, Some(false)][n as usize % 2])).collect();
    let mut buffer = on.upload(&slots);
    on.launch(13, fill_gaps::bind(None, &mut buffer));
    assert_eq!(buffer.to_vec().unwrap(), slots);
    on.launch(12, fill_gaps::bind(Some(token(5)), &mut buffer));
    assert_eq!(buffer.slice(6..8).unwrap().to_vec().unwrap(), [Slot(7, token(5), Some(true)), slots[7]]);
    assert_eq!(on.zeros::<Option<f32>>(2).to_vec().unwrap(), [None; 2]);
    assert!(on.device().pinned::<Slot>(1).is_err());
}
