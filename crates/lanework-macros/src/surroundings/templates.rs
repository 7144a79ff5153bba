//! The `impl`s that a `macro_rules!` or a macro's call spells out.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{ImplItemFn, ItemImpl};

use crate::tokens::any_ident;

/// What stands for each variable of a macro.
pub const VARIABLE: &str = "__Variable";

fn is_one_of(token: &TokenTree, spellings: &[&str]) -> bool {
    !matches!(token, TokenTree::Group(_)) && spellings.contains(&&*token.to_string())
}

fn is_body(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

/// The tokens with [`VARIABLE`] for each variable, and each repetition once.
fn filled(template: TokenStream) -> TokenStream {
    let (mut tokens, mut output) = (template.into_iter(), TokenStream::new());
    while let Some(token) = tokens.next() {
        let is_filled = is_one_of(&token, &["$"]);
        output.extend(match if is_filled { tokens.next() } else { Some(token) } {
            Some(TokenTree::Group(repeated)) if is_filled => {
                tokens.find(|token| is_one_of(token, &["*", "+", "?"]));
                filled(repeated.stream())
            }
            Some(TokenTree::Group(group)) => {
                TokenTree::from(Group::new(group.delimiter(), filled(group.stream()))).into()
            }
            _ if is_filled => TokenTree::from(format_ident!("{VARIABLE}")).into(),
            other => other.into_iter().collect::<TokenStream>(),
        });
    }
    output
}

/// The functions of a block. Of one that does not parse, the signature or the name is kept.
fn functions(block: &[TokenTree]) -> TokenStream {
    let function = |start: usize| {
        let length = block[start..].iter().position(is_body).map_or(0, |body| body + 1);
        let (whole, name) = (&block[start..][..length], &block[start + 1]);
        let (whole, signature) = (quote!(#(#whole)*), &whole[..length.saturating_sub(1)]);
        let forms = [whole, quote!(#(#signature)* {}), quote!(fn #name(self) {})];
        forms.into_iter().find(|form| syn::parse2::<ImplItemFn>(form.clone()).is_ok()).unwrap_or_default()
    };
    let is_start = |&start: &usize| {
        is_one_of(&block[start], &["fn"]) && matches!(block.get(start + 1), Some(TokenTree::Ident(_)))
    };
    (0..block.len()).filter(is_start).map(function).collect()
}

/// The `impl`s in the tokens of a macro, each with whether it is marked.
pub fn impls_in(template: &TokenStream) -> Vec<(ItemImpl, bool)> {
    let mut found = Vec::new();
    if any_ident(template, &|word| word == "impl") {
        search(filled(template.clone()), &mut found);
    }
    found
}

fn search(tokens: TokenStream, found: &mut Vec<(ItemImpl, bool)>) {
    let tokens = Vec::from_iter(tokens);
    for item in tokens.split_inclusive(|token| is_body(token) || is_one_of(token, &[";"])) {
        if let [header @ .., TokenTree::Group(block)] = item
            && let Some(start) = header.iter().position(|token| is_one_of(token, &["impl"]))
            && let (attributes, header) = header.split_at(start)
            && let functions = functions(&Vec::from_iter(block.stream()))
            && let Ok(block) = syn::parse2(quote!(#(#header)* { #functions }))
        {
            found.push((block, any_ident(&quote!(#(#attributes)*), &|word| word == "device")));
        }
        for token in item {
            if let TokenTree::Group(group) = token {
                search(group.stream(), found);
            }
        }
    }
}
