//! `#[unroll]` on a loop. rustc knows no such attribute, so each becomes a call that does nothing on the host.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Expr, Item, Meta, Stmt, parse_quote_spanned};

/// Rewrites the hints in an item. They are gone from it even if one is wrong.
pub fn apply(item: &mut Item) -> syn::Result<()> {
    let mut hints = Hints(Ok(()));
    hints.visit_item_mut(item);
    hints.0
}

/// As [`apply`], for the body of `staged!`.
pub fn apply_to_expression(expression: &mut Expr) -> syn::Result<()> {
    let mut hints = Hints(Ok(()));
    hints.visit_expr_mut(expression);
    hints.0
}

struct Hints(syn::Result<()>);

impl VisitMut for Hints {
    fn visit_block_mut(&mut self, block: &mut Block) {
        for mut statement in std::mem::take(&mut block.stmts) {
            if let Stmt::Expr(expression, _) = &mut statement
                && let Some((attributes, keyword)) = loop_parts(expression)
                && let Some(hint) = attributes.extract_if(.., |it| is_hint(it)).last()
            {
                let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
                match rounds(&hint, keyword) {
                    Ok(rounds) => block.stmts.push(parse_quote_spanned!(keyword=> #(#conditions)* ::lanework::__private::unroll(#rounds);)),
                    Err(error) => self.0 = Err(error),
                }
            }
            block.stmts.push(statement);
        }
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        if let Some(stray) = attributes.extract_if(.., |it| is_hint(it)).last() {
            self.0 = Err(Error::new_spanned(
                stray,
                "`#[unroll]` goes on a `for` or `while` loop that is a statement",
            ));
        }
    }
}

fn is_hint(attribute: &Attribute) -> bool {
    attribute.path().is_ident("unroll")
}

/// The attributes of a loop, and the position that its staged form has.
fn loop_parts(expression: &mut Expr) -> Option<(&mut Vec<Attribute>, Span)> {
    match expression {
        Expr::ForLoop(rounds) => Some((&mut rounds.attrs, rounds.for_token.span)),
        Expr::While(rounds) => Some((&mut rounds.attrs, rounds.while_token.span)),
        _ => None,
    }
}

fn rounds(hint: &Attribute, span: Span) -> syn::Result<Expr> {
    if let Meta::Path(_) = hint.meta {
        return Ok(parse_quote_spanned!(span=> 0xffff_ffff_u32));
    }
    let wrong = |_| Error::new_spanned(hint, "write `#[unroll]`, `#[unroll(4)]` or `#[unroll(never)]`");
    Ok(match hint.parse_args().map_err(wrong)? {
        Expr::Path(name) if name.path.is_ident("never") => parse_quote_spanned!(span=> 1_u32),
        Expr::Lit(count) => Expr::Lit(count),
        count => parse_quote_spanned!(span=> (#count) as u32),
    })
}
