//! Expressions: the dispatch, and the simple cases.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    BinOp, Expr, ExprBinary, ExprCast, ExprClosure, ExprPath, ExprRange, Lit, Pat, RangeLimits, ReturnType,
    UnOp,
};

use super::flow::Arm;
use super::syntax::{diverges, is_harmless, peel, single_name};
use super::variables::VariableKind;
use super::{ArenaName, Lowered, Lowerer, unsupported};
use crate::tokens::is_capitalised;

/// Stages a value of the host: plain numbers become constants.
pub fn lift(value: &(impl quote::ToTokens + Spanned)) -> TokenStream {
    quote_spanned!(value.span()=> __rt::Lift(#value).lift(#ArenaName))
}

/// Whether it is a number as written, with its sign: `-128i8` must not be negated after it is lifted.
fn is_number(expression: &Expr) -> bool {
    match peel(expression) {
        Expr::Lit(literal) => {
            matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_))
        }
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_number(&unary.expr),
        _ => false,
    }
}

impl Lowerer {
    pub fn expression(&mut self, expression: &Expr) -> Lowered {
        let span = expression.span();
        match expression {
            _ if is_number(expression) => Ok(quote_spanned!(span=> __rt::literal(#expression))),
            Expr::Group(_) | Expr::Paren(_) => self.expression(peel(expression)),
            Expr::Lit(literal) if matches!(literal.lit, Lit::Str(_)) => Ok(quote!(#literal)),
            Expr::Path(path) => self.path(expression, path),
            Expr::Field(_) | Expr::Index(_) | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }) => {
                self.read(expression)
            }
            Expr::Unary(unary) => {
                let (operator, operand) = (unary.op, self.expression(&unary.expr)?);
                Ok(quote_spanned!(span=> (#operator #operand)))
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assignment) => {
                let (name, value) = (self.fresh("value", span), self.expression(&assignment.right)?);
                let write = self.assign(&assignment.left, &quote!(#name))?;
                Ok(quote!(({ let #name = #value; #write })))
            }
            Expr::Reference(borrow) if borrow.mutability.is_some() => unsupported(
                borrow,
                "in device code `&mut` must be an argument, a whole `let` or the head of a `for`",
            ),
            Expr::Reference(_) => self.argument(expression),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Array(array) => self.list(&array.elems).map(|elements| quote_spanned!(span=> [#elements])),
            Expr::Tuple(tuple) => self.list(&tuple.elems).map(|elements| quote_spanned!(span=> (#elements))),
            Expr::Repeat(repeat) => {
                let (element, length) = (self.expression(&repeat.expr)?, &repeat.len);
                Ok(quote_spanned!(span=> [#element; #length]))
            }
            Expr::Range(range) => self.range(range),
            Expr::Struct(literal) => self.struct_literal(literal),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call, false),
            Expr::Closure(closure) => self.closure(closure, false),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Const(block) => Ok(lift(block)),
            Expr::Block(block) => match &block.label {
                Some(label) => self.labelled_block(&label.name, expression, &block.block),
                None => self.block(&block.block).map(|block| quote!((#block))),
            },
            Expr::If(branch) => self.if_else(branch),
            Expr::Match(choice) => self.match_arms(choice),
            Expr::Loop(rounds) => {
                self.endless_loop(rounds.loop_token.span, &rounds.label, diverges(expression), |this| {
                    this.block_arm(&rounds.body)
                })
            }
            Expr::While(rounds) => self.while_loop(rounds),
            Expr::ForLoop(rounds) => self.for_loop(rounds),
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => self.jump(expression),
            Expr::Let(_) => {
                unsupported(expression, "device code cannot chain `let` with `&&`; nest two `if`s")
            }
            Expr::Try(question) => {
                unsupported(&question.question_token, "device code has no `?`; test a `bool` and `return`")
            }
            Expr::Unsafe(block) => unsupported(
                &block.unsafe_token,
                "device code is always safe; to drop the checks, launch it `unchecked`",
            ),
            Expr::Lit(_) => {
                unsupported(expression, "device code has no such literal; use a number, or a byte as `b'a'`")
            }
            _ => unsupported(
                expression,
                "device code cannot evaluate this; compute it on the host, inside `host!(..)`",
            ),
        }
    }

    /// Expressions, each followed by a comma.
    fn list<'a>(&mut self, elements: impl IntoIterator<Item = &'a Expr>) -> Lowered {
        elements.into_iter().map(|element| self.expression(element).map(|value| quote!(#value,))).collect()
    }

    fn read(&mut self, expression: &Expr) -> Lowered {
        let mut setup = TokenStream::new();
        let value = self.locate(expression, &mut setup)?.read(expression.span());
        Ok(if setup.is_empty() { value } else { quote!(({ #setup #value })) })
    }

    fn path(&mut self, expression: &Expr, path: &ExprPath) -> Lowered {
        let span = path.span();
        if let Some(variable) = single_name(expression).and_then(|name| self.variables.find(name)).cloned() {
            return match variable.kind {
                VariableKind::Value { .. } => Ok(quote::ToTokens::into_token_stream(variable.at(span))),
                VariableKind::Stored | VariableKind::Untyped => self.read(expression),
                // Only as an argument may a mutable reference be used to write.
                VariableKind::Reference { .. } | VariableKind::Alias { .. } => {
                    let mut setup = TokenStream::new();
                    let located = self.locate_referent(expression, &mut setup)?;
                    let reference = self.borrow(&located, false, setup, span);
                    Ok(quote!((#reference)))
                }
            };
        }
        match path.path.segments.last() {
            Some(last) if last.ident == "None" => {
                unsupported(path, "device code has no `Option`; keep a `bool` beside the value")
            }
            Some(last) if is_capitalised(&last.ident) || self.is_capture(expression) => Ok(lift(path)),
            _ => self.function_path(path).map(|(callee, _)| callee),
        }
    }

    fn binary(&mut self, binary: &ExprBinary) -> Lowered {
        use BinOp::*;
        let (operator, span) = (binary.op, binary.op.span());
        if let AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_) | BitAndAssign(_)
        | BitOrAssign(_) | BitXorAssign(_) | ShlAssign(_) | ShrAssign(_) = operator
        {
            let (name, value, mut setup) =
                (self.fresh("value", span), self.expression(&binary.right)?, TokenStream::new());
            let target = self.locate(&binary.left, &mut setup)?;
            let update = self.modify(
                &target,
                binary.left.span(),
                |place| quote_spanned!(span=> #place #operator #name),
            );
            return Ok(quote!(({ let #name = #value; #setup #update })));
        }
        let left = self.expression(&binary.left)?;
        let literal = |value: bool| move |_: &mut Self| Ok(Arm::value(quote!(__rt::literal(#value))));
        let right = |this: &mut Self| this.expression(&binary.right);
        match operator {
            And(_) if !is_harmless(&binary.right) => self.branch(span, &left, |this| this.arm(&binary.right), literal(false)),
            Or(_) if !is_harmless(&binary.right) => self.branch(span, &left, literal(true), |this| this.arm(&binary.right)),
            And(_) => right(self).map(|right| quote_spanned!(span=> (#left & #right))),
            Or(_) => right(self).map(|right| quote_spanned!(span=> (#left | #right))),
            Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_) => right(self).map(|right| {
                quote_spanned!(span=> (match (#left, #right) { (left, right) => __rt::holds(|| left #operator right) }))
            }),
            _ => right(self).map(|right| quote_spanned!(span=> (#left #operator #right))),
        }
    }

    fn cast(&mut self, cast: &ExprCast) -> Lowered {
        let (span, target) = (cast.as_token.span, self.types.stage(&cast.ty)?);
        // The target decides the type of a literal: `0xFFFF_FFFF as u64`.
        if is_number(&cast.expr) || matches!(peel(&cast.expr), Expr::Lit(_)) {
            return Ok(quote_spanned!(span=> __rt::literal(#cast)));
        }
        let value = self.expression(&cast.expr)?;
        Ok(quote_spanned!(span=> ::core::convert::identity::<#target>(__rt::cast(#value))))
    }

    fn range(&mut self, range: &ExprRange) -> Lowered {
        let Some(start) = &range.start else {
            return unsupported(range, "outside an index, a range in device code needs its start");
        };
        let (start, inclusive) = (self.expression(start)?, matches!(range.limits, RangeLimits::Closed(_)));
        let end = range.end.as_ref().map_or(Ok(quote!(__rt::greatest())), |end| self.expression(end))?;
        Ok(
            quote_spanned!(range.span()=> (__rt::StagedRange { start: #start, end: #end, inclusive: #inclusive })),
        )
    }

    /// `is_outermost` is set for the closure of `staged!`, whose signature is symbolic already.
    pub fn closure(&mut self, closure: &ExprClosure, is_outermost: bool) -> Lowered {
        let (mark, mut parameters, mut bindings) = (self.variables.mark(), Vec::new(), TokenStream::new());
        let stage =
            |this: &Self, ty: &syn::Type| if is_outermost { Ok(ty.clone()) } else { this.types.stage(ty) };
        for input in &closure.inputs {
            let (pattern, written) = match input {
                Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
                pattern => (pattern, None),
            };
            let (name, ty) = (
                self.fresh("parameter", pattern.span()),
                written.map(|ty| stage(self, ty)).transpose()?.into_iter(),
            );
            parameters.push(quote!(#name #(: #ty)*));
            bindings.extend(self.bind_parameter(pattern, &name, written)?);
        }
        let result = match &closure.output {
            ReturnType::Type(_, ty) => stage(self, ty)?,
            ReturnType::Default => syn::parse_quote!(_),
        };
        let (capture, mut body) = (closure.capture, self.function_body(&closure.body, &quote!(#result))?);
        self.variables.release(mark);
        if is_outermost {
            body = quote!(let #ArenaName = &__rt::Arena::new(); #body);
        }
        Ok(
            quote_spanned!(closure.or1_token.span=> (#capture |#(#parameters),*| -> #result { #bindings #body })),
        )
    }
}
