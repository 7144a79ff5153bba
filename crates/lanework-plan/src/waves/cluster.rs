//! Groups nodes into teams, each of which one thread runs from registers, as a task.
//!
//! Going backwards, a node joins the only team that uses it. Nodes that the same teams use form one team, which
//! finds the components of a vector again however finely the user's functions cut it up.
//!
//! Some functions, such as gradients, *keep* most of their values for a second use much later. There a node also joins
//! its *main* reader: the first of two that are far apart, or the one that takes all that is not a term of a long sum.

use std::hash::BuildHasher;

use lanework_ir::{FunctionId, Op, PrimaryMap, SecondaryMap, Value};
use lanework_opt::{TeamId, Teams};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::dataflow::{Actions, Dataflow};
use crate::lists::KeyedLists;

/// No node joins a team that has this many instructions.
const HEAVIEST: f64 = 3000.0;
/// Values that a team writes, beyond which it takes no more nodes for being used by the same teams.
const WIDEST: usize = 16;
/// Terms of a sum are batched until a team has this many instructions, or `LARGEST_BATCH` terms.
const LIGHTEST: f64 = 48.0;
const LARGEST_BATCH: usize = 8;
/// A function keeps values if it has a node with a main reader for every so many teams, of at least `FEWEST_KEEPING`.
const KEEPING: usize = 2;
const FEWEST_KEEPING: usize = 64;
/// Only a node whose function is that of one in so many has a main reader. Rare ones would make like tasks unlike.
const COMMON: usize = 512;

#[derive(Clone, Copy, Default)]
struct TeamFacts {
    weight: f64,
    width: usize,
    /// No team reads its values, except to sum them.
    is_last: bool,
    gives_terms: bool,
    /// The most sums on a path to one of its nodes. Last teams of one stage do not depend on each other.
    stage: u32,
    /// The most teams on a path from it.
    height: u32,
}

struct Clustering<'a> {
    flow: &'a Dataflow<'a>,
    users: KeyedLists<Value, Value>,
    team_of: SecondaryMap<Value, TeamId>,
    /// Some may end up with no node.
    teams: PrimaryMap<TeamId, TeamFacts>,
}

/// Also says whether the function *keeps* values.
pub(super) fn cluster(flow: &Dataflow, actions: &Actions) -> (Teams, bool) {
    let edges = || flow.nodes.iter().flat_map(|&node| flow.sources(node).map(move |source| (source, node)));
    let (users, team_of) = (KeyedLists::gather(flow.entry.len(), edges), flow.entry.table(TeamId::new(0)));
    let mut clustering = Clustering { flow, users, team_of, teams: PrimaryMap::new() };
    let keeps = KEEPING * clustering.fuse(actions, false) >= clustering.teams.len().max(FEWEST_KEEPING);
    if keeps {
        clustering.teams = PrimaryMap::new();
        clustering.fuse(actions, true);
    }
    clustering.count_stages();
    if !keeps {
        clustering.absorb_last_teams();
    }
    clustering.batch_terms();
    let Clustering { team_of, teams, .. } = clustering;
    let teams = Teams {
        of: flow.entry.values().map(|value| Some(team_of[flow.maker(value)?])).collect(),
        gives_terms: teams.values().map(|team| team.gives_terms).collect(),
    };
    (teams, keeps)
}

