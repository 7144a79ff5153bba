//! `loop`, `while` and `for`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprForLoop, ExprWhile, Label, Pat};

use super::flow::{Arm, Leavable, LeavableKind};
use super::pattern::Scrutinee;
use super::place::Located;
use super::syntax::peel;
use super::{ArenaName, Lowered, Lowerer, unsupported};

/// What a sequence in the head of a `for` yields.
enum Yielded {
    Value,
    /// The `TypedPlace` of an element, which stands for a reference to it.
    Element {
        slice: Located,
        mutable: bool,
    },
    Pair(Box<Yielded>, Box<Yielded>),
}

impl Lowerer {
    /// Lowers a loop's body, and tells whether it has a `break` or a `continue`.
    fn loop_body(
        &mut self,
        label: &Option<Label>,
        recorder: &Ident,
        state: &Ident,
        body: impl FnOnce(&mut Self) -> syn::Result<Arm>,
    ) -> syn::Result<(TokenStream, bool)> {
        let label = label.as_ref().map(|label| label.name.clone());
        let target = Leavable::new(LeavableKind::Loop, label, recorder, state);
        let ending = |_| quote_spanned!(recorder.span()=> #recorder.proceed(#state););
        self.body_of(target, body, ending)
    }

    pub fn endless_loop(
        &mut self,
        span: Span,
        label: &Option<Label>,
        diverges: bool,
        body: impl FnOnce(&mut Self) -> syn::Result<Arm>,
    ) -> Lowered {
        let recorder = self.fresh("loop", span);
        self.construct(span, |this, state| {
            let (body, _) = this.loop_body(label, &recorder, state, body)?;
            let code = quote_spanned!(span=> { let mut #recorder = __rt::Scope::begin_loop(#state); #body; #recorder.end(#state) });
            Ok(Arm { code, diverges })
        })
    }

    pub fn while_loop(&mut self, rounds: &ExprWhile) -> Lowered {
        let span = rounds.while_token.span;
        let stop: Expr = syn::parse_quote_spanned!(span=> break);
        self.endless_loop(span, &rounds.label, false, |this| {
            let code =
                this.conditional(&rounds.cond, |this| this.block_arm(&rounds.body), |this| this.arm(&stop))?;
            Ok(Arm { code, diverges: super::syntax::block_diverges(&rounds.body) })
        })
    }

    pub fn for_loop(&mut self, rounds: &ExprForLoop) -> Lowered {
        let (span, mut setup) = (rounds.for_token.span, TokenStream::new());
        let (sequence, item) = self.sequence(&rounds.expr, &mut setup)?;
        let (recorder, name) = (self.fresh("rounds", span), self.fresh("item", span));
        self.construct(span, |this, state| {
            let (body, has_jumps) = this.loop_body(&rounds.label, &recorder, state, |this| {
                let bindings = this.bind_item(&rounds.pat, &name, &item)?;
                let Arm { code, diverges } = this.block_arm(&rounds.body)?;
                Ok(Arm { code: quote!({ #bindings #code }), diverges })
            })?;
            Ok(Arm::value(quote_spanned!(span=> {
                #setup
                let mut #recorder = __rt::For::begin(#sequence, #has_jumps);
                while let ::core::option::Option::Some(#name) = #recorder.next(#state) { #body }
                #recorder.end(#state)
            })))
        })
    }

    fn sequence(
        &mut self,
        expression: &Expr,
        setup: &mut TokenStream,
    ) -> syn::Result<(TokenStream, Yielded)> {
        let span = expression.span();
        if let Some(mutable) = self.known_reference(expression) {
            return self.elements(expression, mutable, setup);
        }
        if let Expr::MethodCall(call) = peel(expression) {
            let (method, arguments) = (&call.method, &call.args);
            match (&*method.to_string(), arguments.first()) {
                ("iter" | "iter_mut", None) => {
                    return self.elements(&call.receiver, method == "iter_mut", setup);
                }
                ("enumerate", None) => {
                    let (inner, item) = self.sequence(&call.receiver, setup)?;
                    return Ok((quote!(#inner.#method()), Yielded::Pair(Yielded::Value.into(), item.into())));
                }
                ("zip", Some(other)) => {
                    let ((left, first), (right, second)) =
                        (self.sequence(&call.receiver, setup)?, self.sequence(other, setup)?);
                    return Ok((quote!(#left.#method(#right)), Yielded::Pair(first.into(), second.into())));
                }
                ("rev" | "step_by" | "skip" | "take", count) => {
                    let (inner, item) = self.sequence(&call.receiver, setup)?;
                    let count = count.map(|count| self.expression(count)).transpose()?;
                    return Ok((quote_spanned!(method.span()=> #inner.#method(#count)), item));
                }
                _ => {}
            }
        }
        let sequence = self.expression(expression)?;
        Ok((quote_spanned!(span=> (#sequence).into_sequence(#ArenaName)), Yielded::Value))
    }

    fn elements(
        &mut self,
        slice: &Expr,
        mutable: bool,
        setup: &mut TokenStream,
    ) -> syn::Result<(TokenStream, Yielded)> {
        let (span, located) = (slice.span(), self.locate_referent(slice, setup)?);
        let (slice, place) = self.place_of(located, span, setup);
        Ok((quote_spanned!(span=> __rt::places(#place.slice())), Yielded::Element { slice, mutable }))
    }

    fn bind_item(&mut self, pattern: &Pat, name: &Ident, item: &Yielded) -> Lowered {
        match (item, pattern) {
            (_, Pat::Wild(_)) => Ok(TokenStream::new()),
            (Yielded::Element { slice, mutable }, _) => {
                self.bind(pattern, Scrutinee { place: slice.with_place(name), reference: Some(*mutable) })
            }
            (Yielded::Pair(first, second), Pat::Tuple(tuple)) if tuple.elems.len() == 2 => {
                let (left, right) = (self.fresh("item", name.span()), self.fresh("item", name.span()));
                let bindings = [
                    self.bind_item(&tuple.elems[0], &left, first)?,
                    self.bind_item(&tuple.elems[1], &right, second)?,
                ];
                Ok(quote!(let (#left, #right) = #name; #(#bindings)*))
            }
            (Yielded::Pair(..), _) => {
                unsupported(pattern, "device code must take this pair apart here: write `(a, b)`")
            }
            (Yielded::Value, _) => self.bind(pattern, Scrutinee::value(name)),
        }
    }
}
