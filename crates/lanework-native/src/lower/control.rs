//! Regions and jumps.
//!
//! In a region that gathers, lanes that jump are noted in a scalar, their values are blended into variables, and the
//! code goes on where the next lanes wait: at the `Else` or the `End` of the innermost such region.

use lanework_ir::{List, Op, Type, Value};

use super::Vectoriser;
use super::forms::ValueForm;
use crate::code::{CodeLabel, RegisterClass, Relation, ScalarOp, Temp, Temps, Width};
use crate::study::{Traits, Variation};
use crate::writer::LoopKind;

/// An arm that leaves for elsewhere in so few instructions is moved out of the way.
const SHORT_EXIT: usize = 4;

/// A value that several jumps may give.
#[derive(Clone)]
pub(super) struct JoinedValue {
    /// Its position in their lists.
    pub index: usize,
    pub ty: Type,
    pub variation: Variation,
    /// Whether a jump must spare the lanes that it does not move.
    pub is_blended: bool,
    pub variables: Temps,
}

/// Where jumps meet.
#[derive(Clone, Default)]
pub(super) struct Junction {
    pub values: Vec<JoinedValue>,
    /// The lanes that have come, unless they are known beforehand.
    pub arrived: Option<Temp>,
    is_written: bool,
}

pub(super) struct MaskedRegion {
    /// `None` for the function.
    opener: Option<Value>,
    end: Junction,
    after: CodeLabel,
    /// Where the code goes on once no lane runs here, and the region that this is the place of.
    resume: CodeLabel,
    gatherer: usize,
    /// The depth of the innermost loop among this and those around it; else 0.
    innermost_loop: usize,
    /// If it gathers, the lanes that go on after it.
    survivors: Option<Temp>,
    kind: RegionKind,
}

enum RegionKind {
    Plain,
    /// With the lanes that wait for the second arm, or where that starts.
    TwoArms(Result<Temp, CodeLabel>),
    /// An `If` whose other arm only passes values.
    OneArm {
        is_rare: bool,
    },
    Loop {
        head: CodeLabel,
        next: Junction,
    },
}

