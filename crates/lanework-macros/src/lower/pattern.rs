//! Patterns, reduced to tests and to bindings of fields, since a staged struct has another name.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Member, Pat, PatIdent, PatOr, PatSlice, Path, RangeLimits, Token, Type};

use super::construct::{Named, named, prelude_variant};
use super::mutable::{insertion, optional_element, unwrapped};
use super::place::Located;
use super::syntax::{self, single_name};
use super::variables::{Referent, VariableKind};
use super::{Lowered, Lowerer, unsupported};
use crate::names::variant_methods;
use crate::tokens::is_capitalised;
use crate::types::{iterator_item, peel};

/// What a pattern is matched against.
#[derive(Clone)]
pub struct Scrutinee {
    pub place: Located,
    /// Set if it is matched through a reference that the macro knows of: whether that is mutable.
    pub reference: Option<bool>,
    /// A variable whose type tells whether the pattern has gone through any other reference.
    mode: Option<Ident>,
    /// Set if it stands for `Some(&mut place)` or `None`: a variable that tells which.
    is_present: Option<Ident>,
    /// Its elements, if it is a tuple that holds a mutable reference, and so has no place itself.
    elements: Vec<Scrutinee>,
}

impl Scrutinee {
    pub fn new(place: Located, reference: Option<bool>) -> Self {
        Self { place, reference, mode: None, is_present: None, elements: Vec::new() }
    }

    /// The value in a variable of the generated code.
    pub fn value(name: &Ident) -> Self {
        Self::new(Located::variable(name), None)
    }

    /// `Some(&mut place)` if the variable `is_present` holds.
    pub fn optional(place: Located, is_present: Ident) -> Self {
        Self { is_present: Some(is_present), ..Self::new(place, Some(true)) }
    }

    fn at(&self, place: Located) -> Self {
        Self { place, ..self.clone() }
    }
}

/// A pattern, taken apart.
#[derive(Default)]
pub struct Matched {
    /// Statements that the tests and the bindings need.
    pub setup: TokenStream,
    /// `Val<bool>`s that must all hold.
    tests: Vec<TokenStream>,
    bindings: Vec<(PatIdent, Scrutinee)>,
    /// Whether the pattern may fail, so that a capitalised name is a constant and not a new variable.
    is_refutable: bool,
}

