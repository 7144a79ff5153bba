//! `#[device] impl Type { .. }`: a twin beside each function, and each method again on the staged type.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ImplItem, ItemImpl, Type, Visibility};

use super::self_type::{self, DerivedType};
use super::twin::{Twin, TwinParameter};
use super::{accessors, bridge, proxy, unmarked_bounds};
use crate::generics::{add_predicates, for_twin};
use crate::names::{marker, sibling_name};
use crate::probe::mark_if_generic;
use crate::tokens::{allow_lints, cfg_attributes};
use crate::types::{Types, peel};

pub fn expand(block: &ItemImpl) -> syn::Result<TokenStream> {
    let (original, added) = with_twins(block)?;
    let signatures =
        block.items.iter().filter_map(|it| if let ImplItem::Fn(it) = it { Some(&it.sig) } else { None });
    unmarked_bounds::explained(signatures, added).map(|added| quote!(#[allow(dead_code)] #original #added))
}

/// The block as the host has it, and the items that staged code needs beside it.
pub fn with_twins(block: &ItemImpl) -> syn::Result<(ItemImpl, TokenStream)> {
    let Some(DerivedType { own, staged, own_differs }) =
        DerivedType::new(&block.self_ty, &Types::default().with(&block.generics))?
    else {
        return Err(Error::new_spanned(
            &block.self_ty,
            "`#[device]` needs a type that derives `DeviceValue`",
        ));
    };
    let (mut original, mut twins, mut methods) = (block.clone(), Vec::new(), Vec::new());
    let (mut marks, mut proxied, mut routes) = (Vec::new(), Vec::new(), Vec::new());
    let (mut errors, mut indexing) = (Vec::new(), TokenStream::new());
    for item in &mut original.items {
        let ImplItem::Fn(function) = item else { continue };
        let mut selecting = accessors::split(function, block)?;
        let function = selecting.as_mut().map_or(function, |(selecting, items)| {
            indexing.extend(items.clone());
            selecting
        });
        // The other functions keep their twins, so that their users report nothing.
        let Ok(twin) =
            self_type::twin(function, block).map_err(|error| errors.push(error.into_compile_error()))
        else {
            continue;
        };
        let sibling = sibling_name(&function.sig.ident);
        let conditions: Vec<_> = cfg_attributes(&function.attrs).into_iter().cloned().collect();
        let (definition, turbofish) = (twin.define(&function.vis, &sibling), twin.turbofish());
        twins.push(quote!(#(#conditions)* #definition));
        let callee = |arguments: &[TokenStream]| quote!(<#own>::#sibling #turbofish(#(#arguments),*));
        if twin.has_receiver() {
            let (method, forward) = (method(&twin, &function.vis, &callee), forward(&twin, &callee));
            methods.push(quote!(#(#conditions)* #method));
            proxied.push(quote!(#(#conditions)* #forward));
            let (visibility, marker) = (&function.vis, marker(&function.sig.ident));
            routes.push(quote!(#(#conditions)* #[doc(hidden)] #[inline] #visibility fn #marker(&self)));
        }
        let claim = &bridge::claim(&twin, &quote!(Self));
        let outer = Some(bridge::Outer { generics: &block.generics, claim, is_always_called: false });
        bridge::add_prologue(&mut function.sig, &mut function.block, &twin, outer, &callee)?;
        marks.extend(mark_if_generic(function).map(|mark| quote!(#(#conditions)* #mark)));
    }
    original.items.extend(marks.into_iter().map(ImplItem::Verbatim));
    let generics = for_twin(&block.generics);
    let (where_clause, allow) = (&generics.where_clause, allow_lints());
    let own_methods = own_differs.then(|| quote!(#(#methods)*));
    // A struct that is its own twin has the methods as they are written, so there a proxy stands for them.
    let mut of_proxy = crate::generics::without_lifetimes(&generics);
    of_proxy.params.push(syn::parse_quote!(__Pointer));
    add_predicates(&mut of_proxy, [syn::parse_quote!(__Pointer: ::core::ops::Deref<Target = #own>)]);
    let (proxy_where, name) = (&of_proxy.where_clause, quote::format_ident!("__Proxy"));
    let definition = proxy::define(&syn::parse_quote!(pub), &name, &syn::Generics::default());
    let calls = (!methods.is_empty()).then(|| {
        quote! {
            #allow
            const _: () = {
                #definition

                impl #of_proxy __Proxy<__Pointer> #proxy_where { #(#proxied)* }

                impl #generics #own #where_clause {
                    #(#routes -> __Proxy<()> { ::lanework::__private::never() })*
                }

                impl #generics #staged #where_clause {
                    #(#methods)*
                    #(#routes -> ::lanework::__private::Direct { ::lanework::__private::Direct })*
                }
            };
        }
    });
    let added = quote! {
        #allow
        impl #generics #own #where_clause {
            #(#twins)*
            #own_methods
        }

        #calls
        #indexing
        #(#errors)*
    };
    Ok((original, added))
}

/// A method with the twin's signature that calls it.
fn method(twin: &Twin, visibility: &Visibility, callee: bridge::Callee) -> TokenStream {
    let (name, generics, result) = (&twin.signature.ident, &twin.generics, &twin.result);
    let (where_clause, others) = (&generics.where_clause, &twin.parameters[1..]);
    let parameters = others.iter().map(|TwinParameter { name, staged, .. }| quote!(#name: #staged));
    let borrow = proxy::borrow_of(&twin.parameters[0].written);
    let call = callee(&with_receiver(twin, &quote!(self)));
    quote! {
        #[doc(hidden)]
        #[inline]
        #[track_caller]
        #visibility fn #name #generics(#borrow self, #(#parameters),*) -> #result #where_clause { #call }
    }
}

/// The same for the proxy.
fn forward(twin: &Twin, callee: bridge::Callee) -> TokenStream {
    let others: Vec<_> = twin.parameters[1..].iter().map(|it| (it.name.clone(), it.staged.clone())).collect();
    let receiver = &twin.parameters[0].written;
    proxy::method(&twin.signature.ident, &twin.generics, (receiver, &others), &twin.result, |receiver| {
        callee(&with_receiver(twin, &receiver))
    })
}

/// The twin's arguments. The receiver may be the staged struct of one that does not use it.
fn with_receiver(twin: &Twin, receiver: &TokenStream) -> Vec<TokenStream> {
    let others = twin.parameters[1..].iter().map(|TwinParameter { name, .. }| quote!(#name));
    [quote!(::lanework::__private::same_type(#receiver))].into_iter().chain(others).collect()
}

/// The type behind a reference, or the type itself.
pub fn referent(ty: &Type) -> &Type {
    match peel(ty) {
        Type::Reference(reference) => &reference.elem,
        other => other,
    }
}
