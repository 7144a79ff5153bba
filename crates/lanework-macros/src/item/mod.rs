//! The items that the attributes accept, and what is added to each.

mod bridge;
mod identity;
mod inherent;
mod kernel;
mod own_calls;
mod self_type;
mod shadowing;
mod trait_definition;
mod trait_impl;
mod twin;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Item, ItemFn};

pub use kernel::kernel;
pub use self_type::sibling_name;

use self::twin::Twin;
use crate::tokens::allow_lints;
use crate::types::Types;

pub fn device(attributes: TokenStream, item: &Item) -> syn::Result<TokenStream> {
    if !attributes.is_empty() {
        return Err(Error::new_spanned(attributes, "`#[device]` takes no arguments"));
    }
    match item {
        Item::Fn(function) => free_function(function),
        Item::Trait(definition) => trait_definition::expand(definition),
        Item::Impl(block) if block.trait_.is_some() => trait_impl::expand(block),
        Item::Impl(block) => inherent::expand(block),
        _ => {
            let message = "`#[device]` goes on a function, a trait or an `impl` block; for a type, derive `DeviceValue`";
            Err(Error::new(proc_macro2::Span::call_site(), message))
        }
    }
}

fn free_function(function: &ItemFn) -> syn::Result<TokenStream> {
    let name = &function.sig.ident;
    let twin = Twin::new(&function.sig, &function.block, &Types::default(), name.to_string())?;
    let (mut original, turbofish) = (function.clone(), twin.turbofish());
    bridge::add_prologue(
        &mut original.sig,
        &mut original.block,
        &twin,
        None,
        &quote!(#name::__staged #turbofish),
    )?;
    let carrier = carrier(function, &twin, TokenStream::new())?;
    Ok(quote!(#[allow(dead_code)] #original #carrier))
}

/// A type of the function's name, which `use` brings along with it, to hold its twin and other `items`.
fn carrier(function: &ItemFn, twin: &Twin, items: TokenStream) -> syn::Result<TokenStream> {
    let (visibility, name, allow) = (&function.vis, &function.sig.ident, allow_lints());
    let doc = format!("What runs [`{name}()`] on a device.");
    let definition = twin.define(visibility, &quote::format_ident!("__staged"), None);
    let comparison = identity::comparison(twin, visibility)?;
    Ok(quote! {
        #[doc = #doc]
        #allow
        #visibility enum #name {}

        #allow
        impl #name {
            #definition
            #comparison
            #items
        }
    })
}

/// The error, in a form that keeps the item's users from reporting more.
pub fn report(item: &Item, error: Error) -> TokenStream {
    let error = error.into_compile_error();
    let Item::Fn(ItemFn { vis, sig, .. }) = item else { return error };
    // It takes the place of the carrier: rustc is silent about all that involves a type that has an error in it.
    let name = &sig.ident;
    quote!(#[allow(non_camel_case_types, unused)] #vis type #name = [(); #error];)
}
