//! Searching and rewriting token streams.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};

const PRIMITIVES: [&str; 13] =
    ["bool", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f32", "f64"];

pub fn is_primitive(ident: &Ident) -> bool {
    PRIMITIVES.iter().any(|name| ident == name)
}

/// Whether some identifier in `tokens` satisfies `test`.
pub fn any_ident(tokens: &impl ToTokens, test: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.to_token_stream().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => test(&ident),
        TokenTree::Group(group) => any_ident(&group.stream(), test),
        _ => false,
    })
}

/// Rewrites identifiers. `replace` sees each with the tokens after it, and gives what stands for it and how
/// many of those it used up.
pub fn rewrite(
    tokens: TokenStream,
    replace: &impl Fn(&Ident, &[TokenTree]) -> Option<(TokenStream, usize)>,
) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let (mut rest, mut output) = (&tokens[..], TokenStream::new());
    while let [token, after @ ..] = rest {
        rest = after;
        match token {
            TokenTree::Ident(ident) if let Some((replacement, used)) = replace(ident, after) => {
                output.extend(replacement);
                rest = &after[used..];
            }
            TokenTree::Group(group) => {
                let mut rewritten = Group::new(group.delimiter(), rewrite(group.stream(), replace));
                rewritten.set_span(group.span());
                rewritten.to_tokens(&mut output);
            }
            _ => token.to_tokens(&mut output),
        }
    }
    output
}

/// Whether two pieces of syntax are spelled alike.
pub fn same(a: &impl ToTokens, b: &impl ToTokens) -> bool {
    a.to_token_stream().to_string() == b.to_token_stream().to_string()
}

/// Whether a name is spelled like that of a type or a constant.
pub fn is_capitalised(ident: &Ident) -> bool {
    ident.to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

/// The path with no generic arguments.
pub fn without_arguments(path: &syn::Path) -> syn::Path {
    let mut path = path.clone();
    path.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
    path
}

/// The path with another last name.
pub fn renamed(path: &syn::Path, name: Ident) -> syn::Path {
    let mut path = path.clone();
    path.segments.last_mut().expect("a path has a name").ident = name;
    path
}

/// The `#[cfg]`s among some attributes.
pub fn cfg_attributes(attributes: &[syn::Attribute]) -> Vec<&syn::Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect()
}

/// Generated code keeps the user's spans, so lints would blame the user for its shape.
pub fn allow_lints() -> TokenStream {
    quote! {
        #[allow(
            unused, unreachable_code, unreachable_pub, non_camel_case_types, non_snake_case, missing_docs,
            private_bounds, private_interfaces, redundant_semicolons, irrefutable_let_patterns,
            break_with_label_and_loop, unused_qualifications, missing_debug_implementations,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

/// The names and numbers in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}
