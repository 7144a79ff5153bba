//! Finds out whether the threads of a block always reach a barrier together.
//!
//! A value *varies* if two threads that compute it together may get different results. A region varies if a block
//! may split up on its way into it or inside it. One node stands for each instruction, and what varies spreads
//! along the edges between them.

use lanework_ir::{EntitySet, Function, Module, Op, Special, Value};

use crate::structure::Structure;

/// Whether every barrier is reached by all threads of a block at once, or by none.
pub fn barriers_are_uniform(module: &Module, function: &Function) -> bool {
    let is_barrier = |&value: &Value| function.op(value) == Op::Barrier;
    let Some(last_barrier) = function.values().rfind(is_barrier) else { return true };
    let structure = Structure::of(function);
    // A thread that stops after this is missed at no barrier.
    let horizon = std::iter::successors(Some(last_barrier), |&value| structure.parent(value))
        .filter(|&value| matches!(function.op(value), Op::Loop(_)))
        .last()
        .map_or(last_barrier, |outermost| structure[outermost].end);
    let varies = spread(module, function, &structure);
    let meets_or_stops =
        |op| matches!(op, Op::Barrier | Op::Check { .. } | Op::StopIfFaulted | Op::Return(_));
    !function
        .values()
        .take(horizon.index() + 1)
        .any(|value| varies.contains(value) && meets_or_stops(function.op(value)))
}

fn varies_by_itself(module: &Module, op: Op) -> bool {
    match op {
        Op::Special(special) => matches!(special, Special::ThreadIndex(_) | Special::Lane),
        Op::Load(at) => !module[at.memory].is_read_only(),
        Op::Param(_) | Op::Call(..) | Op::Atomic(..) | Op::CompareExchange(..) => true,
        Op::Shuffle(..) | Op::Vote(..) | Op::StopIfFaulted => true,
        _ => false,
    }
}

fn spread(module: &Module, function: &Function, structure: &Structure) -> EntitySet<Value> {
    let mut edges = edges(function, structure);
    edges.sort_unstable();
    let mut varies = EntitySet::with_capacity(function.len());
    let mut pending: Vec<_> =
        function.values().filter(|&value| varies_by_itself(module, function.op(value))).collect();
    while let Some(value) = pending.pop() {
        if varies.insert(value) {
            let leaving = &edges[edges.partition_point(|&(from, _)| from < value)..];
            pending.extend(leaving.iter().take_while(|&&(from, _)| from == value).map(|&(_, to)| to));
        }
    }
    varies
}

/// Pairs of which the second varies if the first does.
fn edges(function: &Function, structure: &Structure) -> Vec<(Value, Value)> {
    let mut edges = Vec::new();
    for value in function.values() {
        let op = function.op(value);
        let (receiver, target) = match op {
            Op::Loop(_) => (Some(value), None),
            Op::Continue(region, _) => (Some(region), Some(region)),
            Op::Break(region, _) => (Some(structure[region].end), Some(region)),
            _ => (None, None),
        };
        match (op, receiver) {
            (_, Some(anchor)) => {
                let passed = function.listed(value);
                edges.extend(function.results_of(anchor).map(|(index, result)| (passed[index], result)));
            }
            (Op::Check { ok, .. }, _) => edges.push((ok, value)),
            (Op::Result { of, .. }, _) => edges.push((of, value)),
            _ => function.for_each_operand(value, |operand| edges.push((operand, value))),
        }
        edges.extend(target.map(|region| (value, region)));
        let is_computed = op.is_pure() || matches!(op, Op::Load(_) | Op::Result { .. });
        edges.extend(structure.parent(value).filter(|_| !is_computed).map(|region| (region, value)));
    }
    edges
}

#[cfg(test)]
mod tests {
    /// `body` may use the varying `mine` and `odd`, and the uniform `ours` and `first`.
    fn is_uniform(body: &str) -> bool {
        let text = format!(
            r#"lanework-ir 1
            memory m0 "in" size 4 align 4 buffer
            memory m1 "out" size 4 align 4 buffer mut
            arguments (m0, m1)
            check c0 @0 division_by_zero
            function fn0 "k" () -> () {{
              zero: u32 = const 0
              one: u32 = const 1
              detail: u64 = const 0
              mine: u32 = thread_index x
              ours: u32 = block_index x
              odd: bool = eq mine, one
              first: bool = eq ours, zero
              {body}
              return ()
            }}"#
        );
        let module = text.parse().unwrap();
        lanework_ir::verify_kernel(&module).unwrap();
        super::barriers_are_uniform(&module, module.entry())
    }

    fn branch(condition: &str, arm: &str) -> String {
        format!("test = if {condition}\n{arm}\nelse test\nbreak test ()\nend test\n")
    }

    /// A loop with a barrier, whose counter grows by `step` until it passes `ours`.
    fn rounds(step: &str, body: &str) -> String {
        let exit = branch("done", "break round ()");
        format!(
            "round = loop (zero)\ni: u32 = result round, 0\nbarrier\n{body}\ndone: bool = lt ours, i\n{exit}\
             next: u32 = add i, {step}\ncontinue round (next)\nend round"
        )
    }

    #[test]
    fn a_branch_matters_if_its_condition_varies_and_it_holds_a_barrier() {
        assert!(is_uniform(&branch("first", "barrier\nbreak test ()")));
        assert!(!is_uniform(&branch("odd", "barrier\nbreak test ()")));
        assert!(is_uniform(&(branch("odd", "break test ()") + "barrier")));
    }

    #[test]
    fn a_thread_that_stops_matters_only_before_a_barrier() {
        for stop in [&*branch("odd", "return ()"), "check c0 odd, detail, detail", "stop_if_faulted"] {
            assert!(!is_uniform(&format!("{stop}\nbarrier")), "{stop}");
            assert!(is_uniform(&format!("barrier\n{stop}")), "{stop}");
        }
        assert!(is_uniform("check c0 first, detail, detail\nbarrier"));
        assert!(!is_uniform(&rounds("one", "check c0 odd, detail, detail")));
    }

    #[test]
    fn a_loop_is_uniform_if_what_ends_it_is() {
        assert!(is_uniform(&rounds("one", "")));
        assert!(!is_uniform(&rounds("mine", "")));
        assert!(is_uniform(&rounds("step", "step: u32 = load m0[ours * 4 + 0]")));
        assert!(!is_uniform(&rounds("step", "step: u32 = load m1[ours * 4 + 0]")));
        let chosen = "pick = if odd\nbreak pick (one)\nelse pick\nbreak pick (ours)\npicked = end pick\n";
        assert!(!is_uniform(&rounds("step", &format!("{chosen}step: u32 = result picked, 0"))));
    }
}
