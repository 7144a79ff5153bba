//! The way from a function with the user's signature into its twin.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Block, Generics, Pat, Signature, Type, parse_quote};

use super::inherent::referent;
use super::twin::{Twin, TwinParameter};
use crate::generics::{are_bounded, is_value, type_params};
use crate::signatures::result_of;
use crate::tokens::{allow_lints, any_ident, same};
use crate::types::{has_lifetime, has_reference, is_known_as, peel, type_name};

/// Makes the call of a twin from its arguments.
pub type Callee<'a> = &'a dyn Fn(&[TokenStream]) -> TokenStream;

/// The statements that carry one argument across.
#[derive(Default)]
struct ArgumentCrossing {
    before: TokenStream,
    argument: TokenStream,
    after: Option<TokenStream>,
}

fn is_passed_as_is(twin: &Twin, ty: &Type) -> bool {
    let generics = &twin.signature.generics;
    let is_opaque = |param: &Ident| type_params(generics).contains(param) && !is_value(generics, param);
    any_ident(ty, &|ident| ident == "impl" || ident == "str" || ident == "NdSlice" || is_opaque(ident))
}

fn cross(
    twin: &Twin,
    parameter: &TwinParameter,
    given: &Ident,
    position: usize,
) -> syn::Result<ArgumentCrossing> {
    let (name, staged) = (format_ident!("{}_staged", parameter.name), &parameter.staged);
    let Type::Reference(reference) = peel(&parameter.written) else {
        return Ok(ArgumentCrossing {
            before: quote!(let mut #name: #staged = __callee.argument(#position, #given);),
            argument: quote!(#name),
            after: None,
        });
    };
    let (before, after) = match peel(&reference.elem) {
        Type::Slice(slice) => {
            let element = twin.types.stage(&slice.elem)?;
            (
                quote!(let mut #name = __rt::StoredValue::<[#element]>::from_elements(#given);),
                quote!(#name.copy_to(#given);),
            )
        }
        table if type_name(table).is_some_and(|name| is_known_as(name, &["Table"])) => {
            (quote!(let mut #name = ::lanework::Table::clone(#given);), quote!())
        }
        value => {
            let staged = twin.types.stage(value)?;
            (
                quote!(let mut #name: #staged = __callee.argument(#position, __rt::duplicate(&*#given));),
                quote!(*#given = __rt::convert(#name);),
            )
        }
    };
    let mutability = reference.mutability;
    Ok(ArgumentCrossing { before, argument: quote!(&#mutability #name), after: mutability.map(|_| after) })
}

/// An expression that claims the pending call of a method of `owner`, if that is the twin's.
pub fn claim(twin: &Twin, owner: &impl quote::ToTokens) -> TokenStream {
    let method = twin.signature.ident.to_string();
    quote!(::lanework::__private::CalleeSide::claim::<#owner>(#method))
}

/// An expression that calls `callee`, the twin, with the arguments named `given`. `claim` gives its `CalleeSide`.
pub fn call(twin: &Twin, given: &[Ident], claim: &TokenStream, callee: Callee) -> syn::Result<TokenStream> {
    let (mut crossings, mut held, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    for (position, (parameter, given)) in twin.parameters.iter().zip(given).enumerate() {
        if is_passed_as_is(twin, &parameter.written) {
            crossings.push(ArgumentCrossing { argument: quote!(#given), ..ArgumentCrossing::default() });
            continue;
        }
        let crossing = cross(twin, parameter, given, position)?;
        held.push(format_ident!("{}_staged", parameter.name));
        changed.extend(crossing.after.as_ref().and(held.last().cloned()));
        crossings.push(crossing);
    }
    let before = crossings.iter().map(|crossing| &crossing.before);
    let call = callee(&Vec::from_iter(crossings.iter().map(|crossing| crossing.argument.clone())));
    let after = crossings.iter().map(|crossing| &crossing.after);
    let label = &twin.label;
    // A closure may capture symbolic values, which a body of its own could not see.
    let unit = if held.len() < crossings.len() {
        quote!(__rt::UnitCall::inline())
    } else {
        quote!(__rt::UnitCall::begin(|| (), #label, &mut [#(__rt::held(&mut #held)),*]))
    };
    Ok(quote!({
        use ::lanework::__private as __rt;
        let __callee = #claim;
        #(#before)*
        let __unit = #unit;
        let __result = __unit.run(|| #call);
        let __result = __unit.end(__result, &mut [#(__rt::held(&mut #changed)),*]);
        #(#after)*
        __callee.answer(__result)
    }))
}

/// What the prologue of a method needs of its block.
pub struct Outer<'a> {
    pub generics: &'a Generics,
    pub claim: &'a TokenStream,
    /// Whether staged code may call it as written for any type, and not only for one of no size.
    pub is_always_called: bool,
}

/// A `bool` expression for each of the type parameters that is a value: whether it is symbolic.
pub fn symbolic(generics: &Generics) -> impl Iterator<Item = TokenStream> {
    let values = type_params(generics).into_iter().filter(|param| is_value(generics, param));
    values.map(|param| quote!(<#param as ::lanework::__private::Stageable>::SYMBOLIC))
}

/// A `bool` expression: whether staged code is calling the method as it is written.
pub fn is_awaited(twin: &Twin, is_always_called: bool) -> TokenStream {
    // A unit struct is its own staged type.
    let (method, is_unit) = (twin.signature.ident.to_string(), quote!(::core::mem::size_of::<Self>() == 0));
    let first = (!is_always_called).then_some(is_unit).into_iter();
    quote!(#(#first &&)* ::lanework::__private::CalleeSide::is_awaited::<Self>(#method))
}

/// Makes the function as written hand over to its twin when it is given symbolic values.
pub fn add_prologue(
    signature: &mut Signature,
    body: &mut Block,
    twin: &Twin,
    outer: Option<Outer>,
    callee: Callee,
) -> syn::Result<()> {
    let mut conditions: Vec<_> = symbolic(&twin.signature.generics).collect();
    if let Some(Outer { generics, is_always_called, .. }) = outer {
        conditions.extend(symbolic(generics).chain([is_awaited(twin, is_always_called)]));
    }
    let is_bounded = outer.as_ref().is_none_or(|outer| are_bounded(outer.generics));
    if conditions.is_empty() || !is_bounded || !may_have_prologue(twin)? {
        return Ok(());
    }
    let claim = outer.map_or_else(|| quote!(__rt::CalleeSide::default()), |outer| outer.claim.clone());
    return_early(signature, body, &quote!(#(#conditions)||*), |given| call(twin, given, &claim, callee))
}

/// Makes a function return what `result` makes of the names of its parameters, if `condition` holds.
pub fn return_early(
    signature: &mut Signature,
    body: &mut Block,
    condition: &TokenStream,
    result: impl FnOnce(&[Ident]) -> syn::Result<TokenStream>,
) -> syn::Result<()> {
    let (given, bindings) = name_parameters(signature);
    let (result, allow) = (result(&given)?, allow_lints());
    let prologue: Block = parse_quote!({
        #allow
        if #condition {
            return #result;
        }
        #(#bindings)*
    });
    body.stmts.splice(..0, prologue.stmts);
    Ok(())
}

pub fn may_have_prologue(twin: &Twin) -> syn::Result<bool> {
    Ok(twin.signature.constness.is_none() && are_bounded(&twin.signature.generics) && can_cross(twin)?)
}

/// Whether the arguments and the result of the function as written can be converted to the twin's.
pub fn can_cross(twin: &Twin) -> syn::Result<bool> {
    let (written, staged) = (&twin.signature.generics, twin.types.stage_generics(&twin.signature.generics)?);
    let is_value = |ty: &Type| {
        !has_reference(ty)
            && !has_lifetime(ty)
            && !any_ident(ty, &|word| ["impl", "dyn", "fn"].iter().any(|it| word == it))
    };
    let crosses = |(position, TwinParameter { written, staged, .. }): (usize, &TwinParameter)| {
        if is_passed_as_is(twin, written) {
            same(written, staged)
        } else {
            position == 0 && twin.has_receiver() || is_value(referent(written))
        }
    };
    Ok(same(written, &staged)
        && same(&written.where_clause, &staged.where_clause)
        && is_value(&result_of(&twin.signature))
        && twin.parameters.iter().enumerate().all(crosses))
}

/// The name of each parameter. One that is a pattern gets a name, and a `let` that binds the pattern.
pub fn name_parameters(signature: &mut Signature) -> (Vec<Ident>, Vec<TokenStream>) {
    let (mut names, mut bindings) = (Vec::new(), Vec::new());
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        names.push(match input {
            syn::FnArg::Receiver(receiver) => receiver.self_token.into(),
            syn::FnArg::Typed(typed) => match &*typed.pat {
                Pat::Ident(simple) if simple.subpat.is_none() && simple.by_ref.is_none() => {
                    simple.ident.clone()
                }
                pattern => {
                    let name = format_ident!("argument_{position}", span = proc_macro2::Span::mixed_site());
                    bindings.push(quote!(let #pattern = #name;));
                    *typed.pat = parse_quote!(#name);
                    name
                }
            },
        });
    }
    (names, bindings)
}
