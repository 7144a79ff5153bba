//! Methods that give mutable references. Such a reference exists only in the macro, as the place that it names.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Expr, ExprForLoop, ExprMethodCall, Pat, parse_quote_spanned};

use super::closure::ClosureSite;
use super::pattern::Scrutinee;
use super::place::Located;
use super::syntax::{Bindings, call_of, indices_of, peel};
use super::variables::VariableKind;
use super::{Lowerer, unsupported};
use crate::choices::{Choice, in_tails};
use crate::names::selecting_name;
use crate::surroundings::{is_accessor, is_own_method};
use crate::tokens::any_ident;

/// The iterators over mutable parts of a slice.
pub const MUTABLE_SOURCES: [&str; 3] = ["iter_mut", "chunks_mut", "chunks_exact_mut"];

/// The methods that give an `Option<&mut T>`.
pub const OPTIONAL_ELEMENTS: [&str; 4] = ["get_mut", "first_mut", "last_mut", "as_mut"];

/// The methods that search a slice's `iter_mut` for one.
const SEARCHES: [&str; 3] = ["find", "min_by_key", "max_by_key"];

/// The methods of iterators that give each item to a closure, and keep none.
const LENDING_TO_CLOSURES: [&str; 8] =
    ["map", "filter_map", "map_while", "find_map", "fold", "any", "all", "position"];

