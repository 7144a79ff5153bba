//! A struct of slices as a kernel's argument. A launch takes a struct of buffers in its place.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Fields, Type, parse_quote};

use super::common::Derivation;
use crate::generics::{self, add_predicates, without_lifetimes};
use crate::tokens::allow_lints;
use crate::types::{Types, has_lifetime, has_reference, peel, with_static_lifetimes};

/// The element, if the type is a reference to a slice, and whether that is mutable.
fn slice_of(ty: &Type) -> Option<(&Type, bool)> {
    let Type::Reference(reference) = peel(ty) else { return None };
    let Type::Slice(slice) = peel(&reference.elem) else { return None };
    Some((&slice.elem, reference.mutability.is_some()))
}

pub fn stage_field(ty: &Type, types: &Types) -> syn::Result<Type> {
    match slice_of(ty) {
        Some((element, true)) => {
            types.stage(element).map(|it| parse_quote!(::lanework::__private::WritableSlice<#it>))
        }
        _ => types.stage(ty),
    }
}

/// The struct of buffers, and what passes it, unless the struct holds some other reference.
pub fn as_argument(derivation: &Derivation, fields: &Fields) -> Option<TokenStream> {
    let (item, mut given_fields) = (derivation.item, fields.clone());
    let (mut bound, mut declared) = (Vec::new(), Vec::new());
    for (field, member) in given_fields.iter_mut().zip(fields.members()) {
        let (ty, suffix) = (field.ty.clone(), quote!(#member).to_string());
        let label = quote!(&::std::format!("{}.{}", name, #suffix));
        field.attrs.retain(|attribute| attribute.path().is_ident("doc"));
        let (given, pass, declare) = match slice_of(&ty) {
            Some((element, false)) => (
                quote!(&'given dyn ::lanework::Readable<#element>),
                quote!(__rt::read),
                quote!(__rt::slice_field::<#element>),
            ),
            Some((element, true)) => (
                quote!(&'given mut dyn ::lanework::Writable<#element>),
                quote!(__rt::write),
                quote!(__rt::writable_slice_field::<#element>),
            ),
            None if has_reference(&ty) => return None,
            None if has_lifetime(&ty) => {
                let inner = with_static_lifetimes(ty.clone());
                let inner = quote!(<#inner as ::lanework::__private::KernelArgument<true>>);
                (quote!(#inner::Given<'given>), quote!(#inner::bind), quote!(#inner::declare))
            }
            None => (quote!(#ty), quote!(__rt::by_value), quote!(__rt::value_argument::<#ty>)),
        };
        field.ty = parse_quote!(#given);
        bound.push(quote!(#pass(given.#member)));
        declared.push(quote!(staged.#member = #declare(#label);));
    }
    let (name, visibility, buffers) = (&item.ident, &item.vis, format_ident!("{}Buffers", item.ident));
    let mut generics =
        generics::with_bounds(&item.generics, &derivation.stored, &quote!(::lanework::DeviceValue));
    add_predicates(&mut generics, generics::staged_bounds(&item.generics, &derivation.stored));
    let mut own = without_lifetimes(&generics);
    own.params.insert(0, parse_quote!('given));
    let (own_where, arguments) = (&own.where_clause, generics::arguments(&generics, &[], generics::staged));
    let definition = match given_fields {
        Fields::Named(_) => quote!(#visibility struct #buffers #own #own_where #given_fields),
        _ => quote!(#visibility struct #buffers #own #given_fields #own_where;),
    };
    let doc = format!("What a launch takes for a [`{name}`]: a buffer for each of its slices.");
    let ((impl_generics, type_generics, where_clause), allow) = (generics.split_for_impl(), allow_lints());
    let bound = bound.iter().rfold(quote!(()), |rest, first| quote!((#first, #rest)));
    Some(quote! {
        #[doc = #doc]
        #allow
        #definition

        #allow
        const _: () = {
            use ::lanework::__private as __rt;

            impl #impl_generics __rt::KernelArgument<true> for #name #type_generics #where_clause {
                type Given<'given> = #buffers<'given, #arguments>;

                fn bind(given: Self::Given<'_>) -> impl ::lanework::Arguments {
                    #bound
                }

                fn declare(name: &str) -> Self::Staged {
                    let mut staged: Self::Staged = __rt::blank();
                    #(#declared)*
                    staged
                }
            }
        };
    })
}
