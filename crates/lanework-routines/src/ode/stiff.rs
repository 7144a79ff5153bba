//! The Rosenbrock method RODAS of orders 4 and 3, by Hairer and Wanner (Solving Ordinary Differential Equations II, VI.4).
//!
//! Each stage solves `(1 / (γ h) - J) k = f(t + c h, y + Σ a k) + Σ b k / h + d h ∂f/∂t`. A whole step is one unit with no
//! branch, so the planner can place a large one as it does any other function.

use lanework_ir::{FunctionId, Type};
use lanework_math::Expr;
use lanework_record::{Recorder, Result};

use super::sparse::PivotOrder;
use super::step::{TriedStep, Vector, advanced, nested, weighted};
use super::system::{System, call};
use crate::code::Code;

/// The power of the step with which the estimate of its error shrinks.
pub(super) const ERROR_POWER: u32 = 4;

const GAMMA: f64 = 0.25;

struct RosenbrockStage {
    c: f64,
    d: f64,
    a: &'static [f64],
    b: &'static [f64],
}

/// The last stage starts from the solution of order 3, so it is the estimate of the error.
const STAGES: [RosenbrockStage; 6] = [
    RosenbrockStage { c: 0.0, d: 0.25, a: &[], b: &[] },
    RosenbrockStage { c: 0.386, d: -0.1043, a: &[1.544], b: &[-5.6688] },
    RosenbrockStage {
        c: 0.21,
        d: 0.1035,
        a: &[0.9466785280815826, 0.2557011698983284],
        b: &[-2.430093356833875, -0.2063599157091915],
    },
    RosenbrockStage {
        c: 0.63,
        d: -0.0362,
        a: &[3.314825187068521, 2.896124015972201, 0.9986419139977817],
        b: &[-0.1073529058151375, -9.594562251023355, -20.47028614809616],
    },
    RosenbrockStage {
        c: 1.0,
        d: 0.0,
        a: &[1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895],
        b: &[7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616],
    },
    RosenbrockStage {
        c: 1.0,
        d: 0.0,
        a: &[1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1.0],
        b: &[
            8.083246795921522,
            -7.981132988064893,
            -31.52159432874371,
            16.31930543123136,
            -6.058818238834054,
        ],
    },
];

/// The quadratic and the cubic term of the interpolant.
const BENDS: [[f64; 5]; 2] = [
    [10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823, 1.025137723295662],
    [-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386, -6.594389125716872],
];

/// The unit that takes a step. It gives the end, the interpolant's terms, and the estimates of the error.
pub(super) struct StiffStep {
    unit: FunctionId,
    results: Vec<Type>,
}

impl StiffStep {
    /// A stiff component can be right at both ends of a long step and wrong between. So where the solve `interpolates`, the
    /// interpolant's defect within the step is a second estimate.
    pub fn record(recorder: &mut Recorder, system: &System, ty: Type, interpolates: bool) -> Result<Self> {
        let (count, linearisation) = (system.start.len(), system.linearise(recorder, ty)?);
        let by_state =
            linearisation.pattern.iter().filter_map(|&(row, column)| Some((row, column.checked_sub(1)?)));
        let elimination = PivotOrder::new(count, by_state)?;
        let captured = system.slope.captured.iter().map(|node| node.ty());
        let code =
            Code::new("stiff step", &Vec::from_iter(vec![ty; count + 3].into_iter().chain(captured)), true);
        let parameters = code.parameters();
        let (time, length, end_time) = (parameters[0], parameters[1], parameters[2]);
        let (start, captured) = parameters[3..].split_at(count);

        let mut first = linearisation.unit.call(time, start, captured);
        let (rate, mut drift, mut entries) = (code.constant(1u32).cast(ty) / length, Vec::new(), Vec::new());
        for (&(row, column), entry) in linearisation.pattern.iter().zip(first.split_off(count)) {
            // As at a root's zero. With 0 in its place the step is less accurate, which its error shows.
            let entry = entry.unless(!entry.abs().below(f64::INFINITY), 0.0);
            match column.checked_sub(1) {
                None => drift.push((row, entry * length)),
                Some(column) => entries.push(((row, column), -entry)),
            }
        }
        let factors = elimination.factorise(entries, rate * GAMMA.recip());

        let mut stages: Vec<Vector> = Vec::new();
        for RosenbrockStage { c, d, a, b } in STAGES {
            let mut right = first.clone();
            if !stages.is_empty() {
                let state = weighted(Some(start), a, &stages);
                let slope = system.slope.call(
                    if c == 1.0 { end_time } else { length.mul_add(c, time) },
                    &state,
                    captured,
                );
                right = advanced(&slope, rate, &weighted(None, b, &stages));
            }
            drift
                .iter()
                .filter(|_| d != 0.0)
                .for_each(|&(row, drift)| right[row] = drift.mul_add(d, right[row]));
            stages.push(factors.solve(right));
        }
        let change = weighted(Some(&stages[5]), STAGES[5].a, &stages);
        let end: Vector = start.iter().zip(&change).map(|(&start, &change)| start + change).collect();
        let terms = [change, weighted(None, &BENDS[0], &stages), weighted(None, &BENDS[1], &stages)];

        let mut results = [&end[..], &terms.concat(), &stages[5]].concat();
        if interpolates {
            // Not the middle, where an error that is odd about it would hide.
            let (share, term_slopes) = (code.constant(0.25).cast(ty), [1.0, 0.5, 0.3125]);
            let slope =
                system.slope.call(length.mul_add(share, time), &nested(start, &terms, share), captured);
            results.extend(factors.solve(advanced(&slope, -rate, &weighted(None, &term_slopes, &terms))));
        }
        let values: Vec<_> = results.iter().map(|result| result.value).collect();
        Ok(Self {
            results: vec![ty; values.len()],
            unit: recorder.adopt_function(code.into_function(&values)),
        })
    }

    pub fn trial<'c>(
        &self,
        times: [Expr<'c>; 3],
        start: &[Expr<'c>],
        captured: &[Expr<'c>],
    ) -> TriedStep<'c> {
        let results = call(self.unit, [&times, start, captured].concat(), &self.results);
        let mut vectors: Vec<Vector> = results.chunks(start.len()).map(<[_]>::to_vec).collect();
        let (errors, terms, start) = (vectors.split_off(4), vectors.split_off(1), start.to_vec());
        let interpolate = Box::new(move |share| nested(&start, &terms, share));
        TriedStep { end: vectors.remove(0), errors, carried: Vec::new(), interpolate }
    }
}
