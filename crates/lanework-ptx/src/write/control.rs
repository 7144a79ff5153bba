//! Regions, as labels and jumps. The registers of a region's results are written by each jump to them.

use lanework_ir::{Op, Value};

use super::emitter::{Emitter, Label, emit};
use super::operand::PtxValue;

impl Emitter<'_> {
    /// Places a label that other paths reach.
    pub fn join(&mut self, label: Label) {
        // Dropping the table, since clearing one that once grew large would cost as much every time.
        self.rows = Default::default();
        (self.running, self.warp_is_full) = (None, false);
        self.label(label);
    }

    pub fn begin_if(&mut self, region: Value, condition: Value) {
        (self.running, self.warp_is_full) = (None, self.counts_all_lanes(region, condition));
        emit!(self, "@!{} bra {}", self.get(condition), Label::of("else", region));
    }

    pub fn begin_loop(&mut self, region: Value, first: &[Value]) {
        self.pass(region, first);
        self.join(Label::of("loop", region));
        if self.module[self.function.site(region)].unroll == Some(1) {
            emit!(self, ".pragma \"nounroll\"");
        }
    }

    pub fn break_to(&mut self, value: Value, region: Value, results: &[Value]) {
        let end = self.ends[region];
        self.pass(end, results);
        if end.index() != value.index() + 1 {
            emit!(self, "bra {}", Label::of("end", region));
        }
    }

    pub fn continue_to(&mut self, region: Value, next: &[Value]) {
        self.pass(region, next);
        emit!(self, "bra {}", Label::of("loop", region));
    }

    /// Gives the results of `anchor` their values, all at once: a loop's values may change places.
    fn pass(&mut self, anchor: Value, values: &[Value]) {
        let function = self.function;
        let mut copies: Vec<(PtxValue, PtxValue)> = Vec::new();
        for (index, result) in function.results_of(anchor).filter(|&(index, result)| values[index] != result)
        {
            let mut source = self.get(values[index]);
            if matches!(function.op(values[index]), Op::Result { of, .. } if of == anchor) {
                let saved = self.register(source.class());
                self.copy(saved, source);
                source = saved;
            }
            copies.push((self.get(result), source));
        }
        for (d, a) in copies {
            self.copy(d, a);
        }
    }
}