impl Vectoriser<'_> {
    /// The class of the temporaries in which a value is passed, and their number.
    pub(super) fn layout(&self, ty: Type, variation: Variation) -> (RegisterClass, usize) {
        match variation {
            _ if ty == Type::Bool => (RegisterClass::Scalar, 1),
            Variation::Uniform | Variation::Line(Some(_)) => (RegisterClass::Scalar, 1),
            Variation::Line(None) => (RegisterClass::Scalar, 2),
            _ => (RegisterClass::Vector, self.vectors(Width::of(ty))),
        }
    }

    pub(super) fn flatten(&mut self, value: Value, variation: Variation) -> Temps {
        let ty = self.function.ty(value);
        match self.layout(ty, variation) {
            _ if ty == Type::Bool => Temps::from_elem(self.bits(value), 1),
            (RegisterClass::Scalar, count) => {
                Temps::from_slice(&<[Temp; 2]>::from(self.line(value))[..count])
            }
            _ => self.lanes(value),
        }
    }

    pub(super) fn unflatten(&mut self, temps: Temps, ty: Type, variation: Variation) -> ValueForm {
        match variation {
            _ if ty == Type::Bool => ValueForm::Scalar(temps[0]),
            Variation::Uniform => ValueForm::Scalar(temps[0]),
            Variation::Line(Some(step)) => ValueForm::Line { first: temps[0], step: self.out.number(step) },
            Variation::Line(None) => ValueForm::Line { first: temps[0], step: temps[1] },
            _ => ValueForm::Lanes(temps),
        }
    }

    fn joined(&mut self, index: usize, ty: Type, variation: Variation, is_blended: bool) -> JoinedValue {
        let (class, count) = self.layout(ty, variation);
        let variables = (0..count).map(|_| self.out.variable(class)).collect();
        JoinedValue { index, ty, variation, is_blended, variables }
    }

    fn junction(&mut self, anchor: Value, gathers: bool) -> Junction {
        let results = self.function.results_of(anchor);
        let join = |(index, result)| {
            let is_blended = gathers && self.regions.is_mixed(result);
            self.joined(index, self.function.ty(result), self.variations.get(result), is_blended)
        };
        Junction { values: results.map(join).collect(), ..Junction::default() }
    }

    fn declare(&mut self, junction: &Junction) {
        junction
            .values
            .iter()
            .flat_map(|joined| &joined.variables)
            .for_each(|&variable| self.out.declare(variable));
    }

    fn no_lanes(&mut self) -> Temp {
        let none = self.out.number(0);
        self.out.variable_from(none)
    }

    /// Gives a junction the values of the running lanes. If they are the first to come, the others need no care.
    fn pass(&mut self, junction: &Junction, list: List, is_first: bool) {
        for joined in &junction.values {
            let mut new = self.flatten(self.function.list(list)[joined.index], joined.variation);
            if joined.is_blended && !is_first {
                new = match joined.ty {
                    Type::Bool => {
                        Temps::from_elem(self.out.choose_bits(self.active, new[0], joined.variables[0]), 1)
                    }
                    ty => self.select(ValueForm::Scalar(self.active), Width::of(ty), &new, &joined.variables),
                };
            }
            joined.variables.iter().zip(new).for_each(|(&variable, new)| self.out.assign(variable, new));
        }
        if let Some(arrived) = junction.arrived {
            let all = self.out.scalar(ScalarOp::Or, arrived, self.active);
            self.out.assign(arrived, all);
        }
    }

    fn innermost(&mut self) -> &mut MaskedRegion {
        self.open.last_mut().expect("the function is open")
    }

    pub(super) fn is_in_loop(&mut self) -> bool {
        self.innermost().innermost_loop > 0
    }

    /// Goes on with the lanes that wait nearest.
    pub(super) fn resume_others(&mut self) {
        let resume = self.innermost().resume;
        self.out.jump(resume);
    }

    /// Makes these the running lanes, which may be none.
    pub(super) fn go_on_with(&mut self, lanes: Temp) {
        let resume = self.innermost().resume;
        self.out.assign(self.active, lanes);
        self.branch_with(Relation::Equal, self.active, 0, resume);
    }

    pub(super) fn open_function(&mut self, results: &[Type]) {
        let join = |(index, &ty)| self.joined(index, ty, Variation::Scattered, true);
        let mut end =
            Junction { values: results.iter().enumerate().map(join).collect(), ..Junction::default() };
        self.declare(&end);
        end.arrived = self.first_thread.is_none().then(|| self.no_lanes());
        let (after, kind) = (self.out.label(), RegionKind::Plain);
        self.open.push(MaskedRegion {
            opener: None,
            end,
            after,
            resume: after,
            gatherer: 0,
            innermost_loop: 0,
            survivors: None,
            kind,
        });
        self.begin_scope();
    }

    pub(super) fn close_function(&mut self) -> Junction {
        self.end_scope();
        let function = self.open.pop().expect("the function is open");
        self.out.bind(function.resume);
        function.end
    }

    fn open_region(&mut self, opener: Value) {
        let (gathers, depth) = (self.variations.gathers(opener), self.open.len());
        let (end, after) = (self.junction(self.regions[opener].end, gathers), self.out.label());
        let &mut MaskedRegion { resume, gatherer, innermost_loop, .. } = self.innermost();
        let (resume, gatherer) = if gathers { (self.out.label(), depth) } else { (resume, gatherer) };
        if gathers {
            self.declare(&end);
        }
        let (opener, kind) = (Some(opener), RegionKind::Plain);
        self.open.push(MaskedRegion {
            opener,
            end,
            after,
            resume,
            gatherer,
            innermost_loop,
            survivors: None,
            kind,
        });
    }

    /// Starts to note the lanes that reach the end of the innermost region. All but `entering` are there already.
    fn await_lanes(&mut self, opener: Value, entering: Option<Temp>) {
        if !self.variations.gathers(opener) {
            return;
        }
        let loses_lanes = self.regions[opener].loses_lanes();
        let known = match entering {
            _ if !loses_lanes => self.active,
            Some(entering) => self.out.scalar(ScalarOp::Xor, self.active, entering),
            None => self.out.number(0),
        };
        let survivors = Some(self.out.variable_from(known));
        let region = self.innermost();
        (region.survivors, region.end.arrived) = (survivors, survivors.filter(|_| loses_lanes));
    }

    pub(super) fn open_block(&mut self, opener: Value) {
        self.open_region(opener);
        self.await_lanes(opener, None);
        self.begin_scope();
    }

    /// The values of an arm that only passes them to the end of its `If`.
    fn only_passes(&self, opener: Value, start: Value) -> Option<List> {
        let mut ops = (start.index() + 1..).map(|position| self.function.op(Value::new(position)));
        match ops.find(|op| !matches!(op, Op::Const(_)))? {
            Op::Break(region, list) if region == opener => Some(list),
            _ => None,
        }
    }

    pub(super) fn open_if(&mut self, opener: Value, condition: Value) -> Option<Value> {
        let facts = self.regions[opener];
        let otherwise = facts.otherwise.expect("an `If` has an `Else`");
        self.open_region(opener);
        if let Some(list) = self.only_passes(opener, otherwise) {
            self.open_one_arm(opener, condition, list, [opener, otherwise]);
            return None;
        }
        if let Some(list) = self.only_passes(opener, opener) {
            self.open_one_arm(opener, condition, list, [otherwise, facts.end]);
            return Some(otherwise);
        }
        let second = if self.variations.gathers(opener) {
            let flags = self.form(condition);
            let first = self.active_where(flags, true);
            let second = self.out.scalar(ScalarOp::Xor, self.active, first);
            self.await_lanes(opener, None);
            self.go_on_with(first);
            Ok(second)
        } else {
            let (test, second) = (self.uniform_test(condition), self.out.label());
            self.out.branch(test.opposite(), second);
            Err(second)
        };
        self.innermost().kind = RegionKind::TwoArms(second);
        self.begin_scope();
        self.learn(condition, true);
        None
    }

    /// The arm between two instructions does something, and the other passes `list`.
    fn open_one_arm(&mut self, opener: Value, condition: Value, list: List, [start, end]: [Value; 2]) {
        let (facts, is_first) = (self.regions[opener], start == opener);
        let junction = self.innermost().end.clone();
        self.pass(&junction, list, true);
        self.innermost().end.is_written = true;

        let entering = self.variations.gathers(opener).then(|| {
            let flags = self.form(condition);
            self.active_where(flags, is_first)
        });
        let test = match entering {
            Some(entering) => self.out.against(Relation::Unequal, entering, 0),
            None if is_first => self.uniform_test(condition),
            None => self.uniform_test(condition).opposite(),
        };
        let last_two = [2, 1].map(|back| self.function.op(Value::new(end.index() - back)));
        let is_exit = facts.breaks == 1 && !matches!(last_two[1], Op::Continue(..));
        let is_rare = matches!(last_two, [Op::Check { .. }, Op::Unreachable])
            || is_exit && end.index() - start.index() <= SHORT_EXIT
            || facts.traits.has(Traits::CALLS) && !facts.traits.has(Traits::EFFECTS);
        let after = self.innermost().after;
        if is_rare {
            let label = self.out.label();
            self.out.branch(test, label);
            self.out.begin_rare(label, after);
        } else {
            self.out.branch(test.opposite(), after);
        }
        self.innermost().kind = RegionKind::OneArm { is_rare };
        self.begin_scope();
        self.await_lanes(opener, entering);
        entering.inspect(|&entering| self.out.assign(self.active, entering));
        self.learn(condition, is_first);
    }

    pub(super) fn second_arm(&mut self, opener: Value) -> Option<Value> {
        let RegionKind::TwoArms(second) = self.innermost().kind else {
            return Some(Value::new(self.regions[opener].end.index() - 1));
        };
        self.end_scope();
        self.begin_scope();
        match second {
            Ok(lanes) => {
                let next = self.out.label();
                let here = std::mem::replace(&mut self.innermost().resume, next);
                self.out.bind(here);
                self.go_on_with(lanes);
            }
            Err(label) => self.out.bind(label),
        }
        None
    }

    pub(super) fn open_loop(&mut self, opener: Value, first: List) {
        let (facts, gathers_rounds) = (self.regions[opener], self.variations.gathers_rounds(opener));
        self.open_region(opener);
        self.await_lanes(opener, None);
        let mut next = self.junction(opener, gathers_rounds);
        self.pass(&next, first, true);
        let rounds = facts.traits.has(Traits::CHECKS).then(|| self.no_lanes());

        let head = self.out.begin_loop(LoopKind::Worthwhile);
        self.begin_scope();
        for (joined, (_, result)) in next.values.iter().zip(self.function.results_of(opener)) {
            let current = self.map(&joined.variables, |out, variable| out.take(variable));
            self.forms[result] = Some(self.unflatten(current, joined.ty, joined.variation));
        }
        if let Some(rounds) = rounds {
            let before = self.out.take(rounds);
            let count = self.out.scalar_with(ScalarOp::Add, before, 1);
            self.out.assign(rounds, count);
            self.rounds.push((opener, rounds));
        }
        self.spend(facts.end.index() - opener.index());
        next.arrived = gathers_rounds.then(|| self.no_lanes());
        let depth = self.open.len() - 1;
        let region = self.innermost();
        (region.kind, region.innermost_loop) = (RegionKind::Loop { head, next }, depth);
    }

    fn depth_of(&self, opener: Option<Value>) -> usize {
        self.open.partition_point(|region| region.opener < opener)
    }

    /// Leaves a region, or with `None` the function.
    pub(super) fn leave(&mut self, opener: Option<Value>, results: List) {
        let depth = self.depth_of(opener);
        let &mut MaskedRegion { gatherer, innermost_loop, .. } = self.innermost();
        let mut junction = std::mem::take(&mut self.open[depth].end);
        self.pass(&junction, results, !junction.is_written && innermost_loop < depth.max(1));
        junction.is_written = true;
        self.open[depth].end = junction;
        if gatherer < depth { self.out.jump(self.open[depth].after) } else { self.resume_others() }
    }

    pub(super) fn next_round(&mut self, opener: Value, values: List) {
        let (depth, innermost_loop) = (self.depth_of(Some(opener)), self.innermost().innermost_loop);
        let RegionKind::Loop { head, next } = &mut self.open[depth].kind else {
            unreachable!("only a loop continues")
        };
        let (head, junction) = (*head, next.clone());
        next.is_written = true;
        self.pass(&junction, values, !junction.is_written && innermost_loop == depth);
        if junction.arrived.is_some() { self.resume_others() } else { self.out.jump(head) }
    }

    pub(super) fn close(&mut self) {
        self.end_scope();
        let MaskedRegion { opener, end, after, resume, survivors, kind, .. } =
            self.open.pop().expect("a region is open");
        let opener = opener.expect("an `End` closes no function");
        let facts = self.regions[opener];
        if let RegionKind::Loop { head, next } = &kind {
            if let Some(again) = next.arrived {
                self.out.bind(resume);
                self.out.assign(self.active, again);
                self.branch_with(Relation::Unequal, self.active, 0, *head);
            }
            self.out.end_loop();
            self.rounds.pop_if(|(innermost, _)| *innermost == opener);
        }
        if let Some(survivors) = survivors {
            if !matches!(kind, RegionKind::Loop { next: Junction { arrived: Some(_), .. }, .. }) {
                self.out.bind(resume);
            }
            if facts.loses_lanes() {
                self.go_on_with(survivors)
            } else {
                self.out.assign(self.active, survivors)
            }
        }
        if let RegionKind::OneArm { is_rare: true } = kind {
            self.out.end_rare(after)
        } else {
            self.out.bind(after)
        }

        for (joined, (_, result)) in end.values.into_iter().zip(self.function.results_of(facts.end)) {
            joined.variables.iter().for_each(|&variable| self.out.freeze(variable));
            self.forms[result] = Some(self.unflatten(joined.variables, joined.ty, joined.variation));
        }
        // Only the lanes of the arm that does nothing are left.
        if let (Op::If(condition), 1, Some(otherwise)) =
            (self.function.op(opener), facts.breaks, facts.otherwise)
            && let Some(arm) =
                [opener, otherwise].into_iter().find(|&arm| self.only_passes(opener, arm).is_some())
        {
            self.learn(condition, arm == opener);
        }
    }
}
