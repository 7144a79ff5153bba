//! `if a && let b = c`, as the nested `if`s that it means.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{BinOp, Block, Expr, ExprIf, Lifetime, parse_quote_spanned};

use super::Lowerer;
use super::syntax::block_diverges;

/// The operands of a chain of `&&`.
fn links(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
            [links(&both.left), links(&both.right)].concat()
        }
        single => vec![single],
    }
}

/// Whether a condition has a `let` beside something else.
pub fn is_chain(condition: &Expr) -> bool {
    let links = links(condition);
    links.len() > 1 && links.iter().any(|link| matches!(link, Expr::Let(_)))
}

impl Lowerer {
    /// The same choice without a chain, if its condition is one.
    pub fn unchained(&mut self, branch: &ExprIf) -> Option<Expr> {
        let span = Some(branch.if_token.span).filter(|_| is_chain(&branch.cond))?;
        let nest = |innermost: Block| {
            let around = |inner: Block, link: &Expr| parse_quote_spanned!(link.span()=> { if #link #inner });
            links(&branch.cond).into_iter().rfold(innermost, around)
        };
        let then = &branch.then_branch;
        let Some((_, otherwise)) = &branch.else_branch else {
            let nested = nest(then.clone());
            return Some(parse_quote_spanned!(span=> #nested));
        };
        let label = Lifetime::new(&format!("'{}", self.fresh("chain", span)), Span::call_site());
        let nested = nest(if block_diverges(then) {
            then.clone()
        } else {
            parse_quote_spanned!(span=> { break #label (#then); })
        });
        Some(parse_quote_spanned!(span=> #label: { #nested; #otherwise }))
    }
}
