//! Unary and binary operators, and compound assignments.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprUnary, UnOp};

use super::flow::Arm;
use super::syntax::{indices_of, is_harmless, is_typed_by_use, peel};
use super::variables::VariableKind;
use super::{Lowered, Lowerer};
use crate::tokens::any_ident;

/// Each operator that a trait of `std::ops` stands for, with the name of its method.
const METHODS: [(&str, &str); 10] = [
    ("+", "add"),
    ("-", "sub"),
    ("*", "mul"),
    ("/", "div"),
    ("%", "rem"),
    ("&", "bitand"),
    ("|", "bitor"),
    ("^", "bitxor"),
    ("<<", "shl"),
    (">>", "shr"),
];

/// The method of `OperandPair` for such an operator, and whether that assigns.
fn method_of(operator: BinOp) -> Option<(Ident, bool)> {
    let spelled = quote!(#operator).to_string();
    let (_, method) = METHODS.iter().find(|(own, _)| *own == spelled.trim_end_matches('='))?;
    let suffix = if spelled.ends_with('=') { "_assign" } else { "" };
    Some((format_ident!("operate_{method}{suffix}", span = operator.span()), !suffix.is_empty()))
}

impl Lowerer {
    pub fn unary(&mut self, unary: &ExprUnary) -> Lowered {
        let (span, operand) = (unary.op.span(), self.expression(&unary.expr)?);
        let method =
            Ident::new(if matches!(unary.op, UnOp::Neg(_)) { "operate_neg" } else { "operate_not" }, span);
        Ok(quote_spanned!(span=> __rt::OperandPair(#operand, ()).#method()))
    }

    pub fn binary(&mut self, binary: &ExprBinary) -> Lowered {
        let (operator, span) = (binary.op, binary.op.span());
        match method_of(operator) {
            Some((method, true)) => return self.compound_assignment(binary, &method),
            Some((method, false)) => {
                let (left, right) = (self.expression(&binary.left)?, self.expression(&binary.right)?);
                return Ok(quote_spanned!(span=> __rt::OperandPair(#left, #right).#method()));
            }
            None => {}
        }
        let is_slice = |side: &Expr| matches!(peel(side), Expr::Index(_)) && self.has_elements(side);
        if is_slice(&binary.left) || is_slice(&binary.right) {
            let (left, right) = (&binary.left, &binary.right);
            return self.binary(&syn::parse_quote!(&(#left)[..] #operator &(#right)[..]));
        }
        let left = self.expression(&binary.left)?;
        let literal = |value: bool| move |_: &mut Self| Ok(Arm::value(quote!(__rt::literal(#value))));
        let right = |this: &mut Self| this.expression(&binary.right);
        match operator {
            BinOp::And(_) if !is_harmless(&binary.right) => {
                self.branch(span, &left, |this| this.arm(&binary.right), literal(false))
            }
            BinOp::Or(_) if !is_harmless(&binary.right) => {
                self.branch(span, &left, literal(true), |this| this.arm(&binary.right))
            }
            BinOp::And(_) => right(self).map(|right| quote_spanned!(span=> (#left & #right))),
            BinOp::Or(_) => right(self).map(|right| quote_spanned!(span=> (#left | #right))),
            _ => {
                let relation = match operator {
                    BinOp::Eq(_) => "eq",
                    BinOp::Ne(_) => "ne",
                    BinOp::Lt(_) => "lt",
                    BinOp::Le(_) => "le",
                    BinOp::Gt(_) => "gt",
                    _ => "ge",
                };
                let (method, right) = (format_ident!("operate_{relation}", span = span), right(self)?);
                // A staged number compares with more types than a plain one, which would leave this one open.
                let tie =
                    is_typed_by_use(&binary.right).then(|| quote_spanned!(span=> let _ = [&left, &right];));
                Ok(quote_spanned!(span=> (match (#left, #right) {
                    (left, right) => { #tie __rt::holds(|| __rt::OperandPair(&left, &right).#method()) }
                })))
            }
        }
    }

    /// Rust evaluates the right side first if both are numbers, and else the left.
    fn compound_assignment(&mut self, binary: &ExprBinary, method: &Ident) -> Lowered {
        let (span, mut setup) = (binary.op.span(), TokenStream::new());
        let (name, value) = (self.fresh("value", span), self.expression(&binary.right)?);
        let target = self.locate(&binary.left, &mut setup)?;
        let target = self.reindexed(target, &binary.left, &quote!(to_update()), &mut setup);
        let apply =
            |place: &TokenStream| quote_spanned!(span=> __rt::OperandPair(&mut #place, #name).#method());
        let update = self.modify(&target, binary.left.span(), apply);
        if !self.may_interfere(&indices_of(&binary.left), &binary.right) {
            return Ok(quote!(({ let #name = #value; #setup #update })));
        }
        // rustc must have seen both sides before it can answer, so the first round only asks.
        let ([sides, order, early], old) =
            (["sides", "order", "early"].map(|role| self.fresh(role, span)), target.read(span));
        Ok(quote_spanned!(span=> ({
            let (#sides, mut #order) = (__rt::Sides(::core::marker::PhantomData), ::core::option::Option::None);
            loop {
                if let ::core::option::Option::Some(#order) = #order {
                    let #early = if #order { ::core::option::Option::Some(#value) } else { ::core::option::Option::None };
                    #setup
                    let #name = if let ::core::option::Option::Some(#early) = #early { #early } else { #value };
                    #sides.are_those_of(|| (#old, #name));
                    break #update;
                }
                #order = ::core::option::Option::Some(#sides.right_comes_first());
            }
        })))
    }

    /// Whether it may matter which of the two is evaluated first. Every lowering of a body gives the same answer.
    fn may_interfere(&self, indices: &[&Expr], value: &Expr) -> bool {
        let is_computed = |expression: &Expr| !matches!(peel(expression), Expr::Lit(_));
        if !indices.iter().any(|it| is_computed(it)) || !is_computed(value) {
            return false;
        }
        let (indices, value) = (quote!(#(#indices,)*), quote!(#value));
        let kind = |name: &Ident| {
            self.variables.in_scope().filter(|it| it.written == *name).last().map(|it| &it.kind)
        };
        let is_changeable = |name: &Ident| match kind(name) {
            Some(
                VariableKind::Value { mutable }
                | VariableKind::Reference { mutable, .. }
                | VariableKind::Alias { mutable, .. },
            ) => *mutable,
            other => other.is_some(),
        };
        let changes_anything = |name: &Ident| {
            matches!(kind(name), Some(VariableKind::Closure)) || name.to_string().starts_with("atomic_")
        };
        let is_shared = |name: &Ident| is_changeable(name) && any_ident(&value, &|other| other == name);
        let both = quote!(#indices #value);
        let may_vary = |name: &Ident| is_changeable(name) || changes_anything(name);
        any_ident(&indices, &changes_anything)
            || any_ident(&value, &changes_anything) && any_ident(&indices, &may_vary)
            || any_ident(&indices, &is_shared) && may_change(&both)
    }
}

/// Whether it has a call or a block, without which an expression changes nothing.
fn may_change(expression: &TokenStream) -> bool {
    use proc_macro2::{Delimiter, TokenTree};
    let tokens: Vec<_> = expression.clone().into_iter().collect();
    tokens.iter().enumerate().any(|(position, token)| match token {
        TokenTree::Group(group) => {
            let follows_name = match tokens[..position].last() {
                Some(TokenTree::Punct(punct)) => punct.as_char() == '>',
                other => other.is_some(),
            };
            group.delimiter() == Delimiter::Brace
                || group.delimiter() == Delimiter::Parenthesis && follows_name
                || may_change(&group.stream())
        }
        _ => false,
    })
}
