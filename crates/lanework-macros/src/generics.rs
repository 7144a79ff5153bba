//! What the bounds of type parameters say.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    GenericParam, Generics, PathArguments, TraitBound, Type, TypeParamBound, WherePredicate, parse_quote,
};

use crate::tokens::{any_ident, rewrite};

/// Bounds that make a type a `DeviceValue`.
const VALUE_BOUNDS: [&str; 3] = ["Real", "Number", "DeviceValue"];

/// Bounds that the staged form of every `DeviceValue` has.
const UNIVERSAL_BOUNDS: [&str; 6] = ["DeviceValue", "Copy", "Clone", "Send", "Sync", "Sized"];

const CLOSURE_BOUNDS: [&str; 3] = ["Fn", "FnMut", "FnOnce"];

fn is_one_of(bound: &TypeParamBound, names: &[&str]) -> bool {
    let TypeParamBound::Trait(bound) = bound else { return false };
    bound.path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// Each bound, inline or in the `where` clause, with the type that it bounds.
pub fn bounds(generics: &Generics) -> Vec<(Type, &TypeParamBound)> {
    let inline = generics.type_params().map(|param| (&param.ident, &param.bounds));
    let mut all: Vec<_> = inline.map(|(name, bounds)| (parse_quote!(#name), bounds)).collect();
    for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
        if let WherePredicate::Type(predicate) = predicate {
            all.push((predicate.bounded_ty.clone(), &predicate.bounds));
        }
    }
    all.into_iter()
        .flat_map(|(ty, bounds): (Type, _)| bounds.iter().map(move |bound| (ty.clone(), bound)))
        .collect()
}

fn has_bound(generics: &Generics, param: &Ident, names: &[&str]) -> bool {
    bounds(generics).iter().any(|(ty, bound)| crate::tokens::same(ty, param) && is_one_of(bound, names))
}

/// Whether `param` is declared to be a `DeviceValue`.
pub fn is_value(generics: &Generics, param: &Ident) -> bool {
    has_bound(generics, param, &VALUE_BOUNDS)
}

pub fn is_closure(generics: &Generics, param: &Ident) -> bool {
    has_bound(generics, param, &CLOSURE_BOUNDS)
}

/// The function pointer that meets a closure's bound.
pub fn closure_as_pointer(bound: &TypeParamBound) -> Option<Type> {
    let TypeParamBound::Trait(TraitBound { lifetimes, path, .. }) = bound else { return None };
    let signature = &path.segments.last()?.arguments;
    matches!(signature, PathArguments::Parenthesized(_)).then(|| parse_quote!(#lifetimes fn #signature))
}

/// `ty` with `float` for each type parameter and 1 for each constant, if floats meet every bound.
pub fn sample(ty: &Type, generics: &Generics, float: &TokenStream) -> Option<TokenStream> {
    let admits = |bound| is_one_of(bound, &VALUE_BOUNDS) || is_one_of(bound, &UNIVERSAL_BOUNDS);
    bounds(generics).into_iter().all(|(_, bound)| admits(bound)).then(|| {
        let constants: Vec<_> = generics.const_params().map(|param| param.ident.clone()).collect();
        let sample = substitute(ty, &type_params(generics), |_| float.clone());
        substitute(&sample, &constants, |_| quote!({ true as _ }))
    })
}

pub fn type_params(generics: &Generics) -> Vec<Ident> {
    generics.type_params().map(|param| param.ident.clone()).collect()
}

pub fn add_predicates(generics: &mut Generics, predicates: impl IntoIterator<Item = WherePredicate>) {
    generics.make_where_clause().predicates.extend(predicates);
}

/// The generics with `bound` on those of `params` that are neither values already nor closures.
pub fn with_bounds(generics: &Generics, params: &[Ident], bound: &TokenStream) -> Generics {
    let lacking = params.iter().filter(|param| !is_value(generics, param) && !is_closure(generics, param));
    let mut bounded = generics.clone();
    add_predicates(&mut bounded, lacking.map(|param| parse_quote!(#param: #bound)));
    bounded
}

/// The generics with what a twin needs of each type parameter.
pub fn for_twin(generics: &Generics) -> Generics {
    with_bounds(generics, &type_params(generics), &quote!(::lanework::__private::Owned))
}

/// The generics of a block and of a function in it, as those of one function.
pub fn merged(outer: &Generics, inner: &Generics) -> Generics {
    let mut both = outer.clone();
    both.params.extend(inner.params.iter().cloned());
    add_predicates(&mut both, inner.where_clause.iter().flat_map(|clause| clause.predicates.iter().cloned()));
    both
}

/// Whether each type parameter is declared to be a `DeviceValue` or a closure.
pub fn are_bounded(generics: &Generics) -> bool {
    type_params(generics).iter().all(|param| is_value(generics, param) || is_closure(generics, param))
}

/// The generics without their lifetimes, which no staged type has.
pub fn without_lifetimes(generics: &Generics) -> Generics {
    let mut kept = generics.clone();
    let is_trait =
        |bound: &TypeParamBound| !matches!(bound, TypeParamBound::Lifetime(it) if it.ident != "static");
    kept.params =
        kept.params.into_iter().filter(|param| !matches!(param, GenericParam::Lifetime(_))).collect();
    for param in kept.type_params_mut() {
        param.bounds = param.bounds.iter().filter(|bound| is_trait(bound)).cloned().collect();
    }
    if let Some(clause) = &mut kept.where_clause {
        let of_traits = |predicate: &WherePredicate| {
            let WherePredicate::Type(mut predicate) = predicate.clone() else { return None };
            predicate.bounds = predicate.bounds.into_iter().filter(is_trait).collect();
            Some(WherePredicate::Type(predicate))
        };
        clause.predicates = clause.predicates.iter().filter_map(of_traits).collect();
    }
    kept
}

/// `tokens` with `image(param)` for each of `params`.
pub fn substitute(
    tokens: &impl ToTokens,
    params: &[Ident],
    image: impl Fn(&Ident) -> TokenStream,
) -> TokenStream {
    rewrite(tokens.to_token_stream(), &|ident, _| params.contains(ident).then(|| (image(ident), 0)))
}

pub fn staged(param: &Ident) -> TokenStream {
    quote!(<#param as ::lanework::__private::Stageable>::Staged)
}

pub fn plain(param: &Ident) -> TokenStream {
    quote!(<#param as ::lanework::Symbolic>::Plain)
}

/// The bounds on `params`, restated for their images, leaving out those in `implied`.
pub fn restate(
    generics: &Generics,
    params: &[Ident],
    image: impl Fn(&Ident) -> TokenStream + Copy,
    implied: &[&str],
) -> Vec<WherePredicate> {
    restate_unless(generics, params, image, &[implied, &UNIVERSAL_BOUNDS].concat())
}

/// The same, for images of which nothing is known.
pub fn restate_all(
    generics: &Generics,
    params: &[Ident],
    image: impl Fn(&Ident) -> TokenStream + Copy,
) -> Vec<WherePredicate> {
    restate_unless(generics, params, image, &[])
}

fn restate_unless(
    generics: &Generics,
    params: &[Ident],
    image: impl Fn(&Ident) -> TokenStream + Copy,
    implied: &[&str],
) -> Vec<WherePredicate> {
    let is_needed = |(ty, bound): &(Type, &TypeParamBound)| {
        matches!(bound, TypeParamBound::Trait(_))
            && !is_one_of(bound, implied)
            && any_ident(&quote!(#ty #bound), &|ident| params.contains(ident))
    };
    let restated = |(ty, bound): (Type, &TypeParamBound)| {
        let predicate = substitute(&quote!(#ty: #bound), params, image);
        parse_quote!(#predicate)
    };
    bounds(generics).into_iter().filter(is_needed).map(restated).collect()
}

/// The bounds that the staged forms of `params` must be asked to meet.
pub fn staged_bounds(generics: &Generics, params: &[Ident]) -> Vec<WherePredicate> {
    restate(generics, params, staged, &VALUE_BOUNDS)
}

/// The type and const parameters as arguments, with `image(param)` for each of `params`.
pub fn arguments(
    generics: &Generics,
    params: &[Ident],
    image: impl Fn(&Ident) -> TokenStream,
) -> TokenStream {
    let names = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    substitute(&quote!(#(#names),*), params, image)
}

/// Keeps the parameters, bounds and predicates that pass a test.
pub fn retain(generics: &mut Generics, keeps: &dyn Fn(&dyn ToTokens) -> bool) {
    for param in generics.type_params_mut() {
        param.bounds = param.bounds.iter().filter(|bound| keeps(bound)).cloned().collect();
    }
    generics.params = generics.params.iter().filter(|param| keeps(param)).cloned().collect();
    let clause = generics.make_where_clause();
    clause.predicates = clause.predicates.iter().filter(|predicate| keeps(predicate)).cloned().collect();
}