/// The call, if the expression is one that gives an `Option<&mut T>`.
pub fn optional_element(expression: &Expr) -> Option<&ExprMethodCall> {
    let search =
        call_of(expression, &SEARCHES).filter(|call| call_of(&call.receiver, &["iter_mut"]).is_some());
    search.or(call_of(expression, &OPTIONAL_ELEMENTS).filter(|call| !is_accessor(&call.method)))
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

/// The call, if the expression is one that fills an `Option` and gives a `&mut` into it.
pub fn insertion(expression: &Expr) -> Option<&ExprMethodCall> {
    call_of(expression, &["get_or_insert", "get_or_insert_with"]).filter(|call| !is_own_method(&call.method))
}

/// Whether it is an iterator whose items hold mutable references.
pub fn lends_elements(expression: &Expr) -> bool {
    match peel(expression) {
        Expr::Reference(borrow) => borrow.mutability.is_some(),
        Expr::MethodCall(call) if LENDING_TO_CLOSURES.iter().any(|name| call.method == name) => false,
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
        let searched = call_of(&call.receiver, &["iter_mut"]).map(|source| &source.receiver);
        let (span, whole) =
            (call.method.span(), self.locate_mutably(searched.unwrap_or(&call.receiver), setup)?);
        let is_present = self.fresh("is_present", span);
        if call.method == "as_mut" {
            let whole = self.stabilise(whole, span, setup);
            let option = whole.read(span);
            setup.extend(quote_spanned!(span=> let #is_present = #option.__is_Some();));
            return Ok((self.inside_option(whole, span, setup), is_present));
        }
        let (whole, slice) = self.place_of(whole, span, setup);
        let position = match call.args.first() {
            Some(test) if searched.is_some() => {
                let (search, test) =
                    (format_ident!("position_of_{}", call.method), self.argument(test, true)?);
                let holder = &whole.holder;
                quote_spanned!(span=> #slice.slice().share(#holder.to_read()).iter().#search(#test))
            }
            Some(position) => self.expression(position)?,
            None if call.method == "first_mut" => quote!(__rt::literal(0)),
            None => quote!(#slice.slice().length() - 1),
        };
        let place = self.fresh("place", span);
        setup.extend(quote_spanned!(span=> let (#place, #is_present) = #slice.slice().try_at(#position);));
        Ok((whole.with_place(&place), is_present))
    }

    fn inside_option(&mut self, option: Located, span: Span, setup: &mut TokenStream) -> Located {
        let fields = self.field(option, &parse_quote_spanned!(span=> Some), setup);
        self.field(fields, &parse_quote_spanned!(span=> 0), setup)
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

    /// The place that the expression points to, if it unwraps such a call or is an [`insertion`].
    pub fn unwrapped_element(
        &mut self,
        expression: &Expr,
        setup: &mut TokenStream,
    ) -> syn::Result<Option<Located>> {
        if let Some(call) = insertion(expression) {
            let (option, inserted) = self.call_on_place(call, setup)?;
            setup.extend(quote!(let _ = #inserted;));
            return Ok(Some(self.inside_option(option, call.method.span(), setup)));
        }
        let mut check = peel(expression).clone();
        let Some(optional) = unwrapped(&mut check) else { return Ok(None) };
        let call = optional_element(optional).expect("that is what is unwrapped").clone();
        let (place, is_present) = self.optional_place(&call, setup)?;
        *optional = Expr::Verbatim(quote_spanned!(call.method.span()=> #is_present.then_some(())));
        let check = self.expression(&check)?;
        setup.extend(quote!(let () = #check;));
        Ok(Some(place))
    }

    /// The call, if it gives the items of `iter_mut` or its like to a closure.
    pub fn lent_to_closure(&mut self, call: &ExprMethodCall) -> syn::Result<Option<TokenStream>> {
        let (method, mut setup) = (&call.method, TokenStream::new());
        let (Some(Expr::Closure(closure)), Expr::MethodCall(_)) =
            (call.args.last().map(peel), peel(&call.receiver))
        else {
            return Ok(None);
        };
        if !LENDING_TO_CLOSURES.iter().any(|name| method == name) || !lends_elements(&call.receiver) {
            return Ok(None);
        }
        let (sequence, item) = self.sequence(&call.receiver, closure.inputs.last(), &mut setup)?;
        let others = self.arguments(call.args.iter().take(call.args.len() - 1))?;
        let closure = self.lending_closure(closure, ClosureSite::Argument, Some(&item))?;
        Ok(Some(quote_spanned!(method.span()=> ({ #setup #sequence.#method(#others #closure) }))))
    }

    /// The same loop over another source, if its own is an array of `&mut`s, or flattens some.
    pub fn without_lending_source(&mut self, rounds: &ExprForLoop) -> Option<ExprForLoop> {
        let (span, ExprForLoop { label, pat, body, .. }) = (rounds.for_token.span, rounds);
        let item = self.fresh("item", span);
        if let Some(call) = call_of(&rounds.expr, &["flatten"]).filter(|call| lends_elements(&call.receiver))
        {
            let (source, is_left) =
                (&call.receiver, label.is_some() || any_ident(body, &|word| word == "break"));
            return (!is_left)
                .then(|| parse_quote_spanned!(span=> for #item in (#source) { for #pat in #item #body }));
        }
        let Expr::Array(array) = peel(&rounds.expr) else { return None };
        // An index would be evaluated in its round, and not before the first.
        let is_fixed = |element: &Expr| {
            matches!(element, Expr::Reference(it) if it.mutability.is_some())
                && indices_of(element).iter().all(|it| matches!(it, Expr::Lit(_)))
        };
        let (count, mut places) = (array.elems.len(), Vec::from_iter(&array.elems));
        let (last, numbers) = (places.pop().filter(|_| array.elems.iter().all(is_fixed))?, 0..count);
        Some(parse_quote_spanned! {span=>
            #label for #item in 0..#count {
                let #pat = match #item { #(#numbers => #places,)* _ => #last };
                #body
            }
        })
    }

    /// `let reference = if c { &mut a } else { &mut b[i] };`, or the same with a `match`.
    pub fn chosen_reference(&mut self, pattern: &Pat, value: &Expr) -> syn::Result<Option<TokenStream>> {
        if !matches!(peel(value), Expr::If(_) | Expr::Match(_)) {
            return Ok(None);
        }
        let span = value.span();
        let [selector, place, new] = ["selector", "place", "new"].map(|role| self.fresh(role, span));
        let Some((choice, selecting)) = Choice::of(value, in_tails, &selector, &quote!(())) else {
            return Ok(None);
        };
        let mut inner = Bindings::default();
        inner.visit_expr(value);
        if choice.roots.iter().any(|root| inner.0.contains(root)) {
            return Ok(None);
        }
        let selecting = self.expression(&selecting)?;
        self.variables.declare(&selector, VariableKind::Value { mutable: false });
        let (read, write) =
            (choice.on_selected(|it| quote!(*&mut #it)), choice.on_selected(|it| quote!(#it = #new)));
        let read = self.closure(&parse_quote_spanned!(span=> move || #read), ClosureSite::Lasting)?;
        let write =
            self.closure(&parse_quote_spanned!(span=> move |mut #new| #write), ClosureSite::Lasting)?;
        let bindings = self.bind(pattern, Scrutinee::new(Located::accessed(&place), Some(true)))?;
        Ok(Some(
            quote_spanned!(span=> let #selector = #selecting; let #place = __rt::accessed(#read, #write); #bindings),
        ))
    }

    /// The place of the receiver of a method that takes `&mut self`, and the call on that.
    fn call_on_place(
        &mut self,
        call: &ExprMethodCall,
        setup: &mut TokenStream,
    ) -> syn::Result<(Located, TokenStream)> {
        let (span, mark) = (call.method.span(), self.variables.mark());
        let (whole, receiver) = (self.locate_mutably(&call.receiver, setup)?, self.fresh("receiver", span));
        let whole = self.stabilise(whole, span, setup);
        self.variables.declare(&receiver, VariableKind::Alias { place: whole.clone(), mutable: true });
        let receiver = parse_quote_spanned!(span=> #receiver);
        let code = self.method_call(&ExprMethodCall { receiver, ..call.clone() }, false)?;
        self.variables.release(mark);
        Ok((whole, code))
    }

    /// The place that a call of a method of the user's gives a `&mut` to.
    pub fn accessed(&mut self, call: &ExprMethodCall, setup: &mut TokenStream) -> syn::Result<Located> {
        let (span, method) = (call.method.span(), selecting_name(&call.method));
        let (whole, selector) = self.call_on_place(&ExprMethodCall { method, ..call.clone() }, setup)?;
        let whole = self.place_of(whole, span, setup);
        let holder = whole.0.holder.clone();
        Ok(self.indexed(whole, &quote_spanned!(span=> at(#selector).mutably(#holder.to_read())), span, setup))
    }

    /// `let (left, right) = slice.split_at_mut(middle);`
    pub fn split_in_halves(&mut self, pattern: &Pat, value: &Expr) -> syn::Result<Option<TokenStream>> {
        let (Pat::Tuple(halves), Some(call)) = (pattern, call_of(value, &["split_at_mut"])) else {
            return Ok(None);
        };
        let (span, mut code) = (call.span(), TokenStream::new());
        let whole = self.locate_mutably(&call.receiver, &mut code)?;
        let ((whole, slice), middle) = (self.place_of(whole, span, &mut code), self.arguments(&call.args)?);
        let places = [self.fresh("place", span), self.fresh("place", span)];
        code.extend(quote_spanned!(span=> let [#(#places),*] = #slice.slice().split_at(#middle);));
        for (half, place) in halves.elems.iter().zip(&places) {
            code.extend(self.bind(half, Scrutinee::new(whole.with_place(place), Some(true)))?);
        }
        Ok(Some(code))
    }
}
