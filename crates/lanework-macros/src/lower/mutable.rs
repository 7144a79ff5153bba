//! Methods that give mutable references. Such a reference exists only in the macro, as the place that it names.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, Pat, parse_quote_spanned};

use super::pattern::Scrutinee;
use super::place::Located;
use super::syntax::{call_of, peel};
use super::{Lowerer, unsupported};
use crate::tokens::any_ident;

/// The iterators over mutable parts of a slice.
pub const MUTABLE_SOURCES: [&str; 3] = ["iter_mut", "chunks_mut", "chunks_exact_mut"];

/// The methods that give an `Option<&mut T>`.
pub const OPTIONAL_ELEMENTS: [&str; 4] = ["get_mut", "first_mut", "last_mut", "as_mut"];

fn optional_element(expression: &Expr) -> Option<&ExprMethodCall> {
    call_of(expression, &OPTIONAL_ELEMENTS)
}

/// The call of `get_mut` or its like that the expression takes the reference out of, by `unwrap` or by `?`.
pub fn unwrapped(expression: &mut Expr) -> Option<&mut Expr> {
    let mut inner = match expression {
        Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => &mut *call.receiver,
        Expr::Try(question) => &mut *question.expr,
        _ => return None,
    };
    if call_of(inner, &["ok_or", "ok_or_else"]).is_some() {
        let Expr::MethodCall(call) = inner else { return None };
        inner = &mut call.receiver;
    }
    optional_element(inner).is_some().then_some(inner)
}

/// Whether it is an iterator whose items hold mutable references.
pub fn lends_elements(expression: &Expr) -> bool {
    match peel(expression) {
        Expr::Reference(borrow) => borrow.mutability.is_some(),
        Expr::MethodCall(call) => {
            MUTABLE_SOURCES.iter().any(|name| call.method == name)
                || lends_elements(&call.receiver)
                || call.method == "zip" && call.args.iter().any(lends_elements)
        }
        _ => false,
    }
}

/// The `for` loop that a `for_each` over such an iterator means.
pub fn as_loop(call: &ExprMethodCall) -> syn::Result<Option<Expr>> {
    let (source, span) = (&call.receiver, call.method.span());
    match call.args.first().map(peel).filter(|_| lends_elements(source)) {
        Some(Expr::Closure(closure)) if any_ident(&closure.body, &|word| word == "return") => unsupported(
            closure,
            "device code cannot `return` from this closure; write a `for` loop, and `continue`",
        ),
        Some(Expr::Closure(closure)) => {
            let untyped =
                |input: &Pat| if let Pat::Type(typed) = input { (*typed.pat).clone() } else { input.clone() };
            let (pattern, body) = (closure.inputs.first().map(untyped), &closure.body);
            Ok(Some(parse_quote_spanned!(span=> for #pattern in (#source) { #body; })))
        }
        Some(function) => Ok(Some(parse_quote_spanned!(span=> for item in (#source) { #function(item); }))),
        None => Ok(None),
    }
}

impl Lowerer {
    /// The place that `get_mut` or its like may point to, and a variable that tells whether it does.
    fn optional_place(
        &mut self,
        call: &ExprMethodCall,
        setup: &mut TokenStream,
    ) -> syn::Result<(Located, syn::Ident)> {
        let (span, whole) = (call.method.span(), self.locate_referent(&call.receiver, setup)?);
        let is_present = self.fresh("is_present", span);
        if call.method == "as_mut" {
            let whole = self.stabilise(whole, span, setup);
            let option = whole.read(span);
            setup.extend(quote_spanned!(span=> let #is_present = #option.__is_Some();));
            let fields = self.field(whole, &parse_quote_spanned!(span=> Some), setup);
            return Ok((self.field(fields, &parse_quote_spanned!(span=> 0), setup), is_present));
        }
        let (whole, slice) = self.place_of(whole, span, setup);
        let position = match call.args.first() {
            Some(position) => self.expression(position)?,
            None if call.method == "first_mut" => quote!(__rt::literal(0)),
            None => quote!(#slice.slice().length() - 1),
        };
        let place = self.fresh("place", span);
        setup.extend(quote_spanned!(span=> let (#place, #is_present) = #slice.slice().try_at(#position);));
        Ok((whole.with_place(&place), is_present))
    }

    /// What a pattern takes apart, if the expression is a call of `get_mut` or its like.
    pub fn optional_subject(
        &mut self,
        expression: &Expr,
        setup: &mut TokenStream,
    ) -> syn::Result<Option<Scrutinee>> {
        let optional =
            optional_element(expression).map(|call| self.optional_place(call, setup)).transpose()?;
        Ok(optional.map(|(place, is_present)| Scrutinee::optional(place, is_present)))
    }

    /// The place that the expression points to, if it unwraps such a call.
    pub fn unwrapped_element(
        &mut self,
        expression: &Expr,
        setup: &mut TokenStream,
    ) -> syn::Result<Option<Located>> {
        let mut check = peel(expression).clone();
        let Some(optional) = unwrapped(&mut check) else { return Ok(None) };
        let call = optional_element(optional).expect("that is what is unwrapped").clone();
        let (place, is_present) = self.optional_place(&call, setup)?;
        *optional = Expr::Verbatim(quote_spanned!(call.method.span()=> #is_present.then_some(())));
        let check = self.expression(&check)?;
        setup.extend(quote!(let () = #check;));
        Ok(Some(place))
    }

    /// `let (left, right) = slice.split_at_mut(middle);`
    pub fn split_in_halves(&mut self, pattern: &Pat, value: &Expr) -> syn::Result<Option<TokenStream>> {
        let (Pat::Tuple(halves), Some(call)) = (pattern, call_of(value, &["split_at_mut"])) else {
            return Ok(None);
        };
        let (span, mut code) = (call.span(), TokenStream::new());
        let whole = self.locate_referent(&call.receiver, &mut code)?;
        let ((whole, slice), middle) = (self.place_of(whole, span, &mut code), self.arguments(&call.args)?);
        let places = [self.fresh("place", span), self.fresh("place", span)];
        code.extend(quote_spanned!(span=> let [#(#places),*] = #slice.slice().split_at(#middle);));
        for (half, place) in halves.elems.iter().zip(&places) {
            code.extend(self.bind(half, Scrutinee::new(whole.with_place(place), Some(true)))?);
        }
        Ok(Some(code))
    }
}
