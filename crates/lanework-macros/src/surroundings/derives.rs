//! The traits that a type derives beside `DeviceValue`. rustc shows a derive only the attributes after its own.

use std::collections::HashMap;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::tokens::words;

/// The words by which the attributes of a type are found: one inside them, and those after them.
const LANDMARKS: [&str; 3] = ["DeviceValue", "struct", "enum"];

/// Stands between a landmark and its position.
const AT: &str = "__ends_at_";

/// For the end of each landmark in a file, the traits that are surely derived with it.
#[derive(Default)]
pub struct DeriveLists(HashMap<usize, Vec<String>>);

/// The traits of Rust's in a list. One that has the path of another crate may mean anything.
pub fn listed(list: &TokenStream) -> Vec<String> {
    let of_rust = |path: &str| {
        let (modules, name) = path.trim_start_matches("::").rsplit_once("::").unwrap_or(("std", path));
        matches!(modules.split("::").next(), Some("std" | "core")).then(|| name.to_owned())
    };
    list.to_string().replace(char::is_whitespace, "").split(',').filter_map(of_rust).collect()
}

/// The positions of the landmarks in some tokens.
fn landmarks(tokens: &impl ToString) -> Vec<usize> {
    words(&tokens.to_string()).filter_map(|word| word.split_once(AT)?.1.parse().ok()).collect()
}

/// The lists in an attribute, each with whether it is all of that, and so under no `cfg_attr`.
fn lists_in(attribute: TokenStream) -> Vec<(TokenStream, bool)> {
    let tokens = Vec::from_iter(attribute);
    let lists = |pair: &[TokenTree]| match pair {
        [TokenTree::Ident(name), TokenTree::Group(list)] if name == "derive" => vec![(list.stream(), true)],
        [_, TokenTree::Group(inner)] => {
            lists_in(inner.stream()).into_iter().map(|(list, _)| (list, false)).collect()
        }
        _ => Vec::new(),
    };
    tokens.windows(2).flat_map(lists).collect()
}

impl DeriveLists {
    pub fn of(text: &str) -> Self {
        // Tokens that are made of a text have no positions, so each landmark gets its own as a suffix.
        let ends_of = |word| text.match_indices(word).map(|(start, word)| start + word.len());
        let mut ends = Vec::from_iter(LANDMARKS.into_iter().flat_map(ends_of));
        ends.sort_unstable();
        let (mut numbered, mut done, mut lists) = (String::new(), 0, Self::default());
        for end in ends {
            numbered += &format!("{}{AT}{end}", &text[done..end]);
            done = end;
        }
        lists.read((numbered + &text[done..]).parse().unwrap_or_default());
        lists
    }

    fn read(&mut self, tokens: TokenStream) {
        let (mut found, mut certain, mut is_attribute) = (Vec::new(), Vec::new(), false);
        for token in tokens {
            match &token {
                TokenTree::Group(group) if is_attribute && group.delimiter() == Delimiter::Bracket => {
                    for (list, is_certain) in lists_in(group.stream()) {
                        certain.extend(listed(&list).into_iter().filter(|_| is_certain));
                        self.0.extend(landmarks(&list).into_iter().map(|end| (end, listed(&list))));
                        found.extend(landmarks(&list));
                    }
                }
                TokenTree::Group(group) => self.read(group.stream()),
                TokenTree::Punct(punct) if !matches!(punct.as_char(), ',' | ';') => {}
                TokenTree::Ident(word) if word == "pub" => {}
                _ if certain.is_empty() => found.clear(),
                // The attributes of one item end here.
                _ => {
                    for end in found.drain(..).chain(landmarks(&token)) {
                        self.0.entry(end).or_default().extend(certain.clone());
                    }
                    certain.clear();
                }
            }
            is_attribute = matches!(token, TokenTree::Punct(punct) if punct.as_char() == '#');
        }
    }

    /// The traits that are derived with the landmark that ends at `position`.
    pub fn at(&self, position: usize) -> Vec<String> {
        self.0.get(&position).cloned().unwrap_or_default()
    }
}
