//! Patterns, reduced to tests and to bindings of fields, since a staged struct has another name.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Member, Pat, PatIdent, RangeLimits, Token, Type};

use super::place::Located;
use super::variables::VariableKind;
use super::{Lowered, Lowerer, NO_OPTION, unsupported};
use crate::tokens::is_capitalised;
use crate::types::peel;

/// What a pattern is matched against.
#[derive(Clone)]
pub struct Scrutinee {
    pub place: Located,
    /// Set if it is matched through a reference: whether that is mutable.
    pub reference: Option<bool>,
}

impl Scrutinee {
    /// The value in a variable of the generated code.
    pub fn value(name: &Ident) -> Self {
        Self { place: Located::variable(name), reference: None }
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
}

impl Lowerer {
    /// Evaluates what a `let` or a `match` takes apart.
    pub fn subject(&mut self, expression: &Expr, setup: &mut TokenStream) -> syn::Result<Scrutinee> {
        let (span, reference) = (expression.span(), self.known_reference(expression));
        if reference.is_some() {
            let place = self.locate_referent(expression, setup)?;
            return Ok(Scrutinee { place: self.stabilise(place, span, setup), reference });
        }
        let (name, value) = (self.fresh("subject", span), self.expression(expression)?);
        setup.extend(quote!(let #name = #value;));
        Ok(Scrutinee::value(&name))
    }

    /// Binds a parameter of a function or a closure, which arrives as `name`.
    pub fn bind_parameter(&mut self, pattern: &Pat, name: &Ident, written: Option<&Type>) -> Lowered {
        let Some(Type::Reference(reference)) = written.map(peel) else {
            return match pattern {
                Pat::Ident(simple)
                    if simple.subpat.is_none() && simple.mutability.is_none() && written.is_none() =>
                {
                    let declared = self.variables.declare(&simple.ident, VariableKind::Untyped);
                    Ok(quote!(let mut #declared = #name;))
                }
                Pat::Ident(simple) if simple.subpat.is_none() => {
                    Ok(self.bind_value(simple, &quote!(= #name)))
                }
                _ => self.bind(pattern, Scrutinee::value(name)),
            };
        };
        let to_array = matches!(peel(&reference.elem), Type::Array(_));
        let kind = VariableKind::Reference { mutable: reference.mutability.is_some(), to_array };
        if let Pat::Ident(simple) = pattern {
            let declared = self.variables.declare(&simple.ident, kind);
            return Ok(quote!(let #declared = #name;));
        }
        self.variables.declare(name, kind);
        let mut setup = TokenStream::new();
        let subject = self.subject(&syn::parse_quote!(#name), &mut setup)?;
        setup.extend(self.bind(pattern, subject)?);
        Ok(setup)
    }

    /// Declares a variable that holds a value; `rest` is its type and initialiser.
    pub fn bind_value(&mut self, binding: &PatIdent, rest: &TokenStream) -> TokenStream {
        let mutability = binding.mutability;
        let name =
            self.variables.declare(&binding.ident, VariableKind::Value { mutable: mutability.is_some() });
        quote!(let #mutability #name #rest;)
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
        for (binding, Scrutinee { place, reference }) in &matched.bindings {
            if let Some(mutable) = *reference {
                self.variables.declare(&binding.ident, VariableKind::Alias { place: place.clone(), mutable });
            } else {
                let value = place.read(binding.ident.span());
                code.extend(self.bind_value(binding, &quote!(= #value)));
            }
        }
        code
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
            Pat::Ident(binding) if binding.by_ref.is_some() => {
                return unsupported(
                    pattern,
                    "device code has no `ref` patterns; borrow the place with `&` or `&mut`",
                );
            }
            Pat::Ident(binding) if binding.ident == "None" => return unsupported(pattern, NO_OPTION),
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
                out.setup.extend(quote_spanned!(span=> let #name = *#pointer;));
                self.take_apart(&inner.pat, Scrutinee::value(&name), out)?;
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
            Pat::Or(alternatives) => {
                let mut tests = Vec::new();
                for alternative in &alternatives.cases {
                    let matched = self.matched(alternative, subject.clone())?;
                    if let Some((binding, _)) = matched.bindings.first() {
                        return unsupported(
                            binding,
                            "device code cannot bind a name inside `|`; write an arm for each case",
                        );
                    }
                    tests.push(matched.test());
                    out.setup.extend(matched.setup);
                }
                out.tests.push(quote!((#(#tests)|*)));
            }
            Pat::TupleStruct(fields)
                if ["Some", "Ok", "Err"].iter().any(|name| fields.path.is_ident(name)) =>
            {
                return unsupported(pattern, NO_OPTION);
            }
            Pat::Tuple(tuple) => self.take_apart_fields(numbered(&tuple.elems)?, &subject, out)?,
            Pat::TupleStruct(fields) => self.take_apart_fields(numbered(&fields.elems)?, &subject, out)?,
            Pat::Struct(fields) => {
                let named = fields.fields.iter().map(|field| (field.member.clone(), &*field.pat)).collect();
                self.take_apart_fields(named, &subject, out)?;
            }
            Pat::Slice(elements) => {
                let (array, whole) = self.place_of(subject.place.clone(), span, &mut out.setup);
                let (front, back) = around_rest(&elements.elems)?;
                let front =
                    front.into_iter().enumerate().map(|(at, element)| (quote!(nth_element(#at)), element));
                let back = back
                    .into_iter()
                    .rev()
                    .enumerate()
                    .map(|(at, element)| (quote!(nth_element_back(#at)), element));
                for (step, element) in front.chain(back) {
                    let place = self.fresh("place", span);
                    out.setup.extend(quote_spanned!(span=> let #place = #whole.#step;));
                    self.take_apart(element, Scrutinee { place: array.with_place(&place), ..subject }, out)?;
                }
            }
            _ => return unsupported(pattern, "device code cannot match this pattern; compare with `if`"),
        }
        Ok(())
    }

    fn take_apart_fields(
        &mut self,
        fields: Vec<(Member, &Pat)>,
        subject: &Scrutinee,
        out: &mut Matched,
    ) -> syn::Result<()> {
        for (member, pattern) in fields {
            let place = self.field(subject.place.clone(), &member, &mut out.setup);
            self.take_apart(pattern, Scrutinee { place, reference: subject.reference }, out)?;
        }
        Ok(())
    }

    fn test_equal(&mut self, constant: &Expr, subject: &Scrutinee, out: &mut Matched) -> syn::Result<()> {
        let span = constant.span();
        let (value, constant) = (subject.place.read(span), self.expression(constant)?);
        out.tests.push(quote_spanned!(span=> #value.matches_constant(#constant)));
        Ok(())
    }
}

/// The elements of a pattern before its `..`, and those after.
fn around_rest(elements: &Punctuated<Pat, Token![,]>) -> syn::Result<(Vec<&Pat>, Vec<&Pat>)> {
    let is_rest = |pattern: &Pat| matches!(pattern, Pat::Rest(_));
    let names_rest = |pattern: &&Pat| matches!(pattern, Pat::Ident(PatIdent { subpat: Some((_, inner)), .. }) if is_rest(inner));
    if let Some(binding) = elements.iter().find(names_rest) {
        return unsupported(binding, "device code cannot name the rest of a pattern; index with a range");
    }
    let mut elements = elements.iter();
    Ok((elements.by_ref().take_while(|element| !is_rest(element)).collect(), elements.collect()))
}

/// The elements of a tuple pattern with their positions, which are unknown after a `..`.
fn numbered(elements: &Punctuated<Pat, Token![,]>) -> syn::Result<Vec<(Member, &Pat)>> {
    let (front, back) = around_rest(elements)?;
    if let Some(late) = back.first() {
        return unsupported(
            late,
            "in device code `..` may only end a tuple pattern; write `_` for each element",
        );
    }
    let number = |(index, pattern): (u32, &Pat)| Member::Unnamed(syn::Index { index, span: pattern.span() });
    Ok((0..).zip(front).map(|element| (number(element), element.1)).collect())
}
