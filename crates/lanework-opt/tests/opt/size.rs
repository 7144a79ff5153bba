//! Functions of great length and depth, on the small stack of a foreign thread.

use lanework_ir::{Binary, Compare, FloatMode, Module};

use crate::algebra::{floats, function};
use crate::optimised;

fn on_small_stack(module: Module) -> Module {
    std::thread::Builder::new().stack_size(256 << 10).spawn(|| optimised(module)).unwrap().join().unwrap()
}

#[test]
fn a_chain_of_a_million_additions_is_exact() {
    let module = function(FloatMode::Algebra, 2, |out, x| {
        vec![(0..1_000_000).fold(x[0], |sum, _| out.binary(Binary::Add, sum, x[1]))]
    });
    assert_eq!(floats(&on_small_stack(module), &[0.0, 1.0]), [1_000_000.0]);
}

#[test]
fn regions_may_nest_deeply() {
    const DEPTH: u32 = 20_000;
    let module = function(FloatMode::Strict, 1, |out, x| {
        let mut regions = Vec::new();
        for level in 0..DEPTH {
            let limit = out.constant(f64::from(level));
            let below = out.compare(Compare::Lt, x[0], limit);
            let region = out.begin_if(below);
            out.break_to(region, &[limit]);
            out.begin_else();
            regions.push(region);
        }
        regions.into_iter().rev().fold(x, |results, region| {
            out.break_to(region, &results);
            out.end(&[lanework_ir::Type::F64])
        })
    });
    let comparisons = crate::count(&on_small_stack(module), |op| matches!(op, lanework_ir::Op::Compare(..)));
    assert_eq!(comparisons, DEPTH as usize);
}

#[test]
fn ordering_frees_registers() {
    let module = function(FloatMode::Strict, 2, |out, x| {
        let constants: Vec<_> = (2..202).map(|term| out.constant(f64::from(term))).collect();
        let terms: Vec<_> =
            constants.iter().map(|&constant| out.binary(Binary::Div, constant, x[0])).collect();
        vec![terms.into_iter().fold(x[1], |product, term| out.binary(Binary::Mul, product, term))]
    });
    assert_eq!(lanework_opt::peak_live(module.entry()), 201);
    assert_eq!(lanework_opt::peak_live(optimised(module).entry()), 3);
}
