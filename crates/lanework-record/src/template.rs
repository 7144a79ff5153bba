//! Text with values in it, for languages whose formats are strings.

use lanework_ir::{Format, FormatPiece, NumberStyle};

use crate::error::{Error, Result, require};
use crate::node::Node;

/// Reads a format of Rust's, such as `x = {:8.3e}`, with one of `values` for each pair of braces.
pub fn format_of(template: &str, values: &[Node]) -> Result<Format> {
    let (mut pieces, mut text, mut rest, mut left) = (Vec::new(), String::new(), template, values.iter());
    while let Some(brace) = rest.find(['{', '}']) {
        text += &rest[..brace];
        rest = &rest[brace..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text += &rest[..1];
            rest = &rest[2..];
            continue;
        }
        let unreadable =
            || Error::Invalid(format!("the format {template:?} does not suit {} values", values.len()));
        let (inside, after) =
            rest.strip_prefix('{').and_then(|it| it.split_once('}')).ok_or_else(unreadable)?;
        let options =
            if inside.is_empty() { inside } else { inside.strip_prefix(':').ok_or_else(unreadable)? };
        let letters = ["?", "e", "E", "x", "X", "o", "b"].into_iter().zip(&NumberStyle::ALL[1..]);
        let mut styles = letters.filter_map(|(letter, &style)| Some((options.strip_suffix(letter)?, style)));
        let (options, style) = styles.next().unwrap_or((options, NumberStyle::Display));
        let ty = left.next().ok_or_else(unreadable)?.ty();
        pieces.extend((!text.is_empty()).then(|| FormatPiece::Text(std::mem::take(&mut text))));
        pieces.push(FormatPiece::Value { ty, style, options: options.into() });
        rest = after;
    }
    require!(left.len() == 0, "the format {template:?} has no place for {} of its values", left.len());
    text += rest;
    pieces.extend((!text.is_empty()).then_some(FormatPiece::Text(text)));
    Ok(Format { pieces })
}
