//! Changes to recorded code that are made only when its function ends.

use std::ops::Range;

use lanework_ir::{Builder, Function, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::node::Node;

#[derive(Clone, Copy)]
pub(crate) enum LateResult {
    Own(Node),
    /// The parameter of a closure that stands for a value from around it, and its type.
    Captured(u32, Type),
}

/// What is still to be done to a function's code when it ends.
#[derive(Default)]
pub(crate) struct Amendments {
    /// For each open exit, its results and the types that they must get.
    pub results: FxHashMap<Value, Vec<(LateResult, Type)>>,
    /// Whole regions, in order.
    pub discarded: Vec<Range<usize>>,
}

impl Amendments {
    /// The function as it was meant.
    pub fn applied_to(&self, source: Function) -> Result<Function> {
        if self.results.is_empty() && self.discarded.is_empty() {
            return Ok(source);
        }
        // The parameters are copied as instructions, since those that were added later stand anywhere.
        let mut code = Builder::new(source.name.clone(), &[]);
        let (mut copies, mut discarded) = (source.table(Value::new(0)), self.discarded.iter().peekable());
        // Where the arm of each value starts, and where the open ones do.
        let (mut arms, mut open) = (source.table(usize::MAX), vec![0]);
        for value in source.values() {
            discarded.next_if(|range| range.end <= value.index());
            if discarded.peek().is_some_and(|range| range.contains(&value.index())) {
                continue;
            }
            code.site = source.site(value);
            let op = code.import(&source, value, |operand| copies[operand]);
            if let (Op::Break(region, _), Some(results)) = (op, self.results.get(&value)) {
                let settle = |&(result, ty): &(LateResult, Type)| {
                    let given = match result {
                        LateResult::Captured(position, own) => code.merge(Op::Param(position), own),
                        LateResult::Own(Node::Constant(constant)) => code.constant(constant),
                        LateResult::Own(Node::Computed { value, .. })
                            if open.binary_search(&arms[value]).is_ok() =>
                        {
                            copies[value]
                        }
                        LateResult::Own(_) => return Err(Error::OutsideRegion),
                    };
                    Ok(code.cast(given, ty))
                };
                let results = results.iter().map(settle).collect::<Result<Vec<_>>>()?;
                code.break_to(region, &results);
                continue;
            }
            if matches!(op, Op::Else(_) | Op::End(_)) {
                open.pop();
            }
            if op.opens_region() || matches!(op, Op::Else(_)) {
                open.push(value.index() + 1);
            }
            arms[value] = open[open.len() - 1];
            copies[value] = code.push(op, source.try_ty(value));
        }
        let mut function = code.into_function(source.results);
        function.params = source.params;
        Ok(function)
    }
}
