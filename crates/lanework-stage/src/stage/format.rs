//! `println!`, `assert!` and `panic!`.

use lanework_ir::{CheckKind, Format, FormatPiece, NumberStyle, Type};

use crate::trace::{Compute, Node, record};
use crate::value::{Held, Val, leaves};

/// The values that a fault carries to the host.
const FAULT_DETAILS: usize = 2;

/// Text under construction, with the values that go in it.
#[derive(Default)]
pub struct Message {
    format: Format,
    values: Vec<Node>,
}

impl Message {
    /// Appends a number, or the list of the numbers in an array or a struct.
    pub fn value<T: Held>(self, value: T, style: NumberStyle, options: &str) -> Self {
        let is_list = T::LEAVES != 1;
        let mut message = self.text(if is_list { "[" } else { "" });
        for (position, node) in leaves(value).into_iter().enumerate() {
            let node = T::HALF.map_or(node, |format| crate::trace::widen(format, node));
            message = message.text(if position > 0 { ", " } else { "" });
            message.format.pieces.push(FormatPiece::Value { ty: node.ty(), style, options: options.into() });
            message.values.push(node);
        }
        message.text(if is_list { "]" } else { "" })
    }

    /// Appends text.
    pub fn text(mut self, text: &str) -> Self {
        match self.format.pieces.last_mut() {
            Some(FormatPiece::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.format.pieces.push(FormatPiece::Text(text.into())),
        }
        self
    }

    /// Sends it to the host's standard output.
    #[track_caller]
    pub fn send(self) {
        record(|recorder| recorder.print(self.format, &self.values));
    }

    /// Faults with it unless `ok` holds. Values past those that a fault carries are shown as `?`.
    #[track_caller]
    pub fn assert(mut self, ok: Val<bool>) {
        let is_value = |piece: &&mut FormatPiece| matches!(piece, FormatPiece::Value { .. });
        for piece in self.format.pieces.iter_mut().filter(is_value).skip(FAULT_DETAILS) {
            *piece = FormatPiece::Text("?".into());
        }
        let mut details = [Node::of(0u64); FAULT_DETAILS];
        for (detail, value) in details.iter_mut().zip(self.values) {
            let bits = if value.ty() == Type::Bool { value } else { value.bitcast(value.ty().unsigned()) };
            *detail = bits.cast(Type::U64);
        }
        record(|recorder| recorder.check(ok.0, details, || CheckKind::Panic(self.format)));
    }
}
