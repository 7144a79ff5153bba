//! Interpolation on a rectangular grid.

use lanework_ir::{CheckKind, Format, FormatPiece};
use lanework_math::Expr;
use lanework_record::{Error, Node, Recorder, Result};

use super::reader::{TableReader, call};
use super::{TableView, weights};
use crate::require;

/// Cubic interpolation reads 256 values then.
const MAX_AXES: usize = 4;

/// How values between the nodes of a grid are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// From two nodes along each axis.
    Linear,
    /// From four; see [`weights::cubic`].
    Cubic,
}

impl Interpolation {
    /// The one that is called "linear" or "cubic".
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "linear" => Ok(Self::Linear),
            "cubic" => Ok(Self::Cubic),
            _ => Err(Error::Invalid(format!("interpolation is `linear` or `cubic`, not `{name}`"))),
        }
    }

    fn nodes(self) -> i32 {
        if self == Self::Linear { 2 } else { 4 }
    }
}

/// The value at a point of a grid whose axes rise. Outside it is the value at the nearest edge. All is cast to the
/// type of the point.
///
/// To use it is a fault, unless each axis has enough nodes, and as many as the values have along it.
pub fn interpolate(
    recorder: &mut Recorder,
    method: Interpolation,
    axes: &[TableView],
    values: &TableView,
    point: &[Node],
) -> Result<Node> {
    let count = axes.len();
    require((1..=MAX_AXES).contains(&count), || format!("a grid has 1 to {MAX_AXES} axes, not {count}"))?;
    let is_point = point.len() == count && point.iter().all(|x| x.ty().is_float() && x.ty() == point[0].ty());
    require(is_point, || format!("a point of this grid is {count} floats of one type"))?;
    axes.iter().try_for_each(|axis| axis.expect_axes(1)).and(values.expect_axes(count))?;
    let tables: Vec<_> = axes.iter().chain([values]).collect();
    let results = call(recorder, "interpolate", &tables, point, |code, tables, point| {
        let (axes, values) = (&tables[..count], &tables[count]);
        let fits = axes.iter().enumerate().fold(code.constant(true), |fits, (at, axis)| {
            fits & axis.length(0).equals(values.length(at)) & !axis.length(0).below(method.nodes())
        });
        let value = code.only_if(fits, point[0].literal(f64::NAN), || {
            let stencils: Vec<_> =
                axes.iter().zip(point).map(|(axis, &x)| Stencil::of(method, axis, x)).collect();
            weighted_sum(values, &stencils, &[])
        });
        vec![value, fits]
    })?;
    let problem = format!("each axis needs {} nodes or more, and a value for each", method.nodes());
    recorder.guard(
        results[0],
        results[1],
        CheckKind::Panic(Format { pieces: vec![FormatPiece::Text(problem)] }),
    )
}

/// The nodes of one axis that a point depends on.
struct Stencil<'c> {
    first: Expr<'c>,
    weights: Vec<Expr<'c>>,
}

impl<'c> Stencil<'c> {
    fn of(method: Interpolation, axis: &TableReader<'c>, x: Expr<'c>) -> Self {
        let (nodes, ty) = (method.nodes(), x.ty());
        let passed = axis.count(|node| node.cast(ty).at_most(x));
        let first = (passed.max(nodes / 2) - nodes / 2).min(axis.length(0) - nodes);
        let at: Vec<_> = (0..nodes).map(|step| axis.at(&[first + step]).cast(ty)).collect();
        // A NaN stays one.
        let within = |low, high| x.unless(x.below(low), low).unless(x.above(high), high);
        let weights = match at[..] {
            [a, b, c, d] => weights::cubic(within(a, d), within(b, c), [a, b, c, d]).to_vec(),
            _ => weights::linear(within(at[0], at[1]), [at[0], at[1]]).to_vec(),
        };
        Self { first, weights }
    }
}

/// Over the axes that `outer` has no index for.
fn weighted_sum<'c>(values: &TableReader<'c>, stencils: &[Stencil<'c>], outer: &[Expr<'c>]) -> Expr<'c> {
    let Some(Stencil { first, weights }) = stencils.get(outer.len()) else {
        return values.at(outer).cast(stencils[0].weights[0].ty());
    };
    let term = |(&weight, step): (&Expr<'c>, i32)| {
        weight * weighted_sum(values, stencils, &[outer, &[*first + step]].concat())
    };
    weights.iter().zip(0..).map(term).reduce(|sum, term| sum + term).expect("a stencil has nodes")
}
