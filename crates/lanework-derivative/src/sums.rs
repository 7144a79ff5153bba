//! Recognises loops that only add terms up. Each round then has the same cotangents, so the rounds can be
//! differentiated in their own order, with nothing kept.

use lanework_ir::{Binary, Op};

use crate::normal::{PartForm, PartId, PartTable};
use crate::slopes::for_each_source;

/// How a value depends on the state.
#[derive(Clone, Copy, PartialEq)]
enum Dependence {
    Free,
    /// It is that part of the state, plus something free.
    Total(usize),
    Other,
}

/// Whether the body of a loop only adds to the parts of its state that are `carried`.
pub fn only_adds(parts: &PartTable, body: PartId, carried: &[bool]) -> bool {
    let own =
        |slot| if carried.get(slot) == Some(&true) { Dependence::Total(slot) } else { Dependence::Free };
    let params: Vec<_> = (0..parts[body].params.len()).map(own).collect();
    let next = dependences(parts, body, &params);
    parts[body].facts.writes.is_empty()
        && (0..next.len()).all(|slot| !carried[slot] || next[slot] == own(slot))
}

fn dependences(parts: &PartTable, id: PartId, params: &[Dependence]) -> Vec<Dependence> {
    use Dependence::*;
    let all = |dependence| vec![dependence; parts[id].results.len()];
    let code = match &parts[id].shape {
        _ if params.iter().all(|&it| it == Free) => return all(Free),
        PartForm::Straight { code, .. } => code,
        PartForm::Unit { body, .. } => return dependences(parts, *body, params),
        PartForm::Guarded(inner) => return dependences(parts, *inner, &params[1..]),
        PartForm::While { body, .. } => {
            let next = dependences(parts, *body, params);
            return if params.starts_with(&next) { next } else { all(Other) };
        }
        PartForm::Ruled { .. } => return all(Other),
    };
    let (mut of, mut returned) = (code.table(Free), Vec::new());
    for value in code.values() {
        of[value] = match code.op(value) {
            Op::Param(index) => params[index as usize],
            Op::Result { index, .. } => returned[index as usize],
            Op::Store(_, stored) if of[stored] != Free => return all(Other),
            _ if let Some(callee) = PartId::called_by(code, value) => {
                let arguments: Vec<_> = code.listed(value).iter().map(|&argument| of[argument]).collect();
                if !parts[callee].facts.writes.is_empty() && arguments.iter().any(|&it| it != Free) {
                    return all(Other);
                }
                returned = dependences(parts, callee, &arguments);
                Free
            }
            Op::Binary(Binary::Add | Binary::AddAnyOrder | Binary::Sub, a, b) if of[b] == Free => of[a],
            Op::Binary(Binary::Add | Binary::AddAnyOrder, a, b) if of[a] == Free => of[b],
            Op::Fma(a, b, c) if of[a] == Free && of[b] == Free => of[c],
            Op::Select(_, a, b) if of[a] == of[b] => of[a],
            _ => {
                let mut is_free = true;
                for_each_source(code, value, |_, source| is_free &= of[source] == Free);
                if is_free { Free } else { Other }
            }
        };
    }
    parts.returned(id).iter().map(|&value| of[value]).collect()
}
