//! The examples' functions, of which only a summary is kept.

#[path = "../../../lanework/examples/arm"]
#[allow(dead_code, reason = "the example uses the rest")]
mod arm {
    pub mod dual;
    pub mod dynamics;
    pub mod robot;
}

#[path = "../../../lanework/examples/compton"]
#[allow(dead_code, reason = "the example uses the rest")]
mod compton {
    pub mod amplitude;
    pub mod dirac;
}

#[path = "../../../lanework/examples/gluons"]
mod gluons {
    pub mod amplitude;
    pub mod feynman;
}

use lanework::prelude::*;
use lanework::{Compiler, FloatMode, Function, Plan};

use crate::{compiler, expect, text};

fn expect_summary<I, O>(name: &str, function: lanework::Result<Function<I, O>>) {
    let function = function.unwrap();
    let ptx: String = function.kernels().map(text::ptx).collect();
    expect(&format!("large_{name}"), &(text::plan(function.report()) + &text::summary(&ptx)));
}

fn expect_compton<const N: usize>(variant: &str, compiler: Compiler) {
    use compton::amplitude::{Point, squared_amplitude};
    let function = compiler.compile(|point: &Point<Val<f64>, N>| squared_amplitude(point));
    expect_summary(&format!("compton_{N}{variant}"), function);
}

#[test]
fn compton_as_planned() {
    expect_compton::<1>("", compiler());
    expect_compton::<3>("", compiler());
    expect_compton::<4>("", compiler());
}

#[test]
fn compton_under_each_plan() {
    for &plan in Plan::ALL {
        expect_compton::<2>(&format!("_{plan}"), compiler().plan(plan));
    }
}

#[test]
fn compton_in_other_float_modes() {
    for mode in [FloatMode::Algebra, FloatMode::Strict] {
        expect_compton::<3>(&format!("_{mode}"), compiler().float_mode(mode));
    }
}

#[test]
fn five_gluons() {
    use gluons::amplitude::{Point, helicity_sum};
    expect_summary("gluons_5", compiler().compile(|point: &Point<Val<f64>, 5>| helicity_sum(point)));
}

#[test]
fn arm_of_four_joints() {
    use arm::dynamics::{State, jacobian};
    let links = arm::robot::arm::<4>();
    expect_summary("arm_4", compiler().compile(|state: &State<Val<f64>, 4>| jacobian(&links, state)));
}
