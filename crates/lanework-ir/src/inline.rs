//! Puts the code of a function in the place of a call.

use crate::rewrite::Copies;
use crate::{Builder, Function, FunctionId, Op, Rewriter, SiteId, Value};

impl Builder {
    /// Appends the code of `function`, and gives its results. Its calls stay calls. An instruction that has no
    /// source position takes the builder's.
    pub fn inline(&mut self, function: &Function, arguments: &[Value]) -> Vec<Value> {
        self.inline_with(function, arguments, |_| None)
    }

    /// As [`inline`](Self::inline), and so on, to any depth, for each call for which `callee` gives the code.
    pub fn inline_with<'a>(
        &mut self,
        function: &'a Function,
        arguments: &[Value],
        mut callee: impl FnMut(FunctionId) -> Option<&'a Function>,
    ) -> Vec<Value> {
        let mut frame = InlinedCall::enter(self, function, arguments.to_vec());
        let mut rewriter = Rewriter::whole(function, self, []);
        let mut callers = Vec::new();
        loop {
            if let Some((call, function, arguments)) = frame.copy_until_call(&mut rewriter, &mut callee) {
                let inner = InlinedCall::enter(rewriter.out, function, arguments);
                let source = std::mem::replace(&mut rewriter.source, function);
                let copies = std::mem::replace(&mut rewriter.copies, Copies::dense(function));
                callers.push((call, source, copies, std::mem::replace(&mut frame, inner)));
                continue;
            }
            let results = frame.leave(&mut rewriter);
            let Some((call, source, copies, caller)) = callers.pop() else { return results };
            (rewriter.source, rewriter.copies, frame) = (source, copies, caller);
            rewriter.set_results(call, &results);
        }
    }
}

/// A function that is being inlined.
struct InlinedCall {
    /// The position of the call.
    site: SiteId,
    arguments: Vec<Value>,
    /// The first instruction that is not copied yet.
    next: usize,
    /// The block that each `Return` leaves, unless the only one ends the function.
    block: Option<Value>,
    returned: Vec<Value>,
}

impl InlinedCall {
    fn enter(out: &mut Builder, function: &Function, arguments: Vec<Value>) -> Self {
        let first_return = function.ops().position(|op| matches!(op, Op::Return(_)));
        let block = (first_return != Some(function.len() - 1)).then(|| out.begin_block());
        Self { site: out.site, arguments, next: 0, block, returned: Vec::new() }
    }

    /// Gives the next call to inline, with its callee and its arguments.
    fn copy_until_call<'a>(
        &mut self,
        rewriter: &mut Rewriter<&mut Builder>,
        callee: &mut impl FnMut(FunctionId) -> Option<&'a Function>,
    ) -> Option<(Value, &'a Function, Vec<Value>)> {
        let source = rewriter.source;
        for value in (self.next..source.len()).map(Value::new) {
            let site = Some(source.site(value)).filter(|&own| own != SiteId::UNKNOWN).unwrap_or(self.site);
            rewriter.out.site = site;
            match (source.op(value), self.block) {
                (Op::Param(index), _) => rewriter.set(value, self.arguments[index as usize]),
                (Op::Call(id, _), _) if let Some(function) = callee(id) => {
                    self.next = value.index() + 1 + source.results_of(value).count();
                    return Some((value, function, rewriter.get_listed(value)));
                }
                (Op::Return(_), None) => self.returned = rewriter.get_listed(value),
                (Op::Return(_), Some(block)) => rewriter.out.break_to(block, &rewriter.get_listed(value)),
                _ => {
                    let op = rewriter.import(value);
                    rewriter.out.site = site;
                    rewriter.replace(value, op);
                }
            }
        }
        None
    }

    fn leave(self, rewriter: &mut Rewriter<&mut Builder>) -> Vec<Value> {
        let results = self.block.map_or(self.returned, |_| rewriter.out.end(&rewriter.source.results));
        rewriter.out.site = self.site;
        results
    }
}
