//! The way from a function with the user's signature into its twin.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Block, Generics, Pat, Signature, Type, parse_quote};

use super::twin::{Twin, TwinParameter};
use crate::generics::{is_closure, is_value, type_params};
use crate::tokens::{allow_lints, any_ident, same};
use crate::types::{peel, type_name};

/// The statements that carry one argument across.
#[derive(Default)]
struct Crossing {
    before: TokenStream,
    argument: TokenStream,
    after: Option<TokenStream>,
}

fn is_passed_as_is(twin: &Twin, ty: &Type) -> bool {
    let generics = &twin.signature.generics;
    let is_opaque = |param: &Ident| type_params(generics).contains(param) && !is_value(generics, param);
    any_ident(ty, &|ident| ident == "impl" || ident == "str" || ident == "NdSlice" || is_opaque(ident))
}

fn cross(twin: &Twin, parameter: &TwinParameter, given: &Ident, position: usize) -> syn::Result<Crossing> {
    let (name, staged) = (format_ident!("{}_staged", parameter.name), &parameter.staged);
    let Type::Reference(reference) = peel(&parameter.written) else {
        return Ok(Crossing {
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
        table if type_name(table).is_some_and(|name| name == "Table") => {
            (quote!(let mut #name = ::lanework::Table::clone(#given);), quote!())
        }
        value => {
            let staged = twin.types.stage(value)?;
            (
                quote!(let mut #name: #staged = __rt::convert(*#given);),
                quote!(*#given = __rt::convert(#name);),
            )
        }
    };
    let mutability = reference.mutability;
    Ok(Crossing { before, argument: quote!(&#mutability #name), after: mutability.map(|_| after) })
}

/// An expression that claims the pending call of a method, if that is the twin's.
pub fn claim(twin: &Twin) -> TokenStream {
    let method = twin.signature.ident.to_string();
    quote!(__rt::CalleeSide::claim::<Self>(#method))
}

/// An expression that calls `callee`, the twin, with the arguments named `given`. `claim` gives its `CalleeSide`.
pub fn call(
    twin: &Twin,
    given: &[Ident],
    claim: &TokenStream,
    callee: &TokenStream,
) -> syn::Result<TokenStream> {
    let (mut crossings, mut held, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    for (position, (parameter, given)) in twin.parameters.iter().zip(given).enumerate() {
        if is_passed_as_is(twin, &parameter.written) {
            crossings.push(Crossing { argument: quote!(#given), ..Crossing::default() });
            continue;
        }
        let crossing = cross(twin, parameter, given, position)?;
        held.push(format_ident!("{}_staged", parameter.name));
        changed.extend(crossing.after.as_ref().and(held.last().cloned()));
        crossings.push(crossing);
    }
    let before = crossings.iter().map(|crossing| &crossing.before);
    let arguments = crossings.iter().map(|crossing| &crossing.argument);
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
        let __result = __unit.run(|| #callee(#(#arguments),*));
        let __result = __unit.end(__result, &mut [#(__rt::held(&mut #changed)),*]);
        #(#after)*
        __callee.answer(__result)
    }))
}

/// Makes the function as written hand over to its twin when it is given symbolic values.
///
/// `outer` has the generics of the `impl` block and the claim, for a method.
pub fn add_prologue(
    signature: &mut Signature,
    body: &mut Block,
    twin: &Twin,
    outer: Option<(&Generics, &TokenStream)>,
    callee: &TokenStream,
) -> syn::Result<()> {
    let mut conditions = Vec::new();
    for generics in outer.map(|(generics, _)| generics).into_iter().chain([&twin.signature.generics]) {
        for param in type_params(generics) {
            if is_value(generics, &param) {
                conditions.push(quote!(<#param as ::lanework::DeviceValue>::SYMBOLIC));
            } else if !is_closure(generics, &param) {
                return Ok(());
            }
        }
    }
    // A unit struct is its own staged type, so staged code calls its methods as they are written.
    let method = twin.signature.ident.to_string();
    conditions.extend(outer.map(|_| {
        quote!(::core::mem::size_of::<Self>() == 0 && ::lanework::__private::CalleeSide::is_awaited::<Self>(#method))
    }));
    let takes_array =
        twin.parameters.iter().any(|parameter| any_ident(&parameter.written, &|name| name == "NdSlice"));
    if conditions.is_empty()
        || takes_array
        || signature.constness.is_some()
        || !closures_need_no_staging(twin)?
    {
        return Ok(());
    }
    let (given, bindings) = name_parameters(signature);
    let claim = outer.map_or_else(|| quote!(__rt::CalleeSide::default()), |(_, claim)| claim.clone());
    let (call, allow) = (call(twin, &given, &claim, callee)?, allow_lints());
    let prologue: Block = parse_quote!({
        #allow
        if #(#conditions)||* {
            return #call;
        }
        #(#bindings)*
    });
    body.stmts.splice(..0, prologue.stmts);
    Ok(())
}

fn closures_need_no_staging(twin: &Twin) -> syn::Result<bool> {
    let (written, staged) = (&twin.signature.generics, twin.types.stage_generics(&twin.signature.generics)?);
    let is_unchanged = |TwinParameter { written, staged, .. }: &TwinParameter| {
        !is_passed_as_is(twin, written) || same(written, staged)
    };
    Ok(same(written, &staged)
        && same(&written.where_clause, &staged.where_clause)
        && twin.parameters.iter().all(is_unchanged))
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
