//! The items that the attributes accept, and what is added to each.

mod accessors;
mod assembly;
mod bridge;
mod identity;
mod inherent;
mod kernel;
mod own_calls;
mod protocols;
mod proxy;
mod restage;
mod self_type;
mod shadowing;
mod trait_definition;
mod trait_impl;
mod twin;
mod unbounded;
mod unmarked_bounds;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ImplItem, Item, ItemFn};

pub use kernel::kernel;
pub use trait_impl::{TraitImpl, implement};

use self::assembly::PtxAttribute;
use self::twin::Twin;
use crate::generics::type_params;
use crate::surroundings::{Meaning, expect_derive, meaning, missing_imports};
use crate::tokens::allow_lints;
use crate::types::{Types, type_name};

pub fn device(attributes: TokenStream, item: &Item) -> syn::Result<TokenStream> {
    if PtxAttribute::is_asked_by(&attributes) {
        let Item::Fn(function) = item else {
            return Err(Error::new_spanned(attributes, "inline PTX goes on a free function"));
        };
        return free_function(function, None, Some(PtxAttribute::parse(attributes)?));
    }
    let twin_of = twin_of(attributes)?;
    match item {
        Item::Fn(function) => free_function(function, twin_of.as_ref(), None),
        _ if let Some(path) = twin_of => {
            Err(Error::new_spanned(path, "only a free function can be the twin of another"))
        }
        Item::Trait(definition) => trait_definition::expand(definition),
        Item::Impl(block) => {
            let has_methods =
                block.items.iter().any(|it| matches!(it, ImplItem::Fn(it) if it.sig.receiver().is_some()));
            let owner = type_name(&block.self_ty)
                .filter(|name| has_methods && !type_params(&block.generics).contains(name));
            owner.map_or(Ok(()), expect_derive)?;
            if let Some(alias) = owner.filter(|_| block.trait_.is_none())
                && let Some(Meaning::InstanceAlias(name)) = meaning(alias)
            {
                let message =
                    format!("a `#[device] impl` cannot be for an alias; write `{name}` with its arguments");
                return Err(Error::new(alias.span(), message));
            }
            let items =
                if block.trait_.is_some() { trait_impl::expand(block) } else { inherent::expand(block) }?;
            Ok(match &missing_imports(block)[..] {
                [] => items,
                paths => quote!(const _: () = { #(#[allow(unused_imports)] use #paths;)* #items };),
            })
        }
        _ => {
            let message = "`#[device]` goes on a function, a trait or an `impl` block; for a type, derive `DeviceValue`";
            Err(Error::new(proc_macro2::Span::call_site(), message))
        }
    }
}

/// The function that the attribute's argument names.
fn twin_of(attributes: TokenStream) -> syn::Result<Option<syn::ExprPath>> {
    let mut path = None;
    let parser = syn::meta::parser(|setting| {
        if !setting.path.is_ident("twin_of") {
            return Err(setting.error("`#[device]` takes only `twin_of = path` or `ptx = \"…\"`"));
        }
        setting.value()?.parse().map(|given| path = Some(given))
    });
    syn::parse::Parser::parse2(parser, attributes).map(|()| path)
}

fn free_function(
    function: &ItemFn,
    twin_of: Option<&syn::ExprPath>,
    ptx: Option<PtxAttribute>,
) -> syn::Result<TokenStream> {
    let name = &function.sig.ident;
    let mut twin = Twin::new(&function.sig, &function.block, &Types::default(), name.to_string())?;
    ptx.map_or(Ok(()), |ptx| ptx.apply(&mut twin))?;
    let (mut original, turbofish) = (function.clone(), twin.turbofish());
    if let Some(host) = twin_of {
        let (given, _) = bridge::name_parameters(&mut original.sig);
        original.block = syn::parse_quote!({ #host(#(#given),*) });
        original.attrs.push(syn::parse_quote!(#[allow(unused_mut)]));
    }
    bridge::add_prologue(
        &mut original.sig,
        &mut original.block,
        &twin,
        None,
        &|arguments| quote!(#name::__staged #turbofish(#(#arguments),*)),
    )?;
    let carrier = carrier(function, &twin, TokenStream::new())?;
    Ok(quote!(#[allow(dead_code)] #original #carrier))
}

/// A type of the function's name, which `use` brings along with it, to hold its twin and other `items`.
fn carrier(function: &ItemFn, twin: &Twin, items: TokenStream) -> syn::Result<TokenStream> {
    let (visibility, name, allow) = (&function.vis, &function.sig.ident, allow_lints());
    let doc = format!("What runs [`{name}()`] on a device.");
    let definition = twin.define(visibility, &quote::format_ident!("__staged"));
    let comparison = identity::comparison(twin, visibility)?;
    let items = quote! {
        #[doc = #doc]
        #allow
        #visibility enum #name {}

        #allow
        impl #name {
            #definition
            #comparison
            #items
        }
    };
    unmarked_bounds::explained([&function.sig], items)
}

/// The error, in a form that keeps the item's users from reporting more.
pub fn report(item: &Item, error: Error) -> TokenStream {
    let error = error.into_compile_error();
    let Item::Fn(ItemFn { vis, sig, .. }) = item else { return error };
    // It takes the place of the carrier: rustc is silent about all that involves a type that has an error in it.
    let name = &sig.ident;
    quote!(#[allow(non_camel_case_types, unused)] #vis type #name = [(); #error];)
}