impl Matched {
    pub fn test(&self) -> TokenStream {
        let tests = &self.tests;
        if tests.is_empty() { quote!(__rt::literal(true)) } else { quote!((#(#tests)&*)) }
    }

    /// Adds a part whose tests read what is there only if `test` holds.
    fn add_after(&mut self, test: TokenStream, part: Self) {
        let later = part.test();
        self.tests.push(if part.tests.is_empty() {
            test
        } else {
            quote!(__rt::if_else(#test, || #later, || __rt::literal(false)))
        });
        self.setup.extend(part.setup);
        self.bindings.extend(part.bindings);
    }
}

impl Lowerer {
    /// Whether the expression is a reference that [`subject`](Self::subject) knows as a place.
    pub fn is_reference(&self, expression: &Expr) -> bool {
        self.known_reference(expression).is_some()
            || unwrapped(&mut expression.clone()).is_some()
            || insertion(expression).is_some()
    }

    /// Whether the expression is a tuple with a mutable reference in it, or with an `Option` of one.
    pub fn lends_in_tuple(&self, expression: &Expr) -> bool {
        let is_lent = |element: &Expr| {
            matches!(syntax::peel(element), Expr::Reference(it) if it.mutability.is_some())
                || optional_element(element).is_some()
        };
        matches!(syntax::peel(expression), Expr::Tuple(tuple) if tuple.elems.iter().any(is_lent))
    }

    /// Evaluates what a `let` or a `match` takes apart. With a `ref mut` in the pattern, it `is_changed` in place.
    pub fn subject(
        &mut self,
        expression: &Expr,
        is_changed: bool,
        setup: &mut TokenStream,
    ) -> syn::Result<Scrutinee> {
        if let Some(optional) = self.optional_subject(expression, setup)? {
            return Ok(optional);
        }
        if let (true, Expr::Tuple(tuple)) = (self.lends_in_tuple(expression), syntax::peel(expression)) {
            let elements = tuple.elems.iter().map(|element| self.subject(element, false, setup));
            let elements = elements.collect::<syn::Result<Vec<_>>>()?;
            return Ok(Scrutinee { elements: elements.clone(), ..elements[0].clone() });
        }
        let (span, reference) = (expression.span(), self.known_reference(expression));
        let is_slice = matches!(syntax::peel(expression), Expr::Index(_)) && self.has_elements(expression);
        if self.is_reference(expression) || is_changed || is_slice {
            let place = if is_changed && reference.is_none() {
                self.locate_mutably(expression, setup)?
            } else {
                self.locate_referent(expression, setup)?
            };
            let reference = reference.or(self.is_reference(expression).then_some(true));
            return Ok(Scrutinee::new(self.stabilise(place, span, setup), reference));
        }
        let (name, value) = (self.fresh("subject", span), self.expression(expression)?);
        setup.extend(quote!(let #name = #value;));
        Ok(Scrutinee::value(&name))
    }

    /// Binds a parameter of a function or a closure, which arrives as `name`.
    pub fn bind_parameter(&mut self, pattern: &Pat, name: &Ident, written: Option<&Type>) -> Lowered {
        let simple = match pattern {
            Pat::Ident(simple) if simple.subpat.is_none() && simple.by_ref.is_none() => Some(simple),
            _ => None,
        };
        let kind = match (simple, written.map(peel)) {
            (Some(_), Some(ty)) if self.types.is_closure(ty) => VariableKind::Closure,
            (Some(simple), Some(ty)) if iterator_item(ty).is_some() => {
                return Ok(self.bind_value(simple, &quote!(= __rt::iter::AnySequence::any_items(#name))));
            }
            // It may be assigned, so it is a value like any other.
            (Some(simple), Some(Type::Reference(reference)))
                if simple.mutability.is_some() && reference.mutability.is_none() =>
            {
                let whole = matches!(peel(&reference.elem), Type::Array(_)).then(|| quote!(.whole()));
                return Ok(self.bind_value(simple, &quote!(= __rt::Borrowed(#name #whole).kept())));
            }
            (_, Some(Type::Reference(reference))) => {
                let has_elements = matches!(peel(&reference.elem), Type::Array(_) | Type::Slice(_));
                let referent = if has_elements { Referent::Elements } else { Referent::Value };
                VariableKind::Reference { mutable: reference.mutability.is_some(), referent }
            }
            (Some(simple), None) if simple.mutability.is_none() => VariableKind::Untyped,
            (Some(simple), _) => return Ok(self.bind_value(simple, &quote!(= #name))),
            (None, _) => return self.bind(pattern, Scrutinee::value(name)),
        };
        let declared = self.variables.declare(simple.map_or(name, |simple| &simple.ident), kind);
        let capture = self.capture_last();
        let mut code = quote!(let mut #declared = #name; #capture);
        if simple.is_none() {
            let subject = self.subject(&syn::parse_quote!(#name), false, &mut code)?;
            code.extend(self.bind(pattern, subject)?);
        }
        Ok(code)
    }

    /// Declares a variable that holds a value; `rest` is its type and initialiser.
    pub fn bind_value(&mut self, binding: &PatIdent, rest: &TokenStream) -> TokenStream {
        let name = self
            .variables
            .declare(&binding.ident, VariableKind::Value { mutable: binding.mutability.is_some() });
        let capture = self.capture_last();
        // Even a variable that is not `mut` may be a struct of slices that are.
        quote!(let mut #name #rest; #capture)
    }

    /// Binds a pattern that always matches.
    pub fn bind(&mut self, pattern: &Pat, subject: Scrutinee) -> Lowered {
        let mut matched = Matched::default();
        self.take_apart(pattern, subject, &mut matched)?;
        let (setup, bindings) = (&matched.setup, self.declare_bindings(&matched));
        Ok(quote!(#setup #bindings))
    }

    pub fn declare_bindings(&mut self, matched: &Matched) -> TokenStream {
        let mut code = TokenStream::new();
        for (binding, subject) in &matched.bindings {
            if let Some(mutable) = subject.reference {
                self.variables
                    .declare(&binding.ident, VariableKind::Alias { place: subject.place.clone(), mutable });
            } else {
                let value = self.bound_value(subject, binding.ident.span());
                code.extend(self.bind_value(binding, &quote!(= #value)));
            }
        }
        code
    }

    /// What a name for `subject` holds.
    fn bound_value(&self, subject: &Scrutinee, span: Span) -> TokenStream {
        let value = subject.place.read(span);
        match &subject.mode {
            _ if subject.reference.is_some() => self.share(&subject.place, true, &TokenStream::new(), span),
            Some(mode) => quote_spanned!(span=> #mode.bind(&#value)),
            None => value,
        }
    }

    /// Takes apart a pattern that may fail.
    pub fn matched(&mut self, pattern: &Pat, subject: Scrutinee) -> syn::Result<Matched> {
        let mut matched = Matched { is_refutable: true, ..Matched::default() };
        self.take_apart(pattern, subject, &mut matched)?;
        Ok(matched)
    }

    fn take_apart(&mut self, pattern: &Pat, subject: Scrutinee, out: &mut Matched) -> syn::Result<()> {
        let span = pattern.span();
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => {}
            Pat::Paren(inner) => self.take_apart(&inner.pat, subject, out)?,
            Pat::Type(typed) => self.take_apart(&typed.pat, subject, out)?,
            Pat::Tuple(tuple) if !subject.elements.is_empty() => {
                for ((_, pattern), element) in numbered(&tuple.elems)?.into_iter().zip(subject.elements) {
                    self.take_apart(pattern, element, out)?;
                }
            }
            _ if !subject.elements.is_empty() => {
                return unsupported(pattern, "device code must take this tuple apart here: write `(a, b)`");
            }
            _ if let Some(is_present) = subject.is_present.clone() => match pattern {
                Pat::TupleStruct(some) if some.elems.len() == 1 => {
                    let inner = self.matched(&some.elems[0], Scrutinee { is_present: None, ..subject })?;
                    out.add_after(quote!(#is_present), inner);
                }
                Pat::Ident(none) if none.ident == "None" => out.tests.push(quote!((!#is_present))),
                _ => {
                    return unsupported(
                        pattern,
                        "device code must take this apart here: write `Some(x)` or `None`",
                    );
                }
            },
            Pat::Ident(binding) if binding.by_ref.is_some() => {
                let reference = Some(binding.mutability.is_some());
                out.bindings.push((binding.clone(), Scrutinee { reference, ..subject.clone() }));
                if let Some((_, inner)) = &binding.subpat {
                    self.take_apart(inner, subject, out)?;
                }
            }
            Pat::Ident(binding)
                if is_capitalised(&binding.ident)
                    && out.is_refutable
                    && binding.mutability.is_none()
                    && binding.subpat.is_none()
                    && self.variables.find(&binding.ident).is_none() =>
            {
                let name = &binding.ident;
                self.test_equal(&syn::parse_quote!(#name), &subject, out)?;
            }
            Pat::Ident(binding) => {
                out.bindings.push((binding.clone(), subject.clone()));
                if let Some((_, inner)) = &binding.subpat {
                    self.take_apart(inner, subject, out)?;
                }
            }
            Pat::Reference(inner) if subject.reference.is_some() => {
                self.take_apart(&inner.pat, Scrutinee { reference: None, ..subject }, out)?;
            }
            Pat::Reference(inner) => {
                let (name, pointer) = (self.fresh("subject", span), subject.place.read(span));
                out.setup.extend(quote_spanned!(span=> let #name = &*#pointer;));
                let referent = Located::variable(&name).projected(|name| quote_spanned!(span=> (*#name)));
                self.take_apart(&inner.pat, Scrutinee::new(referent, None), out)?;
            }
            Pat::Lit(syn::ExprLit { lit: syn::Lit::ByteStr(text), .. }) => {
                let bytes = text.value();
                self.take_apart(&syn::parse_quote_spanned!(span=> [#(#bytes),*]), subject, out)?;
            }
            Pat::Lit(literal) => self.test_equal(&Expr::Lit(literal.clone()), &subject, out)?,
            Pat::Path(path) => self.test_equal(&Expr::Path(path.clone()), &subject, out)?,
            Pat::Range(range) => {
                let value = subject.place.read(span);
                let upper =
                    if matches!(range.limits, RangeLimits::Closed(_)) { quote!(>=) } else { quote!(>) };
                for (bound, relation) in [(&range.start, quote!(<=)), (&range.end, upper)] {
                    if let Some(bound) = bound.as_deref().map(|bound| self.expression(bound)).transpose()? {
                        out.tests.push(
                            quote_spanned!(span=> __rt::holds(|| #bound #relation #value.copy_of_value())),
                        );
                    }
                }
            }
            Pat::Or(alternatives) => self.take_apart_alternatives(alternatives, &subject, out)?,
            Pat::Tuple(tuple) => self.take_apart_tuple(&tuple.elems, subject, out)?,
            Pat::TupleStruct(fields) => {
                self.take_apart_fields(Some(&fields.path), numbered(&fields.elems)?, subject, out)?
            }
            Pat::Struct(fields) => {
                let named = fields.fields.iter().map(|field| (field.member.clone(), &*field.pat)).collect();
                self.take_apart_fields(Some(&fields.path), named, subject, out)?;
            }
            Pat::Slice(elements) => self.take_apart_elements(elements, subject, out)?,
            _ => return unsupported(pattern, "device code cannot match this pattern; compare with `if`"),
        }
        Ok(())
    }

    /// Notes whether the subject is a reference, through which the names inside bind references.
    fn entered(&mut self, subject: Scrutinee, span: Span, out: &mut Matched) -> Scrutinee {
        let Some((whole, _)) = subject.place.direct().filter(|_| subject.reference.is_none()) else {
            return subject;
        };
        let outer = subject.mode.as_ref().map_or(quote!(__rt::BindsValues), |mode| quote!(#mode));
        let mode = self.fresh("mode", span);
        out.setup.extend(quote_spanned!(span=> let #mode = __rt::entering(#outer, &#whole).inner_mode();));
        Scrutinee { mode: Some(mode), ..subject }
    }

    /// After a `..` the positions are unknown, so there a pattern of Rust's finds each element.
    fn take_apart_tuple(
        &mut self,
        elements: &Punctuated<Pat, Token![,]>,
        subject: Scrutinee,
        out: &mut Matched,
    ) -> syn::Result<()> {
        let (front, _, back) = around_rest(elements);
        self.take_apart_fields(None, numbered(&front.into_iter().cloned().collect())?, subject.clone(), out)?;
        for (position, pattern) in back.iter().enumerate() {
            let (span, later) = (pattern.span(), back[position + 1..].iter().map(|_| quote!(_)));
            let subject = self.entered(subject.clone(), span, out);
            let is_written = subject.reference == Some(true) || syntax::borrows_mutably(pattern);
            let mutability = (is_written && subject.place.direct().is_some()).then(|| quote!(mut));
            let project = |whole: &TokenStream| quote_spanned!(span=> (*{ let (.., __element, #(#later),*) = &#mutability #whole; __element }));
            let place = self.part(subject.place.clone(), (span, &mut out.setup), project);
            self.take_apart(pattern, subject.at(place), out)?;
        }
        Ok(())
    }

    fn take_apart_fields(
        &mut self,
        path: Option<&Path>,
        fields: Vec<(Member, &Pat)>,
        subject: Scrutinee,
        out: &mut Matched,
    ) -> syn::Result<()> {
        let span = fields.first().map_or_else(|| path.span(), |(_, first)| first.span());
        let mut subject = self.entered(subject, span, out);
        match path.map(named) {
            Some(Named::Variant(variant)) => {
                let ([is, ..], whole) = (variant_methods(variant), subject.place.read(span));
                out.tests.push(quote_spanned!(variant.span()=> #whole.#is()));
                subject.place = self.field(subject.place, &variant.clone().into(), &mut out.setup);
            }
            Some(Named::Either(name)) if out.is_refutable => {
                let ([is, fields_of, fields_mut, _], whole) =
                    (variant_methods(name), subject.place.read(span));
                out.tests.push(self.fallbacks.variant(name, quote_spanned!(span=> #whole.#is())));
                let is_written = subject.reference == Some(true)
                    || fields.iter().any(|(_, it)| syntax::borrows_mutably(it));
                let project =
                    if is_written && subject.place.direct().is_some() { fields_mut } else { fields_of };
                let question = self.fallbacks.variant(name, quote!(__whole.#project()));
                let fill = |whole: &TokenStream| {
                    let call = crate::tokens::rewrite(question, &|it, _| {
                        (it == "__whole").then(|| (whole.clone(), 0))
                    });
                    quote!((*#call))
                };
                subject.place = self.part(subject.place, (span, &mut out.setup), fill);
            }
            _ => {}
        }
        for (member, pattern) in fields {
            let place = self.field(subject.place.clone(), &member, &mut out.setup);
            self.take_apart(pattern, subject.at(place), out)?;
        }
        Ok(())
    }

    fn take_apart_elements(
        &mut self,
        pattern: &PatSlice,
        subject: Scrutinee,
        out: &mut Matched,
    ) -> syn::Result<()> {
        let span = pattern.span();
        let subject = self.entered(subject, span, out);
        let (array, whole) = self.place_of(subject.place.clone(), span, &mut out.setup);
        let (front, rest, back) = around_rest(&pattern.elems);
        let (before, after, is_exact) = (front.len(), back.len(), rest.is_none());
        let front = front.into_iter().enumerate().map(|(at, element)| (quote!(nth_element(#at)), element));
        let back =
            back.into_iter().rev().enumerate().map(|(at, element)| (quote!(nth_element_back(#at)), element));
        let mut inner = Matched { is_refutable: out.is_refutable, ..Matched::default() };
        for (step, element) in front.chain(back) {
            let place = self.fresh("place", span);
            inner.setup.extend(quote_spanned!(span=> let #place = #whole.slice().#step;));
            self.take_apart(element, subject.at(array.with_place(&place)), &mut inner)?;
        }
        if let Some(Pat::Ident(name)) = rest {
            let place = self.fresh("place", span);
            inner.setup.extend(quote_spanned!(span=> let #place = #whole.slice().between(#before, #after);));
            let reference = subject.reference.or(Some(false));
            inner.bindings.push((name.clone(), Scrutinee::new(array.with_place(&place), reference)));
        }
        out.add_after(quote_spanned!(span=> #whole.slice().fits_pattern(#before + #after, #is_exact)), inner);
        Ok(())
    }

    /// Each name gets its value from the first alternative that matches.
    fn take_apart_alternatives(
        &mut self,
        pattern: &PatOr,
        subject: &Scrutinee,
        out: &mut Matched,
    ) -> syn::Result<()> {
        let (span, mut cases) = (pattern.span(), Vec::new());
        for alternative in &pattern.cases {
            let matched = self.matched(alternative, subject.clone())?;
            out.setup.extend(matched.setup.clone());
            cases.push(matched);
        }
        for (binding, first) in &cases[0].bindings {
            if first.reference == Some(true) {
                return unsupported(
                    binding,
                    "device code cannot bind `&mut` inside this `|`; write an arm for each case",
                );
            }
            let value_in = |case: &Matched| {
                let own = case.bindings.iter().find(|(own, _)| own.ident == binding.ident);
                self.bound_value(own.map_or(first, |(_, subject)| subject), span)
            };
            let choose = |later, case: &Matched| {
                let (test, value) = (case.test(), value_in(case));
                quote_spanned!(span=> __rt::if_else(#test, || #value, || #later))
            };
            let value = cases[..cases.len() - 1].iter().rfold(value_in(&cases[cases.len() - 1]), choose);
            let chosen = Located::variable(&binding.ident).projected(|_| value);
            out.bindings.push((binding.clone(), Scrutinee::new(chosen, None)));
        }
        let tests = cases.iter().map(Matched::test);
        out.tests.push(quote!((#(#tests)|*)));
        Ok(())
    }

    fn test_equal(&mut self, constant: &Expr, subject: &Scrutinee, out: &mut Matched) -> syn::Result<()> {
        let span = constant.span();
        if let Expr::Path(path) = constant
            && prelude_variant(&path.path).is_some()
        {
            let value = subject.place.read(span);
            out.tests.push(quote_spanned!(span=> #value.__is_None()));
            return Ok(());
        }
        let is_variant =
            single_name(constant).is_some_and(|name| name.to_string().contains(char::is_lowercase));
        let constant =
            if is_variant { self.inferred_constant(&quote!(#constant)) } else { self.error_value(constant)? };
        let value = subject.place.read(span);
        out.tests.push(quote_spanned!(span=> #value.matches_constant(#constant)));
        Ok(())
    }
}

/// The elements of a pattern before its `..`, that or the name for it, and those after.
fn around_rest(elements: &Punctuated<Pat, Token![,]>) -> (Vec<&Pat>, Option<&Pat>, Vec<&Pat>) {
    let is_rest = |pattern: &&Pat| match pattern {
        Pat::Ident(PatIdent { subpat: Some((_, inner)), .. }) => matches!(**inner, Pat::Rest(_)),
        other => matches!(other, Pat::Rest(_)),
    };
    let mut rest = elements.iter();
    let front = rest.by_ref().take_while(|element| !is_rest(element)).collect();
    (front, elements.iter().find(is_rest), rest.collect())
}

/// The elements of a tuple pattern with their positions, which are unknown after a `..`.
fn numbered(elements: &Punctuated<Pat, Token![,]>) -> syn::Result<Vec<(Member, &Pat)>> {
    let (front, _, back) = around_rest(elements);
    if let Some(late) = back.first() {
        return unsupported(
            late,
            "in device code `..` may only end this pattern; write `_` for each element",
        );
    }
    let number = |(index, pattern): (u32, &Pat)| Member::Unnamed(syn::Index { index, span: pattern.span() });
    Ok((0..).zip(front).map(|element| (number(element), element.1)).collect())
}
