//! `#[cfg]` inside a body, which rustc leaves for the attribute to see.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, Item, Meta, Stmt, parse_quote};

use super::{Lowerer, unsupported};
use crate::tokens::cfg_attributes;

impl Lowerer {
    /// The body to lower. A `#[cfg]` that it cannot honour becomes a compile error.
    pub fn configured(&mut self, mut body: Expr) -> Expr {
        statements_as_branches(&mut body);
        self.guards.extend(nothing_configured_out(&body));
        body
    }
}

/// Turns each `#[cfg(c)] statement` into `if cfg!(c) { statement }`, unless it declares something or gives a value.
fn statements_as_branches(body: &mut Expr) {
    struct Rewrite;

    impl VisitMut for Rewrite {
        fn visit_item_mut(&mut self, _: &mut Item) {}

        fn visit_block_mut(&mut self, block: &mut Block) {
            visit_mut::visit_block_mut(self, block);
            let last = block.stmts.len().saturating_sub(1);
            for (position, statement) in block.stmts.iter_mut().enumerate() {
                let is_effect = match &*statement {
                    Stmt::Expr(_, semicolon) => semicolon.is_some() || position < last,
                    Stmt::Macro(call) => call.semi_token.is_some() || position < last,
                    Stmt::Local(_) | Stmt::Item(_) => false,
                };
                if is_effect && let Ok((attributes, rest)) = split_attributes(statement) {
                    let conditions: Vec<_> = attributes.iter().filter_map(condition).collect();
                    if !conditions.is_empty() {
                        *statement = parse_quote!(if ::core::cfg!(all(#(#conditions),*)) { #rest };);
                    }
                }
            }
        }
    }

    Rewrite.visit_expr_mut(body);
}

/// The attributes of a statement, and the rest of it.
fn split_attributes(statement: &Stmt) -> syn::Result<(Vec<Attribute>, TokenStream)> {
    let split = |input: ParseStream| Ok((Attribute::parse_outer(input)?, input.parse()?));
    split.parse2(statement.to_token_stream())
}

/// Refuses a `#[cfg]` on a statement that could not become a branch.
pub fn refuse_conditional_compilation(statement: &Stmt) -> syn::Result<()> {
    let message = "device code cannot have `#[cfg]` inside it; write `if cfg!(..)`";
    let (attributes, _) = split_attributes(statement)?;
    cfg_attributes(&attributes).first().map_or(Ok(()), |attribute| unsupported(attribute, message))
}

/// The predicate of a `#[cfg]`.
pub fn condition(attribute: &Attribute) -> Option<&TokenStream> {
    match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => Some(&list.tokens),
        _ => None,
    }
}

/// The lowering keeps every element, field and argument, so no `#[cfg]` may remove one.
fn nothing_configured_out(body: &Expr) -> TokenStream {
    struct CfgSearch(TokenStream);

    impl Visit<'_> for CfgSearch {
        fn visit_item(&mut self, _: &Item) {}

        fn visit_arm(&mut self, arm: &syn::Arm) {
            visit::visit_arm(self, &syn::Arm { attrs: Vec::new(), ..arm.clone() });
        }

        fn visit_attribute(&mut self, attribute: &Attribute) {
            self.0.extend(condition(attribute).map(|condition| {
                quote_spanned! {attribute.span()=>
                    #[cfg(not(#condition))]
                    ::core::compile_error!("device code cannot leave this out by `#[cfg]`; choose with `if cfg!(..)`");
                }
            }));
        }
    }

    let mut search = CfgSearch(TokenStream::new());
    search.visit_expr(body);
    search.0
}
