//! Records a routine as a call of its unit.

use lanework_ir::{FunctionId, Type};
use lanework_math::Expr;
use lanework_record::{Node, Recorder, Result};

use crate::code::Code;
use crate::routine::{Algorithm, Routine};

/// A routine is unrolled up to so many real products,
const UNROLLED_WORK: usize = 600;
/// or this many for each number that it takes, since to copy those to memory is as long.
const WORK_OF_A_COPY: usize = 2;

impl Routine {
    /// Records a call. The operands are all in one list, and each result has a list of its own.
    pub fn record(&self, recorder: &mut Recorder, operands: &[Node]) -> Result<Vec<Vec<Node>>> {
        self.check_shape()?;
        let types = self.operand_types(operands)?;
        let (a, rest) = operands.split_at(self.rows * self.columns * self.parts());
        if self.algorithm == Algorithm::Solve
            && let Some(lu) = (Self { algorithm: Algorithm::Lu, right_sides: 0, ..*self }).fold(a)
        {
            let operands = [&lu[0], rest, &lu[1]].concat();
            return Self { algorithm: Algorithm::LuSolve, ..*self }.record(recorder, &operands);
        }
        let (unit, lengths) = self.unit(recorder, &types);
        let mut results = recorder.call(unit, operands)?.into_iter();
        Ok(lengths.into_iter().map(|length| results.by_ref().take(length).collect()).collect())
    }

    /// Its unit for operands of these types, and the numbers in each result.
    pub(crate) fn unit(&self, recorder: &mut Recorder, types: &[Type]) -> (FunctionId, Vec<usize>) {
        let name = format!("{} {}x{}", self.algorithm.name(), self.rows, self.columns);
        let unrolls = self.work() <= UNROLLED_WORK.max(WORK_OF_A_COPY * types.len());
        let code = Code::new(&name, types, unrolls);
        let results = super::compute(self, &code, &code.parameters());
        let lengths = results.iter().map(Vec::len).collect();
        let values: Vec<_> = results.into_iter().flatten().map(|result| result.value).collect();
        let unit = recorder.adopt_unit(&code.finish(&values), &[]);
        super::give_rule(*self, recorder, unit);
        (unit, lengths)
    }

    /// The results now, if the operands are constants and the algorithm does not iterate.
    fn fold(&self, operands: &[Node]) -> Option<Vec<Vec<Node>>> {
        let code = Code::new("", &[], true);
        let constants = operands.iter().map(|operand| Some(code.constant(operand.constant()?)));
        let results = super::compute(self, &code, &constants.collect::<Option<Vec<_>>>()?);
        let known =
            |result: Vec<Expr>| result.into_iter().map(|each| each.known().map(Node::Constant)).collect();
        results.into_iter().map(known).collect()
    }
}
