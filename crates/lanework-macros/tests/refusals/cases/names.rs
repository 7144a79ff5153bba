use lanework::prelude::*;

mod shadowed {
    macro_rules! matches {
        ($($anything:tt)*) => {
            true
        };
    }

    #[lanework::device]
    fn own_macro() -> bool {
        matches!(0, 1)
    }
}

mod cmp {
    pub fn min(a: u32, b: u32) -> u32 {
        a + b
    }
}

#[device]
fn own_module(x: u32) -> u32 {
    cmp::min(x, 1)
}

#[device]
fn configured_out(x: f32) -> f32 {
    [
        #[cfg(any())]
        -x,
        x,
    ][0]
}

macro_rules! hygienic {
    ($name:ident) => {
        #[device]
        fn two_variables($name: f32) -> f32 {
            let t = 2.0;
            t * $name
        }
    };
}
hygienic!(t);

fn main() {}
