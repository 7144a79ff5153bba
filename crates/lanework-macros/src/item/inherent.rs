//! `#[device] impl Type { .. }`: a twin beside each function, and each method again on the staged type.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ImplItem, ItemImpl, Path, Type, Visibility};

use super::self_type::{self, Derived, sibling_name};
use super::twin::{Twin, TwinParameter};
use super::{bridge, shadowing};
use crate::generics::{type_params, with_value_bounds};
use crate::tokens::{allow_lints, cfg_attributes};
use crate::types::{Types, peel};

pub fn expand(block: &ItemImpl) -> syn::Result<TokenStream> {
    let Some(Derived { own, staged, own_differs }) =
        Derived::new(&block.self_ty, &Types::default().with(&block.generics))?
    else {
        return Err(Error::new_spanned(
            &block.self_ty,
            "`#[device]` needs a type that derives `DeviceValue`",
        ));
    };
    let (mut original, mut twins, mut methods) = (block.clone(), Vec::new(), Vec::new());
    let mut marks = Vec::new();
    for item in &mut original.items {
        let ImplItem::Fn(function) = item else { continue };
        let (twin, sibling) = (self_type::twin(function, block)?, sibling_name(&function.sig.ident));
        let conditions: Vec<_> = cfg_attributes(&function.attrs).into_iter().cloned().collect();
        let (definition, turbofish) = (twin.define(&function.vis, &sibling, None), twin.turbofish());
        twins.push(quote!(#(#conditions)* #definition));
        if twin.has_receiver() {
            let method = method(&twin, &function.vis, &own);
            methods.push(quote!(#(#conditions)* #method));
        }
        let callee = quote!(<#own>::#sibling #turbofish);
        let outer = Some((&block.generics, &bridge::claim(&twin)));
        bridge::add_prologue(&mut function.sig, &mut function.block, &twin, outer, &callee)?;
        marks.extend(shadowing::mark_if_generic(function).map(|mark| quote!(#(#conditions)* #mark)));
    }
    original.items.extend(marks.into_iter().map(ImplItem::Verbatim));
    let generics = with_value_bounds(&block.generics, &type_params(&block.generics));
    let (where_clause, allow) = (&generics.where_clause, allow_lints());
    let own_methods = own_differs.then(|| quote!(#(#methods)*));
    let staged_methods =
        (!methods.is_empty()).then(|| quote!(#allow impl #generics #staged #where_clause { #(#methods)* }));
    Ok(quote! {
        #[allow(dead_code)]
        #original

        #allow
        impl #generics #own #where_clause {
            #(#twins)*
            #own_methods
        }

        #staged_methods
    })
}

/// A method with the twin's signature that calls it. The receiver is converted, since a struct may have a
/// staged struct that it does not use.
fn method(twin: &Twin, visibility: &Visibility, owner: &Path) -> TokenStream {
    let (name, generics, result) = (&twin.signature.ident, &twin.generics, &twin.result);
    let (sibling, turbofish, where_clause) = (sibling_name(name), twin.turbofish(), &generics.where_clause);
    let others = &twin.parameters[1..];
    let parameters = others.iter().map(|TwinParameter { name, staged, .. }| quote!(#name: #staged));
    let arguments = others.iter().map(|parameter| &parameter.name);
    let (borrow, value, write_back) = match peel(&twin.parameters[0].written) {
        Type::Reference(reference) if reference.mutability.is_some() => {
            (quote!(&mut), quote!(*self), quote!(*self = ::lanework::__private::convert(receiver);))
        }
        Type::Reference(_) => (quote!(&), quote!(*self), quote!()),
        _ => (quote!(), quote!(self), quote!()),
    };
    let staged_receiver = twin.types.stage(referent(&twin.parameters[0].written)).ok();
    quote! {
        #[doc(hidden)]
        #[track_caller]
        #visibility fn #name #generics(#borrow self, #(#parameters),*) -> #result #where_clause {
            let mut receiver: #staged_receiver = ::lanework::__private::convert(#value);
            let result = <#owner>::#sibling #turbofish(#borrow receiver, #(#arguments),*);
            #write_back
            result
        }
    }
}

/// The type behind a reference, or the type itself.
pub fn referent(ty: &Type) -> &Type {
    match peel(ty) {
        Type::Reference(reference) => &reference.elem,
        other => other,
    }
}
