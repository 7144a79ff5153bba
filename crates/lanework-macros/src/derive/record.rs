//! The derive for a struct.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{DeriveInput, Fields};

use super::common::Derivation;
use super::slices;
use super::standard::by_fields;
use crate::surroundings::lacks_copy;
use crate::tokens::allow_lints;
use crate::types::Types;

pub fn expand(item: &DeriveInput, fields: &Fields) -> syn::Result<TokenStream> {
    let derivation = Derivation::new(item, fields.iter().map(|field| &field.ty));
    let (types, mut staged_fields) = (Types::default().with(&item.generics), fields.clone());
    for field in &mut staged_fields {
        field.attrs.clear();
        field.ty = slices::stage_field(&field.ty, &types)?;
    }
    let (visibility, staged, generics) = (&item.vis, &derivation.staged, derivation.parameters());
    let where_clause = &generics.where_clause;
    let definition = match staged_fields {
        Fields::Named(_) => quote!(#visibility struct #staged #generics #where_clause #staged_fields),
        _ => quote!(#visibility struct #staged #generics #staged_fields #where_clause;),
    };
    let members: Vec<_> = fields.members().map(ToTokens::into_token_stream).collect();
    let (plain_items, derivable, buffers) = if derivation.borrows() {
        (quote!(::lanework::__borrowing_items!();), None, slices::as_argument(&derivation, fields))
    } else {
        (items(fields), Some(derivation.derivable(&by_fields(&members))), None)
    };
    let stageable = derivation.stageable(&plain_items, &items(&staged_fields));
    // Every staged value is `Copy`, so no other struct is its own twin.
    let traits = if lacks_copy(&item.ident) {
        derivation.traits(&quote!(__rt::Impure), false, &members)
    } else {
        derivation.traits(&super::purity::of_fields(fields, &item.generics), fields.is_empty(), &members)
    };
    let allow = allow_lints();
    Ok(quote! {
        #[doc(hidden)]
        #allow
        #definition

        #buffers

        #allow
        const _: () = {
            use ::lanework::__private::{self as __rt, methods::*};

            #stageable
            #traits
            #derivable
        };
    })
}

/// The items of `Stageable` for a struct with these fields.
pub fn items(fields: &Fields) -> TokenStream {
    let (members, types): (Vec<_>, Vec<_>) =
        fields.members().zip(fields.iter().map(|field| &field.ty)).unzip();
    quote!(::lanework::__device_value_items!(Self { #(#members: <#types as ::lanework::__private::Stageable>::blank()),* }; #(#members: #types),*);)
}
