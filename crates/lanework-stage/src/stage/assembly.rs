//! `#[device(ptx = "..")]`: a function that is inline PTX on NVIDIA's GPUs, and its own body everywhere else.

use std::fmt::Write;

use lanework_ir::Assembly;

use crate::trace::{fail, with};
use crate::value::{DeviceValue, assemble, leaves};

/// A part of the PTX, as the attribute has split it.
pub enum PtxPiece {
    /// Text as it stands.
    Text(&'static str),
    /// `{name}`, or `{name.scalar}`.
    Operand {
        /// The position of the parameter; `None` is the result.
        parameter: Option<usize>,
        /// Which of its scalars.
        scalar: Option<usize>,
        /// As the user wrote it.
        written: &'static str,
    },
}

/// What the attribute says.
pub struct InlinePtx {
    /// The text.
    pub pieces: &'static [PtxPiece],
    /// The oldest GPU that has the instructions.
    pub architecture: u32,
    /// The source file.
    pub file: &'static str,
    /// The line on which the text starts.
    pub line: u32,
}

impl InlinePtx {
    /// Records a call. `widths` has the number of scalars in each of the `arguments`.
    pub fn call<A: DeviceValue, R: DeviceValue>(
        &self,
        widths: &[usize],
        arguments: A,
        portable: impl FnOnce(A) -> R,
    ) -> R {
        let (&Self { architecture, file, line, .. }, text) = (self, self.text(R::LEAVES, widths));
        let assembly = Assembly { text: &text, architecture, file, line };
        if !with(|trace| trace.recorder.takes_assembly()) {
            assembly.check(R::LEAVES + A::LEAVES).unwrap_or_else(|problem| fail(problem));
            return portable(arguments);
        }
        let operands = leaves(arguments);
        let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
        let (params, forks) = with(|trace| {
            (trace.step(|recorder| recorder.begin_unit("portable", &types)), std::mem::take(&mut trace.forks))
        });
        let results = leaves(portable(assemble(params)));
        assemble(with(|trace| {
            trace.forks = forks;
            trace.step(|recorder| {
                let unit =
                    recorder.end_unit(&results).and_then(|unit| recorder.with_assembly(unit, assembly))?;
                recorder.call(unit, &operands)
            })
        }))
    }

    /// The text, with the operands numbered as the IR wants them.
    fn text(&self, results: usize, widths: &[usize]) -> String {
        let mut text = String::new();
        for piece in self.pieces {
            let (parameter, scalar, written) = match *piece {
                PtxPiece::Operand { parameter, scalar, written } => (parameter, scalar, written),
                PtxPiece::Text(part) => {
                    text.push_str(part);
                    continue;
                }
            };
            let (first, width) = parameter
                .map_or((0, results), |at| (results + widths[..at].iter().sum::<usize>(), widths[at]));
            let Some(scalar) = scalar.or((width == 1).then_some(0)).filter(|&scalar| scalar < width) else {
                let (file, line) = (self.file, self.line as usize + text.matches('\n').count());
                let name = written.split('.').next().unwrap_or_default();
                fail(format_args!(
                    "the inline PTX at {file}:{line} has `{{{written}}}`, and `{name}` holds {width} numbers; \
                     name one by its position from 0, as in `{{{name}.0}}`"
                ))
            };
            _ = write!(text, "${}", first + scalar);
        }
        text
    }
}
