//! Has a team make a call again, where it reads the arguments anyway and the results would take longer to fetch.

use lanework_ir::{Function, Op, Rewriter, Unary, Value};
use lanework_opt::{Signed, TeamId, Teams};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dataflow::{Actions, Dataflow};

/// Keeping a value for a late reader costs as much as this many instructions.
const KEEPING: f64 = 8.0;

/// The function with such calls repeated, and its teams.
pub(super) fn repeat_calls(flow: &Dataflow, teams: Teams, actions: &Actions) -> (Function, Teams) {
    let (entry, repeated) = (flow.entry, worth_repeating(flow, &teams, actions));
    let (mut rewriter, mut of) = (Rewriter::new(entry), Vec::from_iter(entry.parameters().map(|_| None)));
    let (mut copies, mut renamed) = (FxHashMap::default(), FxHashMap::default());
    for user in rewriter.body() {
        renamed.clear();
        if let Some(team) = teams.of[user].filter(|_| flow.maker(user) == Some(user)) {
            entry.for_each_operand(user, |operand| {
                let Signed { magnitude, negative } = Signed::of(entry, operand);
                let Op::Result { of: call, index } = entry.op(magnitude) else { return };
                if !repeated.contains(&(call, team)) {
                    return;
                }
                let results: &Vec<_> = copies.entry((call, team)).or_insert_with(|| {
                    let (callee, arguments) = (flow.actions[call], rewriter.get_listed(call));
                    rewriter.out.call(callee, &arguments, &actions.module[callee].results)
                });
                let result = results[index as usize];
                renamed
                    .insert(operand, if negative { rewriter.out.unary(Unary::Neg, result) } else { result });
            });
        }
        let op = rewriter.import_with(user, |operand| renamed.get(&operand).copied());
        rewriter.replace_verbatim(user, op);
        of.resize(rewriter.out.function().len(), teams.of[user]);
    }
    (rewriter.finish(), Teams { of: of.into(), ..teams })
}

fn worth_repeating(flow: &Dataflow, teams: &Teams, actions: &Actions) -> FxHashSet<(Value, TeamId)> {
    let (mut reads, mut fetched) = (FxHashSet::default(), FxHashMap::<_, u32>::default());
    for (node, team) in flow.nodes.iter().filter_map(|&node| Some((node, teams.of[node]?))) {
        for value in flow.operands[node].iter().map(|operand| operand.magnitude) {
            let maker = flow.maker(value).filter(|&maker| maker != value && teams.of[maker] != Some(team));
            if let (true, Some(call)) = (reads.insert((value, team)), maker) {
                *fetched.entry((call, team)).or_default() += 1;
            }
        }
    }
    let pays = |&((call, team), results): &((Value, TeamId), u32)| {
        let facts = &actions.facts[flow.actions[call]];
        let is_at_hand = |it: &Signed| flow.constant(*it).is_some() || reads.contains(&(it.magnitude, team));
        !facts.has_effect
            && facts.work.total() <= KEEPING * f64::from(results)
            && flow.operands[call].iter().all(is_at_hand)
    };
    fetched.into_iter().filter(pays).map(|(key, _)| key).collect()
}