impl Clustering<'_> {
    /// A team is read only by those made before it, so the teams form no cycle. It counts the nodes that have a main
    /// reader, which they join if the function `keeps` values.
    fn fuse(&mut self, actions: &Actions, keeps: bool) -> usize {
        let Self { flow, users, team_of, teams } = self;
        let mut read_by: FxHashMap<Vec<TeamId>, TeamId> = FxHashMap::default();
        let (mut readers, mut with_main_reader) = (Vec::new(), 0);
        let mut uses = SecondaryMap::<FunctionId, usize>::new();
        flow.nodes.iter().for_each(|&node| uses[flow.actions[node]] += 1);
        for &node in flow.nodes.iter().rev() {
            let action = flow.actions[node];
            let weight = if flow.sum(node).is_some() { 0.0 } else { actions.facts[action].work.total() };
            let width = actions.module[action].results.len();
            let is_last = users[node].iter().all(|&user| flow.sum(user).is_some());
            let is_common = uses[action] * COMMON >= flow.nodes.len();
            readers.clear();
            readers.extend(users[node].iter().map(|&user| team_of[user]));
            readers.sort_unstable();
            readers.dedup();

            let has_room = |&team: &TeamId| teams[team].weight + weight <= HEAVIEST.max(2.0 * weight);
            let is_narrow = |&team: &TeamId| teams[team].width + width <= WIDEST;
            let joined = readers.split_last().filter(|_| !is_last).and_then(|(&newest, others)| {
                // The few calls of a long function would each be a kind of its own, with the loose ends that they feed.
                let stays_apart = keeps && !is_common && weight >= 2.0 * LIGHTEST.max(teams[newest].weight);
                let only_user = Some(newest)
                    .filter(|_| others.is_empty() && !stays_apart)
                    .filter(has_room)
                    .map(|team| (team, 0));
                let beside = || read_by.get(&readers).copied();
                let inside = || read_by.get(others).copied().filter(|&team| team == newest);
                let sibling = || inside().or_else(beside).filter(has_room).filter(is_narrow);
                let is_call = |it: &Value| matches!(flow.entry.op(*it), Op::Call(..));
                let is_kept = || {
                    matches!(*others, [late] if teams[late].height + 2 <= teams[newest].height)
                        && users[node].iter().all(is_call)
                };
                let gives_side_terms = || {
                    let own = users[node].iter().filter(|&&user| team_of[user] == newest).count();
                    let terms = users[node].iter().filter(|&&user| flow.sum(user).is_some()).count();
                    is_call(&node) && terms <= own && own + terms == users[node].len()
                };
                let is_main =
                    !others.is_empty() && is_common && has_room(&newest) && (is_kept() || gives_side_terms());
                with_main_reader += usize::from(is_main);
                let main = (is_main && keeps).then_some((newest, 0));
                only_user.or(main).or_else(|| sibling().map(|team| (team, width)))
            });
            let (team, written) = joined.unwrap_or_else(|| {
                if !is_last {
                    read_by.insert(readers.clone(), teams.next_key());
                }
                let gives_terms = is_last && !readers.is_empty();
                let height = readers.iter().map(|&reader| teams[reader].height + 1).max().unwrap_or(0);
                (teams.push(TeamFacts { is_last, gives_terms, height, ..TeamFacts::default() }), width)
            });
            team_of[node] = team;
            teams[team].weight += weight;
            teams[team].width += written;
        }
        with_main_reader
    }

    fn count_stages(&mut self) {
        let (flow, mut stages) = (self.flow, self.flow.entry.table(0));
        for &node in &flow.nodes {
            let below = flow.sources(node).map(|source| stages[source]).max().unwrap_or(0);
            stages[node] = below + u32::from(flow.sum(node).is_some());
            let team = &mut self.teams[self.team_of[node]];
            team.stage = team.stage.max(stages[node]);
        }
    }

    /// A team whose readers are a few light last teams takes them in, which saves a level and the traffic.
    fn absorb_last_teams(&mut self) {
        let Self { flow, users, team_of, teams } = self;
        let members =
            KeyedLists::gather(teams.len(), || flow.nodes.iter().map(|&node| (team_of[node], node)));
        let mut order: Vec<_> = teams.keys().filter(|&team| !teams[team].is_last).collect();
        order.sort_by(|&a, &b| teams[b].weight.total_cmp(&teams[a].weight));
        let mut home: PrimaryMap<TeamId, TeamId> = teams.keys().collect();
        for team in order {
            let users = members[team].iter().flat_map(|&node| &users[node]);
            let mut readers: Vec<_> =
                users.map(|&user| team_of[user]).filter(|&reader| reader != team).collect();
            readers.sort_unstable();
            readers.dedup();
            let own = teams[team];
            let is_free = |&reader: &TeamId| {
                teams[reader].is_last && home[reader] == reader && teams[reader].stage == own.stage
            };
            let weight: f64 = readers.iter().map(|&reader| teams[reader].weight).sum();
            if readers.len() <= WIDEST && readers.iter().all(is_free) && weight <= 1.5 * own.weight + LIGHTEST
            {
                for reader in readers {
                    home[reader] = team;
                    teams[team].gives_terms |= teams[reader].gives_terms;
                }
                teams[team].weight += weight;
            }
        }
        flow.nodes.iter().for_each(|&node| team_of[node] = home[team_of[node]]);
    }

    /// Joins light teams that do the same and give their terms to the same sums, where they can add them too.
    fn batch_terms(&mut self) {
        let Self { flow, users, team_of, teams } = self;
        let (mut signatures, mut is_ordered) =
            (SecondaryMap::<TeamId, u64>::new(), SecondaryMap::<TeamId, bool>::new());
        for &node in flow.nodes.iter().filter(|&&node| teams[team_of[node]].gives_terms) {
            let sums: Vec<_> = users[node].iter().filter(|&&user| flow.sum(user).is_some()).collect();
            let team = team_of[node];
            is_ordered[team] |= sums.iter().filter_map(|&&sum| flow.sum(sum)).any(|sum| sum.in_order);
            signatures[team] = FxBuildHasher.hash_one((signatures[team], flow.actions[node], sums));
        }
        let mut alike: FxHashMap<u64, usize> = FxHashMap::default();
        teams.keys().for_each(|team| *alike.entry(signatures[team]).or_default() += 1);

        let mut home = SecondaryMap::<TeamId, Option<TeamId>>::new();
        let mut open: FxHashMap<(u64, u32), (TeamId, usize)> = FxHashMap::default();
        for &node in &flow.nodes {
            let team = team_of[node];
            let (TeamFacts { weight, stage, gives_terms, .. }, signature) = (teams[team], signatures[team]);
            if !gives_terms || is_ordered[team] {
                continue;
            }
            team_of[node] = *home[team].get_or_insert_with(|| {
                let wanted = ((LIGHTEST / weight.max(1.0)) as usize).min(alike[&signature] / 32);
                let (first, count) = open.entry((signature, stage)).or_insert((team, 0));
                if *count == 1 << wanted.clamp(1, LARGEST_BATCH).ilog2() {
                    (*first, *count) = (team, 0);
                }
                *count += 1;
                *first
            });
        }
    }
}
